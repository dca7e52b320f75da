"""Each kind of layer state has a class. An attention layer also attends, so its keys never leave it."""

import mmap
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate
from math import prod
from typing import Self

import numpy as np
import torch
from torch import Tensor

from preread.engine.attention_scores import QueryRecorder
from preread.engine.cursor import Cursor
from preread.engine.kernels import Kernels, Mask, Partial, causal_spans, combined, merge
from preread.engine.stores import Block, ExactStore, Store
from preread.models.shape import Layer

_FEW_ROWS = 8


def _zeros(like: Tensor, *size: int) -> Tensor:
    """Most of a chat's room is never used, so in RAM it is mapped: its pages come as they are written."""
    if not like.is_cpu or not prod(size):
        return like.new_zeros(size)
    try:
        pages = mmap.mmap(-1, prod(size) * like.itemsize, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
    return torch.frombuffer(pages, dtype=like.dtype).view(size)


class AttentionLayer:
    """transformers takes this for the keys and values that `Cache.update` returns, and hands it to the attention."""

    keys: Tensor  # [tokens, KV heads, head size]
    values: Tensor

    def write(self, keys: Tensor, values: Tensor) -> None:
        raise NotImplementedError

    def attend(self, query: Tensor, scale: float) -> Tensor:
        """Attend from the step's last rows [heads, rows, size] over all that they may; the result has their shape."""
        raise NotImplementedError

    @classmethod
    def attend_together(cls, layers: Sequence[Self], query: Tensor, rows: Sequence[int], scale: float) -> Tensor:
        """Attend for several caches with the same sealed tokens. Each has so many of the rows."""
        return torch.cat([layer.attend(own, scale) for layer, own in zip(layers, query.split(rows, 1), strict=True)], 1)

    def to(self, *_: object, **__: object) -> Self:
        """Stay in place: across cards the query travels, not the cache."""
        return self

    def _folded(self, query: Tensor) -> Tensor:
        """Make a group's query heads rows of their KV head, so that no key is repeated."""
        return query.reshape(self.keys.shape[1], -1, query.shape[-1])


class FullLayer(AttentionLayer):
    """Steps write to the open tokens alone. Sealing moves them to the store, where no answer can touch them."""

    def __init__(self, layer: Layer, cursor: Cursor, store: Store, kernels: Kernels, like: Tensor, room: int) -> None:
        self._cursor, self._kernels, self._new = cursor, kernels, 0
        self.store = store
        self.recorder: QueryRecorder | None = None
        self._is_own_turn = False  # the layers that share these keys attend later in the step
        self.keys, self.values = (_zeros(like, room, layer.kv_heads, layer.head_size) for _ in range(2))

    def grow(self, room: int) -> None:
        keys, values = (_zeros(self.keys, room, *self.keys.shape[1:]) for _ in range(2))
        keys[: len(self.keys)], values[: len(self.keys)] = self.keys, self.values
        self.keys, self.values = keys, values
        if self.recorder is not None:
            self.recorder.grow(room)

    def seal(self) -> None:
        self.store.write(self._cursor.segments, self.keys[: self._cursor.open], self.values[: self._cursor.open])

    def write(self, keys: Tensor, values: Tensor) -> None:
        cursor = self._cursor
        self._new, self._is_own_turn = len(keys), True
        for buffer, new in ((self.keys, keys), (self.values, values)):
            if cursor.static_positions is None:
                buffer[cursor.open : cursor.open + len(new)] = new
            else:
                buffer.index_copy_(0, cursor.open_slots(len(new), buffer.device), new.to(buffer.dtype))

    def attend(self, query: Tensor, scale: float) -> Tensor:
        if self._attends_whole(query):
            return self.attend_together([self], query, [query.shape[1]], scale)
        self._record(query, scale)
        if self._new <= _FEW_ROWS:
            output = combined(self._parts(query, scale), self.keys.shape[1])
        else:
            output = reduce(merge, self._partials(query, scale))[0]
        return output.to(query.dtype).reshape(query.shape)

    @classmethod
    def attend_together(cls, layers: Sequence[Self], query: Tensor, rows: Sequence[int], scale: float) -> Tensor:
        """The sealed tokens are read once for all."""
        first, ends = layers[0], [layer._cursor.open + layer._new for layer in layers]
        if not first._attends_whole(query):
            return super().attend_together(layers, query, rows, scale)
        for layer, count, last in zip(layers, rows, accumulate(rows), strict=True):
            if layer.recorder is not None:
                layer._record(query[:, last - count : last], scale)
        blocks = [(layer.keys[:end], layer.values[:end]) for layer, end in zip(layers, ends, strict=True)]
        keys, values = blocks[0] if len(blocks) == 1 else map(torch.cat, zip(*blocks, strict=True))
        runs = zip(rows, ends, accumulate(ends), strict=True)
        spans = np.concatenate([causal_spans(count, last, last - own) for count, own, last in runs])
        assert first._kernels.whole is not None
        assert isinstance(first.store, ExactStore)
        return first._kernels.whole(query, first.store.whole(first._cursor.segments), (keys, values), scale, spans)

    def _attends_whole(self, query: Tensor) -> bool:
        is_usual = self._cursor.static_positions is None and query.dtype == torch.float32
        return is_usual and self._kernels.whole is not None and isinstance(self.store, ExactStore)

    def _record(self, query: Tensor, scale: float) -> None:
        cursor = self._cursor
        if self.recorder is not None and self._is_own_turn:
            self._is_own_turn, is_static = False, cursor.static_positions is not None
            self.recorder.record(query, scale, cursor.open_slots(self._new, query.device) if is_static else cursor.open)

    def attention(self, rows: range) -> Tensor:
        """Give the watched heads' attention scores over the documents."""

        def keys() -> Iterator[Tensor]:
            return (block[0] for block in self.store.blocks(self._cursor.segments, self.keys.dtype))

        assert self.recorder is not None
        return self.recorder.attention(keys, self._cursor.sealed, rows)

    def _parts(self, query: Tensor, scale: float) -> list[Partial]:
        cursor, folded, rows = self._cursor, self._folded(query).contiguous(), query.shape[1]
        parts = []
        for block in self.store.blocks(cursor.segments, query.dtype):
            parts += self._kernels.parts(folded, *block, scale, None)
            del block  # before the next is unpacked
        is_static = cursor.static_positions is not None
        end = cursor.static_slots if is_static else cursor.open + self._new

        def later() -> Mask:
            own = cursor.open_slots(self._new, query.device)[-rows:, None]
            return Mask(torch.arange(end, device=query.device) > own)

        mask = cursor.once(("later", rows, query.device), later) if is_static or rows > 1 else None
        return parts + self._kernels.parts(folded, self.keys[:end], self.values[:end], scale, mask)

    def _partials(self, query: Tensor, scale: float) -> Iterator[Partial]:
        cursor, folded, rows, kernel = self._cursor, self._folded(query), query.shape[1], self._kernels.chunk
        for block in self.store.blocks(cursor.segments, query.dtype):
            yield kernel(folded, *block, scale, False)
            del block
        end = cursor.open + self._new
        seen = end if rows == 1 else end - rows  # by every row
        if seen:
            yield kernel(folded, self.keys[:seen], self.values[:seen], scale, False)
        if rows > 1:
            group = len(query) // len(folded)
            keys, values = (buffer[seen:end].repeat_interleave(group, 1) for buffer in (self.keys, self.values))
            output, total = kernel(query, keys, values, scale, True)
            yield output.reshape(folded.shape), total.reshape(folded.shape[:2])


class SlidingLayer(AttentionLayer):
    """The keys form a ring: the token at position p lies in slot p % window."""

    def __init__(self, layer: Layer, cursor: Cursor, kernels: Kernels, like: Tensor, is_shared: bool) -> None:
        self._cursor, self._kernels, self._window, self._is_shared = cursor, kernels, layer.window, is_shared
        self.keys = like.new_zeros((layer.window, layer.kv_heads, layer.head_size))
        self.values = torch.zeros_like(self.keys)
        self._waiting: Block | None = None  # a step of several tokens, whose first still sees what its last replaces

    def state(self) -> dict[str, Tensor]:
        return {"keys": self.keys, "values": self.values}

    def write(self, keys: Tensor, values: Tensor) -> None:
        self._waiting = block = keys.to(self.keys.dtype), values.to(self.keys.dtype)
        if len(keys) == 1:
            self._put(block, self._slots(1), 1)
        elif self._waits_for_the_steps_end:
            self._cursor.commits.append(partial(self._put, block, self._slots(len(keys))))

    def attend(self, query: Tensor, scale: float) -> Tensor:
        cursor, folded, rows, device = self._cursor, self._folded(query).contiguous(), query.shape[1], query.device
        new = 0 if self._waiting is None else len(self._waiting[0])
        filled = self._window if cursor.static_positions is not None else min(self._window, cursor.length + (not new))
        parts = []
        if filled:
            mask = cursor.once(("ring", rows, device), lambda: self._ring_mask(filled, new, rows))
            parts += self._kernels.parts(folded, self.keys[:filled], self.values[:filled], scale, mask)
        if self._waiting is not None:
            mask = cursor.once(("band", rows, device), lambda: self._band_mask(new, rows))
            parts += self._kernels.parts(folded, *self._waiting, scale, mask)
            if not self._waits_for_the_steps_end:
                self._put(self._waiting, self._slots(new), new)
        return combined(parts, len(folded)).to(query.dtype).reshape(query.shape)

    @property
    def _waits_for_the_steps_end(self) -> bool:
        return self._is_shared or self._cursor.is_guessing

    def _slots(self, rows: int) -> Tensor:
        device = self.keys.device
        return self._cursor.once(("ring slots", device), lambda: self._cursor.positions(rows, device) % self._window)

    def _put(self, block: Block, slots: Tensor, count: int) -> None:
        kept = slice(max(0, count - self._window), count)
        self.keys.index_copy_(0, slots[kept], block[0][kept])
        self.values.index_copy_(0, slots[kept], block[1][kept])
        self._waiting = None

    def _ring_mask(self, filled: int, new: int, rows: int) -> Mask:
        """Hide the slots that are empty, or that have left a row's window."""
        device = self.keys.device
        slots, positions = torch.arange(filled, device=device), self._cursor.positions(max(new, 1), device)
        if not new:
            return Mask(slots > positions[:, None])
        latest = positions[:1] - 1
        held = latest - (latest - slots) % self._window  # the position of each slot's token
        return Mask(held < (positions[-rows:, None] - self._window + 1).clamp_(min=0))

    def _band_mask(self, new: int, rows: int) -> Mask:
        columns = torch.arange(new, device=self.keys.device)
        own = columns[-rows:, None]
        return Mask((columns > own) | (columns <= own - self._window))


class LinearLayer:
    """This holds a gated delta net's state. All zeros is the state before any token."""

    def __init__(self, layer: Layer, dtype: torch.dtype, device: torch.device) -> None:
        self.convolution = torch.zeros((1, *layer.convolution), dtype=dtype, device=device)
        self.recurrence = torch.zeros((1, *layer.recurrence), dtype=torch.float32, device=device)

    def state(self) -> dict[str, Tensor]:
        return {"convolution": self.convolution, "recurrence": self.recurrence}

    def extend_convolution(self, inputs: Tensor) -> Tensor:
        joined = torch.cat([self.convolution, inputs], -1)
        self.convolution.copy_(joined[..., -self.convolution.shape[-1] :])
        return joined
