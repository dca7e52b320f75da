"""The compiled step is the fused step for Llama's kind of block on the CPU's 8-bit weights, with joined products."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.cpu.vectors import LANES, compiled, exp, larger, load, pointer, splat, store
from preread.engine.parts import EMBEDDING, HEAD, Parts
from preread.models.shape import Shape

Rows = NDArray[np.float32]


@compiled
def _normalised(rows: Rows, weight: Rows, epsilon: float) -> Rows:
    output = np.empty_like(rows)
    for row in range(len(rows)):
        squares = np.float32(0)
        for column in range(len(weight)):
            squares += rows[row, column] * rows[row, column]
        factor = np.float32(1 / np.sqrt(squares / len(weight) + epsilon))
        for column in range(len(weight)):
            output[row, column] = rows[row, column] * factor * weight[column]
    return output


@compiled
def _rotate(heads: Rows, count: int, cosines: Rows, sines: Rows) -> None:
    """Rotate the first `count` attention heads of [rows, heads, size], in place."""
    half = heads.shape[2] // 2
    for row in range(len(heads)):
        for head in range(count):
            for at in range(half):
                low, high = heads[row, head, at], heads[row, head, at + half]
                heads[row, head, at] = low * cosines[row, at] - high * sines[row, at]
                heads[row, head, at + half] = high * cosines[row, at] + low * sines[row, at]


@compiled
def _gated(both: Rows) -> Rows:
    """Give the SiLU of each row's first half, times its second."""
    width, zero = both.shape[1] // 2, splat(0)
    output = np.empty((len(both), width), np.float32)
    for row in range(len(both)):
        given, result = pointer(both, 2 * row * width), pointer(output, row * width)
        for at in range(0, width, LANES):
            gate = load(given, at)
            above = larger(zero, gate)  # neither exponent is then positive
            rising = exp(gate - above)
            store(result, at, gate * load(given, width + at) * rising / (rising + exp(zero - above)))
    return output


def _norm(parts: Parts, shape: Shape, name: str) -> Callable[[Rows], Rows]:
    weight, epsilon = parts.tensors[f"{name}.weight"].numpy(), float(shape.wiring.epsilon)
    return lambda rows: _normalised(rows.reshape(-1, len(weight)), weight, epsilon).reshape(rows.shape)


@dataclass(frozen=True)
class _Block:
    before_attention: Callable[[Rows], Rows]
    project: Callable[[Rows], Rows]  # queries, keys and values
    head_norms: tuple[Callable[[Rows], Rows], ...]  # of queries and keys, where the model has them
    rotates: bool
    scale: float
    out: Callable[[Rows], Rows]
    before_mlp: Callable[[Rows], Rows]
    gate_and_up: Callable[[Rows], Rows]
    down: Callable[[Rows], Rows]

    @classmethod
    def of(cls, parts: Parts, shape: Shape, index: int) -> "_Block":
        at = f"model.layers.{index}"
        head_norms = (f"{at}.self_attn.{name}" for name in ("q_norm", "k_norm"))
        return cls(
            before_attention=_norm(parts, shape, f"{at}.input_layernorm"),
            project=parts.joined[f"{at}.self_attn.qkv"].multiply,
            head_norms=tuple(_norm(parts, shape, name) for name in head_norms if f"{name}.weight" in parts.tensors),
            rotates=shape.wiring.layer_rotations[index] is not None,
            scale=shape.wiring.attention_scales[index],
            out=parts.modules[f"{at}.self_attn.o_proj"].multiply,
            before_mlp=_norm(parts, shape, f"{at}.post_attention_layernorm"),
            gate_and_up=parts.joined[f"{at}.mlp.gate_and_up"].multiply,
            down=parts.modules[f"{at}.mlp.down_proj"].multiply,
        )


class CompiledStep:
    def __init__(self, parts: Parts, shape: Shape, check_cancelled: Callable[[], None]) -> None:
        self._embed, self._check_cancelled = parts.modules[EMBEDDING], check_cancelled
        self._blocks = [_Block.of(parts, shape, index) for index in range(len(shape.layers))]
        self._norm, self._lm_head = _norm(parts, shape, "model.norm"), parts.modules[HEAD].multiply
        self._heads, self._size = shape.heads, shape.layers[0].head_size
        self._rotated = self._heads + shape.layers[0].kv_heads  # queries and keys
        (rotation,) = shape.wiring.rotations
        self._frequencies, self._turn_scale = torch.tensor(rotation.frequencies), rotation.scale

    def __call__(self, cache: Cache, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Give the logits [keep, vocabulary]. With `last_layer`, end behind that layer's attention and give none."""
        start, heads, rotated = cache.cursor.length, self._heads, self._rotated
        angles = torch.arange(start, start + len(ids))[:, None] * self._frequencies
        cosines, sines = ((turn * self._turn_scale).numpy() for turn in (angles.cos(), angles.sin()))
        hidden = self._embed(torch.tensor(ids)).numpy()
        for index, block in enumerate(self._blocks):
            self._check_cancelled()
            qkv = block.project(block.before_attention(hidden)).reshape(len(ids), -1, self._size)
            for norm, part in zip(block.head_norms, (qkv[:, :heads], qkv[:, heads:rotated]), strict=False):
                part[:] = norm(np.ascontiguousarray(part))
            if block.rotates:
                _rotate(qkv, rotated, cosines, sines)
            layer = cache.attention_layer(index)
            layer.write(torch.from_numpy(qkv[:, heads:rotated]), torch.from_numpy(qkv[:, rotated:]))
            mixed = layer.attend(torch.from_numpy(qkv[:, :heads].swapaxes(0, 1)), block.scale).numpy().swapaxes(0, 1)
            if index == last_layer:
                return torch.empty(0)
            if block is self._blocks[-1]:  # the other rows have left their keys and values, and are done
                hidden, mixed = hidden[-keep:], mixed[-keep:]
            hidden += block.out(mixed.reshape(len(hidden), -1))
            hidden += block.down(_gated(block.gate_and_up(block.before_mlp(hidden))))
        return torch.from_numpy(self._lm_head(self._norm(hidden)))
