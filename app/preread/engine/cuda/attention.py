"""A card attends with torch's fused kernels, which keep their scores in fp32."""

from math import ceil, gcd

import torch
from torch import Tensor

from preread.engine.kernels import Kernels, Mask, Partial, batched, combined, stacked

_THREAD_BLOCKS = 256  # enough to occupy any card
_BLOCK_ROWS = 64  # of the query, in one thread block
_LEAST_SPLIT_TOKENS = 128
_TOKENS_A_ROW = 32  # of a split, so that its results weigh little beside its keys
_MOST_FLASH_SIZE = 256  # Gemma 4's global heads are larger


def _efficient(
    query: Tensor, keys: Tensor, values: Tensor, scale: float, bias: Tensor | None, causal: bool = False
) -> Partial:
    """Use the kernel that is in every CUDA build, and takes any head size."""
    output, total, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
        *batched(query, keys, values), None if bias is None else bias[None], True, 0.0, causal, scale=scale
    )
    return output[0], total[0, :, : query.shape[1]]  # its rows are padded


def _split_parts(query: Tensor, keys: Tensor, values: Tensor, scale: float, mask: Mask | None) -> list[Partial]:
    """Split the keys, since the efficient kernel gives each head of a few rows to one thread block.

    Read as [tokens / n, n x heads, size], the same memory is a cache of n times the heads, each with every nth token.
    """
    rows = query.shape[1]
    least = max(_LEAST_SPLIT_TOKENS, _TOKENS_A_ROW * rows)
    wanted = min(_THREAD_BLOCKS // (len(query) * ceil(rows / _BLOCK_ROWS)), len(keys) // least)
    splits = 1 << max(0, wanted.bit_length() - 1)
    if mask is not None:
        splits = gcd(splits, len(keys))
    end, bias = len(keys) // splits * splits, None if mask is None else mask.bias_for(query, splits)
    spread = (part[:end].reshape(end // splits, -1, part.shape[2]) for part in (keys, values))
    parts = [_efficient(query.expand(splits, -1, -1, -1).flatten(0, 1), next(spread), next(spread), scale, bias)]
    if end < len(keys):
        parts.append(_efficient(query, keys[end:], values[end:], scale, None))
    return parts


def _split_chunk(query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    if causal:
        return _efficient(query, keys, values, scale, None, causal=True)
    parts = _split_parts(query, keys, values, scale, None)
    if len(parts[0][0]) == len(query):
        return parts[0]
    return combined(parts, len(query)), stacked(parts, len(query))[1].logsumexp(0)


def _flash(query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    """Use the kernel that needs Ampere or later, and splits the keys itself."""
    if query.shape[-1] > _MOST_FLASH_SIZE:
        return _split_chunk(query, keys, values, scale, causal)
    output, total, *_ = torch.ops.aten._scaled_dot_product_flash_attention(
        *batched(query, keys, values), 0.0, causal, False, scale=scale
    )
    return output[0], total[0]


def _flash_parts(query: Tensor, keys: Tensor, values: Tensor, scale: float, mask: Mask | None) -> list[Partial]:
    if mask is not None or query.shape[-1] > _MOST_FLASH_SIZE:
        return _split_parts(query, keys, values, scale, mask)
    return [_flash(query, keys, values, scale, False)]


def has_flash(compute: str) -> bool:
    """Windows builds of torch come without it, and cards that lack bf16 cannot run it."""
    return compute == "bfloat16" and torch.backends.cuda.is_flash_attention_available()


FLASH = Kernels(_flash, _flash_parts)
EFFICIENT = Kernels(_split_chunk, _split_parts)
