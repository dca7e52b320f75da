"""A lexicon scores a list of texts by BM25."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from math import log

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]


def standardised(scores: Scores) -> Scores:
    """Give z-scores, so that scores of two kinds can be added."""
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), np.float32)


def weighed(rows: NDArray[np.float32 | np.bool], weights: Scores) -> Scores:
    """Multiply a matrix by a vector. Both are finite, yet BLAS now and then sets the flag that makes NumPy warn."""
    with np.errstate(invalid="ignore"):
        return np.asarray(rows @ weights)


class Lexicon:
    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        """Index the texts, each of which is given as its terms."""
        import bm25s  # it imports Numba, which the window's start must not wait for

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets DEBUG, and would fill a script's log
        self._count = len(texts)
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            for term in set(text):
                self._holders[term].append(index)
        self._index = bm25s.BM25(k1=1.2, b=0.5, auto_compile=False)
        if self._holders:
            self._index.index([list(text) for text in texts], show_progress=False)

    def __contains__(self, term: str) -> bool:
        return term in self._holders

    def holders(self, term: str) -> list[int]:
        return self._holders.get(term, [])

    def scores(self, query: Sequence[str]) -> Scores:
        known = [term for term in dict.fromkeys(query) if term in self]
        return np.asarray(self._index.get_scores(known) if known else np.zeros(self._count), np.float32)

    def rarity(self, term: str) -> float:
        """Rate the term. One that no text holds is the rarest."""
        return log(1 + (self._count + 1) / (len(self.holders(term)) + 1))
