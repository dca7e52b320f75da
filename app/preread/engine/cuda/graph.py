"""A static step's shapes and addresses never change, so CUDA can replay it as one graph."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.cursor import Commit
from preread.engine.fused_step import FusedStep

T = TypeVar("T")

GUESSING_ROWS = 4  # up to so many, nf4's product reads its weights once on every card
_LEAST_SLOTS = 256


@cache
def _stream(device: torch.device) -> Any:
    """One serves all graphs, since each stream gets workspaces of its own."""
    return torch.cuda.Stream(device)


class CudaGraph:
    def __init__(self, device: torch.device) -> None:
        self._device, self._graph = device, torch.cuda.CUDAGraph()

    def warm_up(self, run: Callable[[], T]) -> T:
        """Run on the capturing stream: a first use allocates workspaces, which no capture allows."""
        stream, usual = _stream(self._device), torch.cuda.current_stream(self._device)
        stream.wait_stream(usual)
        try:
            with torch.cuda.device(self._device), torch.cuda.stream(stream):
                return run()
        finally:
            usual.wait_stream(stream)

    def capture(self, run: Callable[[], T], sibling: "CudaGraph | None") -> T:
        """Record `run` without running it. It shares its sibling's memory, as the two never run at once."""
        pool = None if sibling is None else sibling._graph.pool()
        capturing = torch.cuda.graph(self._graph, pool, _stream(self._device), capture_error_mode="thread_local")
        with torch.cuda.device(self._device), capturing:
            return run()

    def replay(self) -> None:
        with torch.cuda.device(self._device):
            self._graph.replay()


def new_graph(device: torch.device) -> CudaGraph | None:
    return CudaGraph(device) if device.type == "cuda" else None


class StaticStep:
    """Its first use warms it up, and its second captures it. Without CUDA the same step runs uncaptured."""

    def __init__(self, step: FusedStep, rows: int, slots: int) -> None:
        self._step, self._rows, self._slots = step, rows, slots  # not the cache: a cycle would keep its memory
        self._embedded = step.embed([0] * rows)
        self._positions = torch.zeros(rows, dtype=torch.long, device=self._embedded[0].device)
        self._graph, self._is_warm = new_graph(self._positions.device), False
        self._captured: tuple[list[Tensor], list[Commit]] | None = None

    @classmethod
    def of(cls, step: FusedStep, cache: Cache, tokens: int) -> "StaticStep | None":
        """Give the cache's step for these tokens, if they fit one. It sees little more than the slots in use."""
        rows = 1 if tokens == 1 else GUESSING_ROWS
        end = cache.cursor.open + rows
        if tokens > rows or end > cache.room:
            return None
        slots = min(cache.room, max(_LEAST_SLOTS, 1 << (end - 1).bit_length()))
        if (rows, slots) not in cache.static_steps:
            cache.static_steps[rows, slots] = cls(step, rows, slots)
        found: StaticStep = cache.static_steps[rows, slots]
        return found

    def capture_if_due(self, cache: Cache) -> None:
        """A failure leaves the cache as it was."""
        if self._graph is not None and self._is_warm and self._captured is None:
            siblings = (other._graph for other in cache.static_steps.values() if other._captured is not None)
            try:
                outputs = self._graph.capture(lambda: self.run(cache), next(siblings, None))
                self._captured = outputs, cache.cursor.commits
            except BaseException:
                cache.static_steps = {}
                raise
            finally:
                cache.cursor.end_step()

    def __call__(self, cache: Cache, ids: Sequence[int]) -> Tensor:
        """Give the logits behind each token. The caller advances the cache."""
        padded = [*ids, *[0] * (self._rows - len(ids))]
        for place, embedded in zip(self._embedded, self._step.embed(padded), strict=True):
            place.copy_(embedded)
        torch.arange(cache.cursor.length, cache.cursor.length + self._rows, out=self._positions)
        if self._graph is None:
            outputs = self.run(cache)
        elif self._captured is None:
            outputs, self._is_warm = self._graph.warm_up(lambda: self.run(cache)), True
        else:
            self._graph.replay()
            outputs, cache.cursor.commits = self._captured
        return self._step.finish(*(output[: len(ids)] for output in outputs))

    def run(self, cache: Cache) -> list[Tensor]:
        cursor = cache.cursor
        cursor.static_positions, cursor.static_slots, cursor.is_guessing = self._positions, self._slots, self._rows > 1
        return self._step.run(cache, self._embedded, self._rows)
