"""Opening the database: a backup before a migration, and what is done when it is damaged."""

import json
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from filelock import Timeout

from preread.atomic import atomic_path, temporary_path
from preread.errors import PrereadError
from preread.library.copying import UNNAMED, Copier
from preread.library.database import DamagedDatabase, Database, suspicion_path
from preread.library.directory import Directory
from preread.library.documents import Document
from preread.library.settings import PURGE, Settings
from preread.library.watches import Watches
from preread.units import format_count

if TYPE_CHECKING:
    from preread.library.library import Library

T = TypeVar("T")

_CHECKED_BYTES = 32 << 20  # a larger database is checked only once a query has met damage: it would slow every start
_PENDING = "pending"  # this file lies beside a set-aside database until that has been salvaged


def open_database(directory: Directory, examine: bool) -> Database:
    if examine and _is_damaged(directory):
        with directory.writing():
            if _is_damaged(directory):  # another process may have been first
                _set_aside(directory)
    if not directory.database.exists():
        with directory.writing():
            directory.database.touch(0o600)
    with ExitStack() as failing:
        database = failing.enter_context(closing(Database(directory.database)))
        if not database.is_current:
            with directory.writing():
                if (version := database.version()) and not database.is_current:
                    directory.backups.mkdir(mode=0o700, exist_ok=True)
                    with atomic_path(directory.backups / f"library-{version}.sqlite3", private=True) as backup:
                        database.copy_to(backup)
                database.migrate()
        database.migrate()
        failing.pop_all()
    return database


def _is_damaged(directory: Directory) -> bool:
    path, suspicion = directory.database, suspicion_path(directory.database)
    try:
        if path.exists():
            with closing(Database(path)) as database:
                if database.version():
                    is_suspect = suspicion.exists()
                    check = f"PRAGMA {'integrity' if is_suspect else 'quick'}_check(1)"
                    if (is_suspect or path.stat().st_size < _CHECKED_BYTES) and database.column(check) != ["ok"]:
                        return True
                    if is_suspect:
                        suspicion.unlink(missing_ok=True)
                    return False
                if database.run("SELECT 1 FROM sqlite_master"):
                    return True
    except DamagedDatabase:
        return True
    return bool(directory.stored_digests()) and not pending(directory)  # it has been deleted or emptied


def _set_aside(directory: Directory) -> None:
    try:
        directory.window_lock.acquire(timeout=0).lock.release()
    except Timeout:
        raise PrereadError(f"The library at {directory.database} is damaged. Close Preread's window first.") from None
    directory.set_aside.mkdir(mode=0o700, exist_ok=True)
    folder = directory.set_aside / f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:6]}"
    folder.mkdir(mode=0o700)
    with atomic_path(folder / _PENDING) as marker:
        marker.touch()
    for path in (directory.journal, directory.database):
        if path.exists():
            path.replace(folder / path.name)
    suspicion_path(directory.database).unlink(missing_ok=True)


def pending(directory: Directory) -> list[Path]:
    return sorted(marker.parent for marker in directory.set_aside.glob(f"*/{_PENDING}"))


class _Salvager(Copier):
    losses = 0

    def read(self, reading: Callable[[], T], otherwise: Any) -> T:
        try:
            return reading()
        except Exception:  # damage shows as any error: of SQLite, of JSON, of a value's type
            self.losses += 1
            return cast(T, otherwise)

    def fetch(self, document: Document) -> bool:
        return self._library.documents.path(document.digest).is_file()

    def adopted_collection(self, old: int, new: int) -> None:
        for folder in self.read(lambda: Watches(self._source).of(old), []):
            self._library.watches.add(new, folder)

    def adopted(self, old: Document, new: Document) -> None:
        if old.origin is not None:
            self._library.documents.set_origin(new, old.origin, old.stamp)


def salvage(library: "Library") -> list[str]:
    """Takes what can be read of each set-aside database; gives what to tell the user. The caller holds the lock."""
    directory, folders, losses = library.directory, pending(library.directory), 0
    for folder in folders:
        losses += _salvage(library, folder / directory.database.name)
    library.storage.remember_former_folders()
    known = set(library.database.column("SELECT digest FROM contents"))
    for digest in directory.stored_digests() - known:
        _put_up_for_reading(library, digest)
    for folder in folders:
        (folder / _PENDING).unlink()
    lost = "Some chats, settings or watched folders may be missing. " if losses else ""
    return [
        f"The library's database was damaged or missing. {format_count(len(known), 'document')} came back from it, "
        f"and the others are being opened again from the library's copies. {lost}The caches will be rebuilt. "
        f"The old database lies in {folders[-1]} until you next remove something."
    ]


def _salvage(library: "Library", damaged: Path) -> int:
    """From a copy, which a migration may change. Gives the number of things that could not be read."""
    if not damaged.is_file():
        return 1
    with temporary_path(library.folder) as copy, ExitStack() as stack:
        shutil.copy(damaged, copy)
        try:
            source = stack.enter_context(closing(Database(copy, is_copy=True)))
            source.migrate()
        except PrereadError:
            return 1
        salvager = _Salvager(library, source)
        for _ in salvager.run():
            pass
        for name in salvager.read(lambda: source.column("SELECT name FROM settings"), []):
            value = salvager.read(lambda: Settings(source).get(name), None)  # noqa: B023 (it is called at once)
            if value is not None and name != PURGE:
                library.settings.set(name, value)
        return salvager.losses


@dataclass(frozen=True)
class Recovered:
    """A document's file that has lost its text, and waits to be added again."""

    path: Path
    collections: tuple[str, ...]

    def finish(self, keep_in: Path | None = None) -> None:
        if keep_in is not None:
            keep_in.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.replace(keep_in / self.path.name)
        self.path.unlink(missing_ok=True)  # first: a file must never be without its list
        shutil.rmtree(self.path.parents[1], ignore_errors=True)

    def withdraw_from(self, collection: str) -> None:
        if others := [name for name in self.collections if name != collection]:
            with atomic_path(self.path.parents[1] / "collections") as listed:
                listed.write_text(json.dumps(others))
        else:
            self.finish()


def _put_up_for_reading(library: "Library", digest: str) -> None:
    """As recovered/<digest>/file/<its name>, beside a list of its collections."""
    places = library.documents.noted_names(digest) or [(UNNAMED, digest[:12])]
    folder = library.directory.recovered / digest
    for made in (folder.parent, folder, folder / "file"):
        made.mkdir(mode=0o700, exist_ok=True)
    with atomic_path(folder / "collections") as listed:
        listed.write_text(json.dumps(list(dict.fromkeys(collection for collection, _ in places))))
    library.documents.path(digest).replace(folder / "file" / (Path(places[0][1]).name.lstrip(".") or digest[:12]))


def waiting(directory: Directory) -> list[Recovered]:
    """In the order of their import."""
    found = []
    for path in directory.recovered.glob("*/file/*"):
        with suppress(FileNotFoundError):  # another process has just added it
            collections = tuple(json.loads((path.parents[1] / "collections").read_text()))
            found.append((path.stat().st_mtime_ns, Recovered(path, collections)))
    return [recovered for _, recovered in sorted(found, key=lambda pair: pair[0])]
