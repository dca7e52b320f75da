"""A static step's shapes and addresses never change, so CUDA can replay it as one graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from preread.engine.cache import Cache

_WARM_UP_STEPS = 2


class StaticStep:
    """It is good while the cache keeps its segments and its room. On the CPU the same step runs uncaptured."""

    def __init__(self, forward: Callable[[Cache, Tensor, Tensor], Tensor], cache: Cache, device: torch.device):
        self._forward = forward  # the cache holds this step, so it is passed in: a cycle would keep its memory
        self._token = torch.zeros(1, dtype=torch.long, device=device)
        self._position = torch.full_like(self._token, cache.cursor.length)
        self._captured = self._capture(cache, device) if device.type == "cuda" else None

    def __call__(self, cache: Cache, token: int) -> Tensor:
        """Give the logits [1, vocabulary], which are good until the next call."""
        self._token.fill_(token)
        self._position.fill_(cache.cursor.length)
        if self._captured is None:
            logits = self._run(cache)
        else:
            graph, logits = self._captured
            with torch.cuda.device(self._token.device):
                graph.replay()
        cache.advance(1)
        return logits

    def _run(self, cache: Cache) -> Tensor:
        cache.cursor.position = self._position
        try:
            return self._forward(cache, self._token, self._position)
        finally:
            cache.cursor.position = None

    def _capture(self, cache: Cache, device: torch.device) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        before, graph = cache.mark(), torch.cuda.CUDAGraph()
        with torch.cuda.device(device):
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            try:
                with torch.cuda.stream(stream):  # a first use allocates workspaces, which no capture allows
                    for _ in range(_WARM_UP_STEPS):
                        self._run(cache)
                with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                    logits = self._run(cache)
            finally:
                torch.cuda.synchronize()
                cache.rewind(before)  # warming up moved the fixed state
        return graph, logits
