"""Write the library as one file, without its caches. docs/storage.md gives the format."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from preread.atomic import atomic_path, temporary_path
from preread.errors import PrereadError
from preread.library.copies import Names, damaged_copy_notice, file_digest, names_by_digest
from preread.library.database import Database, Unwritable
from preread.library.documents import Documents
from preread.library.library import Library
from preread.library.maintenance.integrity import is_sound
from preread.library.maintenance.mending import mend
from preread.library.names import unused_name
from preread.library.settings import QUESTION_LISTS
from preread.own_files import DATABASE, check_target

SUFFIX = ".preread"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, NotImplementedError, RuntimeError)
"""zipfile raises these for a damaged archive."""

_OF_THIS_MACHINE = ("segments", "places", "words", "vectors", "summaries", "watches", "seen")
_MOST_COMMENT_BYTES = 0xFFFF
_NOT_KEPT = "The disk did not keep what was written to {}. No backup was made."
_MAY_LACK = "The library's database was damaged, so this backup may lack its latest changes."


@dataclass(frozen=True)
class Copying:
    name: str
    number: int
    count: int


@dataclass(frozen=True)
class BackedUp:
    path: Path  # not the one that was asked for, if there are problems and a file was there
    documents: int
    damaged: tuple[str, ...]  # the names of documents
    problems: tuple[str, ...]  # a sentence each


def entry_name(digest: str) -> str:
    return f"documents/{digest}"


def has_entry(archive: zipfile.ZipFile, name: str, digest: str) -> bool:
    with suppress(*ZIP_ERRORS, OSError), archive.open(name) as content:
        return hashlib.file_digest(cast(zipfile.ZipExtFile, content), "sha256").hexdigest() == digest
    return False


def back_up(library: Library, path: Path) -> Generator[Copying, None, BackedUp]:
    """Write the backup, and nothing into the data directory. One that is not whole never replaces an earlier file."""
    if path.resolve().is_relative_to(library.folder.resolve()):
        raise PrereadError("A backup cannot be kept in the data directory that it backs up. Choose another folder.")
    check_target(path)
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise PrereadError(f"The backup cannot be written to {path}: {cause}.")
    if not library.collections.all() and _holds_documents(path):  # as after a slip in --data-dir
        raise PrereadError(f"The library in {library.folder} is empty, so the backup in {path} was left as it is.")
    with ExitStack() as stack:
        with suppress(Unwritable):  # then nobody changes the library meanwhile
            stack.enter_context(library.directory.writing())
        copy = stack.enter_context(temporary_path(path.parent))
        problems = [_MAY_LACK] if _copy_database(library, copy) or library.has_lost else []
        with closing(Database(copy, is_copy=True)) as database:
            names, shown = names_by_digest(database), dict(database.run("SELECT digest, name FROM documents"))
            damaged = {document.digest: document.text_problem for document in Documents(database).incomplete()}
        sound = {}
        for digest, event in _progress(shown):
            yield event
            if library.copies.is_sound(digest):
                sound[digest] = shown[digest]
            else:
                damaged[digest] = damaged_copy_notice(shown[digest])
        problems += damaged.values()
        if problems and path.exists():
            taken = {other.name for other in path.parent.iterdir()}
            problems.append(f"This backup is not whole, so the earlier {path.name} was kept.")
            path = path.with_name(unused_name(f"{path.stem} (incomplete){path.suffix}", taken))
        with atomic_path(path, private=True) as target:
            yield from _write(library, target, copy, sound, names)
            yield from _check(target, copy, sound)
    return BackedUp(path, len(shown), tuple(shown[digest] for digest in damaged), tuple(problems))


def _holds_documents(path: Path) -> bool:
    with suppress(*ZIP_ERRORS, OSError), zipfile.ZipFile(path) as archive:
        return any(name.startswith(entry_name("")) for name in archive.namelist())
    return False


def _progress(names: dict[str, str]) -> Iterator[tuple[str, Copying]]:
    return ((digest, Copying(names[digest], number, len(names))) for number, digest in enumerate(names, start=1))


def _copy_database(library: Library, copy: Path) -> bool:
    """Say whether damage has cost it anything."""
    copy.touch(0o600)
    library.database.copy_to(copy)
    with closing(Database(copy, is_copy=True)) as database:
        mended = None if is_sound(database, with_text=True) else mend(copy, library.directory.snapshot)
    if mended is not None:  # the start does not look at a large library's text
        library.database.damage("a copy of it failed its checks")
        copy.write_bytes(b"")
        with closing(mended.database):
            mended.database.copy_to(copy)
    with closing(Database(copy, is_copy=True)) as database:
        database.migrate()
        with database.transaction():
            for table in _OF_THIS_MACHINE:
                database.run(f"DELETE FROM {table}")
            database.run("DELETE FROM settings WHERE name != ?", QUESTION_LISTS)
            database.run("UPDATE documents SET origin = NULL, stamp = ''")
            database.run("UPDATE collections SET source = NULL")
        database.run("VACUUM")
        if not is_sound(database, with_text=True):
            raise PrereadError(_NOT_KEPT.format(copy.parent))
    return mended is not None and bool(mended.doubtful)


def _write(
    library: Library, target: Path, database: Path, files: dict[str, str], names: dict[str, Names]
) -> Iterator[Copying]:
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        archive.write(database, DATABASE, zipfile.ZIP_DEFLATED)
        for digest, event in _progress(files):
            yield event
            archive.write(library.copies.path(digest), entry_name(digest))
            if len(comment := json.dumps(names[digest]).encode()) <= _MOST_COMMENT_BYTES:
                archive.getinfo(entry_name(digest)).comment = comment


def _check(target: Path, database: Path, files: dict[str, str]) -> Iterator[Copying]:
    with suppress(*ZIP_ERRORS), zipfile.ZipFile(target) as archive:
        is_whole = has_entry(archive, DATABASE, file_digest(database))
        for digest, event in _progress(files):
            yield event
            is_whole = is_whole and has_entry(archive, entry_name(digest), digest)
        if is_whole:
            return
    raise PrereadError(_NOT_KEPT.format(target.parent))
