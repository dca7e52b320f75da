"""Finding the few attention heads that look at the sentence which answers a question."""

import tomllib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from preread.answering.lexical import Scores, standardised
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
_FLOOR = 0.002  # shares of attention below it are noise


@dataclass(frozen=True)
class Gazed:
    """The watched heads' attention by passage."""

    shares: Scores
    resting: Scores  # for a question that asks nothing: some sentences draw attention whatever is asked

    def scores(self) -> Scores:
        return standardised(np.log((self.shares + _FLOOR) / (self.resting + _FLOOR)))


def pointing_heads(engine: "Engine", prompter: Prompter, settings: Settings, fingerprint: str) -> "list[Head]":
    """Calibrated once for each model and precision."""
    lesson = resource("calibration.toml").read_text("utf-8")
    name = f"heads:{fingerprint}:{xxhash.xxh3_64_hexdigest(lesson.encode())}"
    if (saved := settings.get(name)) is None:
        settings.set(name, saved := _calibrate(engine, prompter, tomllib.loads(lesson)))
    return [(layer, head) for layer, head in saved]


def _calibrate(engine: "Engine", prompter: Prompter, lesson: dict[str, Any]) -> "list[Head]":
    """The heads that give most of their attention to the lesson's right sentences."""
    if not (heads := engine.shape.full_heads()):
        return []
    pages = [Page(number, str(number), text) for number, text in enumerate(lesson["pages"], start=1)]
    passages = Passages(prompter, [(_NAME, pages)])
    ids = [*prompter.head, *prompter.encode_document(_NAME, pages)]
    asked = {answer: prompter.vocabulary.text_ids(question) for question, answer in lesson["questions"].items()}
    cache = engine.new_cache([len(ids)], len(prompter.opening) + max(map(len, asked.values())))
    engine.feed(cache, ids)
    cache.seal()
    engine.feed(cache, prompter.opening)
    cache.watch(heads)
    scores = np.zeros(len(heads))
    for answer, question in asked.items():
        gold = next(index for index, passage in enumerate(passages.all) if answer in passage.text)
        scores += passages.shares(engine.look(cache, [], question))[:, gold]
    return [heads[index] for index in np.argsort(-scores, kind="stable")[:WATCHED_HEADS]]


def by_passage(passages: Passages, attention: Scores) -> Scores:
    """From [heads, tokens] to the heads' mean for each passage; zeros for a model without such heads."""
    return passages.shares(attention.sum(0) / max(1, len(attention)))
