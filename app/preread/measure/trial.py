"""A trial is one timed run on random weights: Preread's, with its peak memory, or stock transformers'."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from transformers import DynamicCache

from preread.engine.engine import FastPaths
from preread.engine.memory import memory_explained, release_memory
from preread.engine.probes import prefill_segments, random_engine, random_ids
from preread.engine.stock import load_stock
from preread.engine.weights import RandomWeights
from preread.models.placement import SEGMENT_TOKENS, Placement

QUESTION_TOKENS, ANSWER_TOKENS = 20, 16


@dataclass(frozen=True)
class Timings:
    prefill_tokens_per_s: float
    first_token_s: float
    decode_tokens_per_s: float


def run_ours(config: Any, placement: Placement, paths: FastPaths, tokens: int) -> tuple[Timings, int]:
    """Give the timings, and the most memory in use once the model was loaded."""
    engine = random_engine(config, placement, paths)
    ids = random_ids(config, tokens + QUESTION_TOKENS)
    list(islice(engine.decode(engine.new_cache([], 64), ids[:QUESTION_TOKENS], ()), 3))  # first calls are slow
    release_memory()
    with sampled(engine.memory_in_use) as samples:
        start = time.perf_counter()
        cache = prefill_segments(engine, ids[:tokens], SEGMENT_TOKENS, max(placement.reserve, 64))
        engine.wait()
        prefill_s, end = time.perf_counter() - start, cache.mark()
        list(islice(engine.decode(cache, ids[-1:], ()), 3))  # a graph is captured once for all questions
        cache.rewind(end)
        timings = _time_answer(tokens / prefill_s, engine.decode(cache, ids[tokens:], ()))
    return timings, max(samples)


def run_stock(config: Any, placement: Placement, tokens: int) -> Timings:
    ids = random_ids(config, tokens + QUESTION_TOKENS)
    with memory_explained("running stock transformers"), torch.inference_mode():
        model = load_stock(RandomWeights(config, getattr(torch, placement.compute)), placement)

        def step(cache: DynamicCache, new: list[int]) -> int:
            inputs = torch.tensor([new], device=placement.device)
            return int(model(input_ids=inputs, cache=cache, use_cache=True, logits_to_keep=1).logits[0, -1].argmax())

        def decode(cache: DynamicCache, new: list[int]) -> Iterator[int]:
            while True:
                new = [step(cache, new)]
                yield new[0]

        list(islice(decode(DynamicCache(config=config), ids[:QUESTION_TOKENS]), 3))
        cache, start = DynamicCache(config=config), time.perf_counter()
        step(cache, ids[:tokens])
        return _time_answer(tokens / (time.perf_counter() - start), decode(cache, ids[tokens:]))


def _time_answer(prefill_rate: float, answer: Iterator[int]) -> Timings:
    start = time.perf_counter()
    times = [time.perf_counter() for _ in islice(answer, ANSWER_TOKENS + 1)]
    return Timings(prefill_rate, times[0] - start, ANSWER_TOKENS / (times[-1] - times[0]))


@contextmanager
def sampled(measure: Callable[[], int]) -> Iterator[list[int]]:
    samples, done = [measure()], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(measure())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
        samples.append(measure())
