"""A loaded model prefills and decodes greedily over a cache."""

import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Protocol

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.batch import Batch
from preread.engine.cache import Cache, Caches
from preread.engine.cpu.kernels import COMPILED, INTEGER
from preread.engine.cuda.attention import EFFICIENT, FLASH
from preread.engine.cuda.graph import GUESSING_ROWS, StaticStep
from preread.engine.decoding import Decoding
from preread.engine.drafting import Drafter
from preread.engine.fused_step import FusedStep
from preread.engine.kernels import PLAIN
from preread.engine.memory import OutOfMemory, memory_explained, release_memory
from preread.engine.parts import Parts
from preread.engine.stock import StockStep
from preread.errors import Cancelled, IsCancelled
from preread.models.integers import ANSWER_ROWS
from preread.models.placement import Placement
from preread.models.shape import Kind, Shape

KERNELS = {"flash": FLASH, "efficient": EFFICIENT, "integer": INTEGER, "compiled": COMPILED, "plain": PLAIN}
_COMPILED_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")
# A guess needs this chance to pay for its row, and so much more for each answer that shares the rest of the step.
_LEAST_CHANCE, _MORE_CHANCE = 0.2, 0.06


@dataclass(frozen=True)
class FastPaths:
    kernel: str = "plain"  # a name in KERNELS
    graph: bool = False  # decode by the fused step in its static form, which a GPU replays as a graph
    pinned: bool = False  # restore through pinned memory
    fused: bool = False  # step without transformers' forward


class Step(Protocol):
    def __call__(self, cache: Caches, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Give the logits [keep, vocabulary]. With `last_layer`, end behind that layer's attention and give none."""


def has_compiled_step(shape: Shape, placement: Placement) -> bool:
    """Tell whether it is Llama's block or its near kin, in sizes that fill whole vectors."""
    is_kin = (
        shape.family in _COMPILED_FAMILIES and shape.wiring.activation == "silu" and len(shape.wiring.rotations) == 1
    )
    is_whole = not any(size % 16 for size in (shape.intermediate, shape.layers[0].head_size))
    return is_kin and is_whole and placement.uses_integers


def _require_room(cache: Cache, tokens: int) -> None:
    if cache.cursor.open + tokens > cache.room:
        raise ValueError(f"{tokens} more tokens do not fit a room of {cache.room}")


class Engine:
    """An engine belongs to one thread. Cancelling ends its work within one layer."""

    def __init__(
        self,
        parts: Parts,
        shape: Shape,
        placement: Placement,
        paths: FastPaths,
        is_cancelled: IsCancelled,
        suppressed: Sequence[int] = (),
    ) -> None:
        self.parts, self.shape, self.placement, self.paths = parts, shape, placement, paths
        self.chunk_tokens, self.drafts = placement.chunk_tokens, True
        self.notices: list[str] = []  # that are still to be shown
        self._devices = parts.devices
        suppressed = [token for token in suppressed if token < shape.vocabulary]
        self._suppressed = torch.tensor(suppressed, device=self._devices[0]) if suppressed else None
        self.is_cancelled = is_cancelled

        def check_cancelled() -> None:  # no method: the steps keep it, and a cycle would keep the weights
            if is_cancelled():
                raise Cancelled

        self.check_cancelled = check_cancelled

    @cached_property
    def fused_step(self) -> FusedStep:
        return FusedStep(self.parts, self.shape, self.check_cancelled)

    @cached_property
    def stock_step(self) -> StockStep:
        return StockStep(self.parts, self.placement, self.check_cancelled)

    @cached_property
    def _fastest_step(self) -> Step:
        if not has_compiled_step(self.shape, self.placement):
            return self.fused_step
        from preread.engine.cpu.compiled_step import CompiledStep  # only the CPU needs Numba

        return CompiledStep(self.parts, self.shape, self.check_cancelled)

    def new_cache(self, segment_lengths: Sequence[int], room: int) -> Cache:
        with memory_explained("making room for the cache"):
            return Cache(self.shape, self.placement, self._devices, KERNELS[self.paths.kernel], segment_lengths, room)

    def make_room(self, cache: Cache, tokens: int) -> None:
        with memory_explained("making room for the chat"):
            cache.grow(tokens)

    def step(self, cache: Cache, ids: Sequence[int], keep: int = 1) -> Tensor:
        """Feed `ids`, and give the logits [keep, vocabulary] of the last. After an error, rewind the cache."""
        logits = self.guess(cache, ids) if len(ids) == 1 else self._forward(cache, ids, keep)
        cache.advance(len(ids))
        return logits

    def guess(self, cache: Cache, ids: Sequence[int]) -> Tensor:
        """Give the logits behind each of `ids`. The cache must then be advanced, by as many as are to stay."""
        if self.paths.graph and self.paths.fused and (static := self._static_step(cache, len(ids))) is not None:
            with memory_explained("answering"), torch.no_grad():
                return static(cache, ids)
        cache.cursor.is_guessing = len(ids) > 1
        return self._forward(cache, ids, len(ids))

    @torch.no_grad()
    def _static_step(self, cache: Cache, tokens: int) -> StaticStep | None:
        self.check_cancelled()  # a replay does not
        try:
            with memory_explained("answering"):
                if (static := StaticStep.of(self.fused_step, cache, tokens)) is not None:
                    static.capture_if_due(cache)
                return static
        except OutOfMemory:
            self.paths = replace(self.paths, graph=False)
        self.notices.append(
            "Memory ran short for the CUDA graph. Until the model is loaded again, answers come slower."
        )
        release_memory()
        return None

    @torch.no_grad()
    def _forward(self, cache: Cache, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        _require_room(cache, len(ids))
        with memory_explained("reading"):
            return (self._fastest_step if self.paths.fused else self.stock_step)(cache, ids, keep, last_layer)

    def prefill(self, cache: Cache, ids: Sequence[int]) -> Iterator[Tensor]:
        """Feed `ids` a chunk at a time, and after each give its last token's logits."""
        for start in range(0, len(ids), self.chunk_tokens):
            yield self.step(cache, ids[start : start + self.chunk_tokens])[0]

    def feed(self, cache: Cache, ids: Sequence[int]) -> None:
        for _ in self.prefill(cache, ids):
            pass

    def attention_scores(self, cache: Cache, prefix: Sequence[int], queries: Sequence[int]) -> NDArray[np.float32]:
        """Give the watched heads' attention scores from `queries`, fed behind `prefix`. The cache stays as it was."""
        if not cache.watched:
            return cache.attention(range(0))
        ids, before = [*prefix, *queries], cache.mark()
        try:
            for start in range(0, len(ids), self.chunk_tokens):
                chunk = ids[start : start + self.chunk_tokens]
                self._forward(cache, chunk, 1, last_layer=cache.watched[-1][0])
                cache.advance(len(chunk))
            with memory_explained("looking for the answer"):
                return cache.attention(range(before.cursor.open + len(prefix), cache.cursor.open))
        finally:
            cache.rewind(before)

    def decode(
        self,
        cache: Cache,
        prompt: Sequence[int],
        end_ids: Container[int],
        source: Sequence[int] | None = None,
        limit: int | None = None,
    ) -> Iterator[int]:
        """Continue the cache and `prompt` greedily, until an end token, the `limit`, or until the caller stops.

        With `source`, the cache's own tokens, each step also checks tokens that are guessed from them and the prompt.
        Each step also carries on whatever else is being decoded behind the same segments, in forks of the cache.
        """
        *_, logits = self.prefill(cache, prompt)
        drafter = Drafter(source, prompt) if source is not None and self.drafts and self.can_guess else None
        cache.carried_s = 0.0
        own = cache.decodings[id(cache)] = Decoding(cache, end_ids, drafter, limit)
        try:
            own.add(self._likeliest(logits[None]))
            while own.ready or not own.has_ended:
                if own.ready:
                    yield own.ready.popleft()
                else:
                    others = (each for each in cache.decodings.values() if each is not own and not each.has_ended)
                    self._carry_on([own, *(others if self.can_batch else ())])
        finally:
            if cache.decodings.get(id(cache)) is own:
                del cache.decodings[id(cache)]
        if own.error is not None:
            raise own.error

    def _carry_on(self, decodings: Sequence[Decoding]) -> None:
        most = GUESSING_ROWS if self.placement.on_cuda or self.paths.graph else ANSWER_ROWS
        least_chance = _LEAST_CHANCE + _MORE_CHANCE * (len(decodings) - 1)
        began, fed = time.perf_counter(), [each.next_ids(most, least_chance) for each in decodings]
        try:
            chosen = iter(self._likeliest(self.guess_together([each.cache for each in decodings], fed)))
        except BaseException as error:  # their caches stand in the middle of a step
            for other in decodings[1:]:
                other.fail(error)
            raise
        for each, ids in zip(decodings, fed, strict=True):
            each.settle(ids, list(islice(chosen, len(ids))))
        for other in decodings[1:]:
            other.cache.carried_s += time.perf_counter() - began

    @torch.no_grad()
    def guess_together(self, caches: Sequence[Cache], fed: Sequence[Sequence[int]]) -> Tensor:
        """Do as `guess` does, for a cache and its forks in one step."""
        if len(caches) == 1:
            return self.guess(caches[0], fed[0])
        for cache, own in zip(caches, fed, strict=True):
            _require_room(cache, len(own))
            cache.cursor.is_guessing = len(own) > 1
        ids = list(chain(*fed))
        with memory_explained("answering"):
            return self._fastest_step(Batch(caches, list(map(len, fed)), self._devices[0]), ids, len(ids))

    @property
    def can_batch(self) -> bool:
        """A graph holds the step of one cache, and transformers' forward knows only one."""
        return self.paths.fused and not self.paths.graph

    @property
    def can_guess(self) -> bool:
        """transformers' forward cannot keep a guess out of a linear layer's state."""
        return self.paths.fused or all(layer.kind is not Kind.LINEAR for layer in self.shape.layers)

    def _likeliest(self, logits: Tensor) -> list[int]:
        """Give each row's token, or -1 where its numbers have overflowed."""
        if self._suppressed is not None:
            logits = logits.index_fill(1, self._suppressed, -torch.inf)
        if logits.is_cpu:  # NumPy's is far faster
            rows = logits.numpy()
            return [int(at) if np.isfinite(row[at]) else -1 for row, at in zip(rows, rows.argmax(1), strict=True)]
        best, tokens = logits.max(1)
        return tokens.where(best.isfinite(), -1).tolist()

    def wait(self) -> None:
        """Wait until the device has done what it was given, so that a time means something."""
        if not self.placement.on_cpu:
            torch.accelerator.synchronize(self._devices[-1])

    def memory_in_use(self) -> int:
        if self.placement.on_cpu:
            return int(psutil.Process().memory_info().rss)
        if not self.placement.on_cuda:
            return torch.mps.driver_allocated_memory()
        return sum(torch.cuda.memory_reserved(device) for device in set(self._devices))
