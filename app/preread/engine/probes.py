"""Each fast path proves itself against the plain one before it is used."""

import torch
from torch import Tensor

from preread.engine.kernels import KERNELS, masked
from preread.models.placement import Placement
from preread.models.shape import Kind, Shape


class Disagreement(Exception):
    """A fast path ran, and gave another result than the plain one."""


def require_close(found: Tensor, expected: Tensor, tolerance: float) -> float:
    """The largest difference, as a share of the largest expected value."""
    error = float((found.float() - expected.float()).abs().max() / expected.float().abs().max())
    if not error <= tolerance:  # a NaN fails too
        raise Disagreement(f"it differs from the plain path by {error:.1e}, where {tolerance:.0e} is allowed")
    return error


def tolerance_of(placement: Placement) -> float:
    return {"float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}[placement.compute]


def check_kernels(name: str, shape: Shape, placement: Placement) -> float:
    """On random tensors of this model's head sizes. It also compiles whatever needs compiling."""
    kernels, generator, errors = KERNELS[name], torch.Generator().manual_seed(0), [0.0]

    def random(*size: int, dtype: str) -> Tensor:
        return torch.randn(size, generator=generator).to(placement.device, getattr(torch, dtype))

    for heads, size in {(layer.kv_heads, layer.head_size) for layer in shape.layers if layer.kind is Kind.FULL}:
        cases = [(kernels.token, shape.heads // heads, 1301), (kernels.chunk, 150, 1301), (kernels.chunk, 75, 75)]
        for kernel, rows, tokens in cases:
            query = random(heads, rows, size, dtype=placement.compute)
            keys, values = random(2, tokens, heads, size, dtype=placement.cache_dtype)
            causal = rows == tokens
            hidden = torch.ones(rows, tokens, dtype=torch.bool, device=query.device).triu(1) if causal else None
            expected = masked(query.float(), keys, values, size**-0.5, hidden)
            found = kernel(query, keys, values, size**-0.5, causal)
            errors += [require_close(*pair, tolerance_of(placement)) for pair in zip(found, expected, strict=True)]
    return max(errors)
