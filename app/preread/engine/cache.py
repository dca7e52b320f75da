"""A volume's cache holds sealed segments of documents, and behind them the open tokens of a chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.attention_scores import Head, QueryRecorder
from preread.engine.cursor import Cursor
from preread.engine.kernels import Kernels
from preread.engine.layers import AttentionLayer, FullLayer, LinearLayer, SlidingLayer
from preread.engine.stores import ExactStore, QuantisedStore, Store
from preread.models.placement import Placement
from preread.models.shape import Kind, Shape


@dataclass(frozen=True)
class Mark:
    """A mark is a point to go back to. Fixed state cannot be cut back, so a copy of it is kept, in RAM."""

    cursor: Cursor
    state: dict[str, Tensor]


class Caches(Protocol):
    """A fused step runs over one cache, or over a batch of them."""

    cursor: Cursor

    def attention_layer(self, index: int) -> AttentionLayer: ...

    def members(self) -> "Sequence[tuple[Cache, slice]]":
        """Give each cache with its rows of the step."""


class Cache:
    def __init__(
        self,
        shape: Shape,
        placement: Placement,
        devices: Sequence[torch.device],
        kernels: Kernels,
        segment_lengths: Sequence[int],
        room: int,
        forked_from: "Cache | None" = None,
    ) -> None:
        self._like = partial(Cache, shape, placement, devices, kernels, segment_lengths)
        # The answers that are being written behind these segments, by their caches' ids. A rewind ends this one's.
        self.decodings: dict[int, Any] = {} if forked_from is None else forked_from.decodings
        self.carried_s = 0.0  # of the steps that it has taken while another cache's answer was awaited
        self.cursor = Cursor()
        self.watched: tuple[Head, ...] = ()
        self._heads = shape.heads
        self.static_steps: dict[tuple[int, int], Any] = {}  # by rows and open slots; void once an address changes
        self.segment_lengths = tuple(segment_lengths)
        self.room = (
            room if forked_from is not None else max([room, *segment_lengths])
        )  # a segment is prefilled in the open tokens too
        self._full: dict[int, FullLayer] = {}
        self._sliding: dict[int, SlidingLayer] = {}
        self._linear: dict[int, LinearLayer] = {}
        dtype = getattr(torch, placement.cache_dtype)
        shared = {
            index: shape.source_of(index) for index, layer in enumerate(shape.layers) if layer.kind is Kind.SHARED
        }
        for index, (layer, device) in enumerate(zip(shape.layers, devices, strict=True)):
            like = torch.empty(0, dtype=dtype, device=device)
            if layer.kind is Kind.FULL:
                if forked_from is not None:
                    store: Store = forked_from._full[index].store
                elif placement.kv_bits == 16:
                    store = ExactStore(layer, segment_lengths, dtype, device)
                else:
                    store = QuantisedStore(layer, segment_lengths, dtype, device, placement.kv_bits)
                self._full[index] = FullLayer(layer, self.cursor, store, kernels, like, self.room)
            elif layer.kind is Kind.SLIDING:
                self._sliding[index] = SlidingLayer(layer, self.cursor, kernels, like, index in shared.values())
            elif layer.kind is Kind.LINEAR:
                self._linear[index] = LinearLayer(layer, getattr(torch, placement.compute), device)
        self._attention: dict[int, AttentionLayer] = {**self._full, **self._sliding}
        self._attention |= {index: self._attention[source] for index, source in shared.items()}

    def fork(self, end: Mark) -> "Cache":
        """Give a cache for another chat, on the same memory for the segments. `end` marks the end of those."""
        fork = self._like(0, self)
        fork.watch(self.watched)
        fork.rewind(end)
        return fork

    def members(self) -> "Sequence[tuple[Cache, slice]]":
        return [(self, slice(None))]

    def advance(self, tokens: int) -> None:
        """Move the cursor behind a step that has passed through every layer, or behind its right guesses."""
        for commit in self.cursor.commits:
            commit(tokens)
        self.cursor.open += tokens
        self.cursor.end_step()

    def seal(self) -> None:
        """Make the open tokens the next segment."""
        if self.cursor.open != self.segment_lengths[self.cursor.segments]:
            raise ValueError(f"{self.cursor.open} open tokens are not segment {self.cursor.segments}")
        for layer in self._full.values():
            layer.seal()
        self.seek(self.cursor.segments + 1)

    def seek(self, segments: int) -> None:
        """Stand behind this many segments, whose bytes, and the fixed state there, the caller has put in place."""
        if segments != self.cursor.segments:
            self.static_steps = {}
        self.decodings.pop(id(self), None)
        self.cursor.end_step()
        self.cursor.segments = segments
        self.cursor.sealed = sum(self.segment_lengths[:segments])
        self.cursor.open = 0

    def grow(self, room: int) -> None:
        if room > self.room:
            for layer in self._full.values():
                layer.grow(room)
            self.room, self.static_steps = room, {}

    def watch(self, heads: Sequence[Head]) -> None:
        """Keep these attention heads' queries from now on, for `attention`."""
        self.watched, self.static_steps = tuple(sorted(heads)), {}
        for index, layer in self._full.items():
            chosen, keys = [head for at, head in self.watched if at == index], layer.keys
            _, kv_heads, size = keys.shape
            layer.recorder = QueryRecorder(chosen, self._heads // kv_heads, size, keys, self.room) if chosen else None

    def attention(self, rows: range) -> NDArray[np.float32]:
        """Give [watched heads, sealed tokens]: these open tokens' mean attention scores over the documents."""
        found = [layer.attention(rows).cpu() for layer in self._full.values() if layer.recorder is not None]
        return torch.cat([torch.zeros((0, self.cursor.sealed)), *found]).numpy()

    def mark(self) -> Mark:
        place = Cursor(self.cursor.segments, self.cursor.sealed, self.cursor.open)
        return Mark(place, {name: tensor.to("cpu", copy=True) for name, tensor in self.state().items()})

    def rewind(self, mark: Mark) -> None:
        self.seek(mark.cursor.segments)
        self.cursor.open = mark.cursor.open
        for name, tensor in self.state().items():
            tensor.copy_(mark.state[name])

    def segment(self, index: int) -> dict[str, Tensor]:
        layers = self._full.items()
        return {f"{n}.{name}": tensor for n, layer in layers for name, tensor in layer.store.tensors(index).items()}

    def state(self) -> dict[str, Tensor]:
        """Give the fixed state at the cursor, which is what a checkpoint holds."""
        layers: dict[int, SlidingLayer | LinearLayer] = {**self._sliding, **self._linear}
        return {f"{n}.{name}": tensor for n, layer in layers.items() for name, tensor in layer.state().items()}

    def opened(self, tokens: int) -> dict[str, Tensor]:
        """Give the first open tokens and the fixed state, which is all that a cache without segments holds."""
        buffers = ((n, name, getattr(layer, name)) for n, layer in self._full.items() for name in ("keys", "values"))
        return {f"{n}.{name}": buffer[:tokens] for n, name, buffer in buffers} | self.state()

    def linear_layer(self, index: int) -> LinearLayer:
        return self._linear[index]

    def attention_layer(self, index: int) -> AttentionLayer:
        return self._attention[index]

    def size(self) -> int:
        """Count the bytes in memory, with the room for a chat."""
        parts = [self.state(), *map(self.segment, range(len(self.segment_lengths)))]
        room = sum(layer.keys.nbytes + layer.values.nbytes for layer in self._full.values())
        return room + sum(tensor.nbytes for part in parts for tensor in part.values())

    def document_bytes(self) -> int:
        parts = [self.state(), *map(self.segment, range(self.cursor.segments))]
        return sum(tensor.nbytes for part in parts for tensor in part.values())

    # The rest is what transformers' models call on their cache.

    def update(self, keys: Tensor, values: Tensor, index: int, **_: Any) -> tuple[AttentionLayer, AttentionLayer]:
        layer = self._attention[index]
        layer.write(keys[0].transpose(0, 1), values[0].transpose(0, 1))  # from [1, KV heads, tokens, size]
        return layer, layer

    def get_conv_state(self, index: int, **_: Any) -> Tensor:
        return self._linear[index].convolution

    def update_conv_state(self, inputs: Tensor, index: int, **_: Any) -> Tensor:
        return self._linear[index].extend_convolution(inputs)

    def get_recurrent_state(self, index: int, **_: Any) -> Tensor:
        return self._linear[index].recurrence

    def update_recurrent_state(self, state: Tensor, index: int, **_: Any) -> Tensor:
        return self._linear[index].recurrence.copy_(state)

    def get_recurrent_states_to_keep(self, index: int) -> int:
        return 0

    def is_recording_past(self, index: int) -> bool:
        return False

    def increase_count(self, index: int, state_index: int) -> None:
        """Do nothing: the cursor counts for all layers."""


def attention(
    module: torch.nn.Module, query: Tensor, layer: AttentionLayer, *_: Any, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    """Attend for transformers, which builds no mask for a registered function: causality is the layer's."""
    output = layer.attend(query[0].to(layer.keys.device), scaling)
    return output.transpose(0, 1)[None].to(query.device), None  # [1, rows, heads, size]
