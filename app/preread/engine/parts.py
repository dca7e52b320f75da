"""A loaded model is its parts: products, embeddings and small tensors, under transformers' names for them."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from preread.engine.weight_files import FileRows
from preread.engine.weights import Weights

EMBEDDING, HEAD = "model.embed_tokens", "lm_head"

Packed = dict[str, Tensor]
"""It holds one matrix at its precision, by the names of its pieces."""


@dataclass
class Parts:
    source: Weights
    devices: list[torch.device]  # by layer. All else lies with the first
    modules: dict[str, Any] = field(default_factory=dict)  # each has `weight_bytes`: what it takes on its device
    tensors: dict[str, Tensor] = field(default_factory=dict)
    multiplier: Any = None  # of the CPU's 8- and 4-bit products
    notices: list[str] = field(default_factory=list)  # of the loading

    @property
    def size(self) -> int:
        modules = sum(module.weight_bytes for module in self.modules.values())
        return int(modules + sum(tensor.nbytes for tensor in self.tensors.values()))

    def exactly(self) -> AbstractContextManager[None]:
        """Round no input to 8 bits, so that two ways through the same weights can be compared."""
        return nullcontext() if self.multiplier is None else self.multiplier.exactly()


class Dense(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._weight, self._bias, self.weight_bytes = weight, bias, weight.nbytes

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self._weight, self._bias)


class Embedding(nn.Module):
    """Its rows keep 16 bits, and may stay in RAM or on disk: a step needs one for each token."""

    def __init__(
        self, rows: Tensor | FileRows, scale: float, device: torch.device, dtype: torch.dtype, is_counted: bool
    ) -> None:
        super().__init__()
        self.rows, self._device, self._dtype = rows, device, dtype
        self._scale = float(torch.tensor(scale, dtype=dtype))  # Gemma was trained with it rounded
        self.weight_bytes = rows.nbytes * is_counted

    def forward(self, ids: Tensor) -> Tensor:
        found = self.rows[ids.to(self.rows.device)].to(self._device, self._dtype)
        return found if self._scale == 1 else found.mul_(self._scale)


def in_16_bits(weight: Tensor) -> Tensor:
    return weight if weight.element_size() == 2 else weight.half()


def rescored(logits: Tensor, hidden: Tensor, rows: Tensor | FileRows, count: int) -> Tensor:
    """Score the likeliest tokens again with the output head's 16-bit `rows`, where those lie."""
    likeliest = logits.topk(min(count, logits.shape[-1])).indices
    exact = (rows[likeliest.to(rows.device)].float() * hidden.to(rows.device).float()[..., None, :]).sum(-1)
    return logits.scatter_(-1, likeliest, exact.to(logits.device, logits.dtype))
