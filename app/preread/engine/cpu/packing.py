"""The CPU packs 16-bit weights for fp32 activations: most processors lack fast 16-bit products."""

import torch
from torch import Tensor, nn

from preread.engine.parts import in_16_bits
from preread.models.shape import packed_size

_SLICE_VALUES = 1 << 23  # a matrix is packed in slices of this size, since packing needs it in fp32


class PackedLinear(nn.Module):
    """This is FBGEMM's fp16 product, on x86: it widens the weights in registers."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.bias = bias
        self.weight_bytes = 2 * packed_size(*weight.shape)
        rows = max(1, _SLICE_VALUES // weight.shape[1])
        self._slices = [torch.ops.quantized.linear_prepack_fp16(part.float(), None) for part in weight.split(rows)]

    def forward(self, inputs: Tensor) -> Tensor:
        parts = [torch.ops.quantized.linear_dynamic_fp16(inputs, part) for part in self._slices]
        output: Tensor = parts[0] if len(parts) == 1 else torch.cat(parts, -1)
        return output if self.bias is None else output + self.bias


class WideningLinear(nn.Module):
    """This serves processors without FBGEMM."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.bias = bias
        self.weight = in_16_bits(weight)
        self.weight_bytes = self.weight.nbytes

    def forward(self, inputs: Tensor) -> Tensor:
        rows = max(1, _SLICE_VALUES // 16 // self.weight.shape[1])
        output = torch.cat([inputs @ part.float().T for part in self.weight.split(rows)], -1)
        return output if self.bias is None else output + self.bias


def has_fbgemm() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm")
