"""Finding the few attention heads that look at the sentence which answers a question."""

import tomllib
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from preread.answering.passages import Passages
from preread.answering.prompt import Prompter
from preread.documents.text import Page
from preread.library.settings import Settings
from preread.models.placement import WATCHED_HEADS
from preread.shipped import resource

if TYPE_CHECKING:
    from preread.engine.engine import Engine
    from preread.engine.gaze import Head

_NAME = "ferry.pdf"


def known_heads(settings: Settings, fingerprint: str) -> "list[Head] | None":
    saved = settings.get(_setting(fingerprint))
    return None if saved is None else [(layer, head) for layer, head in saved]


def remember_heads(settings: Settings, fingerprint: str, heads: "list[Head]") -> None:
    settings.set(_setting(fingerprint), heads)


def _setting(fingerprint: str) -> str:
    return f"heads:{fingerprint}:{xxhash.xxh3_64_hexdigest(resource('calibration.toml').read_bytes())}"


def calibrate(engine: "Engine", prompter: Prompter) -> "list[Head]":
    """The heads that give the right sentences of the built-in text most of their attention, in the layers' order."""
    heads, scores = rate_heads(engine, prompter)
    return sorted(heads[index] for index in np.argsort(-scores, kind="stable")[:WATCHED_HEADS])


def rate_heads(engine: "Engine", prompter: Prompter) -> "tuple[list[Head], np.ndarray]":
    heads = engine.shape.full_heads()
    if not heads:
        return [], np.zeros(0)
    lesson = tomllib.loads(resource("calibration.toml").read_text("utf-8"))
    pages = [Page(number, str(number), text) for number, text in enumerate(lesson["pages"], start=1)]
    passages = Passages(prompter, [(_NAME, pages)])
    ids = [*prompter.head, *prompter.encode_document(_NAME, pages)]
    asked = {answer: prompter.look_ids(question) for question, answer in lesson["questions"].items()}
    cache = engine.new_cache([len(ids)], len(prompter.opening) + max(map(len, asked.values())))
    engine.feed(cache, ids)
    cache.seal()
    engine.feed(cache, prompter.opening)
    cache.watch(heads)
    scores = np.zeros(len(heads))
    for answer, question in asked.items():
        gold = next(index for index, passage in enumerate(passages.all) if answer in passage.text)
        scores += passages.shares(engine.look(cache, question))[:, gold]
    return heads, scores
