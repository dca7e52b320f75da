"""The same questions go through each arm. Every answer is appended to a file as it comes, so a run resumes."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from preread.answering.asking import ask
from preread.answering.question import Question
from preread.answering.reply import message_text
from preread.answering.session import Session
from preread.backends.local.ahead import prefill_ahead
from preread.backends.local.backend import LocalBackend
from preread.events import Notice, Work
from preread.library.evidence import Verdict
from preread.measure.arms import TOPS
from preread.measure.questions import Article, Query, add_article
from preread.measure.retrieval import answer_by_retrieval
from preread.version import __version__


@dataclass(frozen=True)
class Outcome:
    key: str
    arm: str
    question: str
    answer: str
    tokens: int
    first_token_s: float
    seconds: float
    cited_page: int | None  # the first citation's; for retrieval, its best paragraph
    doubted: bool  # a sentence of it declines or is marked unsupported


class Evaluation:
    """An evaluation goes through the product's own use cases, in a library that is the caller's to discard."""

    def __init__(self, backend: LocalBackend, results: Path, max_tokens: int) -> None:
        self._backend, self._results, self._max_tokens = backend, results, max_tokens
        self._session = Session(backend.library, backend)
        self._outcomes: dict[tuple[str, str], Outcome] = {}
        with results.open("a+b") as file:  # a place that cannot be written fails before any work
            file.seek(0)
            for line in file:
                with suppress(ValueError, TypeError):  # cut off by a crash: that question is asked again
                    outcome = Outcome(**json.loads(line))
                    self._outcomes[outcome.key, outcome.arm] = outcome

    def outcome(self, article: Article, query: Query, arm: str) -> Outcome | None:
        return self._outcomes.get((self._key(article, query), arm))

    def run(self, articles: Sequence[Article], arms: Sequence[str]) -> Work[None]:
        """Ask what is missing. Questions without an answer skip retrieval, which has no way to mark them."""
        todo = []
        for article in articles:
            for query in article.queries:
                possible = [arm for arm in arms if query.answers or arm not in TOPS]
                if missing := [arm for arm in possible if not self.outcome(article, query, arm)]:
                    todo.append((article, query, missing))
        collection: tuple[Article, int] | None = None
        for number, (article, query, missing) in enumerate(todo, start=1):
            engine = (yield from self._backend.pool()).engine
            for arm in (arm for arm in missing if arm not in TOPS):
                if collection is None or collection[0] is not article:
                    collection = article, self._collection_of(article)
                self._record((yield from self._ask(collection[1], article, query, arm)))
            if tops := sorted(TOPS[arm] for arm in missing if arm in TOPS):
                prompter = self._backend.profile.prompter
                for found in answer_by_retrieval(engine, prompter, article, query.text, tops, self._max_tokens):
                    text = prompter.tokenizer.decode(found.ids).strip()
                    figures = len(found.ids), found.first_token_s, found.seconds, found.best_page, False
                    self._record(Outcome(self._key(article, query), f"bm25@{found.top}", query.text, text, *figures))
            yield Notice(f"{number:,} of {len(todo):,}: {query.text}")

    def _ask(self, collection: int, article: Article, query: Query, arm: str) -> Work[Outcome]:
        session, afresh = self._session, arm == "no-cache"
        if not afresh:
            yield from prefill_ahead(self._backend, session.plan(collection))
        question = Question(collection, query.text, max_tokens=self._max_tokens, afresh=afresh, focus=arm == "focus")
        began = time.perf_counter()
        turn = (yield from ask(session, question)).turn
        claims, citations = turn.evidence.claims, turn.evidence.citations
        return Outcome(
            key=self._key(article, query),
            arm=arm,
            question=query.text,
            answer=turn.answer,
            tokens=turn.stats.generated_tokens,
            first_token_s=turn.stats.first_token_s,
            seconds=time.perf_counter() - began,
            cited_page=citations[0].page if citations else None,
            doubted=any(claim.verdict is not Verdict.CITED for claim in claims),
        )

    def _collection_of(self, article: Article) -> int:
        library = self._session.library
        for earlier in library.collections.all():
            library.remove_collection(earlier)
        collection = library.collections.create("evaluation")
        add_article(library, collection.id, article)
        return collection.id

    def _key(self, article: Article, query: Query) -> str:
        """Give a key under which an answer is reused only for the same release, model, prompt and text."""
        prompter = self._backend.profile.prompter
        prompt = prompter.system_ids, prompter.message_ids(message_text(query.text)), article.name, article.pages
        case = __version__, self._backend.fingerprint, self._max_tokens, prompt
        return hashlib.sha256(repr(case).encode()).hexdigest()[:24]

    def _record(self, outcome: Outcome) -> None:
        self._outcomes[outcome.key, outcome.arm] = outcome
        with self._results.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            is_whole = file.read(1) in (b"", b"\n")
            file.write((b"" if is_whole else b"\n") + json.dumps(asdict(outcome)).encode() + b"\n")
