"""The compiled step is the fused step for Llama's kind of block on the CPU's 8- and 4-bit weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from numba.core import types
from torch import Tensor

from preread.engine.cache import Caches
from preread.engine.cpu import vectors as v
from preread.engine.cpu.integer_linear import IntegerLinear
from preread.engine.cpu.multiplier import Rows
from preread.engine.cpu.vectors import compiled, pointer
from preread.engine.parts import EMBEDDING, HEAD, Parts
from preread.models.shape import Shape

_LANES = 16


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
def _rotate(heads: Rows, cosines: Rows, sines: Rows) -> None:
    """Rotate [rows, heads, size] in place."""
    half = heads.shape[2] // 2
    for row in range(len(heads)):
        for head in range(heads.shape[1]):
            for at in range(half):
                low, high = heads[row, head, at], heads[row, head, at + half]
                heads[row, head, at] = low * cosines[row, at] - high * sines[row, at]
                heads[row, head, at + half] = high * cosines[row, at] + low * sines[row, at]


@v.instruction
def _gate_lanes(context: Any, gates: Any, ups: Any) -> Any:
    def write(builder: Any, gates: Any, ups: Any) -> None:
        gate, up = (v.load(builder, each, v.REAL, _LANES) for each in (gates, ups))
        is_negative = builder.fcmp_ordered("<", gate, v.constant(0.0, gate))
        small, one = v.exp(builder, builder.select(is_negative, gate, builder.fneg(gate))), v.constant(1.0, gate)
        share = builder.fdiv(builder.select(is_negative, small, one), builder.fadd(one, small))
        v.store(builder, gates, builder.fmul(builder.fmul(gate, up), share))

    return v.emit(types.void, (gates, ups), write)


@partial(compiled, parallel=True)
def _gate(gates: Rows, ups: Rows) -> None:
    """Replace `gates` by their SiLU, times `ups`."""
    for lanes in numba.prange(gates.size // _LANES):
        _gate_lanes(pointer(gates, np.intp(lanes) * _LANES), pointer(ups, np.intp(lanes) * _LANES))


def _norm(parts: Parts, shape: Shape, name: str) -> Callable[[Rows], Rows]:
    weight, epsilon = parts.tensors[f"{name}.weight"].numpy(), float(shape.wiring.epsilon)
    return lambda rows: _normalised(rows.reshape(-1, len(weight)), weight, epsilon).reshape(rows.shape)


@dataclass(frozen=True)
class _Block:
    before_attention: Callable[[Rows], Rows]
    projections: tuple[IntegerLinear, ...]  # of queries, keys and values
    head_norms: tuple[Callable[[Rows], Rows], ...]  # of queries and keys, where the model has them
    rotates: bool
    scale: float
    out: IntegerLinear
    before_mlp: Callable[[Rows], Rows]
    gate_and_up: tuple[IntegerLinear, ...]
    down: IntegerLinear

    @classmethod
    def of(cls, parts: Parts, shape: Shape, index: int) -> "_Block":
        at = f"model.layers.{index}"
        head_norms = (f"{at}.self_attn.{name}" for name in ("q_norm", "k_norm"))
        return cls(
            before_attention=_norm(parts, shape, f"{at}.input_layernorm"),
            projections=tuple(parts.modules[f"{at}.self_attn.{name}_proj"] for name in "qkv"),
            head_norms=tuple(_norm(parts, shape, name) for name in head_norms if f"{name}.weight" in parts.tensors),
            rotates=shape.wiring.layer_rotations[index] is not None,
            scale=shape.wiring.attention_scales[index],
            out=parts.modules[f"{at}.self_attn.o_proj"],
            before_mlp=_norm(parts, shape, f"{at}.post_attention_layernorm"),
            gate_and_up=tuple(parts.modules[f"{at}.mlp.{name}_proj"] for name in ("gate", "up")),
            down=parts.modules[f"{at}.mlp.down_proj"],
        )


class CompiledStep:
    def __init__(self, parts: Parts, shape: Shape, check_cancelled: Callable[[], None]) -> None:
        self._embed, self._check_cancelled = parts.modules[EMBEDDING], check_cancelled
        self._blocks = [_Block.of(parts, shape, index) for index in range(len(shape.layers))]
        self._norm, self._lm_head = _norm(parts, shape, "model.norm"), parts.modules[HEAD].multiply
        self._multiplier, self._size = parts.multiplier, shape.layers[0].head_size
        (rotation,) = shape.wiring.rotations
        self._frequencies, self._turn_scale = torch.tensor(rotation.frequencies), rotation.scale

    def __call__(self, cache: Caches, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Give the logits [keep, vocabulary]. With `last_layer`, end behind that layer's attention and give none."""
        angles = cache.cursor.positions(len(ids), self._frequencies.device)[:, None] * self._frequencies
        cosines, sines = ((turn * self._turn_scale).numpy() for turn in (angles.cos(), angles.sin()))
        hidden = self._embed(torch.tensor(ids)).numpy()
        for index, block in enumerate(self._blocks):
            self._check_cancelled()
            projected = self._products(block.projections, block.before_attention(hidden))
            heads = [each.reshape(len(ids), -1, self._size) for each in projected]
            heads[: len(block.head_norms)] = (norm(each) for norm, each in zip(block.head_norms, heads, strict=False))
            for each in heads[:2] if block.rotates else ():
                _rotate(each, cosines, sines)
            query, keys, values = map(torch.from_numpy, heads)
            layer = cache.attention_layer(index)
            layer.write(keys, values)
            mixed = layer.attend(query.transpose(0, 1), block.scale).numpy().swapaxes(0, 1)
            if index == last_layer:
                return torch.empty(0)
            if block is self._blocks[-1]:  # the other rows have left their keys and values, and are done
                hidden, mixed = hidden[-keep:], mixed[-keep:]
            hidden += block.out.multiply(mixed.reshape(len(hidden), -1))
            hidden += block.down.multiply(self._gated(block, hidden))
        return torch.from_numpy(self._lm_head(self._norm(hidden)))

    def _gated(self, block: _Block, hidden: Rows) -> Rows:
        gates, ups = self._products(block.gate_and_up, block.before_mlp(hidden))
        _gate(gates, ups)
        return gates

    def _products(self, matrices: Sequence[IntegerLinear], rows: Rows) -> list[Rows]:
        rounded = self._multiplier.round(rows)
        return [np.ascontiguousarray(matrix.multiply_rounded(rounded)) for matrix in matrices]
