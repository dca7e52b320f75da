"""A loaded model prefills and decodes greedily over a cache."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Protocol

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.cpu.kernels import COMPILED
from preread.engine.cuda.attention import EFFICIENT, FLASH
from preread.engine.cuda.graph import GUESSING_ROWS, StaticStep
from preread.engine.drafting import Drafter
from preread.engine.fused_step import FusedStep
from preread.engine.kernels import PLAIN
from preread.engine.memory import OutOfMemory, memory_explained, release_memory
from preread.engine.parts import Parts
from preread.engine.stock import StockStep
from preread.errors import Cancelled, IsCancelled, PrereadError
from preread.models.placement import Placement
from preread.models.shape import Kind, Shape

KERNELS = {"flash": FLASH, "efficient": EFFICIENT, "compiled": COMPILED, "plain": PLAIN}
_COMPILED_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")


@dataclass(frozen=True)
class FastPaths:
    kernel: str = "plain"  # a name in KERNELS
    graph: bool = False  # decode by the fused step in its static form, which a GPU replays as a graph
    pinned: bool = False  # restore through pinned memory
    fused: bool = False  # step without transformers' forward


class Step(Protocol):
    def __call__(self, cache: Cache, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Give the logits [keep, vocabulary]. With `last_layer`, end behind that layer's attention and give none."""


def has_compiled_step(shape: Shape, placement: Placement) -> bool:
    """Tell whether it is Llama's block or its near kin, with matrices of whole panels to join."""
    is_kin = (
        shape.family in _COMPILED_FAMILIES and shape.wiring.activation == "silu" and len(shape.wiring.rotations) == 1
    )
    is_whole = not any(size % 16 for size in (shape.intermediate, shape.layers[0].head_size))
    return is_kin and is_whole and placement.on_cpu and placement.weights == "8"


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
        if cache.cursor.open + len(ids) > cache.room:
            raise ValueError(f"{len(ids)} more tokens do not fit a room of {cache.room}")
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
        self, cache: Cache, prompt: Sequence[int], end_ids: Container[int], source: Sequence[int] | None = None
    ) -> Iterator[int]:
        """Continue the cache and `prompt` greedily, until an end token or until the caller stops.

        With `source`, the cache's own tokens, each step also checks tokens that are guessed from them and the prompt.
        """
        *_, logits = self.prefill(cache, prompt)
        drafter = Drafter(source, prompt) if source is not None and self.drafts and self.can_guess else None
        most = GUESSING_ROWS - 1 if self.placement.on_cuda or self.paths.graph else cache.room
        tokens = self._likeliest(logits[None])  # all but the last are in the cache
        while True:
            for token in tokens:
                if token < 0:
                    raise PrereadError(
                        "The model overflowed its 16-bit numbers on this question. Choose another model."
                    )
                if token in end_ids:
                    return
                yield token
                if drafter is not None:
                    drafter.add(token)
            guessed = drafter.guess(min(most, cache.room - cache.cursor.open - 1)) if drafter is not None else []
            chosen = self._likeliest(self.guess(cache, [tokens[-1], *guessed]))
            right = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(guessed, chosen, strict=False)))
            cache.advance(1 + right)
            tokens = chosen[: 1 + right]
            if drafter is not None and guessed:
                drafter.note(hit=right > 0)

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
