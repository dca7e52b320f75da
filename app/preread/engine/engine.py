"""A loaded model prefills and decodes greedily over a cache."""

from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.cpu.kernels import COMPILED
from preread.engine.cuda.attention import EFFICIENT, FLASH
from preread.engine.cuda.graph import StaticStep
from preread.engine.drafting import Drafter
from preread.engine.kernels import PLAIN
from preread.engine.loading import load_model, weights_in_memory
from preread.engine.memory import memory_explained, release_memory
from preread.engine.weights import Weights
from preread.errors import Cancelled, IsCancelled, PrereadError
from preread.models.placement import Placement
from preread.models.shape import Shape

KERNELS = {"flash": FLASH, "efficient": EFFICIENT, "compiled": COMPILED, "plain": PLAIN}


@dataclass(frozen=True)
class FastPaths:
    kernel: str = "plain"  # a name in KERNELS
    graph: bool = False  # decode by a static step, which a GPU replays as a graph
    pinned: bool = False  # restore through pinned memory
    fused: bool = False  # step without transformers' forward


class _LastLayerReached(Exception):
    """The layers behind the last watched attention head do not change its scores."""


class Engine:
    """An engine belongs to one thread. Cancelling ends its work within one layer."""

    def __init__(
        self,
        weights: Weights,
        config: Any,
        shape: Shape,
        placement: Placement,
        paths: FastPaths,
        is_cancelled: IsCancelled,
    ) -> None:
        self.shape, self.placement, self.paths = shape, placement, paths
        self.chunk_tokens = placement.chunk_tokens
        # Fixed state cannot be cut back to a wrong guess, and a graph replays one token faster than several run.
        self.drafts = not shape.has_fixed_state and not paths.graph

        def check_cancelled(*_: object) -> None:
            if is_cancelled():
                raise Cancelled

        self.check_cancelled = check_cancelled
        with memory_explained(f"loading {weights.name}"):
            self._model = load_model(weights, config, placement, check_cancelled)
            self._fused = None
            if paths.fused:
                from preread.engine.cpu.fused_step import FusedStep  # only the CPU needs Numba

                self._fused = FusedStep(self._model, check_cancelled)
        release_memory()
        self._devices = [next(block.parameters()).device for block in self._model.model.layers]
        for block in self._model.model.layers:
            block.register_forward_pre_hook(check_cancelled)
        self.weights_bytes = weights_in_memory(self._model)

    def new_cache(self, segment_lengths: Sequence[int], room: int) -> Cache:
        with memory_explained("making room for the cache"):
            return Cache(self.shape, self.placement, self._devices, KERNELS[self.paths.kernel], segment_lengths, room)

    def make_room(self, cache: Cache, tokens: int) -> None:
        with memory_explained("making room for the chat"):
            cache.grow(tokens)

    def step(self, cache: Cache, ids: Sequence[int], keep: int = 1) -> Tensor:
        """Feed `ids`, and give the logits [keep, vocabulary] of the last. After an error, rewind the cache."""
        if cache.cursor.open + len(ids) > cache.room:
            raise ValueError(f"{len(ids)} more tokens do not fit a room of {cache.room}")
        if self.paths.graph and len(ids) == 1:
            self.check_cancelled()  # a replay passes no hook
            with memory_explained("answering"):
                cache.static_step = cache.static_step or StaticStep(self.forward, cache, self._devices[0])
                return cache.static_step(cache, ids[0])
        logits = self._forward_ids(cache, ids, keep)
        cache.advance(len(ids))
        return logits

    def _forward_ids(self, cache: Cache, ids: Sequence[int], keep: int, last_layer: int | None = None) -> Tensor:
        """Run the layers. With `last_layer`, end behind that layer's attention and give no logits."""

        def end_step(*_: object) -> None:
            raise _LastLayerReached

        start, device = cache.cursor.length, self._devices[0]
        with memory_explained("reading"), ExitStack() as hooks, suppress(_LastLayerReached):
            if self.paths.fused and self._fused is not None:
                return self._fused(cache, ids, keep, last_layer)
            if last_layer is not None:
                hooks.enter_context(self._model.model.layers[last_layer].self_attn.register_forward_hook(end_step))
            positions = torch.arange(start, start + len(ids), device=device)
            return self.forward(cache, torch.tensor(ids, device=device), positions, keep)
        return torch.empty(0)

    @torch.inference_mode()
    def forward(self, cache: Cache, ids: Tensor, positions: Tensor, keep: int = 1) -> Tensor:
        output = self._model(
            input_ids=ids[None], position_ids=positions[None], cache=cache, use_cache=True, logits_to_keep=keep
        )
        logits: Tensor = output.logits[0]
        return logits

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
                self._forward_ids(cache, chunk, 1, last_layer=cache.watched[-1][0])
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
        drafter = Drafter(source, prompt) if source is not None and self.drafts else None
        guessed: list[int] = []  # in the cache already; `later` holds the logits behind each
        later: list[Tensor] = []
        while (token := _likeliest(logits)) not in end_ids:
            yield token
            if drafter is not None:
                drafter.add(token)
            if guessed and guessed[0] == token:
                logits, guessed, later = later[0], guessed[1:], later[1:]
                continue
            cache.cursor.open -= len(guessed)
            guessed = drafter.guess(cache.room - cache.cursor.open - 1) if drafter is not None else []
            logits, *later = self.step(cache, [token, *guessed], 1 + len(guessed))
            if drafter is not None and guessed:
                drafter.note(hit=_likeliest(logits) == guessed[0])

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


def _likeliest(logits: Tensor) -> int:
    token = int(logits.numpy().argmax() if logits.is_cpu and logits.dtype == torch.float32 else logits.argmax())
    if not logits[token].isfinite():
        raise PrereadError("The model overflowed its 16-bit numbers on this question. Choose another model.")
    return token
