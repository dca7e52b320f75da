"""The library as one file, without its caches. docs/storage.md gives the format."""

import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from shutil import copyfileobj

from preread.atomic import atomic_path, temporary_path
from preread.documents.text import UnreadableFile
from preread.errors import PrereadError, describe
from preread.library.copying import Copier, Copying
from preread.library.database import DamagedDatabase, Database
from preread.library.directory import DIGEST
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.settings import QUESTION_LISTS, Settings

SUFFIX = ".preread"
_DATABASE = "library.sqlite3"
_OF_THIS_MACHINE = ("segments", "places", "words", "watches", "seen")


def back_up(library: Library, path: Path) -> Generator[Copying, None, int]:
    """Gives the number of documents."""
    if path.resolve().is_relative_to(library.folder.resolve()):
        raise PrereadError("A backup cannot be kept in the data directory that it backs up. Choose another folder.")
    with library.directory.writing(), temporary_path(library.folder) as copy, atomic_path(path, private=True) as target:
        copy.touch(0o600)
        library.database.copy_to(copy)
        with closing(Database(copy, is_copy=True)) as database:
            database.migrate()
            with database.transaction():
                for table in _OF_THIS_MACHINE:
                    database.run(f"DELETE FROM {table}")
                database.run("DELETE FROM settings WHERE name != ?", QUESTION_LISTS)
                database.run("UPDATE documents SET origin = NULL, stamp = ''")
                database.run("UPDATE collections SET source = NULL")
            database.run("VACUUM")
            names = dict(database.run("SELECT digest, name FROM documents"))
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            archive.write(copy, _DATABASE, zipfile.ZIP_DEFLATED)
            for number, (digest, name) in enumerate(names.items(), start=1):
                yield Copying(name, number, len(names))
                if not library.documents.path(digest).is_file():
                    raise PrereadError(f"The library's copy of {name} is missing. Remove it, or add it again.")
                archive.write(library.documents.path(digest), f"documents/{digest}")
    return len(names)


class _Restorer(Copier):
    def __init__(self, library: Library, source: Database, archive: zipfile.ZipFile) -> None:
        super().__init__(library, source)
        self._archive = archive
        self._fetched: set[str] = set()

    def run(self) -> Iterator[Copying]:
        try:
            yield from super().run()
        finally:
            for digest in self._fetched:  # of a collection that did not come whole
                self._library.documents.delete_files(digest)

    def fetch(self, document: Document) -> bool:
        if not DIGEST.fullmatch(document.digest):  # it becomes a file's name
            raise zipfile.BadZipFile("a document has no checksum")
        self._fetched.add(document.digest)
        with self._archive.open(f"documents/{document.digest}") as content:
            self._library.documents.store(content, document.digest)
        return True


def restore(library: Library, path: Path) -> Generator[Copying, None, tuple[list[str], list[str]]]:
    """Beside what the library holds. Gives the collections that were restored, and those that it had already."""
    try:
        with library.directory.writing(), zipfile.ZipFile(path) as archive, temporary_path(library.folder) as copy:
            copy.touch(0o600)
            with archive.open(_DATABASE) as packed, copy.open("wb") as file:
                copyfileobj(packed, file)
            with closing(Database(copy, is_copy=True)) as source:
                source.migrate()
                yield from (restorer := _Restorer(library, source, archive)).run()
                lists = Settings(source).get(QUESTION_LISTS, {})
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, UnreadableFile, DamagedDatabase) as error:
        cause = "its content is damaged" if isinstance(error, PrereadError) else describe(error)
        raise PrereadError(f"{path} is not a whole backup of Preread ({cause}).") from error
    library.settings.set(QUESTION_LISTS, lists | library.settings.get(QUESTION_LISTS, {}))
    return restorer.copied, restorer.present


def restored_notice(restored: list[str], present: list[str]) -> str:
    lists = (("Restored", restored), ("Already in the library", present))
    return " ".join(f"{lead}: {', '.join(names)}." for lead, names in lists if names) or "The backup is empty."
