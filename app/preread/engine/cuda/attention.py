"""A card attends with torch's fused kernels."""

import torch
from torch import Tensor

from preread.engine.kernels import Kernels, Partial, batched, plain


def _efficient(query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    """Use the kernel that is in every CUDA build, and takes any head size."""
    output, total, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
        *batched(query, keys, values), None, True, 0.0, causal, scale=scale
    )
    return output[0], total[0, :, : query.shape[1]]  # its rows are padded


def _flash(query: Tensor, keys: Tensor, values: Tensor, scale: float, causal: bool) -> Partial:
    """Use the kernel that needs Ampere or later, and is absent from some Windows builds."""
    if query.shape[-1] > 256:  # Gemma 4's global heads
        return (_efficient if query.shape[1] > 64 else plain)(query, keys, values, scale, causal)
    output, total, *_ = torch.ops.aten._scaled_dot_product_flash_attention(
        *batched(query, keys, values), 0.0, causal, False, scale=scale
    )
    return output[0], total[0]


FLASH = Kernels(_flash, _flash)
EFFICIENT = Kernels(_efficient, plain)  # it does not split the keys, so one token would idle the card
