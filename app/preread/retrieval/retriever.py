"""The retriever rates pages and passages by their words and by their meaning, for routing, focus, checks and search."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from preread.events import Work
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.word_index import BLOCK_BITS
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores
from preread.retrieval.meaning import Embedder, cosines, embed_pages
from preread.text.terms import subject_terms
from preread.units import format_count

MEANING_WEIGHT = 1.3  # of the cosine, against the share of the question's words
WINDOW_BLOCKS = 3  # about a paragraph
PAGE_WEIGHT = 0.33  # of the words anywhere on a page or in its document's name; the rest is its best window's
MOST_AT_ONCE = 300  # pages that are embedded while someone waits
NO_EMBEDDER = (
    "The model that finds passages by their meaning has not been downloaded, so words alone were used. "
    "The Model menu has it, and `preread models` names it."
)


@dataclass(frozen=True)
class PageScores:
    """The arrays run over all pages of the documents, in their order."""

    documents: Sequence[Document]
    firsts: Mapping[int, int]  # by document id: where its first page stands
    words: Scores  # about the share of the question's words that the page holds, weighted by rarity
    meaning: Scores  # the cosine of its closest sentence

    @property
    def both(self) -> Scores:
        return np.asarray(self.words + MEANING_WEIGHT * self.meaning, np.float32)

    def at(self, document: Document, first: int, last: int) -> slice:
        return slice(self.firsts[document.id] + first - 1, self.firsts[document.id] + last)

    def page_at(self, at: int) -> tuple[Document, int]:
        document = self.documents[bisect_right(self.documents, at, key=lambda each: self.firsts[each.id]) - 1]
        return document, at - self.firsts[document.id] + 1


class Retriever:
    """Without an embedder, and for pages that are not embedded yet, words decide alone."""

    def __init__(self, library: Library, embedder: Embedder | None = None) -> None:
        self._library, self.embedder = library, embedder
        self._last: tuple[str, NDArray[np.float32]] | None = None

    def unembedded(self, documents: Sequence[Document]) -> list[tuple[Document, int]]:
        return self._library.vectors.missing(documents, self.embedder.identity) if self.embedder else []

    def embed(self, documents: Sequence[Document], however_long: bool = False) -> Work[list[str]]:
        """Embed the pages that are left, if they are few or `however_long`. Otherwise give a warning that says so."""
        if self.embedder is None or not (missing := self.unembedded(documents)):
            return []
        if (however_long or len(missing) <= MOST_AT_ONCE) and self._library.database.refusal is None:
            yield from embed_pages(self._library, self.embedder, missing)
            return []
        return self.lacks(documents)

    def lacks(self, documents: Sequence[Document]) -> list[str]:
        if not (missing := self.unembedded(documents)):
            return []
        return [
            f"Words alone are used for {format_count(len(missing), 'page')}, not yet indexed by meaning. "
            "The window indexes them in the background, and `preread search --wait` at once."
        ]

    def pages(self, documents: Sequence[Document], text: str, more: Mapping[str, float] | None = None) -> PageScores:
        """Rate every page without opening any. `more` gives terms other weights than 1 in the text and 0 outside."""
        firsts = _firsts(documents)
        weights = dict.fromkeys(subject_terms(text), 1.0) | dict(more or {})
        return PageScores(
            documents=documents,
            firsts={document.id: int(first) for document, first in zip(documents, firsts, strict=False)},
            words=self.words(documents, weights),
            meaning=self._by_meaning(documents, firsts, text),
        )

    def meaning(self, index: PassageIndex, documents: Sequence[Document], text: str) -> Scores:
        """Give each passage's cosine with the text, or 0 where it has no embedding."""
        scores, on_page = np.zeros(len(index.passages), np.float32), dict[tuple[int, int], list[int]]()
        for at, passage in enumerate(index.passages if self.embedder else ()):
            on_page.setdefault((passage.document, passage.parts[0].page.number), []).append(at)
        for (document, number), passages in on_page.items():
            for page in self._library.vectors.of(documents[document], self._identity, number, number):
                parts = (index.passages[at].parts[0] for at in passages)
                middles = [part.page.offset + (part.start + part.end) // 2 for part in parts]
                scores[passages] = cosines(page, self._vector(text))[np.searchsorted(page.starts, middles, "right") - 1]
        return scores

    @property
    def _identity(self) -> str:
        return self.embedder.identity if self.embedder else ""

    def _vector(self, text: str) -> NDArray[np.float32]:
        """The model is loaded only once there is a vector to compare with."""
        assert self.embedder is not None
        if self._last is None or self._last[0] != text:
            self._last = text, self.embedder([text])[0]
        return self._last[1]

    def _by_meaning(self, documents: Sequence[Document], firsts: NDArray[np.int64], text: str) -> Scores:
        """A page that is not embedded counts as an average one, so that being embedded is no advantage."""
        scores = np.full(firsts[-1], np.nan, np.float32)
        for document, first in zip(documents if self.embedder else (), firsts, strict=False):
            for page in self._library.vectors.of(document, self._identity):
                scores[first + page.page - 1] = cosines(page, self._vector(text)).max()
        known = ~np.isnan(scores)
        return np.where(known, scores, scores[known].mean() if known.any() else np.float32(0))

    def words(self, documents: Sequence[Document], weights: Mapping[str, float]) -> Scores:
        """Score each page by BM25 twice over: its best window of text, and the page as one text."""
        firsts = _firsts(documents)
        count, whole = int(firsts[-1]), 0.0
        bases = {document.id: int(first) - 1 << BLOCK_BITS for document, first in zip(documents, firsts, strict=False)}
        names = [_name_terms(document.name, document.title) for document in documents]
        scores, windows, shares = np.zeros(count), [np.zeros(0, np.int64)], [np.zeros(0)]
        for term, weight in sorted(weights.items()):
            found = self._library.words.blocks(documents[0].collection, term)
            blocks = np.concatenate([windows[0], *(hits + bases[at] for at, hits in found.items() if at in bases)])
            named = np.repeat([term in name for name in names], np.diff(firsts))
            counts = np.bincount(blocks >> BLOCK_BITS, minlength=count)
            holders = np.count_nonzero(counts + named)
            rarity = weight * np.log(1 + (count - holders + 0.5) / (holders + 0.5))
            whole += rarity if holders else rarity / 2  # a word that stands nowhere may be a mere way of asking
            scores += rarity * (PAGE_WEIGHT * _saturated(counts + named) + (1 - PAGE_WEIGHT) * (named & (counts == 0)))
            ends, counts = np.unique(blocks[:, None] + np.arange(WINDOW_BLOCKS), return_counts=True)  # by last block
            windows.append(ends)
            shares.append(rarity * _saturated(counts))
        places, at = np.unique(np.concatenate(windows), return_inverse=True)
        best = np.zeros(count)
        np.maximum.at(best, places >> BLOCK_BITS, np.bincount(at, np.concatenate(shares)))
        return np.asarray((scores + (1 - PAGE_WEIGHT) * best) / (whole or 1), np.float32)


def _firsts(documents: Sequence[Document]) -> NDArray[np.int64]:
    return np.cumsum([0, *(document.page_count for document in documents)])


def _saturated(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.asarray(counts * 1.5 / (counts + 0.5), np.float64)


@lru_cache(maxsize=1 << 14)
def _name_terms(name: str, title: str) -> frozenset[str]:
    return frozenset(subject_terms(f"{name.rpartition('.')[0] or name} {title}"))
