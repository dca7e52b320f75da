"""The CPU attends with torch's fused kernel, and over an exact cache with a compiled one: in fp32, or in integers."""

from functools import partial

import torch
from torch import Tensor

from preread.engine.kernels import Partial, Spans, batched, widening
from preread.engine.stores import Block


def _fused(query: Tensor, keys: Tensor, values: Tensor, scale: float, bias: Tensor | None) -> Partial:
    mask = None if bias is None else bias.float().expand(1, len(query), -1, -1)
    output, total = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
        *batched(query.float(), keys, values), attn_mask=mask, scale=scale
    )
    return output[0], total[0]


def _compiled(query: Tensor, sealed: Block, opened: Block, scale: float, spans: Spans, in_pairs: bool) -> Tensor:
    from preread.engine.cpu.attention import attend_in_place  # a GPU's user never pays for importing Numba

    return attend_in_place(query, sealed, opened, scale, spans, in_pairs)


COMPILED = widening(_fused, partial(_compiled, in_pairs=False))
INTEGER = widening(_fused, partial(_compiled, in_pairs=True))
