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
from preread.answering.batches import ask_all
from preread.answering.question import Question
from preread.answering.request import message_text
from preread.answering.session import Session
from preread.backends.local.backend import LocalBackend
from preread.backends.local.profile import MOST_IN_A_BATCH
from preread.backends.local.prompt import Prompter
from preread.errors import PrereadError
from preread.events import Prepared, QuestionFailed, Work
from preread.library.chats import Stats
from preread.measure.comparison import ANSWER_TOKENS, REPEATS, STEPS, Comparison, compare
from preread.measure.peer import Peer
from preread.measure.questions import Article, add_article
from preread.measure.trial import QUESTION_TOKENS, sampled
from preread.volumes.planning import Volume

if TYPE_CHECKING:
    from preread.backends.local.pool import VolumePool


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
    decode_batch_tokens_per_s: float | None  # None, like the next, where questions are not batched
    questions_in_batch_s: float | None
    questions_in_turn_s: float
    estimate_bytes: int
    peak_bytes: int
    questions_to_pay_off: int | None


def bench(
    backend: LocalBackend, article: Article, question_count: int, peers: Sequence[Peer] = ()
) -> Work[tuple[Figures, dict[str, Comparison]]]:
    """Measure every figure, and compare with the peers. The back end's library is the caller's to discard."""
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
        for _ in range(REPEATS):
            warm.append((yield from _prepared_anew(pool, volume)).restore_s)
        cold = (yield from _prepared_anew(pool, volume)).restore_s if _forget_files(session) else None
        first_s, step_rate = yield from _bare_steps(pool, volume)
        focused = yield from _answers(session, volume, questions, max_tokens=1, focus=True)
        plain: list[Stats] = []
        drafted: list[Stats] = []
        for text in questions:  # by turns, since a machine's speed drifts
            for engine.drafts in (False, True) if drafts else (False,):
                found = yield from _answers(session, volume, [text], max_tokens=ANSWER_TOKENS, focus=False)
                (drafted if engine.drafts else plain).extend(found)
        is_batched = min(len(questions), backend.batch_size(volume)) > 1
        batch_rate = (
            (yield from _batched_steps(pool, backend.profile.prompter, volume, questions)) if is_batched else None
        )
        in_turn_s = yield from _all_answered(session, volume, questions, 1)
        in_batch_s = (yield from _all_answered(session, volume, questions, None)) if is_batched else None
    ids, prompter = pool.chain(volume).tokens.ids, backend.profile.prompter
    library.remove_collection(collection)
    pool.clear()
    compared = compare(engine, prompter, peers, ids, _prompts(prompter, questions)) if peers else {}
    cached_s = median(stats.first_token_s for stats in plain)
    gain = afresh.first_token_s - cached_s - median(warm)
    figures = Figures(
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
        decode_batch_tokens_per_s=batch_rate,
        questions_in_batch_s=in_batch_s,
        questions_in_turn_s=in_turn_s,
        estimate_bytes=backend.profile.estimate(volume.tokens).total_bytes,
        peak_bytes=max(samples),
        # Without a cache every question prefills. With one, the first prefills and saves, and each later one gains.
        questions_to_pay_off=1 + ceil(prefill.write_s / gain) if gain > 0 else None,
    )
    return figures, compared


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
    engine.make_room(resident.cache, QUESTION_TOKENS + STEPS)
    for _ in range(REPEATS):
        began = time.perf_counter()
        times = [time.perf_counter() for _ in islice(engine.decode(resident.cache, prompt, ()), STEPS + 1)]
        resident.cache.rewind(resident.documents_end)
        runs.append((times[0] - began, STEPS / (times[-1] - times[0])))
    return median(first for first, _ in runs), median(rate for _, rate in runs)


def _prompts(prompter: Prompter, questions: Sequence[str]) -> list[list[int]]:
    return [[*prompter.opening, *prompter.message_ids(message_text(text))] for text in questions]


def _batched_steps(pool: "VolumePool", prompter: Prompter, volume: Volume, questions: Sequence[str]) -> Work[float]:
    """Give the rate of the same answers as a batch, from when the last has its first token."""
    engine, (resident, _) = pool.engine, (yield from pool.prepare(volume))
    answers = []
    for prompt in _prompts(prompter, questions[:MOST_IN_A_BATCH]):
        engine.make_room(fork := resident.cache.fork(resident.documents_end), len(prompt) + ANSWER_TOKENS)
        answers.append(engine.decode(fork, prompt, prompter.end_ids, resident.chain.tokens.ids, ANSWER_TOKENS))
        next(answers[-1], None)
    began = time.perf_counter()
    return sum(1 for answer in answers for _ in answer) / (time.perf_counter() - began)


def _all_answered(session: Session, volume: Volume, questions: Sequence[str], size: int | None) -> Work[float]:
    """Time whole questions, with their focus and their checks."""
    began, template = time.perf_counter(), Question(volume.collection, "", max_tokens=ANSWER_TOKENS, focus=True)
    for event in ask_all(session, template, questions, size):
        if isinstance(event, QuestionFailed):
            raise PrereadError(event.reason)
        yield event
    return time.perf_counter() - began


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
