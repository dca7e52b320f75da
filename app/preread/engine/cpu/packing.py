"""The CPU packs its weights in 16 or 8 bits. Activations stay fp32: most processors lack fast 16-bit products."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import Any

import numpy as np
import torch
from accelerate import init_empty_weights
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from preread.engine.weights import Weights
from preread.errors import PrereadError
from preread.models.shape import packed_size

_SLICE_VALUES = 1 << 23  # a matrix is packed in slices of this size, since packing needs it in fp32
_PACKING_THREADS = 4
_RESCORED_TOKENS = 8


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
        self.weight = nn.Buffer(_in_16_bits(weight))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = max(1, _SLICE_VALUES // 16 // self.weight.shape[1])
        output = torch.cat([inputs @ part.float().T for part in self.weight.split(rows)], -1)
        return output if self.bias is None else output + self.bias


class IntegerLinear(nn.Module):
    """The weights have 8 bits, with a scale for each output."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        from preread.engine.cpu.integer_product import PANEL, compile_product  # only the CPU needs Numba
        from preread.engine.cpu.tile_product import tiles_for
        from preread.engine.cpu.vectors import register_bits

        super().__init__()
        self.bias, self._product, self._tiles_for = bias, compile_product(register_bits()), tiles_for
        self._outputs, columns = weight.shape
        codes = torch.zeros((ceil(self._outputs / PANEL) * PANEL, columns + columns % 2), dtype=torch.int8)
        scales, self._longest = torch.zeros(len(codes)), 0.0
        rows = max(1, _SLICE_VALUES // 8 // columns)
        for start in range(0, self._outputs, rows):
            part = weight[start : start + rows].float()
            steps = (part.abs().amax(1, keepdim=True) / 127).clamp_(min=1e-30)
            rounded = (part / steps).round_()
            codes[start : start + len(part), :columns], scales[start : start + len(part)] = rounded, steps[:, 0]
            self._longest = max(self._longest, float(rounded.norm(dim=1).max()))
        self._panels = codes.view(len(codes) // PANEL, PANEL, -1, 2).transpose(1, 2).flatten(1).numpy()
        self._scales = scales.view(-1, PANEL).numpy()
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

    @staticmethod
    def joined(parts: "Sequence[IntegerLinear]") -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
        """Make one product of parts of whole panels that take the same input. Their weights become views of its own."""
        whole, start = copy.copy(parts[0]), 0
        whole._panels = torch.cat([torch.from_numpy(part._panels) for part in parts]).numpy()
        whole._scales = np.concatenate([part._scales for part in parts])
        whole._outputs, whole._longest = whole._scales.size, max(part._longest for part in parts)
        biases = [part.bias for part in parts if part.bias is not None]
        whole.bias = torch.cat(biases) if biases else None
        for part in parts:
            part._panels, start = whole._panels[start : start + len(part._panels)], start + len(part._panels)
        return whole.multiply


class TiedHead(IntegerLinear):
    """The likeliest tokens are scored again with the 16-bit embeddings, which halves the loss of 8-bit weights."""

    embeddings: tuple[Tensor]  # in a tuple, since the tensor is another module's

    def multiply(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        logits = torch.from_numpy(super().multiply(rows))
        likeliest = logits.topk(min(_RESCORED_TOKENS, logits.shape[1])).indices
        exact = (self.embeddings[0][likeliest].float() * torch.from_numpy(rows)[:, None]).sum(-1)
        return logits.scatter_(1, likeliest, exact if self.bias is None else exact + self.bias[likeliest]).numpy()


class WideningEmbedding(nn.Module):
    def __init__(self, weight: Tensor, scale: float) -> None:
        super().__init__()
        self.weight = nn.Buffer(_in_16_bits(weight))
        self._scale = scale

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float() * self._scale


def _in_16_bits(weight: Tensor) -> Tensor:
    return weight.clone() if weight.element_size() == 2 else weight.half()


def has_fbgemm() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm")


def load_packed(weights: Weights, config: Any, bits: str, attention: str, check_cancelled: Callable[[], None]) -> Any:
    """Read one tensor at a time, so that loading takes little more memory than the loaded model."""
    with init_empty_weights(include_buffers=False):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.float32, attn_implementation=attention)
    expected = {name: tensor.shape for name, tensor in model.state_dict().items()}

    def read(name: str) -> Tensor:
        check_cancelled()
        is_tied = name == "lm_head.weight" and config.tie_word_embeddings
        tensor = weights.tensor("model.embed_tokens.weight" if is_tied else name)
        if tensor.shape != expected[name]:
            raise PrereadError(f"{weights.name} is damaged: {name} does not have the shape that config.json gives.")
        return tensor

    def convert(name: str) -> nn.Module:
        module, weight = model.get_submodule(name), read(f"{name}.weight")
        if isinstance(module, nn.Embedding):
            return WideningEmbedding(weight, getattr(module, "scalar_embed_scale", 1.0))
        bias = None if module.bias is None else read(f"{name}.bias").to(torch.float32, copy=True)
        if bits == "8":
            return (TiedHead if name == "lm_head" and config.tie_word_embeddings else IntegerLinear)(weight, bias)
        return (PackedLinear if has_fbgemm() else WideningLinear)(weight, bias)

    large = [name for name, module in model.named_modules() if isinstance(module, nn.Linear | nn.Embedding)]
    small = [name for name in expected if name.rpartition(".")[0] not in large]
    model.load_state_dict({name: read(name).to(torch.float32, copy=True) for name in small}, strict=False, assign=True)
    large.sort(key=lambda name: -expected[f"{name}.weight"].numel())  # the largest while memory is still empty
    with ThreadPoolExecutor(min(torch.get_num_threads(), _PACKING_THREADS)) as pool:
        for name, module in zip(large, list(pool.map(convert, large)), strict=True):
            model.set_submodule(name, module)
    if isinstance(model.lm_head, TiedHead):
        model.lm_head.embeddings = (model.model.embed_tokens.weight,)
    return model
