"""A precision packs a matrix into tensors, which may be saved, and makes a product of those."""

from typing import Any

import torch
from torch import Tensor

from preread.engine import bnb
from preread.engine.cpu import packing
from preread.engine.parts import EMBEDDING, HEAD, Dense, Packed, Parts, in_16_bits
from preread.models.integers import ANSWER_ROWS, RESCORED_TOKENS, matrix_bits
from preread.models.placement import Placement
from preread.models.shape import SMALL_GATES, Shape


class Precision:
    """This one leaves a GPU's weights at 16 bits."""

    def __init__(self, shape: Shape, placement: Placement) -> None:
        self._shape, self._is_tied, self._placement = shape, shape.tied_head, placement
        self.dtype: torch.dtype = getattr(torch, placement.compute)

    @property
    def head_is_the_embedding(self) -> bool:
        return self._is_tied

    def pack(self, name: str, weight: Tensor, device: torch.device) -> Packed:
        return {"weight": weight}

    def begin(self, parts: Parts) -> None:
        """Give the parts what all their products share."""

    def product(self, name: str, packed: Packed, bias: Tensor | None, device: torch.device, parts: Parts) -> Any:
        return Dense(packed["weight"].to(device, self.dtype), bias)


class LlmInt8(Precision):
    def product(self, name: str, packed: Packed, bias: Tensor | None, device: torch.device, parts: Parts) -> Any:
        if name.endswith((HEAD, *SMALL_GATES)):
            return super().product(name, packed, bias, device, parts)
        return bnb.int8_linear(packed["weight"].to(self.dtype), bias, device)


class Nf4(Precision):
    head_is_the_embedding = False

    def pack(self, name: str, weight: Tensor, device: torch.device) -> Packed:
        if name == HEAD:
            rows = {} if self._is_tied else {"exact": in_16_bits(weight)}
            return bnb.pack_nf4_head(weight, device, self.dtype) | rows
        return {"weight": weight} if name.endswith(SMALL_GATES) else bnb.pack_nf4(weight.to(device, self.dtype))

    def product(self, name: str, packed: Packed, bias: Tensor | None, device: torch.device, parts: Parts) -> Any:
        if "weight" in packed:
            return super().product(name, packed, bias, device, parts)
        if name != HEAD:
            return bnb.nf4_linear(packed, bias, device, self.dtype)
        rows = parts.modules[EMBEDDING].rows if self._is_tied else packed["exact"]
        head = bnb.Nf4Head(packed, rows, device, self.dtype)
        head.weight_bytes += rows.nbytes * (self._placement.computes_in_ram and not self._is_tied)
        return head


class CpuHalf(Precision):
    head_is_the_embedding = False

    def product(self, name: str, packed: Packed, bias: Tensor | None, device: torch.device, parts: Parts) -> Any:
        return (packing.PackedLinear if packing.has_fbgemm() else packing.WideningLinear)(packed["weight"], bias)


class CpuInteger(Precision):
    """It imports Numba, which only the CPU needs."""

    head_is_the_embedding = False

    def begin(self, parts: Parts) -> None:
        from preread.engine.cpu.multiplier import Multiplier

        # Beside 8-bit weights, bytes would cost an answer accuracy and save no time. Beside 4-bit ones it is the other
        # way round; but fixed state rounds otherwise in a step with guesses, and bytes would make much of that.
        is_exact = self._placement.weights == "8" or self._shape.has_fixed_state
        may_bound_pairs = self._placement.weights == "4"  # that would lose more than 8-bit weights do
        parts.multiplier = Multiplier(ANSWER_ROWS if is_exact else 0, may_bound_pairs)
        parts.notices += parts.multiplier.notices

    def pack(self, name: str, weight: Tensor, device: torch.device) -> Packed:
        from preread.engine.cpu.multiplier import pack_integers

        bits = matrix_bits(name, int(self._placement.weights), len(self._shape.layers), self._is_tied)
        return pack_integers(weight, bits)

    def product(self, name: str, packed: Packed, bias: Tensor | None, device: torch.device, parts: Parts) -> Any:
        from preread.engine.cpu.integer_linear import IntegerLinear, TiedHead

        if name == HEAD and self._is_tied:
            rows, tokens = parts.modules[EMBEDDING].rows, RESCORED_TOKENS[self._placement.weights]
            return TiedHead(packed, rows, tokens, parts.multiplier)
        return IntegerLinear(packed, bias, parts.multiplier)


def precision_of(shape: Shape, placement: Placement) -> Precision:
    if placement.uses_bitsandbytes:
        bnb.import_bitsandbytes()  # before the packing threads: two imports at once would undo each other's hiding
    kinds = {"16": CpuHalf, "8": CpuInteger, "4": CpuInteger} if placement.on_cpu else {"16": Precision, "8": LlmInt8}
    return kinds.get(placement.weights, Nf4)(shape, placement)
