"""Citations are computed from shared words and from attention scores. What the model says of them is ignored."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from preread.backends.protocol import Attention
from preread.citations.claims import claim_spans, declines, quotations, without_places, without_stump
from preread.library.documents import Document
from preread.library.evidence import Citation, Claim, Verdict
from preread.retrieval.focus import attention_gain
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores, standardised, weighed
from preread.text.numbers import Number, numbers, values_in
from preread.text.terms import subject_terms

LEAST_SUPPORT = 0.5  # the share of a claim's words, weighted by rarity, that its passages must hold
LEAST_NEWS = 0.4  # the same, of the words that the claim adds to its question
NEARBY = 0.6  # what a word counts for that stands only in a neighbouring sentence
LEAST_GAIN = 0.2  # a further passage is cited if it holds this share of the claim, in two words or more
MOST_PASSAGES = 3
SHORT_CLAIM = 3  # with fewer words ("Yes.", "In 1902.") a claim means nothing without its question
QUESTION_WEIGHT = 0.06  # of one standard deviation, against the share of words
ATTENTION_WEIGHT = 0.02


def cite(
    index: PassageIndex,
    documents: Sequence[Document],
    question: str,
    answer: str,
    is_finished: bool,
    relevance: Scores,
    attention: Callable[[int, int], Attention],
) -> Iterator[Claim]:
    """Give the answer's claims. `relevance` rates passages for the question, `attention` for a span of characters."""
    for start, end in claim_spans(answer):
        is_cut = end == len(answer) and not is_finished
        text = without_places(without_stump(answer[start:end]) if is_cut else answer[start:end])
        is_declining = declines(text) and not index.holds_quotation(text)
        if missing := _missing(index, text, question if is_declining else ""):
            yield Claim(start, end, Verdict.UNSUPPORTED, missing=missing)
        elif is_declining:
            yield Claim(start, end, Verdict.DECLINED)
        elif any(map(str.isalnum, text)):
            prior = QUESTION_WEIGHT * standardised(relevance) + ATTENTION_WEIGHT * attention_gain(attention(start, end))
            found = _supporting(index, text, question, prior)
            citations = tuple(
                Citation(
                    digest=document.digest,
                    file=document.name,
                    page=part.page.number,
                    label=part.page.label,
                    quote=part.text,
                    start=part.page.offset + part.start,
                    unit=part.page.unit.value,
                )
                for at in found
                for document in [documents[index.passages[at].document]]
                for part in index.passages[at].parts
            )
            yield Claim(start, end, Verdict.CITED if found else Verdict.UNSUPPORTED, citations)


def _missing(index: PassageIndex, claim: str, excused: str) -> tuple[str, ...]:
    """Give the numbers and quotations that neither the documents nor `excused` hold."""
    given = values_in(excused)
    lacking = [n for n in numbers(claim) if n.in_digits and not n.values & given and not n.values & index.all_values]
    invented = [text for text in quotations(claim) if text not in excused and not index.holds_quotation(text)]
    return (*dict.fromkeys(number.written for number in lacking), *(f"“{text}”" for text in invented))


def _supporting(index: PassageIndex, claim: str, question: str, prior: Scores) -> list[int]:
    """Give the best passage, and any that hold much of what it lacks; none if together they hold too little."""
    claimed, asked = subject_terms(claim), subject_terms(question)
    is_short = len(claimed) < SHORT_CLAIM
    words = sorted(claimed | asked if is_short else claimed)
    if not words:
        return []
    weights, holds = index.weights(words), index.presence(words, NEARBY)
    figures = numbers(claim)
    for column, word in enumerate(words):  # a number counts in whatever way the page writes it
        if word[0].isdigit() and (written := [n for n in figures if word in subject_terms(n.written)]):
            holds[[not written[0].values.isdisjoint(values) for values in index.values], column] = 1
    found = [int((weighed(holds, weights) + prior).argmax())]
    covered = holds[found[0]]
    while len(found) < MOST_PASSAGES:
        adds = (holds == 1) & (covered < 1)
        gains = np.where(adds.sum(1) > 1, weighed(adds, weights * (1 - covered / 2)), 0)
        if gains.max() < LEAST_GAIN:
            break
        found.append(int(np.where(gains >= LEAST_GAIN, gains + prior, -np.inf).argmax()))
        covered = np.maximum(covered, holds[found[-1]])
    news = weights * np.array([word not in asked for word in words])
    if covered @ weights < LEAST_SUPPORT or covered @ news < LEAST_NEWS * news.sum():
        return []
    if news.any():  # the question's numbers then only say what the answer is about
        given = values_in(question)
        return _with_figures(index, found, [number for number in figures if not number.values & given], figures)
    figures += numbers(question) if is_short else []
    return _with_figures(index, found, figures, figures)


def _with_figures(index: PassageIndex, found: list[int], needed: list[Number], figures: list[Number]) -> list[int]:
    """Require each needed number in a quote. A neighbour may bring it, unless the best passage has its own."""
    said = {value for number in figures for value in number.values}
    has_others = any(not number.values & said for number in numbers(index.passages[found[0]].text))
    for number in needed:
        if not any(number.values & index.values[at] for at in found):
            near = [at for at in index.around(found[0]) if number.values & index.values[at]]
            if has_others or not near:
                return []
            found = [*found, min(near, key=lambda at: abs(at - found[0]))]
    return found
