"""Shared words, attention and meaning find the passages that a claim may rest on. They decide nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores, weighed
from preread.text.numbers import numbers
from preread.text.terms import subject_terms

NEARBY = 0.6  # what a word counts for that stands only in a neighbouring sentence, or in a table's header
LEAST_GAIN = 0.06  # a further passage is added if it holds this share of the claim
MOST_PASSAGES = 4
MOST_RIVALS = 3
SHORT_CLAIM = 3  # with fewer words ("In 1902.") a claim means nothing without its question


@dataclass(frozen=True)
class Candidates:
    rivals: tuple[int, ...]  # the passages that come closest alone, the best first
    together: tuple[int, ...]  # the best, and those that hold what it lacks
    share: float  # of the claim's words, weighted by rarity, that those hold


def is_short(claim: str) -> bool:
    return len(subject_terms(claim)) < SHORT_CLAIM


def candidates(
    index: PassageIndex, claim: str, question: str, prior: Scores, among: NDArray[np.bool] | None = None
) -> Candidates:
    """`prior` decides between near equals, and alone where no word is shared, as across languages."""
    words = sorted(subject_terms(f"{claim} {question}" if is_short(claim) else claim))
    weights, holds, figures = index.weights(words), index.presence(words, NEARBY), numbers(claim)
    for column, word in enumerate(words):  # a number counts in whatever way the page writes it
        if word[0].isdigit() and (written := [n for n in figures if word in subject_terms(n.written)]):
            holds[[not written[0].values.isdisjoint(values) for values in index.values], column] = 1
    holds[[index.is_table_header(at) for at in range(len(holds))]] = 0
    among = np.ones(len(holds), bool) if among is None else among
    holds[~among] = 0
    order = np.argsort(-(weighed(holds, weights) + prior), kind="stable")
    rivals = [int(at) for at in order[among[order]][:MOST_RIVALS]]
    together, covered = rivals[:1], holds[rivals[0]]
    while len(together) < MOST_PASSAGES:
        quoted = (holds[together] == 1).any(0)
        gains = weighed((holds == 1) & ~quoted, weights)
        if gains.max() < LEAST_GAIN:
            break
        near = 1 / (4 + 4 * np.abs(np.arange(len(gains)) - rivals[0]))
        together.append(int(np.where(gains >= LEAST_GAIN, gains + near + prior, -np.inf).argmax()))
        covered = np.maximum(covered, holds[together[-1]])
    return Candidates(tuple(rivals), tuple(together), float(covered @ weights))
