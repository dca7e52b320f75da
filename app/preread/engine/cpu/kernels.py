"""The CPU attends with torch's fused kernel, and over an exact cache with a compiled one."""

import torch
from torch import Tensor

from preread.engine.kernels import Partial, batched, widening
from preread.engine.stores import Block


def _fused(query: Tensor, keys: Tensor, values: Tensor, scale: float, bias: Tensor | None) -> Partial:
    mask = None if bias is None else bias.float().expand(1, len(query), -1, -1)
    output, total = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
        *batched(query.float(), keys, values), attn_mask=mask, scale=scale
    )
    return output[0], total[0]


def _compiled(query: Tensor, sealed: Block, opened: Block, scale: float) -> Tensor:
    from preread.engine.cpu.attention import attend_in_place  # a GPU's user never pays for importing Numba

    return attend_in_place(query, sealed, opened, scale)


COMPILED = widening(_fused, _compiled)
