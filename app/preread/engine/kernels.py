"""A kernel attends over one block of keys, and gives its scores' log-sum-exp too, so that blocks can be merged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import torch
from torch import Tensor

from preread.engine.stores import Block

Partial = tuple[Tensor, Tensor]
"""It holds the output [heads, rows, size] and the log-sum-exp [heads, rows]."""

Kernel = Callable[[Tensor, Tensor, Tensor, float, bool], Partial]
"""It takes query [heads, rows, size], keys and values [tokens, heads, size], the scale, and whether it is causal.
A causal call is always square: the libraries disagree on how any other aligns."""

_PLAIN_SCORES = 1 << 24  # at most this many scores exist at once
_WIDENED_VALUES = 1 << 19  # a block of this many stays in the processor's cache


@dataclass(frozen=True)
class Kernels:
    chunk: Kernel  # for a step of several tokens
    token: Kernel  # for a step of one
    # A whole step over an exact cache: query [heads, rows, size], the sealed tokens, the open ones, and the scale.
    whole: Callable[[Tensor, Block, Block, float], Tensor] | None = None


def merge(first: Partial, second: Partial) -> Partial:
    """Give the attention over the keys of both."""
    share = torch.sigmoid(second[1] - first[1])[..., None]
    return torch.lerp(first[0].float(), second[0].float(), share), torch.logaddexp(first[1], second[1])


def heads_first(block: Tensor, query: Tensor) -> Tensor:
    """Give [heads, tokens, size] in the query's type, as a view where it has that type already."""
    turned = block.transpose(0, 1)
    return turned if block.dtype == query.dtype else turned.to(query.dtype, memory_format=torch.contiguous_format)


def masked(query: Tensor, keys: Tensor, values: Tensor, scale: float, hidden: Tensor | None) -> Partial:
    """Attend, except where `hidden` [rows, tokens] is true."""
    scores = ((query * scale) @ heads_first(keys, query).mT).float()
    if hidden is not None:
        scores.masked_fill_(hidden, -torch.inf)
    total = scores.logsumexp(-1)
    return scores.sub_(total[..., None]).exp_().to(query.dtype) @ heads_first(values, query), total


def plain(query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    """Attend by matrix products alone, a few rows at a time. This is the reference, and the fallback."""
    step = max(1, _PLAIN_SCORES // (len(query) * len(keys)))
    columns = torch.arange(len(keys), device=query.device) if causal else None
    parts = []
    for start in range(0, query.shape[1], step):
        hidden = None if columns is None else columns > columns[start : start + step, None]
        parts.append(masked(query[:, start : start + step], keys, values, scale, hidden))
    return torch.cat([output for output, _ in parts], 1), torch.cat([total for _, total in parts], 1)


def batched(query: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return query.contiguous()[None], heads_first(keys, query)[None], heads_first(values, query)[None]


def widening(kernel: Kernel, query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    """Widen a small block at a time, never the whole: the CPU computes in fp32 over an fp16 cache."""
    if causal or keys.dtype == query.dtype:
        return kernel(query, keys, values, scale, causal)
    step = max(512, _WIDENED_VALUES // keys[0].numel() // 512 * 512)
    blocks = zip(keys.split(step), values.split(step), strict=True)
    return reduce(merge, (kernel(query, *block, scale, False) for block in blocks))


PLAIN = Kernels(partial(widening, plain), partial(widening, plain))
