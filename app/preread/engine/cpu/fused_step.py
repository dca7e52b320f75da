"""The fused step runs Llama's kind of block on the CPU's 8-bit weights, with joined products and few calls.

transformers' own forward stays the reference, and serves every other model, precision and device.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.cpu.packing import IntegerLinear
from preread.engine.cpu.vectors import LANES, compiled, exp, larger, load, pointer, splat, store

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


def _norm(module: Any) -> Callable[[Rows], Rows]:
    weight, epsilon = module.weight.numpy(), float(module.variance_epsilon)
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
    def of(cls, block: Any) -> "_Block":
        attention, mlp = block.self_attn, block.mlp
        return cls(
            before_attention=_norm(block.input_layernorm),
            project=IntegerLinear.joined([attention.q_proj, attention.k_proj, attention.v_proj]),
            head_norms=(_norm(attention.q_norm), _norm(attention.k_norm)) if hasattr(attention, "q_norm") else (),
            rotates=bool(getattr(attention, "use_rope", True)),
            scale=attention.scaling,
            out=attention.o_proj.multiply,
            before_mlp=_norm(block.post_attention_layernorm),
            gate_and_up=IntegerLinear.joined([mlp.gate_proj, mlp.up_proj]),
            down=mlp.down_proj.multiply,
        )


class FusedStep:
    """It shares the model's weights."""

    def __init__(self, model: Any, check_cancelled: Callable[[], None]) -> None:
        self._body, self._check_cancelled = model.model, check_cancelled
        self._blocks = [_Block.of(block) for block in model.model.layers]
        self._norm, self._lm_head = _norm(model.model.norm), model.lm_head.multiply
        self._heads, self._size = model.config.num_attention_heads, model.model.layers[0].self_attn.head_dim
        self._rotated = self._heads + model.config.num_key_value_heads  # queries and keys

    def __call__(self, cache: Cache, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Give the logits [keep, vocabulary]. With `last_layer`, end behind that layer's attention and give none."""
        start, heads, rotated = cache.cursor.length, self._heads, self._rotated
        embedded = self._body.embed_tokens(torch.tensor(ids))
        turns = self._body.rotary_emb(embedded, torch.arange(start, start + len(ids))[None])
        hidden, (cosines, sines) = embedded.numpy(), (turn[0].numpy() for turn in turns)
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
