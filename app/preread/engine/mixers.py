"""A block's mixer lets its tokens see earlier ones: by attention, or through a gated delta net's state."""

from collections.abc import Callable
from functools import partial
from itertools import starmap

import torch
from torch import Tensor
from torch.nn.functional import conv1d, gelu, rms_norm, silu, softplus

from preread.engine import delta_rule
from preread.engine.cache import Cache, Caches
from preread.engine.parts import Parts
from preread.models.shape import Shape
from preread.models.wiring import Rotation

Function = Callable[[Tensor], Tensor]

ACTIVATIONS: dict[str, Function] = {"silu": silu, "gelu_pytorch_tanh": partial(gelu, approximate="tanh"), "gelu": gelu}
_LENGTH_EPSILON = 1e-6  # of the delta net's queries and keys


def norm_of(parts: Parts, shape: Shape, name: str) -> Function | None:
    if (weight := parts.tensors.get(f"{name}.weight")) is None:
        return None
    if shape.wiring.norm_offset:
        weight = weight + shape.wiring.norm_offset
    return partial(rms_norm, normalized_shape=list(weight.shape), weight=weight, eps=shape.wiring.epsilon)


class Rope:
    """Its cosines and sines are worked out once in a step, for all layers that share it."""

    def __init__(self, rotation: Rotation, device: torch.device) -> None:
        self._frequencies, self._scale = torch.tensor(rotation.frequencies).to(device), rotation.scale

    def __call__(self, cache: Caches, heads: Tensor, step_rows: int) -> Tensor:
        """`heads` is [rows, heads, size], for the step's last rows. It may be overwritten."""

        def turns() -> Tensor:  # [what a pair's first and its second channel give, rows, 1, to either, pairs]
            angles = cache.cursor.positions(step_rows, heads.device)[:, None, None] * self._frequencies
            cosines, sines = angles.cos(), angles.sin()
            table = torch.stack([cosines, sines, -sines, cosines], 2).mul_(self._scale).to(heads.dtype)
            return table.view(step_rows, 1, 2, 2, -1).movedim(2, 0)

        of_first, of_second = cache.cursor.once(self, turns)[:, -len(heads) :]
        pairs = heads[..., : 2 * len(self._frequencies)].view(*heads.shape[:2], 2, -1)
        turned: Tensor = (pairs[:, :, :1] * of_first).addcmul_(pairs[:, :, 1:], of_second)
        if turned.numel() == heads.numel():
            return turned.reshape(heads.shape)
        pairs.copy_(turned)
        return heads


class Attention:
    def __init__(self, parts: Parts, shape: Shape, index: int, rope: Rope | None) -> None:
        at, self._wiring = f"model.layers.{index}.self_attn", shape.wiring
        self._index, self._size, self._heads, self._rope = index, shape.layers[index].head_size, shape.heads, rope
        self._query, self.out = parts.modules[f"{at}.q_proj"], parts.modules[f"{at}.o_proj"]
        self._key, self._value = (parts.modules.get(f"{at}.{name}") for name in ("k_proj", "v_proj"))
        self._query_norm, self._key_norm = (norm_of(parts, shape, f"{at}.{name}") for name in ("q_norm", "k_norm"))

    def __call__(self, cache: Caches, hidden: Tensor, step_rows: int) -> Tensor:
        """Give what `out` takes."""
        rows, size, layer = len(hidden), self._size, cache.attention_layer(self._index)

        def finished(heads: Tensor, norm: Function | None) -> Tensor:
            heads = heads if norm is None else norm(heads)
            return heads if self._rope is None else self._rope(cache, heads, step_rows)

        if self._key is not None:  # or it shares an earlier layer's
            keys = self._key(hidden).reshape(rows, -1, size)
            values = keys if self._value is None else self._value(hidden).reshape(keys.shape)
            if self._wiring.norms_values:
                values = rms_norm(values, [size], eps=self._wiring.epsilon)
            layer.write(finished(keys, self._key_norm), values)
            del keys, values
        projected = self._query(hidden).reshape(rows, self._heads, -1)
        query = finished(projected[..., :size], self._query_norm).transpose(0, 1)
        mixed = layer.attend(query, self._wiring.attention_scales[self._index]).transpose(0, 1)
        if self._wiring.gates_attention:
            mixed = projected[..., size:].sigmoid().mul_(mixed)
        return mixed.reshape(rows, -1)


class DeltaNet:
    def __init__(self, parts: Parts, shape: Shape, index: int) -> None:
        at, self._index = f"model.layers.{index}.linear_attn", index
        self._inputs, self._gate, self._decay, self._beta, self.out = (
            parts.modules[f"{at}.{name}"] for name in ("in_proj_qkv", "in_proj_z", "in_proj_a", "in_proj_b", "out_proj")
        )
        self._filters, self._norm = parts.tensors[f"{at}.conv1d.weight"], parts.tensors[f"{at}.norm.weight"]
        self._rates, self._biases = -parts.tensors[f"{at}.A_log"].float().exp(), parts.tensors[f"{at}.dt_bias"].float()
        self._heads, self._key_size, self._value_size = shape.layers[index].recurrence
        self._unit = self._rates.new_full((self._key_size,), self._key_size**-0.5)  # makes an RMS norm give length 1
        self._epsilon = shape.wiring.epsilon * self._key_size  # this stands for the scale of the queries
        self._activation = ACTIVATIONS[shape.wiring.activation]

    def __call__(self, cache: Caches, hidden: Tensor, step_rows: int) -> Tensor:
        """Give what `out` takes."""
        log_decay = softplus(self._decay(hidden) + self._biases).mul_(self._rates)
        inputs, beta = self._inputs(hidden), self._beta(hidden).sigmoid()
        windows = [(each, self._window(each, inputs[own]), log_decay[own], beta[own]) for each, own in cache.members()]
        del inputs
        parts = list(starmap(self._mixed, windows))
        mixed = (parts[0] if len(parts) == 1 else torch.cat(parts, 1)).transpose(0, 1)
        del parts
        mixed = mixed.to(hidden.dtype, memory_format=torch.contiguous_format)
        normed = rms_norm(mixed, [self._value_size], self._norm, self._epsilon)
        return silu(self._gate(hidden)).mul_(normed.reshape(len(hidden), -1))

    def _window(self, cache: Cache, inputs: Tensor) -> Tensor:
        """Give [1, channels, kernel + rows]."""
        return torch.cat([cache.linear_layer(self._index).convolution, inputs.T[None]], -1)

    def _mixed(self, cache: Cache, window: Tensor, log_decay: Tensor, beta: Tensor) -> Tensor:
        """Take the rows into the cache's state, and give [heads, rows, size]."""
        layer, rows, gates = cache.linear_layer(self._index), len(beta), (log_decay.T[..., None], beta.T[..., None])
        if rows == 1:
            mixed = delta_rule.one_token(layer.recurrence[0], *self._heads_of(window), *gates)
            layer.convolution.copy_(window[..., 1:])
        else:
            mixed, enter = delta_rule.many_tokens(layer.recurrence[0], *self._heads_of(window), *gates)

            def commit(count: int) -> None:
                enter(count)
                layer.convolution.copy_(window[..., count : count + layer.convolution.shape[-1]])

            if cache.cursor.is_guessing:
                cache.cursor.commits.append(commit)
            else:
                commit(rows)
        return mixed

    def _heads_of(self, window: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Give queries, keys and values, each [heads, rows, size]."""
        filtered = self._activation(conv1d(window[..., 1:], self._filters, groups=len(self._filters)))[0].T
        rows, size, split = len(filtered), self._key_size, filtered.shape[1] - self._heads * self._value_size
        filtered = filtered.to(torch.float32, memory_format=torch.contiguous_format)
        both = rms_norm(filtered[:, :split].reshape(rows, -1, size), [size], self._unit, _LENGTH_EPSILON / size)
        if (group := 2 * self._heads // both.shape[1]) > 1:
            both = both.repeat_interleave(group, 1)
        query, key = both.transpose(0, 1).chunk(2)
        return query, key, filtered[:, split:].reshape(rows, self._heads, -1).transpose(0, 1)
