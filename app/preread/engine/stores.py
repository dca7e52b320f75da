"""A store keeps one layer's keys and values of the documents. It is allocated once, and written by segments."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Protocol

import torch
from torch import Tensor

from preread.models.placement import EXACT_FIRST_TOKENS, QUANTISATION_GROUP, unpacked_tokens, value_group
from preread.models.shape import Layer

Block = tuple[Tensor, Tensor]
"""A block holds keys and values, each [tokens, KV heads, head size]."""


class Store(Protocol):
    def write(self, segment: int, keys: Tensor, values: Tensor) -> None: ...

    def tensors(self, segment: int) -> dict[str, Tensor]:
        """Give views of the segment's own bytes, to save from and to restore into."""

    def blocks(self, segments: int, dtype: torch.dtype) -> Iterator[Block]:
        """Give the first `segments` segments, in pieces to attend over."""


class ExactStore:
    def __init__(self, layer: Layer, lengths: Sequence[int], dtype: torch.dtype, device: torch.device) -> None:
        self._starts = [0, *accumulate(lengths)]
        size = (self._starts[-1], layer.kv_heads, layer.head_size)
        self._keys = torch.empty(size, dtype=dtype, device=device)
        self._values = torch.empty(size, dtype=dtype, device=device)

    def write(self, segment: int, keys: Tensor, values: Tensor) -> None:
        place = self.tensors(segment)
        place["keys"].copy_(keys)
        place["values"].copy_(values)

    def tensors(self, segment: int) -> dict[str, Tensor]:
        span = slice(self._starts[segment], self._starts[segment + 1])
        return {"keys": self._keys[span], "values": self._values[span]}

    def blocks(self, segments: int, dtype: torch.dtype) -> Iterator[Block]:
        if self._starts[segments]:
            yield self.whole(segments)

    def whole(self, segments: int) -> Block:
        return self._keys[: self._starts[segments]], self._values[: self._starts[segments]]


class QuantisedStore:
    """Keys are quantised per channel and values per token, and the first tokens stay exact, as in KIVI."""

    def __init__(self, layer: Layer, lengths: Sequence[int], dtype: torch.dtype, device: torch.device, bits: int):
        self._bits = bits
        self._group = QUANTISATION_GROUP[bits]
        self._value_group = value_group(layer.head_size, bits)
        self._lengths = list(lengths)
        self._block_tokens = unpacked_tokens(layer.kv_heads * layer.head_size, on_cpu=device.type == "cpu")
        # A group of keys never spans two segments, so each segment starts at a whole group.
        self._starts = [0, *accumulate(self._padded(length) for length in lengths)]
        slots, heads, size = self._starts[-1], layer.kv_heads, layer.head_size
        self._keys = torch.zeros((slots, heads, size * bits // 8), dtype=torch.uint8, device=device)
        self._values = torch.zeros_like(self._keys)
        # The second axis holds step and offset.
        self._key_scales = torch.zeros((slots // self._group, 2, heads, size), dtype=torch.float16, device=device)
        self._value_scales = self._key_scales.new_zeros((slots, 2, heads, size // self._value_group))
        exact = min(EXACT_FIRST_TOKENS, lengths[0]) if lengths else 0
        self._first = torch.zeros((2, exact, heads, size), dtype=dtype, device=device)

    def write(self, segment: int, keys: Tensor, values: Tensor) -> None:
        place, length = self.tensors(segment), len(keys)
        rows = torch.arange(self._padded(length), device=keys.device)
        if segment == 0:
            exact = self._first.shape[1]
            self._first.copy_(torch.stack([keys[:exact], values[:exact]]))
            rows.clamp_(min=exact)  # their outliers would coarsen the whole first group
        grouped = keys[rows.clamp_(max=length - 1)].unflatten(0, (-1, self._group))  # [groups, group, heads, size]
        codes, step, offset = self._quantise(grouped, axis=1)
        place["keys"].copy_(self._pack(codes.flatten(0, 1)[:length]))
        place["key_scales"].copy_(torch.cat([step, offset], 1))
        codes, step, offset = self._quantise(values.unflatten(2, (-1, self._value_group)), axis=3)
        place["values"].copy_(self._pack(codes.flatten(2)))
        place["value_scales"].copy_(torch.stack([step[..., 0], offset[..., 0]], 1))

    def tensors(self, segment: int) -> dict[str, Tensor]:
        start, length = self._starts[segment], self._lengths[segment]
        return {
            "keys": self._keys[start : start + length],
            "values": self._values[start : start + length],
            "key_scales": self._key_scales[start // self._group : self._starts[segment + 1] // self._group],
            "value_scales": self._value_scales[start : start + length],
        } | ({"first": self._first} if segment == 0 else {})

    def blocks(self, segments: int, dtype: torch.dtype) -> Iterator[Block]:
        run_start = 0
        for segment in range(segments):
            end = self._starts[segment] + self._lengths[segment]
            if segment == segments - 1 or end != self._starts[segment + 1]:  # padding ends a run of slots
                for start in range(run_start, end, self._block_tokens):
                    yield self._block(start, min(self._block_tokens, end - start), dtype)
                run_start = self._starts[segment + 1]

    def _block(self, start: int, length: int, dtype: torch.dtype) -> Block:
        end = start + self._padded(length)
        scales = self._key_scales[start // self._group : end // self._group]
        codes = self._unpack(self._keys[start:end]).unflatten(0, (-1, self._group))
        keys = _scaled(codes, scales[:, :1], scales[:, 1:], dtype).flatten(0, 1)[:length]
        scales = self._value_scales[start : start + length, ..., None]
        codes = self._unpack(self._values[start : start + length]).unflatten(2, (-1, self._value_group))
        values = _scaled(codes, scales[:, 0], scales[:, 1], dtype).flatten(2)
        if start == 0:
            exact = self._first.shape[1]
            keys[:exact], values[:exact] = self._first[0], self._first[1]
        return keys, values

    def _padded(self, length: int) -> int:
        return -(-length // self._group) * self._group

    def _quantise(self, grouped: Tensor, axis: int) -> tuple[Tensor, Tensor, Tensor]:
        top = 2**self._bits - 1
        low, high = grouped.float().aminmax(dim=axis, keepdim=True)
        step, offset = ((high - low) / top).clamp_(min=1e-6).half(), low.half()
        codes = ((grouped.float() - offset) / step).round_().clamp_(0, top)
        return codes.to(torch.uint8), step, offset

    def _pack(self, codes: Tensor) -> Tensor:
        if self._bits == 8:
            return codes
        low, high = codes.chunk(2, -1)
        return low | (high << 4)

    def _unpack(self, packed: Tensor) -> Tensor:
        if self._bits == 8:
            return packed
        codes = packed.new_empty((*packed.shape[:2], 2, packed.shape[2]))
        torch.bitwise_and(packed, 15, out=codes[:, :, 0])
        torch.bitwise_right_shift(packed, 4, out=codes[:, :, 1])
        return codes.flatten(2)


def _scaled(codes: Tensor, step: Tensor, offset: Tensor, dtype: torch.dtype) -> Tensor:
    """A card reads the bytes and writes 16 bits in one pass, and computes in fp32 between."""
    if dtype == torch.float32:
        return codes.float().mul_(step.float()).add_(offset.float())
    return torch.addcmul(offset, codes, step, out=torch.empty_like(codes, dtype=dtype))
