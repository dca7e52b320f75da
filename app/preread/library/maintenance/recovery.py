"""The database is migrated as it is opened, and replaced when it is damaged."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from preread.atomic import atomic_path, make_private_folder, rename
from preread.errors import PrereadError, describe
from preread.library.copies import noted_names
from preread.library.database import Database, Unwritable, suspicion_path
from preread.library.directory import Directory
from preread.library.documents import Documents
from preread.library.maintenance.integrity import SMALL_BYTES, is_sound, passing_over_damage, refuse_newer
from preread.library.maintenance.mending import Mended, mend
from preread.library.maintenance.waiting import place_to_wait, waiting
from preread.library.settings import Settings
from preread.library.storage import remember_former_folders

_IF_NOT_NEWER = " If no newer one has used it, it is damaged: move that file away, and Preread mends the library."
_WHAT_TABLES_HOLD = {
    "collections": "collections",
    "contents": "documents",
    "documents": "documents",
    "chats": "chats",
    "turns": "chats",
    "cells": "tables",
    "watches": "watched folders",
    "settings": "settings",
    "segments": "caches",
    "segment_uses": "caches",
    "checkpoints": "caches",
}


@dataclass(frozen=True)
class Opened:
    database: Database
    notice: str | None = None  # of damage
    has_lost: bool = False


def open_database(directory: Directory, is_first: bool) -> Opened:
    """Open the database, or a copy in memory where the disk takes neither a repair nor a migration."""
    if is_first and _is_damaged(directory):
        try:
            with directory.writing(), _without_window(directory, "is damaged"):
                if _is_damaged(directory):  # another process may have been first
                    return _replace(directory)
        except (Unwritable, OSError) as error:
            mended = _mended(directory)
            notice = f"The library's database is damaged, and the mended one cannot be saved. {describe(error)}"
            mended.database.refuse_writes(notice)
            return Opened(mended.database, f"{notice} {_losses(mended)}".strip(), bool(mended.doubtful))
    return Opened(_current(directory, is_first))


def _current(directory: Directory, may_migrate: bool) -> Database:
    if not directory.database.exists():
        with directory.writing():
            directory.database.touch(0o600)
    with ExitStack() as failing:
        database = failing.enter_context(closing(Database(directory.database)))
        refuse_newer(database, f"The library at {directory.database}", _IF_NOT_NEWER)
        if database.version() and not database.is_current:
            try:
                if not may_migrate:
                    raise Unwritable("Start Preread again.")
                _migrate(directory, database)
            except (Unwritable, OSError) as error:
                stand_in = database.in_memory()
                stand_in.migrate()
                stand_in.refuse_writes(f"The library can only be read until it has been upgraded. {describe(error)}")
                return stand_in
        database.migrate()
        failing.pop_all()
    return database


def _migrate(directory: Directory, database: Database) -> None:
    with directory.writing():
        if not database.is_current:
            with _without_window(directory, "needs an upgrade"):  # an older release would write no checksums
                make_private_folder(directory.backups)
                with atomic_path(directory.backups / f"library-{database.version()}.sqlite3", private=True) as backup:
                    database.copy_to(backup)
                database.migrate()


@contextmanager
def _without_window(directory: Directory, state: str) -> Iterator[None]:
    """Refuse while another process has its window open. This process's window does not count."""
    try:
        lock = directory.window_lock.acquire(timeout=0)
    except Timeout:
        raise PrereadError(f"The library at {directory.database} {state}. Close Preread's window first.") from None
    with lock:
        yield


def _unfinished(directory: Directory) -> list[Path]:
    """Give the marks that the first release left beside a set-aside database until it had copied all of it."""
    return sorted(directory.set_aside.glob("*/pending"))


def _mended(directory: Directory) -> Mended:
    marks = _unfinished(directory)
    return mend(marks[0].with_name(directory.database.name) if marks else directory.database, directory.snapshot)


def _is_damaged(directory: Directory) -> bool:
    if _unfinished(directory):
        return True
    path, suspicion = directory.database, suspicion_path(directory.database)
    with passing_over_damage(), closing(Database(path if path.exists() else None)) as database:
        refuse_newer(database, f"The library at {path}", _IF_NOT_NEWER)
        if not database.run("SELECT 1 FROM sqlite_master") and not database.version():  # new, deleted or emptied
            return directory.snapshot.exists() or bool(directory.stored_digests())
        is_whole = suspicion.exists() or not database.is_current or path.stat().st_size <= SMALL_BYTES
        if not is_sound(database, with_text=is_whole) or (os.access(path, os.W_OK) and database.forbids_writing()):
            return True
        with suppress(OSError):
            suspicion.unlink(missing_ok=True)
        return False
    return True


def _replace(directory: Directory) -> Opened:
    """Put the mended file in place as the last step, so that after a crash the next start does it all again."""
    mended = _mended(directory)
    with closing(mended.database) as database, atomic_path(directory.database, private=True) as new:
        if "settings" in mended.doubtful:
            remember_former_folders(Settings(database), directory)
        database.copy_to(new)
        if mended.doubtful & {"contents", "documents"}:
            for digest in directory.stored_digests() - set(database.column("SELECT digest FROM contents")):
                rename(directory.documents / digest, place_to_wait(directory, digest, noted_names(directory, digest)))
        kept, losses = _set_aside(directory), _losses(mended)
    for mark in (*_unfinished(directory), suspicion_path(directory.database)):
        mark.unlink(missing_ok=True)
    said = ["The library's database was damaged or missing, and has been mended."]
    said += [losses or "Nothing was lost."]
    said += ["Documents that it lacks are added again from the library's copies."] if waiting(directory) else []
    said += [f"The old database lies in {kept} until you next remove something."] if kept else []
    return Opened(_current(directory, may_migrate=True), " ".join(said), bool(mended.doubtful))


def _set_aside(directory: Directory) -> Path | None:
    if not directory.database.exists():
        directory.journal.unlink(missing_ok=True)  # it would be played back into the new database
        return None
    folder = directory.set_aside / f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:6]}"
    directory.make_folder(folder)
    try:
        shutil.copy(directory.database, folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if directory.journal.exists():
        rename(directory.journal, folder / directory.journal.name)
    return folder


def _losses(mended: Mended) -> str:
    def kinds(tables: frozenset[str]) -> str:
        return ", ".join(dict.fromkeys(kind for table, kind in _WHAT_TABLES_HOLD.items() if table in tables))

    said = []
    if behind := kinds(mended.behind):
        since = "" if mended.since is None else time.strftime(" since %Y-%m-%d %H:%M", time.localtime(mended.since))
        said.append(f"Changes{since} may be missing from: {behind}.")
    if unchecked := kinds(mended.unchecked):
        said.append(f"It had no snapshot of these, so they may be incomplete or altered: {unchecked}.")
    if "caches" in kinds(mended.doubtful):
        said.append("Documents whose caches are missing will be read again.")
    if Documents(mended.database).incomplete():
        said.append("Some pages have lost their text.")
    return " ".join(said)
