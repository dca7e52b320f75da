"""A few attention heads look at the sentence that answers a question. Calibration finds them."""

import time
import tomllib
from typing import Any

import numpy as np
import xxhash

from preread.backends.local.profile import Profile
from preread.backends.local.prompt import Prompter
from preread.backends.local.token_map import TokenMap
from preread.documents.text import Page
from preread.engine.attention_scores import Head
from preread.engine.engine import Engine
from preread.library.settings import Settings
from preread.models.placement import WATCHED_HEADS
from preread.shipped import resource
from preread.volumes.passages import split_passages


def retrieval_heads(engine: Engine, profile: Profile, settings: Settings, fingerprint: str) -> list[Head]:
    """Calibrate once for each model and precision. That is its first real prefill, so its rate is kept too."""
    sample = resource("calibration.toml").read_text("utf-8")
    name = f"heads:{fingerprint}:{xxhash.xxh3_64_hexdigest(sample.encode())}"
    if (saved := settings.get(name)) is None:
        saved, rate = _calibrate(engine, profile.prompter, tomllib.loads(sample))
        settings.set(name, saved)
        if rate and profile.placement.on_cpu and profile.timed_rate(settings) is None:  # a card needs a longer text
            profile.remember_prefill_rate(settings, rate)
    return [(layer, head) for layer, head in saved]


def _calibrate(engine: Engine, prompter: Prompter, sample: dict[str, Any]) -> tuple[list[Head], float]:
    """Give the heads that spend most of their attention on the sample's right sentences, and the prefill's rate."""
    if not (heads := engine.shape.full_heads()):
        return [], 0
    pages = tuple(Page(number, str(number), text) for number, text in enumerate(sample["pages"], start=1))
    text = (("ferry.pdf", pages),)
    tokens, passages = TokenMap(prompter, text), split_passages(text)
    asked = {answer: prompter.tokenizer.text_ids(question) for question, answer in sample["questions"].items()}
    cache = engine.new_cache([len(tokens.ids)], len(prompter.opening) + max(map(len, asked.values())))
    began = time.perf_counter()
    engine.feed(cache, tokens.ids)
    rate = engine.shape.prefill_flops(0, len(tokens.ids)) / (time.perf_counter() - began)
    cache.seal()
    engine.feed(cache, prompter.opening)
    cache.watch(heads)
    scores = np.zeros(len(heads))
    for answer, question in asked.items():
        gold = next(index for index, passage in enumerate(passages) if answer in passage.text)
        scores += tokens.by_passage(engine.attention_scores(cache, [], question), passages)[:, gold]
    return [heads[index] for index in np.argsort(-scores, kind="stable")[:WATCHED_HEADS]], rate
