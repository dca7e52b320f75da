"""The few sentences that matter to a question, to be said again next to it. docs/answers.md gives the reasons."""

import re
from collections.abc import Sequence

import numpy as np

from preread.answering.claims import subject_terms
from preread.answering.heads import Gazed
from preread.answering.lexical import Scores, standardised
from preread.answering.passages import Passage, Passages
from preread.documents.terms import terms

MOST_TOKENS = 200
MOST_PASSAGES = 3
LEAST_OF_BEST = 0.6  # a passage that scores less than this share of the best one would only distract
WORD_WEIGHT = 0.75  # BM25's, against attention's
LEAST_INTEREST = 0.03  # how much more the heads look at the text for a question that it answers than for an empty one
LEAST_WORDS = 0.55  # or how much of the question's words must stand at the best passage
_MOST_HEAD_CHARACTERS = 240

_ABOUT_THE_WHOLE = re.compile(
    r"\b(summari[sz]e|summar(y|ies)(?= of| for|\W*$)|an? (\w+ ){0,2}summary(?! judg)"
    r"|sum up|overview|outline (of|the|this)|tl;?dr|gist|list (all|every)"
    r"|(main|key) (points?|ideas?|topics?|themes?|takeaways?)|what (is|are) (this|these|it|the) ?\w* about"
    r"|zusammenfass\w*|fasse|worum geht|résume[rz]?|resum(en|ir|a)|riassu\w+|кратко)\b|总结|總結|概括|要約|요약",
    re.IGNORECASE,
)


def is_about_the_whole(question: str) -> bool:
    return _ABOUT_THE_WHOLE.search(question) is not None


def relevance(passages: Passages, question: str, previous: str, gazed: Gazed | None) -> Scores:
    """Of each passage. The fewer words a follow-up has, the more those of the question before it count."""
    own = terms(question)
    words, before = passages.word_scores(own), passages.word_scores(terms(previous))
    # Those words only choose among the passages that have the follow-up's own: "and in 2021?" is not about 2020.
    words += before * (words / words.max() if words.any() else 1) / max(1, len(own))
    return np.asarray(WORD_WEIGHT * standardised(words) + (gazed.scores() if gazed else 0), np.float32)


def draws_attention(gazed: Gazed) -> bool:
    return bool(gazed.shares.sum() - gazed.resting.sum() >= LEAST_INTEREST)


def choose(passages: Passages, question: str, scores: Scores, gazed: Gazed) -> list[int]:
    """The best first. None where no passage stands out: a wrong focus is worse than none."""
    ranked = [int(index) for index in np.argsort(-scores, kind="stable")[:MOST_PASSAGES]]
    words = sorted(subject_terms(question))
    held = passages.presence(words, nearby=1)[ranked[0]] @ passages.weights(words)
    if not draws_attention(gazed) and held < LEAST_WORDS:
        return []
    return [index for index in ranked if scores[index] >= LEAST_OF_BEST * scores[ranked[0]]]


def said_again(passages: Passages, chosen: Sequence[int]) -> str:
    """The best stands last, nearest to the question. Among several documents each names its own."""
    found = [passages.all[index] for index in reversed(chosen)]
    if len(passages.names) == 1:
        return " ".join(map(_with_head, found))
    return "\n".join(f"({passages.names[passage.document]}) {_with_head(passage)}" for passage in found)


def _with_head(passage: Passage) -> str:
    """A table's row means little without the names of its columns."""
    part = passage.parts[0]
    head, rule, _ = part.page.text[: part.start].rpartition("\n\n")[2].partition("\n|---")
    is_short_head = rule and len(head) < _MOST_HEAD_CHARACTERS
    return f"\n{head}\n{passage.text}\n" if is_short_head and passage.text.startswith("|") else passage.text
