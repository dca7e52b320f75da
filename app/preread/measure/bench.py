"""The benchmark times one document length through the product's own use cases. docs/speed.md defines each figure."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil
from statistics import median
from typing import TYPE_CHECKING, Any

from preread.answering.asking import ask
from preread.answering.question import Question
from preread.answering.session import Session
from preread.backends.local.backend import LocalBackend
from preread.errors import PrereadError
from preread.events import Prepared, Work
from preread.library.chats import Stats
from preread.measure.questions import Article, add_article
from preread.measure.trial import QUESTION_TOKENS, sampled
from preread.volumes.planning import Volume

if TYPE_CHECKING:
    from preread.backends.local.pool import VolumePool

_STEPS, _ANSWER_TOKENS, _REPEATS = 24, 48, 5


@dataclass(frozen=True)
class Figures:
    tokens: int
    prefill_s: float
    prefill_tokens_per_s: float
    save_s: float
    restore_warm_s: float
    restore_cold_s: float | None  # None where the system cannot be told to forget a file
    first_token_no_cache_s: float
    first_token_20_tokens_s: float
    first_token_s: float
    first_token_focus_s: float
    step_tokens_per_s: float
    decode_tokens_per_s: float
    decode_drafting_tokens_per_s: float | None  # None where the model or the device does not draft
    estimate_bytes: int
    peak_bytes: int
    questions_to_pay_off: int | None


def bench(backend: LocalBackend, article: Article, question_count: int) -> Work[Figures]:
    """Measure every figure. The back end's library is the caller's to discard."""
    library, questions = backend.library, [query.text for query in article.queries[:question_count]]
    session = Session(library, backend)
    collection = library.collections.create("benchmark")
    add_article(library, collection.id, article)
    volume, *others = session.plan(collection.id).volumes
    if others:
        raise PrereadError(
            f"One cache holds up to {backend.profile.volume_limit:,} tokens here. Give a shorter length."
        )
    pool = yield from backend.pool()
    engine, drafts = pool.engine, pool.engine.can_guess
    with sampled(engine.memory_in_use) as samples:
        [afresh] = yield from _answers(session, volume, questions[:1], max_tokens=1, afresh=True, focus=False)
        prefill = yield from _prepared_anew(pool, volume)
        warm = []
        for _ in range(_REPEATS):
            warm.append((yield from _prepared_anew(pool, volume)).restore_s)
        cold = (yield from _prepared_anew(pool, volume)).restore_s if _forget_files(session) else None
        first_s, step_rate = yield from _bare_steps(pool, volume)
        focused = yield from _answers(session, volume, questions, max_tokens=1, focus=True)
        plain: list[Stats] = []
        drafted: list[Stats] = []
        for text in questions:  # by turns, since a machine's speed drifts
            for engine.drafts in (False, True) if drafts else (False,):
                found = yield from _answers(session, volume, [text], max_tokens=_ANSWER_TOKENS, focus=False)
                (drafted if engine.drafts else plain).extend(found)
    library.remove_collection(collection)
    pool.clear()
    cached_s = median(stats.first_token_s for stats in plain)
    gain = afresh.first_token_s - cached_s - median(warm)
    return Figures(
        tokens=volume.tokens,
        prefill_s=prefill.prefill_s,
        prefill_tokens_per_s=prefill.prefilled_tokens / prefill.prefill_s,
        save_s=prefill.write_s,
        restore_warm_s=median(warm),
        restore_cold_s=cold,
        first_token_no_cache_s=afresh.first_token_s,
        first_token_20_tokens_s=first_s,
        first_token_s=cached_s,
        first_token_focus_s=median(stats.first_token_s for stats in focused),
        step_tokens_per_s=step_rate,
        decode_tokens_per_s=_rate(plain),
        decode_drafting_tokens_per_s=_rate(drafted) if drafts else None,
        estimate_bytes=backend.profile.estimate(volume.tokens).total_bytes,
        peak_bytes=max(samples),
        # Without a cache every question prefills. With one, the first prefills and saves, and each later one gains.
        questions_to_pay_off=1 + ceil(prefill.write_s / gain) if gain > 0 else None,
    )


def _prepared_anew(pool: "VolumePool", volume: Volume) -> Work[Prepared]:
    pool.clear()
    return (yield from pool.prepare(volume))[1]


def _answers(session: Session, volume: Volume, questions: Sequence[str], **settings: Any) -> Work[list[Stats]]:
    found = []
    for text in questions:
        found.append((yield from ask(session, Question(volume.collection, text, **settings))).turn.stats)
    return found


def _bare_steps(pool: "VolumePool", volume: Volume) -> Work[tuple[float, float]]:
    """Time the engine alone, as others are timed: the first token behind 20 more, and the rate of single steps."""
    engine, (resident, _) = pool.engine, (yield from pool.prepare(volume))
    runs, prompt = [], resident.chain.tokens.ids[-QUESTION_TOKENS:]
    engine.make_room(resident.cache, QUESTION_TOKENS + _STEPS)
    for _ in range(_REPEATS):
        began = time.perf_counter()
        times = [time.perf_counter() for _ in islice(engine.decode(resident.cache, prompt, ()), _STEPS + 1)]
        resident.cache.rewind(resident.documents_end)
        runs.append((times[0] - began, _STEPS / (times[-1] - times[0])))
    return median(first for first, _ in runs), median(rate for _, rate in runs)


def _rate(answers: Sequence[Stats]) -> float:
    """Give the rate of all their tokens together."""
    timed = [(stats.generated_tokens - 1, stats.decode_tokens_per_s) for stats in answers if stats.decode_tokens_per_s]
    return sum(tokens for tokens, _ in timed) / sum(tokens / rate for tokens, rate in timed) if timed else 0.0


def _forget_files(session: Session) -> bool:
    """Drop the saved cache from the system's page cache."""
    if not hasattr(os, "posix_fadvise"):
        return False
    for path in session.library.storage.folder.glob("*/*.safetensors"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return True
