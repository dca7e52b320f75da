"""The summary of a part of a document is kept, so that no later summary has to consult that part. It goes with it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from preread.library.database import Database
from preread.library.documents import Document
from preread.library.evidence import Citation


@dataclass(frozen=True)
class Note:
    """A note is a sentence that its citations have been found to support."""

    text: str
    citations: tuple[Citation, ...]


class Summaries:
    """`part` names the text that was summed up, the model and what it was told."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, document: Document, part: str) -> list[Note] | None:
        """The citations name the document as it is named now."""
        statement = "SELECT notes FROM summaries WHERE document = ? AND part = ?"
        for saved in self._database.column(statement, document.id, part):
            return [
                Note(note["text"], tuple(Citation(**each | {"file": document.name}) for each in note["citations"]))
                for note in json.loads(saved)
            ]
        return None

    def save(self, document: Document, part: str, notes: Sequence[Note]) -> None:
        statement = "INSERT OR REPLACE INTO summaries SELECT id, ?, ? FROM documents WHERE id = ?"
        self._database.run(statement, part, json.dumps([asdict(note) for note in notes]), document.id)

    def forget(self, document: Document) -> None:
        self._database.run("DELETE FROM summaries WHERE document = ?", document.id)
