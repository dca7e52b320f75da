"""The library is the data directory as one object."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import platformdirs

from preread.documents.text import DocumentText
from preread.errors import IsCancelled, PrereadError, describe, never
from preread.library.cells import Cells
from preread.library.chats import Chat, Chats, Turn
from preread.library.collections import Collection, Collections
from preread.library.copies import Copies, damaged_copy_notice, noted_names
from preread.library.database import Unavailable, Unwritable
from preread.library.directory import Directory
from preread.library.documents import Document, Documents
from preread.library.maintenance.erasing import BESIDE_THE_TEXT, EVERYWHERE, ask_for_purge, purge
from preread.library.maintenance.recovery import open_database
from preread.library.maintenance.snapshots import NO_ROOM, Snapshots
from preread.library.maintenance.sweeping import delete_orphans
from preread.library.maintenance.waiting import waiting
from preread.library.places import Places
from preread.library.segments import Segments
from preread.library.sent import Sent
from preread.library.settings import SPLIT_WORDS, Settings
from preread.library.storage import Storage
from preread.library.summaries import Summaries
from preread.library.vectors import Vectors
from preread.library.watches import Watches
from preread.library.word_index import WordIndex, blocks_by_term


def default_data_dir() -> Path:
    if (named := os.environ.get("PREREAD_DATA_DIR")) is None:
        return platformdirs.user_data_path("preread", appauthor=False)
    if not named.strip():
        raise PrereadError("PREREAD_DATA_DIR is empty. Name a folder in it, or unset it to use your own library.")
    return Path(named)


class Library:
    """A library belongs to the thread that opened it; each thread opens its own."""

    def __init__(self, folder: Path, is_first: bool = True, is_cancelled: IsCancelled = never) -> None:
        """A process's first one mends damage and sweeps up after a crash. `notices` is what to say of that."""
        self.directory = directory = Directory(folder, is_cancelled)
        self.folder = directory.path
        opened = open_database(directory, is_first)
        self.database = database = opened.database
        self.notices = [] if opened.notice is None else [opened.notice]
        self.has_lost = opened.has_lost  # to damage, at this start
        self.collections = Collections(database)
        self.documents = Documents(database)
        self.copies = Copies(database, directory)
        self.chats = Chats(database)
        self.cells = Cells(database)
        self.words = WordIndex(database)
        self.vectors = Vectors(database)
        self.summaries = Summaries(database)
        self.places = Places(database)
        self.watches = Watches(database)
        self.settings = Settings(database)
        self.sent = Sent(database, self.settings)
        self.segments = Segments(database, self.settings, directory)
        self.storage = Storage(database, self.settings, self.segments, directory)
        self.snapshots = Snapshots(database, directory)
        try:
            if is_first and database.refusal is None:
                self._tidy()
        except BaseException:
            self.close()
            raise

    def _tidy(self) -> None:
        # A library that is busy, read-only or on a full disk still opens. The next start sweeps it.
        with suppress(PrereadError, OSError), self.directory.writing(patience_s=0):
            self.notices += map(damaged_copy_notice, self.copies.spot_check())
            self.sweep()
            if self.settings.get(SPLIT_WORDS):
                self.words.join_split_words()
                self.settings.delete(SPLIT_WORDS)
        with suppress(PrereadError, OSError):
            purge(self.database, self.directory, patience_s=0)

    def sweep(self) -> None:
        with self.directory.writing():
            if self.directory.journal.exists():  # of a transaction that had changed nothing; the next write deletes it
                self.settings.set("last crash", time.time())
            self.delete_unused()
            self.storage.empty_left_folders()
            self.copies.update_notes()
            delete_orphans(self.database, self.directory, self.storage.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def keep_snapshot(self) -> str | None:
        """Take one if it is due, or say that there is no room. A busy or read-only library is left to a later call."""
        with suppress(Unavailable, OSError):
            if self.snapshots.is_due():
                with self.directory.snapshotting(patience_s=0):
                    return None if self.snapshots.take() else NO_ROOM
        return None

    def add_document(
        self,
        collection_id: int,
        name: str,
        source: Path,
        digest: str,
        text: DocumentText | None,
        replacing: Sequence[Document] = (),
    ) -> Document:
        """Add the file, or mend its content if that is there already. Without `text`, it must be there.

        Another process may have added the content meanwhile, or taken the name.
        """
        blocks = {} if text is None else blocks_by_term(text.pages)
        with self.directory.writing():
            collection = self.collections.get(collection_id)
            try:
                with source.open("rb") as content:
                    self.copies.store(content, digest)
                if (added := self.documents.with_content(collection_id, digest)) is None:
                    self.copies.note(digest, [*noted_names(self.directory, digest), (collection.name, name)])
                with self._deleting_unused() if replacing else self.database.transaction():
                    versions = {each for old in replacing for each in self.documents.versions(old)}
                    for old in replacing:
                        self._release(old)
                    if text is not None:
                        self.mend_text(digest, text)
                        name = self.documents.unused_name(collection_id, name)
                        added = added or self.documents.add(collection_id, name, digest, text, name)
                        if self.documents.has_text(added, text):  # and not what an older reader made of the same file
                            self.words.add(digest, blocks)
                    if added is None:
                        raise PrereadError(f"{name} was removed while it was being added. Add it again.")
                    self.documents.add_versions(added, versions)
            finally:
                self.copies.delete_if_unused(digest)
        return added

    def mend_text(self, digest: str, text: DocumentText) -> bool:
        """Fill in the pages that damage has cost, if any. Say whether the others are as before."""
        with self.database.transaction():
            return self._take_text(digest, text) if self.documents.incomplete(digest) else True

    def replace_text(self, digest: str, text: DocumentText) -> None:
        """Give a content the text that it parses to now. `purge` must follow: the old may have held hidden text."""
        with self.directory.writing(), self._deleting_unused():
            if self.documents.holding(digest) and not self._take_text(digest, text):
                ask_for_purge(self.settings, EVERYWHERE)

    def _take_text(self, digest: str, text: DocumentText) -> bool:
        """Say whether the text is as before. Otherwise what was made from it goes."""
        if not (is_same := self.documents.replace_text(digest, text)):
            for document in self.documents.holding(digest):
                self.segments.release_from(document)
                self.places.forget(document.id)
                self.summaries.forget(document)
        self.words.replace(digest, blocks_by_term(text.pages))
        return is_same

    def read_excerpts(self, collection_id: int, fingerprint: str) -> set[str]:
        """Give the signatures of the excerpts that are saved for this model, or that a server has read."""
        return self.segments.saved_excerpts(collection_id, fingerprint) | self.sent.read_excerpts(collection_id)

    def quoting_chats(self, document: Document) -> list[Chat]:
        """Give those with words of the document, or of a version of its file that it has replaced."""
        others = {each.digest for each in self.documents.of(document.collection)} - {document.digest}
        return self.chats.quoting(document.collection, self.documents.versions(document) - others)

    def remove_document(self, document: Document, with_chats: bool = False) -> None:
        """Remove it, and `with_chats` those that quote it. `purge` must follow; else the next start does that."""
        with self._removing():
            for chat in self.quoting_chats(document) if with_chats else ():
                self.chats.remove(chat.id)
            self._release(document)
            ask_for_purge(self.settings, EVERYWHERE)

    def move_document(self, document: Document, target: Collection) -> Document:
        """Put it at the end of another collection, with its cells, its summaries and the caches of it alone."""
        with self.directory.writing():
            with self._deleting_unused():
                if same := self.documents.with_content(self.collections.get(target.id).id, document.digest):
                    raise PrereadError(f'"{target.name}" has this document already, as {same.name}.')
                moved = self.documents.copy_to(document, target.id)
                self.segments.share(document, moved)
                for table in ("cells", "summaries", "earlier_versions"):
                    self.database.run(f"UPDATE {table} SET document = ? WHERE document = ?", moved.id, document.id)
                self._release(document)
                self.collections.detach(target)
                self.sent.note_move(document.collection, target.id)
            self.copies.update_notes()
        return moved

    def _release(self, document: Document) -> None:
        self.segments.release_from(document)
        self.database.run("DELETE FROM documents WHERE id = ?", document.id)

    def remove_collection(self, collection: Collection) -> None:
        with self.directory.writing():
            with self._removing():
                ask_for_purge(self.settings, EVERYWHERE if self.documents.of(collection.id) else BESIDE_THE_TEXT)
                self.database.run("DELETE FROM collections WHERE id = ?", collection.id)
                self.sent.forget(collection.id)
            for recovered in waiting(self.directory):
                recovered.withdraw_from(collection.name)

    def remove_chat(self, chat_id: str, turn: Turn | None = None) -> None:
        """Remove the chat, or one turn of it. That touches no file, and so waits for no lock."""
        with self._all_or_nothing_removed(), self.database.transaction():
            if turn is None:
                self.chats.remove(chat_id)
            else:
                self.chats.remove_turn(chat_id, turn)
            ask_for_purge(self.settings, BESIDE_THE_TEXT)

    @contextmanager
    def _removing(self) -> Iterator[None]:
        with self.directory.writing():
            with self._all_or_nothing_removed(), self._deleting_unused():
                yield
            self.copies.update_notes()

    @contextmanager
    def _all_or_nothing_removed(self) -> Iterator[None]:
        try:
            self.directory.make_room_to_delete()
            yield
        except Unwritable as error:
            raise Unwritable(f"Nothing was removed. {error}") from error

    def delete_unused(self) -> None:
        with self.directory.writing(), self._deleting_unused():
            pass

    @contextmanager
    def _deleting_unused(self) -> Iterator[None]:
        """Delete what the block leaves unused in the same transaction, and its files afterwards."""
        with self.database.transaction():
            yield
            keys, digests = self.segments.drop_unused(), self.documents.drop_unused()
        self.segments.unlink(keys)
        for digest in digests:
            self.copies.delete_if_unused(digest)
            for left in (self.directory.recovered / digest, self.directory.handed_back(digest)):
                shutil.rmtree(left, ignore_errors=True)

    def purge(self) -> None:
        """Erase the traces of a removal. For a document that takes as long as copying the database a few times."""
        try:
            purge(self.database, self.directory)
        except (PrereadError, OSError) as error:
            raise PrereadError(
                "It is removed, but traces of it may stay in the library's database until a later start can erase "
                f"them. {describe(error)}"
            ) from error

    def stamps(self) -> tuple[object, object, object]:
        """Give three values, which change when the collections and documents, the chats, and the caches do."""
        statement = (
            "SELECT (SELECT group_concat(id || ':' || name) FROM collections) || '/' || "
            "(SELECT count(*) || ':' || total(id) FROM documents) || '/' || "
            "(SELECT total(reader + revision) FROM contents), "
            "(SELECT count(*) || ':' || total(updated) FROM chats), (SELECT count(*) FROM segments)"
        )
        contents, chats, caches = self.database.run(statement)[0]
        return contents, chats, caches
