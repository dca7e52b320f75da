"""The data directory as one object."""

import os
from pathlib import Path
from typing import Self

import platformdirs

from preread.errors import PrereadError
from preread.library.chats import Chats
from preread.library.collections import Collection, Collections
from preread.library.database import Database
from preread.library.documents import Document, Documents
from preread.library.segments import Segments
from preread.library.settings import Settings


def default_data_dir() -> Path:
    return Path(os.environ.get("PREREAD_DATA_DIR") or platformdirs.user_data_dir("preread", appauthor=False))


class Library:
    """Belongs to the thread that opened it; each thread opens its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.expanduser()
        try:
            for made in (folder, folder / "documents", folder / "segments", folder / "checkpoints"):
                made.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise PrereadError(f"The data directory {folder} cannot be used: {error.strerror}.") from error
        self._database = Database(folder / "library.sqlite3")
        self.collections = Collections(self._database)
        self.documents = Documents(self._database, folder / "documents")
        self.chats = Chats(self._database)
        self.segments = Segments(self._database, folder / "segments", folder / "checkpoints")
        self.settings = Settings(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def remove_document(self, document: Document) -> None:
        with self._database.transaction():
            self.segments.release_from(document)
            self._database.run("DELETE FROM documents WHERE id = ?", document.id)
        self._delete_unused()

    def remove_collection(self, collection: Collection) -> None:
        self._database.run("DELETE FROM collections WHERE id = ?", collection.id)
        self._delete_unused()

    def _delete_unused(self) -> None:
        self.segments.delete_unused()
        self.documents.delete_unused()
