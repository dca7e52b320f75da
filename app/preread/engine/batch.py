"""Caches that share their sealed segments take a step together, which reads those and the weights once for all."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap

import torch
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.cursor import Cursor
from preread.engine.layers import AttentionLayer


class _Layers(AttentionLayer):
    def __init__(self, layers: Sequence[AttentionLayer], rows: list[int]) -> None:
        self._layers, self._rows = layers, rows

    def write(self, keys: Tensor, values: Tensor) -> None:
        for layer, *own in zip(self._layers, keys.split(self._rows), values.split(self._rows), strict=True):
            layer.write(*own)

    def attend(self, query: Tensor, scale: float) -> Tensor:
        return self._layers[0].attend_together(self._layers, query, self._rows, scale)


class Batch:
    """To a fused step it is one cache, whose rows are those of each in turn."""

    def __init__(self, caches: Sequence[Cache], rows: Sequence[int], device: torch.device) -> None:
        self._caches, self._rows = caches, list(rows)
        positions = [cache.cursor.positions(count, device) for cache, count in zip(caches, rows, strict=True)]
        self.cursor = Cursor(static_positions=torch.cat(positions))

    def attention_layer(self, index: int) -> AttentionLayer:
        return _Layers([cache.attention_layer(index) for cache in self._caches], self._rows)

    def members(self) -> Sequence[tuple[Cache, slice]]:
        return list(zip(self._caches, starmap(slice, pairwise([0, *accumulate(self._rows)])), strict=True))
