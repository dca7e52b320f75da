"""A layer keeps the queries of chosen attention heads, and works out their attention scores on request."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

Head = tuple[int, int]
"""An attention head is a full-attention layer's index, and one of its query heads."""

_MOST_SCORES = 1 << 23  # that exist at once
_WIDENED_TOKENS = 2048


class QueryRecorder:
    """It serves one layer. Queries lie by open position, as keys do, so a rewind or a graph needs nothing more."""

    def __init__(self, heads: Sequence[int], group: int, size: int, like: Tensor, room: int) -> None:
        self._heads = torch.tensor(heads, device=like.device)
        self._kv_heads = self._heads // group
        self._queries = like.new_zeros((room, len(heads), size))

    def grow(self, room: int) -> None:
        more = self._queries.new_zeros((room - len(self._queries), *self._queries.shape[1:]))
        self._queries = torch.cat([self._queries, more])

    def record(self, query: Tensor, scale: float, at: Tensor | int) -> None:
        """Keep the chosen attention heads of `query`, which is [heads, rows, size]."""
        chosen = query.index_select(0, self._heads).transpose(0, 1) * scale
        if isinstance(at, int):
            self._queries[at : at + len(chosen)] = chosen
        else:
            self._queries.index_copy_(0, at, chosen.to(self._queries.dtype))

    def attention(self, keys: Callable[[], Iterable[Tensor]], tokens: int, rows: range) -> Tensor:
        """Give [heads, tokens]: the mean of the rows' attention, as it would be over these blocks of keys alone."""
        total = torch.zeros((len(self._heads), tokens), device=self._queries.device)
        for queries in self._queries[rows.start : rows.stop].split(max(1, _MOST_SCORES // total.numel())):
            turned = queries.float().transpose(0, 1)  # [heads, rows, size]
            parts = (part.index_select(1, self._kv_heads) for block in keys() for part in block.split(_WIDENED_TOKENS))
            total += torch.cat([turned @ part.float().permute(1, 2, 0) for part in parts], -1).softmax(-1).sum(1)
        return total / len(rows)
