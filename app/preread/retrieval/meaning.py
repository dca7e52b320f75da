"""Pages are embedded once, sentence by sentence, and then compared with a question by the cosine."""

import time
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from preread.documents.text import Page
from preread.events import Embedding, Work
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.vectors import UNIT, PageVectors
from preread.retrieval.lexical import Scores, weighed
from preread.text.sentences import sentence_spans

_STEP_CHARACTERS = 6000  # between two events, at which the work can give way


class Embedder(Protocol):
    identity: str  # vectors compare only under the same one

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Give [texts, width], each row of length 1."""


def embed_pages(library: Library, embedder: Embedder, missing: Sequence[tuple[Document, int]]) -> Work[None]:
    """It may be closed at any event. What is done is saved."""
    done, began = 0, time.perf_counter()
    for document, listed in groupby(missing, lambda each: each[0]):
        for pages in _steps(library.documents.pages(document, number, number)[0] for _, number in listed):
            yield Embedding(
                done, len(missing), (time.perf_counter() - began) * (len(missing) / done - 1) if done else 0
            )
            library.vectors.save(document, embedder.identity, _embedded(embedder, pages))
            done += len(pages)


def cosines(page: PageVectors, query: NDArray[np.float32]) -> Scores:
    return weighed(page.vectors.astype(np.float32), query / np.float32(UNIT))


def _steps(pages: Iterator[Page]) -> Iterator[list[Page]]:
    step: list[Page] = []
    for page in pages:
        step.append(page)
        if sum(len(each.text) for each in step) >= _STEP_CHARACTERS:
            yield step
            step = []
    if step:
        yield step


def _embedded(embedder: Embedder, pages: Sequence[Page]) -> list[PageVectors]:
    spans = [sentence_spans(page.text) for page in pages]
    texts = [" ".join(page.text[a:b].split()) for page, own in zip(pages, spans, strict=True) for a, b in own]
    vectors = np.rint(UNIT * embedder(texts) if texts else np.zeros((0, 1))).clip(-127, 127).astype(np.int8)
    edges = pairwise(accumulate(map(len, spans), initial=0))
    return [
        PageVectors(page.number, np.array([start for start, _ in own], np.int32), vectors[first:last])
        for page, own, (first, last) in zip(pages, spans, edges, strict=True)
    ]
