"""Citations are computed from shared words and from where the model looked. Its own word counts for nothing."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from preread.answering.claims import claim_spans, declines, quotations, subject_terms, without_places, without_stump
from preread.answering.heads import Gazed
from preread.answering.lexical import Scores, standardised
from preread.answering.passages import Passages
from preread.documents.terms import numbers
from preread.library.documents import Document
from preread.library.grounds import Citation, Claim, Verdict

LEAST_SUPPORT = 0.5  # the share of a claim's words, weighted by rarity, that its passages must hold
LEAST_NEWS = 0.4  # the same, of the words that the claim adds to its question
NEARBY = 0.6  # what a word counts for that stands only in a neighbouring sentence
LEAST_GAIN = 0.2  # a further passage is cited if it holds this share of the claim, in two words or more
MOST_PASSAGES = 3
SHORT_CLAIM = 3  # with fewer words ("Yes.", "In 1902.") a claim means nothing without its question
QUESTION_WEIGHT = 0.06  # of one standard deviation, against the share of words
ATTENTION_WEIGHT = 0.02


def cite(
    passages: Passages,
    documents: Sequence[Document],
    question: str,
    answer: str,
    is_finished: bool,
    relevance: Scores,
    attention: Callable[[int, int], Gazed],
) -> Iterator[Claim]:
    """`relevance` rates the passages for the question; `attention` does for a span of the answer's characters."""
    for start, end in claim_spans(answer):
        is_cut = end == len(answer) and not is_finished
        text = without_places(without_stump(answer[start:end]) if is_cut else answer[start:end])
        if declines(text) and not passages.holds_quotation(text):
            yield Claim(start, end, Verdict.DECLINED)
        elif missing := _missing(passages, text):
            yield Claim(start, end, Verdict.UNSUPPORTED, missing=missing)
        elif any(map(str.isalnum, text)):
            leaning = QUESTION_WEIGHT * standardised(relevance) + ATTENTION_WEIGHT * attention(start, end).scores()
            found = _supporting(passages, text, question, leaning)
            citations = tuple(
                Citation(document.digest, document.name, part.page.number, part.page.label, part.text, part.start)
                for index in found
                for document in [documents[passages.all[index].document]]
                for part in passages.all[index].parts
            )
            yield Claim(start, end, Verdict.CITED if found else Verdict.UNSUPPORTED, citations)


def _missing(passages: Passages, claim: str) -> tuple[str, ...]:
    return (
        *(written for term, written in numbers(claim).items() if not passages.holds_term(term)),
        *(f"“{quotation}”" for quotation in quotations(claim) if not passages.holds_quotation(quotation)),
    )


def _supporting(passages: Passages, claim: str, question: str, leaning: Scores) -> list[int]:
    """The best passage, and any that hold much of what it lacks; none if together they hold too little."""
    own, asked = subject_terms(claim), subject_terms(question)
    words = sorted(own | asked if len(own) < SHORT_CLAIM else own)
    if not words:
        return []
    weights, holds = passages.weights(words), passages.presence(words, NEARBY)
    found = [int((holds @ weights + leaning).argmax())]
    held = holds[found[0]]
    while len(found) < MOST_PASSAGES:
        adds = (holds == 1) & (held < 1)
        gains = np.where(adds.sum(1) > 1, adds @ (weights * (1 - held / 2)), 0)
        if gains.max() < LEAST_GAIN:
            break
        found.append(int(np.where(gains >= LEAST_GAIN, gains + leaning, -np.inf).argmax()))
        held = np.maximum(held, holds[found[-1]])
    is_new = np.array([word not in asked for word in words])
    if any(word[0].isdigit() and new and not share for word, new, share in zip(words, is_new, held, strict=True)):
        return []  # a number from elsewhere in the documents is no support
    news = weights * is_new
    return found if held @ weights >= LEAST_SUPPORT and held @ news >= LEAST_NEWS * news.sum() else []
