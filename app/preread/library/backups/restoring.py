"""Bring a backup's collections, with their documents, chats and tables, into the library."""

import re
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from shutil import copyfileobj

from preread.atomic import atomic_path, temporary_path
from preread.errors import PrereadError, describe
from preread.library.backups.writing import ZIP_ERRORS, Copying, entry_name, has_entry
from preread.library.cells import Cell, Cells
from preread.library.chats import Chats
from preread.library.collections import Collection, Collections
from preread.library.copies import Names, names_from
from preread.library.database import Database
from preread.library.directory import DIGEST
from preread.library.documents import Document, Documents
from preread.library.library import Library
from preread.library.maintenance.integrity import is_sound, passing_over_damage, refuse_newer
from preread.library.maintenance.mending import UNNAMED
from preread.library.maintenance.waiting import place_to_wait
from preread.library.names import unused_name
from preread.library.settings import QUESTION_LISTS, Settings
from preread.library.word_index import blocks_by_term
from preread.own_files import DATABASE


@dataclass
class Restored:
    """Files that came without their text wait to be added, as after damage to the library."""

    collections: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)  # the collections that the library had already
    damaged: list[str] = field(default_factory=list)  # the names of documents
    problems: list[str] = field(default_factory=list)  # a sentence each

    def notice(self) -> str:
        lists = (("Restored", self.collections), ("Already in the library", self.present))
        said = " ".join(f"{lead}: {', '.join(names)}." for lead, names in lists if names)
        return said or ("Nothing was restored." if self.problems else "The backup is empty.")

    def lacks(self, name: str, has_text: bool) -> None:
        rest = "Its text is restored, but its pages cannot be shown" if has_text else "It is not restored"
        if (problem := f"The backup has no sound copy of {name}. {rest}: add the original file.") not in self.problems:
            self.damaged.append(name)
            self.problems.append(problem)


def restore(library: Library, path: Path) -> Generator[Copying, None, Restored]:
    """Put all that is sound in the backup beside what the library holds."""
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except ZIP_ERRORS as error:
            raise PrereadError(f"{path} is not a whole backup of Preread ({describe(error)}).") from error
        stack.enter_context(library.directory.writing())
        restorer = _Restorer(library, archive)
        if (source := _sound_database(archive, stack.enter_context(temporary_path(library.folder)), stack)) is not None:
            yield from restorer.copy_collections(source)
        elif entries := [e for e in archive.infolist() if DIGEST.fullmatch(e.filename.removeprefix("documents/"))]:
            yield from restorer.copy_files(entries)
        else:
            raise PrereadError(f"{path} is not a whole backup of Preread (nothing in it can be read as one).")
        library.copies.update_notes()
        return restorer.result


def _unpack(archive: zipfile.ZipFile, name: str, target: Path) -> None:
    with archive.open(name) as packed, target.open("wb") as file:
        copyfileobj(packed, file)


def _sound_database(archive: zipfile.ZipFile, copy: Path, stack: ExitStack) -> Database | None:
    copy.touch(0o600)
    with suppress(*ZIP_ERRORS), passing_over_damage():
        # Damage to the archive's list can point before its start, and reading there would fail as a disk does.
        if archive.getinfo(DATABASE).header_offset < 0:
            return None
        _unpack(archive, DATABASE, copy)
        database = stack.enter_context(closing(Database(copy, is_copy=True)))
        refuse_newer(database, "The backup")
        if is_sound(database, with_text=True):
            database.migrate()
            return database
    return None


class _Restorer:
    """The caller holds the lock."""

    def __init__(self, library: Library, archive: zipfile.ZipFile) -> None:
        self._library, self._archive = library, archive
        self._before = library.collections.all()
        self._fetched: set[str] = set()
        self.result = Restored()

    def copy_collections(self, source: Database) -> Iterator[Copying]:
        """Copy each in one transaction, and never into one of the library's."""
        library, incomplete = self._library, {document.id for document in Documents(source).incomplete()}
        try:
            for collection in Collections(source).all():
                with library.database.transaction():
                    yield from self._copy(source, collection, incomplete)
        finally:
            for digest in self._fetched:  # of a collection that did not come
                library.copies.delete_if_unused(digest)
        lists = Settings(source).get(QUESTION_LISTS, {})
        library.settings.set(QUESTION_LISTS, lists | library.settings.get(QUESTION_LISTS, {}))

    def copy_files(self, entries: list[zipfile.ZipInfo]) -> Iterator[Copying]:
        """Copy the files without the database: each entry's comment says where it belongs."""
        self.result.problems.append("The backup's database is damaged, so its chats, tables and settings are lost.")
        taken, renamed = {collection.name for collection in self._before}, dict[str, str]()
        for number, entry in enumerate(entries, start=1):
            digest = entry.filename.removeprefix("documents/")
            names = names_from(entry.comment) or [(UNNAMED, digest[:12])]
            yield Copying(names[0][1], number, len(entries))
            for collection in (collection for collection, _ in names if collection not in renamed):
                renamed[collection] = unused_name(collection, {*taken, *renamed.values()})
            names = [(renamed[collection], name) for collection, name in names]
            if self._put_up_for_adding(digest, names):
                self.result.collections = list(dict.fromkeys([*self.result.collections, *dict(names)]))

    def _put_up_for_adding(self, digest: str, names: Names) -> bool:
        if not has_entry(self._archive, entry_name(digest), digest):
            self.result.lacks(names[0][1], has_text=False)
            return False
        place = place_to_wait(self._library.directory, digest, names)
        with atomic_path(place, private=True) as copy:
            _unpack(self._archive, entry_name(digest), copy)
        return True

    def _fetch(self, document: Document) -> None:
        """Store the document's file, which also mends a damaged copy in the library."""
        digest = document.digest
        if not DIGEST.fullmatch(digest):  # it becomes a file's name
            raise PrereadError("This is not a whole backup of Preread (a document has no checksum).")
        if self._library.copies.is_sound(digest):
            return
        if has_entry(self._archive, entry_name(digest), digest):
            self._fetched.add(digest)
            with self._archive.open(entry_name(digest)) as content:
                self._library.copies.store(content, digest)
        else:
            self.result.lacks(document.name, has_text=True)

    def _copy(self, source: Database, old: Collection, incomplete: set[int]) -> Iterator[Copying]:
        library, documents, chats = self._library, Documents(source).of(old.id), Chats(source)
        questions, cells = Collections(source).questions(old.id), list(Cells(source).of(documents).values())
        updates = {chat.id: chat.updated for chat in chats.of(old.id)}
        new = None
        if self._is_present(old, questions, documents, updates, cells):
            self.result.present.append(old.name)
        else:
            new = library.collections.create(library.collections.unused_name(old.name))
            library.collections.set_instructions(new, old.instructions)
            library.collections.set_paused(new.id, old.paused)
            library.collections.set_questions(new.id, questions)
            for chat in chats.of(old.id):
                restored = library.chats.create(new.id, chats.turns(chat.id), chat.id, chat.updated)
                if chat.is_named:
                    library.chats.rename(restored, chat.title)
            self.result.collections.append(new.name)
        for number, document in enumerate(documents, start=1):
            yield Copying(document.name, number, len(documents))
            if document.id not in incomplete:
                self._copy_document(source, document, new)
            elif new is not None and DIGEST.fullmatch(document.digest):
                self._put_up_for_adding(document.digest, [(new.name, document.imported_as)])

    def _copy_document(self, source: Database, old: Document, collection: Collection | None) -> None:
        """Copy the document. Without a collection the library has it already, and only its damage is mended."""
        library, documents = self._library, Documents(source)
        self._fetch(old)
        library.mend_text(old.digest, text := documents.text(old))
        if collection is not None:
            new = library.documents.add(collection.id, old.name, old.digest, text, old.imported_as)
            library.words.add(old.digest, blocks_by_term(text.pages))
            library.documents.tick([new], old.ticked)
            library.documents.add_versions(new, documents.versions(old))
            for cell in Cells(source).of([old]).values():
                library.cells.save(Cell(new, cell.turn))

    def _is_present(
        self, old: Collection, questions: str, documents: list[Document], chats: dict[str, float], cells: list[Cell]
    ) -> bool:
        """Say whether a collection of that name, perhaps numbered, had all of it before the restore began."""
        library = self._library

        def answers(table: list[Cell]) -> set[tuple[str, str]]:
            return {(cell.document.digest, cell.turn.question) for cell in table}

        for twin in (c for c in self._before if old.name in (c.name, re.sub(r" \(\d+\)", "", c.name, count=1))):
            present = library.documents.of(twin.id)
            updates = {chat.id: chat.updated for chat in library.chats.of(twin.id)}
            if (
                (twin.instructions, library.collections.questions(twin.id)) == (old.instructions, questions)
                and {document.digest for document in documents} <= {document.digest for document in present}
                and all(updates.get(chat, 0) >= updated for chat, updated in chats.items())
                and answers(cells) <= answers(list(library.cells.of(present).values()))
            ):
                return True
        return False
