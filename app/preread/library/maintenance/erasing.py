"""Erase the last traces of what the user has removed."""

import uuid
from contextlib import closing, suppress

from preread.library.database import Database, Unwritable
from preread.library.directory import PATIENCE_S, Directory
from preread.library.maintenance.integrity import has_its_pages, is_sound
from preread.library.maintenance.snapshots import Snapshots
from preread.library.settings import Settings

# The names of settings. Each says that something was removed, and where traces of it may be left.
EVERYWHERE, BESIDE_THE_TEXT = "purge", "purge beside the text"

_BESIDE_THE_TEXT = ("collections", "watches", "seen", "chats", "turns")


def ask_for_purge(settings: Settings, where: str) -> None:
    """Ask in the removal's transaction. The value tells it from a removal that comes during the purge."""
    settings.set(where, uuid.uuid4().hex)


def purge(database: Database, directory: Directory, patience_s: float = PATIENCE_S) -> None:
    """Erase the removed text from the database's unused pages, and delete every older copy, which holds it too."""
    settings = Settings(database)
    if not (asked := {where: value for where in (EVERYWHERE, BESIDE_THE_TEXT) if (value := settings.get(where))}):
        return
    with directory.snapshotting(patience_s):
        if not (is_sound(database, with_text=False) and has_its_pages(database)):  # then the snapshot is needed first
            raise database.damage("it failed its checks")
        older = *directory.backups.glob("library-*.sqlite3"), *directory.set_aside.glob("*/library.sqlite3*")
        for copy in (*directory.snapshot.parent.glob("*"), *older):
            copy.unlink(missing_ok=True)
        if EVERYWHERE in asked:
            database.run("VACUUM")
        else:
            _rewrite(directory, _BESIDE_THE_TEXT)
        with database.transaction():
            for where in (where for where, value in asked.items() if settings.get(where) == value):
                settings.delete(where)
        with suppress(Unwritable, OSError):  # the erasure is complete, and the next snapshot is due at once
            Snapshots(database, directory).take(with_text=False)  # its pages have just been checked


def _rewrite(directory: Directory, tables: tuple[str, ...]) -> None:
    """Empty and refill the tables, which zeroes their pages. Unlike VACUUM it blocks only for these few."""
    # A connection of its own has neither foreign keys nor triggers, and the rows come back as they were.
    with closing(Database(directory.database)) as plain, plain.transaction():
        for table in tables:
            plain.run(f"CREATE TEMP TABLE kept_{table} AS SELECT * FROM {table}")
            plain.run(f"DELETE FROM {table}")
            plain.run(f"INSERT INTO {table} SELECT * FROM kept_{table}")
