"""The CPU packs its weights in 16 or 8 bits. Activations stay fp32: most processors lack fast 16-bit products."""

from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from preread.engine.parts import Packed, in_16_bits, rescored
from preread.models.shape import packed_size

_SLICE_VALUES = 1 << 23  # a matrix is packed in slices of this size, since packing needs it in fp32
_RESCORED_TOKENS = 8
_JOINED = {"qkv": ("q_proj", "k_proj", "v_proj"), "gate_and_up": ("gate_proj", "up_proj")}  # they take one input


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


def pack_integers(weight: Tensor) -> Packed:
    """Round to 8 bits, with a scale for each output. `compile_product` says what each piece is."""
    from preread.engine.cpu.integer_product import PANEL  # only the CPU needs Numba

    outputs, columns = weight.shape
    codes = torch.zeros((ceil(outputs / PANEL) * PANEL, columns + columns % 2), dtype=torch.int8)
    scales, longest = torch.zeros(len(codes)), 0.0
    rows = max(1, _SLICE_VALUES // 8 // columns)
    for start in range(0, outputs, rows):
        part = weight[start : start + rows].float()
        steps = (part.abs().amax(1, keepdim=True) / 127).clamp_(min=1e-30)
        rounded = (part / steps).round_()
        codes[start : start + len(part), :columns], scales[start : start + len(part)] = rounded, steps[:, 0]
        longest = max(longest, float(rounded.norm(dim=1).max()))
    return {
        "panels": codes.view(len(codes) // PANEL, PANEL, -1, 2).transpose(1, 2).flatten(1),
        "scales": scales.view(-1, PANEL),
        "longest": torch.tensor(longest),
        "outputs": torch.tensor(outputs),
    }


class IntegerLinear(nn.Module):
    def __init__(self, packed: Packed, bias: Tensor | None) -> None:
        from preread.engine.cpu.integer_product import compile_product
        from preread.engine.cpu.tile_product import tiles_for
        from preread.engine.cpu.vectors import register_bits

        super().__init__()
        self.bias, self._product, self._tiles_for = bias, compile_product(register_bits()), tiles_for
        self._panels, self._scales = packed["panels"].numpy(), packed["scales"].numpy()
        self._longest, self._outputs = float(packed["longest"]), int(packed["outputs"])
        self.weight_bytes = self._panels.nbytes + self._scales.nbytes

    def forward(self, inputs: Tensor) -> Tensor:
        output = self.multiply(inputs.numpy().reshape(-1, inputs.shape[-1]))
        return torch.from_numpy(output.reshape(*inputs.shape[:-1], -1))

    def multiply(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        padded = np.empty((len(rows), self._scales.size), np.float32)
        product = self._tiles_for(len(rows), rows.shape[1], len(self._panels)) or self._product
        product(np.ascontiguousarray(rows), self._panels, self._scales, self._longest, padded)
        output = padded[:, : self._outputs]
        return output if self.bias is None else output + self.bias.numpy()


class TiedHead(IntegerLinear):
    """The likeliest tokens are scored again with the 16-bit embeddings, which halves the loss of 8-bit weights."""

    def __init__(self, packed: Packed, embeddings: Tensor) -> None:
        super().__init__(packed, None)
        self._embeddings = embeddings

    def multiply(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        logits = torch.from_numpy(super().multiply(rows))
        return rescored(logits, torch.from_numpy(rows), self._embeddings, _RESCORED_TOKENS).numpy()


def _joinable(matrices: dict[str, Packed]) -> dict[str, list[str]]:
    owners = {name.rpartition(".")[0] for name in matrices}
    sets = {f"{at}.{whole}": [f"{at}.{part}" for part in parts] for at in owners for whole, parts in _JOINED.items()}
    return {whole: parts for whole, parts in sets.items() if all(part in matrices for part in parts)}


def join_panels(matrices: dict[str, Packed]) -> None:
    for whole, parts in _joinable(matrices).items():
        matrices[whole] = {"panels": torch.cat([matrices[part].pop("panels") for part in parts])}


def split_panels(matrices: dict[str, Packed], biases: dict[str, Tensor]) -> dict[str, IntegerLinear]:
    """Give the joined products. One is right only where its parts fill whole panels."""
    joined = {}
    for name, parts in _joinable(matrices).items():
        whole, each = matrices.pop(name), [matrices[part] for part in parts]
        for packed, panels in zip(each, whole["panels"].split([len(packed["scales"]) for packed in each]), strict=True):
            packed["panels"] = panels
        scales, longest = torch.cat([packed["scales"] for packed in each]), max(packed["longest"] for packed in each)
        whole |= {"scales": scales, "longest": longest, "outputs": torch.tensor(scales.numel())}
        bias = torch.cat([biases[part] for part in parts]) if parts[0] in biases else None
        joined[name] = IntegerLinear(whole, bias)
    return joined
