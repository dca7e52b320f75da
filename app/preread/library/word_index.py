"""The index says where each term stands in each document, so that a question is routed without opening any."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from preread.documents.text import Page
from preread.library.database import Database
from preread.text.terms import has_marks, terms

BLOCK_CHARACTERS = 200
BLOCK_BITS = 24

_SPACE = re.compile(r"\s")


def block_at(page: int, character: int) -> int:
    """Give the block's number, which rises in the order of the text."""
    return page << BLOCK_BITS | character // BLOCK_CHARACTERS


def blocks_by_term(pages: Iterable[Page]) -> dict[str, list[int]]:
    """Give a block for each time that a term occurs."""
    found = defaultdict(list)
    for page in pages:
        start = 0
        for edge in range(0, len(page.text), BLOCK_CHARACTERS):
            space = _SPACE.search(page.text, edge + BLOCK_CHARACTERS, edge + 2 * BLOCK_CHARACTERS)
            end = space.start() if space else edge + BLOCK_CHARACTERS
            for term in terms(page.text[start:end]):
                found[term].append(block_at(page.number, edge))
            start = end
    return found


class WordIndex:
    """The index is plain rows, not FTS5: rarity is then the collection's, and a deleted row leaves the file at once."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, digest: str, blocks: dict[str, list[int]]) -> None:
        [content] = self._database.column("SELECT id FROM contents WHERE digest = ?", digest)
        rows = ((term, content, np.array(numbers, "<i8").tobytes()) for term, numbers in blocks.items())
        self._database.run_each("INSERT OR IGNORE INTO words VALUES (?, ?, ?)", rows)

    def replace(self, digest: str, blocks: dict[str, list[int]]) -> None:
        with self._database.transaction():
            self._database.run("DELETE FROM words WHERE content = (SELECT id FROM contents WHERE digest = ?)", digest)
            self.add(digest, blocks)

    def join_split_words(self) -> None:
        """Index anew each content whose words an earlier format has split at their vowel signs."""
        for digest in self._database.column("SELECT digest FROM contents"):
            pages = self._pages(digest)
            if any(has_marks(page.text) for page in pages):
                self.replace(digest, blocks_by_term(pages))

    def add_missing(self) -> None:
        """Index each content that has no words, as after damage."""
        for digest in self._database.column("SELECT digest FROM contents WHERE id NOT IN (SELECT content FROM words)"):
            self.add(digest, blocks_by_term(self._pages(digest)))

    def _pages(self, digest: str) -> list[Page]:
        rows = self._database.run("SELECT number, label, text FROM pages WHERE digest = ? ORDER BY 1", digest)
        return [Page(*row) for row in rows]

    def blocks(self, collection_id: int, term: str) -> dict[int, NDArray[np.int64]]:
        """Give the term's blocks by document id."""
        statement = (
            "SELECT documents.id, blocks FROM words CROSS JOIN contents ON contents.id = content "
            "CROSS JOIN documents USING (digest) WHERE term = ? AND collection = ?"
        )
        rows = self._database.run(statement, term, collection_id)
        return {document: np.frombuffer(blocks, "<i8") for document, blocks in rows}
