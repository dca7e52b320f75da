"""transformers' own forward is the reference for the fused steps, and stands in where they fail their checks."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from preread.engine.bnb import avoid_unfit_repacking, import_bitsandbytes
from preread.engine.cache import Cache, attention
from preread.engine.loading import spread
from preread.engine.parts import HEAD, Parts
from preread.engine.weights import Weights, lacking
from preread.models.building import BUILDING
from preread.models.placement import Placement
from preread.models.shape import SMALL_GATES

_OUR_ATTENTION = "preread"


class _LastLayerReached(Exception):
    """The layers behind the last watched attention head do not change its scores."""


class StockStep:
    """It runs transformers' layers over Preread's cache."""

    def __init__(self, parts: Parts, placement: Placement, check_cancelled: Callable[[], None]) -> None:
        self.model, self._device = model_of(parts, placement, _OUR_ATTENTION, check_cancelled), parts.devices[0]

    def __call__(self, cache: Cache, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        def end_step(*_: object) -> None:
            raise _LastLayerReached

        inputs = {
            "input_ids": torch.tensor([ids]),
            "position_ids": cache.cursor.positions(len(ids), self._device)[None],
        }
        with ExitStack() as hooks, suppress(_LastLayerReached):
            if last_layer is not None:
                hooks.enter_context(self.model.model.layers[last_layer].self_attn.register_forward_hook(end_step))
            logits: Tensor = self.model(**inputs, cache=cache, use_cache=True, logits_to_keep=keep).logits[0]
            return logits.float()
        return torch.empty(0)


def model_of(parts: Parts, placement: Placement, attention_name: str, check_cancelled: Callable[[], None]) -> Any:
    """Give transformers' model around these very weights."""
    with BUILDING:
        from accelerate import init_empty_weights
        from accelerate.hooks import AlignDevicesHook, add_hook_to_module
        from transformers import AttentionInterface, AutoModelForCausalLM

        AttentionInterface.register(_OUR_ATTENTION, attention)
        with init_empty_weights(include_buffers=False):
            model = AutoModelForCausalLM.from_config(
                deepcopy(parts.source.config),  # transformers writes into it
                dtype=getattr(torch, placement.compute),
                attn_implementation=attention_name,
            )
    model.load_state_dict(parts.tensors, strict=False, assign=True)
    for name, module in parts.modules.items():
        model.set_submodule(name, module)
    model.model.rotary_emb.to(parts.devices[0])
    for block, device in zip(model.model.layers, parts.devices, strict=True):
        block.register_forward_pre_hook(lambda *_: check_cancelled())
        if placement.shares:
            add_hook_to_module(block, AlignDevicesHook(execution_device=device, io_same_device=True))
    return model.eval().requires_grad_(False)


def load_stock(weights: Weights, placement: Placement) -> Any:
    """Let transformers load and quantise the weights as well, for a comparison."""
    config, device_map = weights.config, {"": placement.device}
    if placement.shares:
        layers = {
            f"model.layers.{n}": card for n, card in enumerate(spread(config.num_hidden_layers, placement.shares))
        }
        others = {name.rpartition(".")[0] for name in weights.inventory if not name.startswith("model.layers.")}
        device_map = dict.fromkeys([*others, "model.rotary_emb"], placement.device) | layers
    with BUILDING:
        from transformers import MODEL_FOR_CAUSAL_LM_MAPPING

        model_class: Any = MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
        model, report = model_class.from_pretrained(
            **weights.stock_arguments(),
            config=deepcopy(config),
            dtype=getattr(torch, placement.compute),
            device_map=device_map,
            quantization_config=quantisation(placement),
            attn_implementation="sdpa",
            output_loading_info=True,
        )
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise lacking(weights, missing[0])
    return avoid_unfit_repacking(model)


def quantisation(placement: Placement) -> Any:
    from transformers import BitsAndBytesConfig

    if not placement.uses_bitsandbytes:
        return None
    import_bitsandbytes()
    if placement.weights == "8":
        return BitsAndBytesConfig(load_in_8bit=True, llm_int8_skip_modules=[HEAD, *SMALL_GATES])
    return BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=getattr(torch, placement.compute),
        llm_int8_skip_modules=[HEAD, *SMALL_GATES],
    )
