"""The data directory as one object."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import platformdirs

from preread.documents.text import DocumentText
from preread.errors import PrereadError
from preread.library.cells import Cells
from preread.library.chats import Chats
from preread.library.collections import Collection, Collections
from preread.library.directory import Directory
from preread.library.documents import Document, Documents
from preread.library.layouts import Layouts
from preread.library.recovery import open_database, pending, salvage, waiting
from preread.library.segments import Segments
from preread.library.settings import PURGE, Settings
from preread.library.storage import Storage
from preread.library.sweeping import purge, sweep
from preread.library.watches import Watches
from preread.library.word_index import WordIndex, blocks_by_term


def default_data_dir() -> Path:
    return Path(os.environ.get("PREREAD_DATA_DIR") or platformdirs.user_data_dir("preread", appauthor=False))


class Library:
    """Belongs to the thread that opened it; each thread opens its own."""

    def __init__(self, folder: Path, is_first: bool = True) -> None:
        """A process's first one recovers from damage and sweeps up after a crash. `notices` is what to say of that."""
        self.directory = directory = Directory(folder)
        self.folder = directory.path
        self.database = database = open_database(directory, examine=is_first)
        self.collections = Collections(database)
        self.documents = Documents(database, directory)
        self.chats = Chats(database)
        self.cells = Cells(database)
        self.words = WordIndex(database)
        self.layouts = Layouts(database)
        self.watches = Watches(database)
        self.settings = Settings(database)
        self.segments = Segments(database, self.settings, directory)
        self.storage = Storage(database, self.settings, self.segments, directory)
        self.notices: list[str] = []
        try:
            if is_first:
                self._tidy()
        except BaseException:
            self.close()
            raise

    def _tidy(self) -> None:
        if pending(self.directory):
            with self.directory.writing():
                self.notices = salvage(self) if pending(self.directory) else []
        # A library that is busy, read-only or on a full disk still opens. The next start sweeps it.
        with suppress(PrereadError, OSError), self.directory.writing(patience_s=0):
            if not pending(self.directory):
                sweep(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def add_document(
        self,
        collection_id: int,
        name: str,
        source: Path,
        digest: str,
        text: DocumentText,
        replacing: Sequence[Document] = (),
    ) -> Document:
        """Another process may have added the content meanwhile, or taken the name."""
        blocks = blocks_by_term(text.pages)
        with self.directory.writing():
            collection = self.collections.get(collection_id)
            try:
                with source.open("rb") as content:
                    self.documents.store(content, digest)
                self.documents.note_name(digest, collection.name, name)
                with self.database.transaction():
                    for old in replacing:
                        self._release(old)
                    same = [
                        each for each in self.documents.like(collection_id, digest, source) if each.digest == digest
                    ]
                    name = self.documents.unused_name(collection_id, name)
                    added = same[0] if same else self.documents.add(collection_id, name, digest, text, name)
                    self.words.add(digest, blocks)
            finally:
                self.documents.delete_files(digest)
            if replacing:
                self.delete_unused()
        return added

    def remove_document(self, document: Document, with_chats: bool = False) -> None:
        """`with_chats` deletes those that quote it. `purge` must follow; the next start does that otherwise."""
        with self.directory.writing():
            with self.database.transaction():
                for chat in self.chats.quoting(document.collection, document.digest) if with_chats else ():
                    self.chats.remove(chat.id)
                self._release(document)
                self.settings.set(PURGE, True)
            self.delete_unused()

    def _release(self, document: Document) -> None:
        self.segments.release_from(document)
        self.database.run("DELETE FROM documents WHERE id = ?", document.id)

    def remove_collection(self, collection: Collection) -> None:
        with self.directory.writing():
            for recovered in waiting(self.directory):
                recovered.withdraw_from(collection.name)
            with self.database.transaction():
                if self.documents.of(collection.id) or self.chats.of(collection.id):
                    self.settings.set(PURGE, True)
                self.database.run("DELETE FROM collections WHERE id = ?", collection.id)
            self.delete_unused()

    def delete_unused(self) -> None:
        with self.directory.writing():
            self.segments.delete_unused()
            self.documents.delete_unused()

    def purge(self) -> None:
        """It takes as long as copying the database."""
        purge(self)

    def stamps(self) -> tuple[object, object, object]:
        """Of collections and documents, of chats, and of caches: each changes when they do."""
        statement = (
            "SELECT (SELECT group_concat(id || ':' || name) FROM collections) || '/' || "
            "(SELECT count(*) || ':' || total(id) FROM documents), "
            "(SELECT count(*) || ':' || total(updated) FROM chats), (SELECT count(*) FROM segments)"
        )
        contents, chats, caches = self.database.run(statement)[0]
        return contents, chats, caches
