"""Copying collections, with their documents, chats and tables, from another database into the library."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from preread.documents.text import DocumentText
from preread.library.cells import Cell, Cells
from preread.library.chats import Chats
from preread.library.collections import Collection, Collections
from preread.library.database import Database
from preread.library.documents import Document, Documents
from preread.library.word_index import blocks_by_term

if TYPE_CHECKING:
    from preread.library.library import Library

T = TypeVar("T")

Table = dict[tuple[int, str], Cell]

UNNAMED = "Recovered"


@dataclass(frozen=True)
class Copying:
    name: str
    number: int
    count: int


class Copier:
    """From a sound database. A subclass can pass over what a damaged one does not give."""

    def __init__(self, library: "Library", source: Database) -> None:
        self._library, self._source = library, source
        self._documents, self._chats = Documents(source, library.directory), Chats(source)
        self._before = library.collections.all()
        self.copied: list[str] = []
        self.present: list[str] = []  # the collections that the library had already

    def read(self, reading: Callable[[], T], otherwise: Any) -> T:
        return reading()

    def fetch(self, document: Document) -> bool:
        """Puts its file into the library, if it can."""
        raise NotImplementedError

    def adopted(self, old: Document, new: Document) -> None:
        """Told of each document that has been copied."""

    def adopted_collection(self, old: int, new: int) -> None:
        """Told of each collection that has been copied."""

    def run(self) -> Iterator[Copying]:
        """Each collection comes whole or not at all, and never into one of the library's. The caller holds the lock."""
        ids: set[int] = set()
        for column, table in (("id", "collections"), ("collection", "documents"), ("collection", "chats")):
            ids.update(self.read(partial(self._source.column, f"SELECT DISTINCT {column} FROM {table}"), []))
        for old in sorted(ids):
            with self._library.database.transaction():
                yield from self._copy(old)

    def _copy(self, old: int) -> Iterator[Copying]:
        library, sources = self._library, Collections(self._source)
        found: Collection | None = self.read(lambda: sources.get(old), None)
        documents = self.read(lambda: self._documents.of(old), [])
        statement = "SELECT id, updated FROM chats WHERE collection = ?"
        chats: dict[str, float] = dict(self.read(lambda: self._source.run(statement, old), []))
        name = UNNAMED if found is None else found.name
        instructions, questions = found.instructions if found else None, self.read(lambda: sources.questions(old), "")
        cells: Table = self.read(lambda: Cells(self._source).of(documents), {})
        if self._is_present(name, (instructions, questions), documents, chats, cells):
            self.present.append(name)
            return
        new = library.collections.create(library.collections.unused_name(name))
        library.collections.set_instructions(new, instructions)
        library.collections.set_paused(new.id, found is not None and found.paused)
        library.collections.set_questions(new.id, questions)
        for number, document in enumerate(documents, start=1):
            yield Copying(document.name, number, len(documents))
            self._copy_document(document, new.id)
        for chat, updated in chats.items():
            if turns := self.read(partial(self._chats.turns, chat), []):
                library.chats.adopt(new.id, chat, turns, updated)
        self.adopted_collection(old, new.id)
        self.copied.append(new.name)

    def _is_present(
        self, name: str, texts: tuple[str | None, str], documents: list[Document], chats: dict[str, float], cells: Table
    ) -> bool:
        """Whether a collection of that name, perhaps numbered, had all of it before this copy began."""
        library = self._library

        def answers(table: Table) -> set[tuple[str, str]]:
            return {(cell.document.digest, cell.turn.question) for cell in table.values()}

        for own in (each for each in self._before if name in (each.name, re.sub(r" \(\d+\)", "", each.name, count=1))):
            held, updates = library.documents.of(own.id), {chat.id: chat.updated for chat in library.chats.of(own.id)}
            if (
                (own.instructions, library.collections.questions(own.id)) == texts
                and {document.digest for document in documents} <= {document.digest for document in held}
                and all(updates.get(chat, 0) >= updated for chat, updated in chats.items())
                and answers(cells) <= answers(library.cells.of(held))
            ):
                return True
        return False

    def _copy_document(self, old: Document, collection_id: int) -> None:
        library = self._library
        text: DocumentText | None = self.read(lambda: self._documents.text(old), None)
        if text is None or not self.fetch(old):
            return
        new = library.documents.add(collection_id, old.name, old.digest, text, old.imported_as)
        library.words.add(old.digest, blocks_by_term(text.pages))
        library.documents.tick([new], old.ticked)
        library.documents.note_name(new.digest, library.collections.get(collection_id).name, new.imported_as)
        for cell in self.read(lambda: Cells(self._source).of([old]), {}).values():
            library.cells.save(Cell(new, cell.turn))
        self.adopted(old, new)
