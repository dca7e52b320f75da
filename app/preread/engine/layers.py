"""Each kind of layer state has a class. An attention layer also attends, so its keys never leave it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import torch
from torch import Tensor

from preread.engine.attention_scores import QueryRecorder
from preread.engine.kernels import Kernels, Partial, heads_first, masked, merge
from preread.engine.stores import Block, ExactStore, Store
from preread.models.shape import Layer


@dataclass
class Cursor:
    """The cursor says how far the cache is filled before the current step; all its layers share one."""

    segments: int = 0
    sealed: int = 0  # tokens in those segments
    open: int = 0  # tokens behind them
    position: Tensor | None = None  # [1]; in a static step it stands for `length`, so that no shape depends on it

    @property
    def length(self) -> int:
        return self.sealed + self.open


class AttentionLayer:
    """transformers takes this for the keys and values that `Cache.update` returns, and hands it to the attention."""

    keys: Tensor  # [tokens, KV heads, head size]
    values: Tensor

    def write(self, keys: Tensor, values: Tensor) -> None:
        raise NotImplementedError

    def attend(self, query: Tensor, scale: float) -> Tensor:
        """Attend from the step's last rows [heads, rows, size] over all that they may; the result has their shape."""
        raise NotImplementedError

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
        self.keys = like.new_zeros((room, layer.kv_heads, layer.head_size))
        self.values = torch.zeros_like(self.keys)

    def grow(self, room: int) -> None:
        more = self.keys.new_zeros((room - len(self.keys), *self.keys.shape[1:]))
        self.keys, self.values = torch.cat([self.keys, more]), torch.cat([self.values, more])
        if self.recorder is not None:
            self.recorder.grow(room)

    def seal(self) -> None:
        self.store.write(self._cursor.segments, self.keys[: self._cursor.open], self.values[: self._cursor.open])

    def write(self, keys: Tensor, values: Tensor) -> None:
        cursor = self._cursor
        self._new, self._is_own_turn = len(keys), True
        for buffer, new in ((self.keys, keys), (self.values, values)):
            if cursor.position is None:
                buffer[cursor.open : cursor.open + len(new)] = new
            else:
                buffer.index_copy_(0, cursor.position - cursor.sealed, new.to(buffer.dtype))

    def attend(self, query: Tensor, scale: float) -> Tensor:
        cursor, whole = self._cursor, self._kernels.whole
        if self.recorder is not None and self._is_own_turn:
            self._is_own_turn = False
            at = cursor.open if cursor.position is None else cursor.position - cursor.sealed
            self.recorder.record(query, scale, at)
        if whole is not None and cursor.position is None and isinstance(self.store, ExactStore):
            end = cursor.open + self._new
            return whole(query, self.store.whole(cursor.segments), (self.keys[:end], self.values[:end]), scale)
        return reduce(merge, self._partials(query, scale))[0].reshape(query.shape).to(query.dtype)

    def attention(self, rows: range) -> Tensor:
        """Give the watched heads' attention scores over the documents."""

        def keys() -> Iterator[Tensor]:
            return (block[0] for block in self.store.blocks(self._cursor.segments, self.keys.dtype))

        assert self.recorder is not None
        return self.recorder.attention(keys, self._cursor.sealed, rows)

    def _partials(self, query: Tensor, scale: float) -> Iterator[Partial]:
        cursor, folded, rows = self._cursor, self._folded(query), query.shape[1]
        kernel = self._kernels.token if rows == 1 else self._kernels.chunk
        for block in self.store.blocks(cursor.segments, query.dtype):
            yield kernel(folded, *block, scale, False)
        if cursor.position is not None:
            unwritten = torch.arange(len(self.keys), device=query.device) > cursor.position - cursor.sealed
            yield masked(folded, self.keys, self.values, scale, unwritten)
            return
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

    def __init__(self, layer: Layer, cursor: Cursor, like: Tensor) -> None:
        self._cursor, self._window = cursor, layer.window
        self.keys = like.new_zeros((layer.window, layer.kv_heads, layer.head_size))
        self.values = torch.zeros_like(self.keys)
        self._in_order: Block | None = None  # during a step of several tokens: the window before it, then the step

    def state(self) -> dict[str, Tensor]:
        return {"keys": self.keys, "values": self.values}

    def write(self, keys: Tensor, values: Tensor) -> None:
        keys, values = keys.to(self.keys.dtype), values.to(self.keys.dtype)
        start, count = self._cursor.length, len(keys)
        self._in_order = None
        if count > 1:
            before = torch.arange(max(0, start - self._window + 1), start, device=keys.device) % self._window
            self._in_order = torch.cat([self.keys[before], keys]), torch.cat([self.values[before], values])
        slots = (self._position() + torch.arange(count, device=keys.device))[-self._window :] % self._window
        self.keys.index_copy_(0, slots, keys[-self._window :])
        self.values.index_copy_(0, slots, values[-self._window :])

    def attend(self, query: Tensor, scale: float) -> Tensor:
        folded, rows = self._folded(query), query.shape[1]
        keys, values = (heads_first(buffer, query) for buffer in self._in_order or (self.keys, self.values))
        columns = torch.arange(keys.shape[1], device=query.device)
        if self._in_order is None:
            visible = (columns <= self._position())[None]
        else:
            back = columns[-rows:, None] - columns  # [rows, tokens]: how far behind a row each key lies
            visible = ((back >= 0) & (back < self._window)).repeat(len(query) // len(folded), 1)
        output = torch.nn.functional.scaled_dot_product_attention(
            folded[None], keys[None], values[None], attn_mask=visible, scale=scale
        )
        return output.reshape(query.shape)

    def end_step(self) -> None:
        self._in_order = None

    def _position(self) -> Tensor | int:
        return self._cursor.length if self._cursor.position is None else self._cursor.position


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
