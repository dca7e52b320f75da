"""The real engine runs at full size on torch's `meta` device, which holds no values, and its work is counted.

python -m preread.measure.budgets
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch

from preread.engine.cache import Cache
from preread.engine.cuda.graph import StaticStep
from preread.engine.engine import Engine, FastPaths
from preread.engine.probes import engine_of
from preread.engine.weights import RandomWeights
from preread.measure.counting import Counter
from preread.measure.shapes import named_config
from preread.models.catalogue import catalogue
from preread.models.estimate import MOST_DEFAULT_RESERVE, temporary_bytes
from preread.models.placement import KV_BITS_CHOICES, SEGMENT_TOKENS, WATCHED_HEADS, Placement
from preread.models.shape import shape_of
from preread.startup import configure_process

LENGTHS = (4096, 32_768, 131_072)
_OPEN_TOKENS = 300  # a question with its quotes


@dataclass(frozen=True)
class StepCount:
    operations: int
    moved_bytes: int
    least_bytes: int  # of weights and cache, each read once


class CountedModel:
    """A step that waits for the device raises, since there is no value to wait for."""

    def __init__(self, shape_name: str) -> None:
        config = named_config("full", shape_name)
        self.shape = shape_of(config)
        self.placement = Placement("meta", "nf4", "bfloat16", 16, self.shape.context, MOST_DEFAULT_RESERVE)
        source = RandomWeights(config, torch.bfloat16, "meta")
        self.engine: Engine = engine_of(source, self.shape, self.placement, FastPaths())

    def cache(self, tokens: int, kernel: str, kv_bits: int = 16) -> Cache:
        self.engine.placement, self.engine.paths = replace(self.placement, kv_bits=kv_bits), FastPaths(kernel)
        cache = self.engine.new_cache([SEGMENT_TOKENS] * (tokens // SEGMENT_TOKENS), self.placement.reserve)
        cache.seek(len(cache.segment_lengths))
        heads = self.shape.full_heads()
        cache.watch(heads[:: max(1, len(heads) // WATCHED_HEADS)][:WATCHED_HEADS])
        return cache

    def step(self, cache: Cache, tokens: int = 1) -> StepCount:
        """Count the step that a graph holds, for one token or for several guessed ones."""
        cache.cursor.open = _OPEN_TOKENS
        static = StaticStep.of(self.engine.fused_step, cache, tokens)
        assert static is not None
        with _counting() as counter:
            static.run(cache)
            cache.advance(tokens)
        return StepCount(counter.operations, counter.moved_bytes, self.engine.parts.size + cache.document_bytes())

    def prefill_peak(self, cache: Cache) -> int:
        """Give the most that a chunk's temporary tensors hold at once."""
        step, cache.cursor.open = self.engine.fused_step, 0
        with _counting() as counter:
            step.run(cache, step.embed([0] * self.placement.chunk_tokens), 1)
            cache.advance(self.placement.chunk_tokens)
        return counter.peak_bytes


@contextmanager
def _counting() -> Iterator[Counter]:
    with torch.inference_mode(), Counter() as counter:
        yield counter


def main() -> None:
    configure_process()
    print("shape, tokens, cache bits: operations, GB moved, times the least, MiB of temporaries, MiB estimated")
    for entry in catalogue():
        model = CountedModel(entry.shape)
        for tokens in LENGTHS:
            for bits in KV_BITS_CHOICES:
                step = model.step(cache := model.cache(tokens, "efficient", bits))
                peak, estimated = model.prefill_peak(cache), temporary_bytes(model.shape, model.engine.placement)
                moved = f"{step.moved_bytes / 1e9:.2f}, {step.moved_bytes / step.least_bytes:.2f}"
                print(f"{entry.shape}, {tokens}, {bits}: {step.operations}, {moved}, {peak >> 20}, {estimated >> 20}")


if __name__ == "__main__":
    main()
