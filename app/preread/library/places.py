"""Each document's cuts and volume are kept, so that a change moves no other volume."""

import json
from dataclasses import astuple, dataclass

from preread.library.database import Database


@dataclass(frozen=True)
class Cut:
    """A cut is a run of a document's pages. Where a page is cut too, the run starts or ends inside it."""

    first: int
    start: int  # the character of the first page at which it starts
    last: int
    end: int | None  # the character of the last page before which it ends; None is that page's end
    pages_with_text: int
    tokens: int  # with the document's name and the pages' headings
    lead: str = ""  # the scale and head of a table that it starts in


@dataclass(frozen=True)
class Place:
    volume: int  # of the first cut; each further one opens the next volume
    cuts: tuple[Cut, ...]


class Places:
    """A scheme is a way to count tokens and a volume's limit."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, collection_id: int, scheme: str) -> dict[int, Place]:
        """Give the places by document id."""
        statement = (
            "SELECT document, volume, cuts FROM places JOIN documents ON id = document "
            "WHERE collection = ? AND layout = ?"
        )
        return {
            document: Place(volume, tuple(Cut(*cut) for cut in json.loads(cuts)))
            for document, volume, cuts in self._database.run(statement, collection_id, scheme)
        }

    def save(self, scheme: str, places: dict[int, Place]) -> None:
        """Save the places, passing over a document that has been removed meanwhile."""
        statement = "INSERT OR IGNORE INTO places SELECT id, ?, ?, ? FROM documents WHERE id = ?"
        with self._database.transaction():
            for document, place in places.items():
                cuts = json.dumps([astuple(cut) for cut in place.cuts])
                self._database.run(statement, scheme, place.volume, cuts, document)

    def forget(self, document_id: int) -> None:
        self._database.run("DELETE FROM places WHERE document = ?", document_id)
