"""Each sentence's embedding is kept beside its page, and goes with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from preread.library.database import Database
from preread.library.documents import Document


@dataclass(frozen=True)
class PageVectors:
    page: int
    starts: NDArray[np.int32]  # of the sentences in the page's text
    vectors: NDArray[np.int8]  # [sentences, width], each of length `UNIT`


UNIT = 254  # no part of an embedding of some hundred dimensions comes near half of its length


class Vectors:
    """A page has the vectors of one model. A row that fails its checksum is dropped, and so made again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, document: Document, model: str, first: int = 1, last: int | None = None) -> Iterator[PageVectors]:
        statement = (
            "SELECT page, CAST(starts AS BLOB), CAST(numbers AS BLOB), checksum FROM vectors "
            "WHERE digest = ? AND page BETWEEN ? AND ? AND model = ? ORDER BY page"
        )
        rows = self._database.run(statement, document.digest, first, last or document.page_count, model)
        for page, starts, numbers, checksum in rows:
            if checksum != _checksum(document.digest, page, starts or b"", numbers or b""):
                self._database.run("DELETE FROM vectors WHERE digest = ? AND page = ?", document.digest, page)
            elif starts:
                vectors = np.frombuffer(numbers, np.int8).reshape(len(starts) // 4, -1)
                yield PageVectors(page, np.frombuffer(starts, "<i4"), vectors)

    def missing(self, documents: Iterable[Document], model: str) -> list[tuple[Document, int]]:
        """Give the pages that have none yet."""
        statement = (
            "SELECT number FROM pages WHERE digest = ?1 "
            "EXCEPT SELECT page FROM vectors WHERE digest = ?1 AND model = ?2"
        )
        return [(each, page) for each in documents for page in self._database.column(statement, each.digest, model)]

    def save(self, document: Document, model: str, pages: Iterable[PageVectors]) -> None:
        """Nothing is saved of a page that has been removed meanwhile."""
        statement = "INSERT OR REPLACE INTO vectors SELECT digest, number, ?, ?, ?, ? FROM pages "
        blobs = ((each.page, each.starts.astype("<i4").tobytes(), each.vectors.tobytes()) for each in pages)
        rows = [(model, _checksum(document.digest, *row), *row[1:], document.digest, row[0]) for row in blobs]
        self._database.run_each(statement + "WHERE digest = ? AND number = ?", rows)


def _checksum(digest: str, page: int, starts: bytes, numbers: bytes) -> int:
    return xxh3_64_intdigest(f"{digest}:{page}:".encode() + starts + numbers) >> 1
