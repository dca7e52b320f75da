"""bitsandbytes gives nf4 weights on any device, and 8-bit ones on a GPU."""

import importlib
import logging
import sys
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from preread.engine.parts import Packed, rescored
from preread.models.placement import HEAD_SLICE_ROWS

_RESCORED_TOKENS = 128
_OUTLIER = 6.0  # LLM.int8's usual threshold


@cache
def import_bitsandbytes() -> Any:
    """Import it with `kernels` hidden: on AVX512-BF16 processors it would otherwise ask the hub for a kernel."""
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    hidden = sys.modules.get("kernels")
    sys.modules["kernels"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("bitsandbytes")
    finally:
        if hidden is None:
            del sys.modules["kernels"]
        else:
            sys.modules["kernels"] = hidden


def avoid_unfit_repacking(model: Any) -> Any:
    """On AVX512-BF16 processors bitsandbytes repacks nf4 in blocks of 32 by 64, and fails on other sizes."""
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu") and (module.out_features % 32 or module.in_features % 64):
            module.support_avx512bf16_for_cpu = False
    return model


def pack_nf4(weight: Tensor) -> Packed:
    """Quantise on the weight's device, with the scales quantised too."""
    codes, state = import_bitsandbytes().functional.quantize_4bit(weight, quant_type="nf4", compress_statistics=True)
    packed = {"codes": codes, "absmax": state.absmax, "offset": state.offset, "size": torch.tensor(weight.shape)}
    return packed | {"nested_absmax": state.state2.absmax, "nested_code": state.state2.code.clone()}


def nf4_linear(packed: Packed, bias: Tensor | None, device: torch.device, dtype: torch.dtype) -> Any:
    bnb, size = import_bitsandbytes(), torch.Size(packed["size"].tolist())
    held, quant_state = {name: piece.to(device) for name, piece in packed.items()}, bnb.functional.QuantState
    nested = quant_state(held["nested_absmax"], code=held["nested_code"], blocksize=256, dtype=torch.float32)
    code = bnb.functional.get_4bit_type("nf4", device=device)
    state = quant_state(held["absmax"], size, code, 64, "nf4", dtype, offset=held["offset"], state2=nested)
    linear = bnb.nn.Linear4bit(size[1], size[0], bias=False, compute_dtype=dtype, quant_type="nf4", device="meta")
    linear.weight = bnb.nn.Params4bit(held["codes"], quant_state=state, quant_type="nf4", bnb_quantized=True)
    linear.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)
    linear.weight_bytes = sum(held[name].nbytes for name in ("codes", "absmax", "nested_absmax"))
    return avoid_unfit_repacking(linear).eval()


def pack_nf4_head(weight: Tensor, device: torch.device, dtype: torch.dtype) -> Packed:
    """Quantise a slice at a time, since a card need not have room for the 16-bit head."""
    slices = (pack_nf4(part.to(device, dtype)) for part in weight.split(HEAD_SLICE_ROWS))
    return {f"{number}/{name}": piece for number, packed in enumerate(slices) for name, piece in packed.items()}


class Nf4Head(nn.Module):
    """nf4 finds the likeliest tokens, and their 16-bit rows in RAM score them."""

    def __init__(self, packed: Packed, rows: Tensor, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self._rows, self._slices = rows, []
        for number in range(-(-len(rows) // HEAD_SLICE_ROWS)):
            own = {key.partition("/")[2]: piece for key, piece in packed.items() if key.startswith(f"{number}/")}
            self._slices.append(nf4_linear(own, None, device, dtype))
        self.weight_bytes = sum(part.weight_bytes for part in self._slices)

    def rough(self, hidden: Tensor) -> Tensor:
        return torch.cat([part(hidden) for part in self._slices], -1)

    def rescore(self, logits: Tensor, hidden: Tensor) -> Tensor:
        """This waits for the device, so it is no part of a step."""
        return rescored(logits.float(), hidden, self._rows, _RESCORED_TOKENS)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.rescore(self.rough(hidden), hidden)


def int8_linear(weight: Tensor, bias: Tensor | None, device: torch.device) -> Any:
    bnb, (rows, columns) = import_bitsandbytes(), weight.shape
    linear = bnb.nn.Linear8bitLt(columns, rows, bias=False, has_fp16_weights=False, threshold=_OUTLIER, device="meta")
    linear.weight = bnb.nn.Int8Params(weight, requires_grad=False).to(device)  # moving it quantises it
    linear.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)
    linear.weight_bytes = weight.numel() + 4 * rows
    return linear.eval()
