"""A search gives the best passage of each of the best pages, without the language model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from preread.library.documents import Document
from preread.library.evidence import Citation
from preread.library.library import Library
from preread.retrieval.focus import word_share
from preread.retrieval.index import PassageIndex
from preread.retrieval.retriever import MEANING_WEIGHT, Retriever
from preread.text.sentences import has_ended

LEAST_MEANING = 0.25  # the cosine of a page that shares no word with the query
_SHORTEST_QUOTE = 60  # characters: a heading or a short line is shown with what follows it


@dataclass(frozen=True)
class Found:
    hits: tuple[Citation, ...]
    warnings: tuple[str, ...] = ()


def search(
    library: Library, retriever: Retriever, documents: Sequence[Document], query: str, limit: int
) -> tuple[Citation, ...]:
    if not documents:
        return ()
    scores = retriever.pages(documents, query)
    fitting = np.flatnonzero((scores.words > 0) | (scores.meaning >= LEAST_MEANING))
    hits: list[Citation] = []
    for at in fitting[np.argsort(-scores.both[fitting], kind="stable")]:
        if hit := _best_passage(library, retriever, *scores.page_at(int(at)), query):
            hits.append(hit)
        if len(hits) == limit:
            break
    return tuple(hits)


def _best_passage(
    library: Library, retriever: Retriever, document: Document, number: int, query: str
) -> Citation | None:
    [page] = library.documents.pages(document, number, number)
    if not page.text.strip():
        return None
    index = PassageIndex(((document.imported_as, (page,)),))
    scores = word_share(index, query, nearby=0.3)
    best = int((scores + MEANING_WEIGHT * retriever.meaning(index, [document], query)).argmax())
    start, end = (part := index.passages[best].parts[0]).start, part.end
    is_heading = end - start < _SHORTEST_QUOTE and not has_ended(part.text)
    if is_heading and best + 1 < len(index.passages) and best not in index.rows:
        end = index.passages[best + 1].parts[0].end
    label = page.label_at(start, end)
    return Citation(document.digest, document.name, number, label, page.text[start:end], start, page.unit.value)
