"""From a model's folder to a transformers model on its device, at its precision."""

import copy
import importlib
import logging
import sys
from collections.abc import Callable
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AttentionInterface, AutoModelForCausalLM, BitsAndBytesConfig

from preread.engine.cache import attention
from preread.engine.packing import TEXT_PREFIXES, load_packed
from preread.errors import PrereadError
from preread.models.building import BUILDING
from preread.models.folder import ModelFolder
from preread.models.placement import Placement

ATTENTION = "preread"


def load_model(
    folder: ModelFolder, config: Any, placement: Placement, device_map: dict[str, str], check_stop: Callable[[], None]
) -> Any:
    AttentionInterface.register(ATTENTION, attention)
    config = copy.deepcopy(config)  # transformers writes into it
    try:
        with BUILDING:
            if placement.on_cpu and placement.weights == "16":
                model = load_packed(folder, config, ATTENTION, check_stop)
            else:
                model = _load_stock(folder, config, placement, device_map)
    except SafetensorError as error:
        raise PrereadError(f"The weights of {folder.name} are damaged ({error}). Download the model again.") from error
    return model.eval().requires_grad_(False)


def quantisation(placement: Placement) -> BitsAndBytesConfig | None:
    if placement.weights == "16":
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
    """On AVX512-BF16 processors its import asks the hub for a kernel, unless `kernels` cannot be imported."""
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


def _load_stock(folder: ModelFolder, config: Any, placement: Placement, device_map: dict[str, str]) -> Any:
    folder.weight_files()  # names what is missing in a user's words
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        folder.path,
        config=config,
        dtype=getattr(torch, placement.compute),
        device_map=device_map,
        quantization_config=quantisation(placement),
        attn_implementation=ATTENTION,
        key_mapping=TEXT_PREFIXES,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        output_loading_info=True,
    )
    model, report = loaded
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise PrereadError(f"{folder.name} is not a whole model: its weights lack {missing[0]}.")
    return model


def weights_in_memory(model: Any) -> int:
    """The bytes that the loaded weights really take."""
    size = sum(getattr(module, "weight_bytes", 0) for module in model.modules())
    for tensor in (*model.parameters(), *model.buffers()):
        size += tensor.nbytes
        if (state := getattr(tensor, "quant_state", None)) is not None:
            size += state.absmax.nbytes + (state.state2.absmax.nbytes if state.nested else 0)
    return int(size)
