"""A kernel attends over one block of keys, and gives its scores' log-sum-exp too, so that blocks can be merged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.stores import Block

Partial = tuple[Tensor, Tensor]
"""It holds the output [heads, rows, size] and the log-sum-exp [heads, rows], in fp32."""

Kernel = Callable[[Tensor, Tensor, Tensor, float, bool], Partial]
"""It takes query [heads, rows, size], keys and values [tokens, heads, size], the scale, and whether it is causal.
A causal call is always square: the libraries disagree on how any other aligns."""

SplitKernel = Callable[[Tensor, Tensor, Tensor, float, "Mask | None"], list[Partial]]
"""It takes a mask in place of causality, and leaves the merging of its results to `combined`.
Each may hold several shares of the keys, one after another along the heads."""

Spans = NDArray[np.int64]
"""It holds [rows, 2]: the first open token that each row sees, and the end of those. Neither falls from row to row."""

Whole = Callable[[Tensor, Block, Block, float, Spans], Tensor]
"""It does a whole step over an exact cache: query [heads, rows, size], the sealed tokens, the open ones, the scale."""

_PLAIN_SCORES = 1 << 24  # at most this many scores exist at once
_WIDENED_VALUES = {"cpu": 1 << 19}  # a block of this many stays in the processor's cache
_WIDENED_ELSEWHERE = 1 << 23
_HIDDEN = -60_000.0  # added to a score. It is finite in fp16, so a share of the keys that is all hidden weighs nothing
_BIAS_ALIGNMENT = 16


class Mask:
    """A mask hides keys from rows. The layers of a step share one, and with it the forms that kernels need."""

    def __init__(self, hidden: Tensor) -> None:
        self._hidden = hidden  # [rows, tokens]
        self._biases: dict[object, Tensor] = {}

    def bias_for(self, query: Tensor, splits: int = 1) -> Tensor:
        """Give [splits x heads, group x rows, tokens / splits], where token t belongs to the split t % splits.

        `query` is [heads, group x rows, size], before any splitting.
        """
        heads, group, dtype = len(query), query.shape[1] // len(self._hidden), query.dtype
        if (key := (heads, group, dtype, splits)) not in self._biases:
            rows, tokens = len(self._hidden), self._hidden.shape[1] // splits
            width = -(-tokens // _BIAS_ALIGNMENT) * _BIAS_ALIGNMENT  # CUDA's kernel wants each row aligned
            size = splits, heads if splits > 1 else 1, group, rows, width
            hidden = self._hidden.view(rows, tokens, splits).permute(2, 0, 1)[:, None, None]
            bias = self._hidden.new_zeros(size, dtype=dtype)
            bias[..., :tokens].masked_fill_(hidden, _HIDDEN)
            self._biases[key] = bias.view(-1, group * rows, width)[..., :tokens].expand(splits * heads, -1, -1)
        return self._biases[key]


@dataclass(frozen=True)
class Kernels:
    chunk: Kernel  # for a step of many tokens
    parts: SplitKernel  # for a step of few, and wherever there is a mask
    whole: Whole | None = None


def causal_spans(rows: int, end: int, first: int = 0) -> Spans:
    """The rows are the last of the open tokens from `first` to `end`."""
    return np.array([(first, last) for last in range(end - rows + 1, end + 1)], np.int64)


def merge(first: Partial, second: Partial) -> Partial:
    """Give the attention over the keys of both."""
    share = torch.sigmoid(second[1] - first[1])[..., None]
    return torch.lerp(first[0].float(), second[0].float(), share), torch.logaddexp(first[1], second[1])


def stacked(parts: Sequence[Partial], heads: int) -> Partial:
    """Give the outputs [shares, heads, rows, size] and their log-sum-exps."""
    outputs, totals = (each[0] if len(each) == 1 else torch.cat(each) for each in zip(*parts, strict=True))
    return outputs.unflatten(0, (-1, heads)), totals.unflatten(0, (-1, heads))


def combined(parts: Sequence[Partial], heads: int) -> Tensor:
    """Give the attention over the keys of all, in the same few operations however many they are."""
    outputs, totals = stacked(parts, heads)
    return outputs[0] if len(outputs) == 1 else (outputs * totals.softmax(0)[..., None]).sum(0)


def heads_first(block: Tensor, query: Tensor) -> Tensor:
    """Give [heads, tokens, size] in the query's type, as a view where it has that type already."""
    turned = block.transpose(0, 1)
    return turned if block.dtype == query.dtype else turned.to(query.dtype, memory_format=torch.contiguous_format)


def by_products(query: Tensor, keys: Tensor, values: Tensor, scale: float, bias: Tensor | None = None) -> Partial:
    """Attend in fp32: rounded to bf16, a score of 40 would be out by an eighth, and its weight by as much."""
    query = query.float()
    scores = (query * scale) @ heads_first(keys, query).mT
    if bias is not None:
        scores += bias
    total = scores.logsumexp(-1)
    return scores.sub_(total[..., None]).exp_() @ heads_first(values, query), total


def causal_bias(rows: int, tokens: int, device: torch.device) -> Tensor:
    """The rows are the last of the tokens."""
    return torch.full((rows, tokens), -torch.inf, device=device).triu_(tokens - rows + 1)


def _plain(query: Tensor, keys: Tensor, values: Tensor, scale: float, bias: Tensor | None) -> Partial:
    """Attend by matrix products alone, a few rows at a time. This is the reference, and the fallback."""
    step = max(1, _PLAIN_SCORES // (len(query) * len(keys)))
    spans = [slice(start, start + step) for start in range(0, query.shape[1], step)]
    parts = [by_products(query[:, at], keys, values, scale, None if bias is None else bias[..., at, :]) for at in spans]
    return torch.cat([output for output, _ in parts], 1), torch.cat([total for _, total in parts], 1)


def batched(query: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return query.contiguous()[None], heads_first(keys, query)[None], heads_first(values, query)[None]


Biased = Callable[[Tensor, Tensor, Tensor, float, Tensor | None], Partial]


def widening(attend: Biased, whole: Whole | None = None) -> Kernels:
    """Give kernels that compute in fp32 over a 16-bit cache. They widen a small block at a time, never the whole."""
    return Kernels(partial(_widened_chunk, attend), partial(_widened_parts, attend), whole)


def _widened_chunk(attend: Biased, query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    if causal:
        return attend(query, keys, values, scale, causal_bias(len(keys), len(keys), query.device))
    most = _WIDENED_VALUES.get(query.device.type, _WIDENED_ELSEWHERE)
    step = max(512, most // keys[0].numel() // 512 * 512)
    blocks = zip(keys.split(step), values.split(step), strict=True)
    return reduce(merge, (attend(query, *block, scale, None) for block in blocks))


def _widened_parts(
    attend: Biased, query: Tensor, keys: Tensor, values: Tensor, scale: float, mask: Mask | None
) -> list[Partial]:
    if mask is None:
        return [_widened_chunk(attend, query, keys, values, scale, False)]
    return [attend(query, keys, values, scale, mask.bias_for(query))]


PLAIN = widening(_plain)
