"""The data directory as one object."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import platformdirs

from preread.documents.text import DocumentText
from preread.errors import PrereadError
from preread.library.cells import Cells
from preread.library.chats import Chats
from preread.library.collections import Collection, Collections
from preread.library.database import Database
from preread.library.documents import Document, Documents
from preread.library.layouts import Layouts
from preread.library.segments import KINDS, Segments
from preread.library.settings import Settings
from preread.library.storage import Storage
from preread.library.watches import Watches
from preread.library.word_index import WordIndex, blocks_by_term


def default_data_dir() -> Path:
    return Path(os.environ.get("PREREAD_DATA_DIR") or platformdirs.user_data_dir("preread", appauthor=False))


class Library:
    """Belongs to the thread that opened it; each thread opens its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.expanduser()
        try:
            for made in (folder, *(folder / kind for kind in ("documents", *KINDS))):
                made.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise PrereadError(f"The data directory {folder} cannot be used: {error.strerror}.") from error
        self._database = Database(folder / "library.sqlite3")
        self.collections = Collections(self._database)
        self.documents = Documents(self._database, folder / "documents")
        self.chats = Chats(self._database)
        self.cells = Cells(self._database)
        self.words = WordIndex(self._database)
        self.layouts = Layouts(self._database)
        self.watches = Watches(self._database)
        self.settings = Settings(self._database)
        self.segments = Segments(self._database, self.settings, folder)
        self.storage = Storage(self._database, self.settings, self.segments, folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def add_document(
        self,
        collection_id: int,
        name: str,
        source: Path,
        digest: str,
        text: DocumentText,
        replacing: Sequence[Document] = (),
    ) -> Document:
        self.documents.copy(source, digest)
        blocks = blocks_by_term(text.pages)
        with self._database.transaction():
            for old in replacing:
                self._release(old)
            added = self.documents.add(collection_id, name, digest, text)
            self.words.add(digest, blocks)
        if replacing:
            self._delete_unused()
        return added

    def remove_document(self, document: Document) -> None:
        with self._database.transaction():
            self._release(document)
        self._delete_unused()

    def _release(self, document: Document) -> None:
        self.segments.release_from(document)
        self._database.run("DELETE FROM documents WHERE id = ?", document.id)

    def remove_collection(self, collection: Collection) -> None:
        self._database.run("DELETE FROM collections WHERE id = ?", collection.id)
        self._delete_unused()

    def _delete_unused(self) -> None:
        self.segments.delete_unused()
        self.documents.delete_unused()
