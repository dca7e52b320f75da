"""The fused step runs every family's blocks in few of torch's operations, on any device and without transformers."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from preread.engine.bnb import Nf4Head
from preread.engine.cache import Caches
from preread.engine.mixers import ACTIVATIONS, Attention, DeltaNet, Function, Rope, norm_of
from preread.engine.parts import EMBEDDING, HEAD, Parts
from preread.models.shape import Kind, Shape

_PER_LAYER = "model.embed_tokens_per_layer"  # Gemma 4's small models give each layer an embedding of its own


def _same(hidden: Tensor) -> Tensor:
    return hidden


class _Block:
    def __init__(self, parts: Parts, shape: Shape, index: int, mixer: Attention | DeltaNet) -> None:
        at = f"model.layers.{index}"

        def norm(name: str) -> Function:
            return norm_of(parts, shape, f"{at}.{name}") or _same

        self.mixer, self.device = mixer, parts.devices[index]
        self.before_mixer, self._after_mlp = norm("input_layernorm"), norm("post_feedforward_layernorm")
        # Llama's "post attention" norm stands before the MLP. Gemma has a norm on either side of both.
        self._after_mixer: Function = _same
        self._before_mlp = norm("post_attention_layernorm")
        if self._after_mlp is not _same:
            self._after_mixer, self._before_mlp = self._before_mlp, norm("pre_feedforward_layernorm")
        self._gate, self._up, self._down = (parts.modules[f"{at}.mlp.{name}_proj"] for name in ("gate", "up", "down"))
        self._own_gate = parts.modules.get(f"{at}.per_layer_input_gate")
        self._own_out, self._after_own = (
            parts.modules.get(f"{at}.per_layer_projection"),
            norm("post_per_layer_input_norm"),
        )
        self._scalar, self._activation = parts.tensors.get(f"{at}.layer_scalar"), ACTIVATIONS[shape.wiring.activation]

    def add_mixed(self, hidden: Tensor, mixed: Tensor) -> Tensor:
        return hidden + self._after_mixer(self.mixer.out(mixed))

    def add_mlp(self, hidden: Tensor, own: Tensor | None) -> Tensor:
        normed = self._before_mlp(hidden)
        hidden += self._after_mlp(self._down(self._activation(self._gate(normed)).mul_(self._up(normed))))
        if own is not None and self._own_gate is not None and self._own_out is not None:
            gated = self._activation(self._own_gate(hidden)).mul_(own[-len(hidden) :].to(self.device))
            hidden += self._after_own(self._own_out(gated))
        return hidden if self._scalar is None else hidden.mul_(self._scalar)


class FusedStep:
    """`embed` and `finish` may touch RAM. `run`, between them, never waits for the device, so a graph can hold it."""

    def __init__(self, parts: Parts, shape: Shape, check_cancelled: Callable[[], None]) -> None:
        rope, wiring = cache(Rope), shape.wiring

        def mixer(index: int) -> Attention | DeltaNet:
            layer, at = shape.layers[index], wiring.layer_rotations[index]
            if layer.kind is Kind.LINEAR:
                return DeltaNet(parts, shape, index)
            turning = None if at is None else rope(wiring.rotations[at], parts.devices[index])
            return Attention(parts, shape, index, turning)

        self._blocks = [_Block(parts, shape, index, mixer(index)) for index in range(len(shape.layers))]
        self._last_writer = max(index for index, layer in enumerate(shape.layers) if layer.kind is not Kind.SHARED)
        self._embeddings = [parts.modules[name] for name in (EMBEDDING, _PER_LAYER) if name in parts.modules]
        self._own_projection = parts.modules.get("model.per_layer_model_projection")
        self._own_norm = norm_of(parts, shape, "model.per_layer_projection_norm") or _same
        self._norm, self._head = norm_of(parts, shape, "model.norm") or _same, parts.modules[HEAD]
        self._softcap, self._check_cancelled = wiring.softcap, check_cancelled

    def __call__(self, cache: Caches, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Give the logits [keep, vocabulary]. With `last_layer`, end behind that layer's attention and give none."""
        ran = self.run(cache, self.embed(ids), keep, last_layer)
        return self.finish(*ran) if ran else torch.empty(0)

    def embed(self, ids: Sequence[int]) -> list[Tensor]:
        return [embedding(torch.tensor(ids)) for embedding in self._embeddings]

    def run(self, cache: Caches, embedded: list[Tensor], keep: int, last_layer: int | None = None) -> list[Tensor]:
        """Give what `finish` takes."""
        hidden, rows, own = embedded[0], len(embedded[0]), self._own_inputs(embedded)
        for index, block in enumerate(self._blocks):
            self._check_cancelled()
            hidden = hidden.to(block.device)
            mixed = block.mixer(cache, block.before_mixer(hidden), rows)
            if index == last_layer:
                return []
            if index == self._last_writer:  # the other rows have left their state, and are done
                hidden, mixed = hidden[-keep:], mixed[-keep:]
            hidden = block.add_mixed(hidden, mixed)
            del mixed
            hidden = block.add_mlp(hidden, None if own is None else own[:, index])
        hidden = self._norm(hidden.to(embedded[0].device))
        return [self._head.rough(hidden) if isinstance(self._head, Nf4Head) else self._head(hidden), hidden]

    def finish(self, logits: Tensor, hidden: Tensor) -> Tensor:
        logits = logits.to(torch.float32, copy=True)  # a graph writes its own again
        if isinstance(self._head, Nf4Head):
            logits = self._head.rescore(logits, hidden)
        return logits.div_(self._softcap).tanh_().mul_(self._softcap) if self._softcap else logits

    def _own_inputs(self, embedded: list[Tensor]) -> Tensor | None:
        """Give [rows, layers, size]."""
        if self._own_projection is None:
            return None
        size = len(embedded[0]), len(self._blocks), -1
        projected = (self._own_projection(embedded[0]) * embedded[0].shape[1] ** -0.5).reshape(size)
        return self._own_norm(projected).add_(embedded[1].reshape(size)).mul_(0.5**0.5)
