"""The method to beat gives BM25's best paragraphs as the only text to the same model, prompt and instructions."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from preread.answering.request import message_text
from preread.backends.local.prompt import Prompter
from preread.measure.questions import Article
from preread.retrieval.lexical import Lexicon
from preread.text.terms import terms

if TYPE_CHECKING:
    from preread.engine.engine import Engine


@dataclass(frozen=True)
class Retrieved:
    top: int
    best_page: int
    ids: list[int]  # of the answer
    first_token_s: float
    seconds: float


def answer_by_retrieval(
    engine: "Engine",
    prompter: Prompter,
    article: Article,
    question: str,
    tops: Sequence[int],
    max_tokens: int,
    earlier: Sequence[tuple[str, str]] = (),
) -> Iterator[Retrieved]:
    """Answer for each of the rising `tops`, prefilling on from the last. Each one's times hold all its prefill."""
    began = time.perf_counter()
    searched = " ".join([*chain(*earlier), question])
    scores = Lexicon([terms(page.text) for page in article.pages]).scores(terms(searched))
    ranked = [article.pages[index] for index in np.argsort(-scores, kind="stable")]
    contexts = [[*prompter.system_ids, *prompter.encode_document(article.name, ranked[:top])] for top in tops]
    turns = chain.from_iterable(prompter.turn_ids(*turn) for turn in earlier)
    asked = [*prompter.opening, *turns, *prompter.message_ids(message_text(question))]
    cache = engine.new_cache([], len(contexts[-1]) + len(asked) + max_tokens)
    prefill_s = time.perf_counter() - began
    for top, context in zip(tops, contexts, strict=True):
        began = time.perf_counter()
        engine.feed(cache, context[cache.cursor.open :])
        engine.wait()
        prefill_s += time.perf_counter() - began
        mark, began = cache.mark(), time.perf_counter() - prefill_s
        tokens = engine.decode(cache, asked, prompter.end_ids, source=context)
        timed = [(token, time.perf_counter()) for token in islice(tokens, max_tokens)]
        ended = time.perf_counter()
        cache.rewind(mark)
        first = timed[0][1] if timed else ended
        yield Retrieved(top, ranked[0].number, [token for token, _ in timed], first - began, ended - began)
