"""A model's weights become a transformers model on its devices, at its precision."""

import copy
import importlib
import logging
import sys
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AttentionInterface, BitsAndBytesConfig

from preread.engine.cache import attention
from preread.engine.cpu.packing import load_packed
from preread.engine.weights import Weights, lacking
from preread.errors import PrereadError
from preread.models.building import BUILDING
from preread.models.placement import Placement
from preread.models.shape import empty_model

ATTENTION = "preread"


def load_model(weights: Weights, config: Any, placement: Placement, check_cancelled: Callable[[], None]) -> Any:
    AttentionInterface.register(ATTENTION, attention)
    try:
        with BUILDING:
            if placement.on_cpu and not placement.uses_bitsandbytes:
                model = load_packed(weights, copy.deepcopy(config), placement.weights, ATTENTION, check_cancelled)
            else:
                model = load_stock(weights, config, placement, ATTENTION)
    except SafetensorError as error:
        raise PrereadError(f"The weights of {weights.name} are damaged ({error}). Download the model again.") from error
    return model.eval().requires_grad_(False)


def load_stock(weights: Weights, config: Any, placement: Placement, attention_name: str) -> Any:
    model_class: Any = MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    model, report = model_class.from_pretrained(
        **weights.stock_arguments(),
        config=copy.deepcopy(config),  # transformers writes into it
        dtype=getattr(torch, placement.compute),
        device_map=spread(config, placement.shares) if placement.shares else {"": placement.device},
        quantization_config=quantisation(placement),
        attn_implementation=attention_name,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise lacking(weights, missing[0])
    return avoid_unfit_repacking(model)


def avoid_unfit_repacking(model: Any) -> Any:
    """On AVX512-BF16 processors bitsandbytes repacks nf4 in blocks of 32 by 64, and fails on other sizes."""
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu") and (module.out_features % 32 or module.in_features % 64):
            module.support_avx512bf16_for_cpu = False
    return model


def spread(config: Any, shares: Sequence[tuple[str, int]]) -> dict[str, str]:
    """Give accelerate's device map: runs of layers in proportion to `shares`, and all else on the first card."""
    body = empty_model(config).model
    ends = list(accumulate(share for _, share in shares))
    names = ["lm_head", *(f"model.{name}" for name, _ in body.named_children() if name != "layers")]
    return dict.fromkeys(names, shares[0][0]) | {
        f"model.layers.{index}": shares[bisect_left(ends, ends[-1] * (index + 0.5) / len(body.layers))][0]
        for index in range(len(body.layers))
    }


def quantisation(placement: Placement) -> BitsAndBytesConfig | None:
    if not placement.uses_bitsandbytes:
        return None
    import_bitsandbytes()
    if placement.weights == "8":
        return BitsAndBytesConfig(load_in_8bit=True)
    return BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=getattr(torch, placement.compute),
    )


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


def weights_in_memory(model: Any) -> int:
    size = sum(getattr(module, "weight_bytes", 0) for module in model.modules())
    for tensor in (*model.parameters(), *model.buffers()):
        size += tensor.nbytes
        if (state := getattr(tensor, "quant_state", None)) is not None:
            size += state.absmax.nbytes + (state.state2.absmax.nbytes if state.nested else 0)
    return int(size)
