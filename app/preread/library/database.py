"""The SQLite file has a version and transactions, and its errors are put in a user's words."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from preread.errors import PrereadError
from preread.library import checksums, schema

_PATIENCE_S = 30
_UNWRITABLE = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space, as with `preread storage clear`, and try again",
    sqlite3.SQLITE_IOERR: "the disk refused a read or a write, and may be full",
    sqlite3.SQLITE_READONLY: "it is read-only. Make its folder writable, or use another data directory",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened or made. Check that its folder is writable and its disk not full",
}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class DamagedDatabase(PrereadError):
    pass


class Unavailable(PrereadError):
    """The library cannot be used now, which says nothing about what it holds."""


class Unwritable(Unavailable):
    """The disk is full or read-only."""


def suspicion_path(path: Path) -> Path:
    """Give the file that is there from when a query met damage until the next start has looked into it."""
    return path.with_name(f"{path.name}-suspect")


def _casefold(text: bytes) -> str:
    return text.decode(errors="replace").casefold()


class Database:
    """A database is one connection, and belongs to the thread that made it."""

    def __init__(self, path: Path | None, is_copy: bool = False) -> None:
        """Without a path it lies in memory. A copy is read as far as it can be, and leaves no other file behind."""
        self.path, self._is_copy = path, is_copy
        self.refusal: str | None = None  # why it takes no writes, if it only stands in for the file
        with self._explained():
            self._connection = sqlite3.connect(path or ":memory:", timeout=_PATIENCE_S, isolation_level=None)
        try:
            self._connection.create_function("casefold", 1, _casefold, deterministic=True)
            checksums.register(self._connection)
            for pragma in (
                f"writable_schema = {is_copy:d}",
                "secure_delete = ON",
                "temp_store = MEMORY",  # no text goes to the system's temporary folder
                "recursive_triggers = ON",  # or a row that REPLACE deletes would stay in its table's checksum
                "cache_size = -65536",  # other connections wait while a transaction overflows the page cache
            ):
                self.run(f"PRAGMA {pragma}")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def version(self) -> int:
        return int(self.column("PRAGMA user_version")[0])

    @property
    def is_current(self) -> bool:
        return self.version() == len(schema.MIGRATIONS)

    def tables(self) -> dict[str, list[str]]:
        """Give each table's columns."""
        names = self.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        return {name: self.column("SELECT name FROM pragma_table_info(?)", name) for name in names}

    def build(self, version: int) -> None:
        """Take all the steps up to this format, or none."""
        with self.transaction():
            for step in schema.MIGRATIONS[self.version() : version]:  # another process may have been first
                for statement in step.split(";"):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {version:d}")
            self.sum_tables()

    def sum_tables(self) -> None:
        """Record the tables' checksums: whatever they hold now counts as right from here on."""
        if "checksums" in (tables := self.tables()):
            for table in filter(checksums.is_summed, tables):
                total = checksums.sum_query(table, tables[table])
                self.run(f"INSERT OR REPLACE INTO checksums VALUES (?, ({total}))", table)

    def migrate(self) -> None:
        """Upgrade, and only then keep foreign keys and checksums: a step may rebuild a table that others name."""
        if self.version() < len(schema.MIGRATIONS):
            self.build(len(schema.MIGRATIONS))
        self.run("PRAGMA foreign_keys = ON")
        for table in filter(checksums.is_summed, tables := self.tables()):
            for trigger in checksums.triggers(table, tables[table]):
                self.run(trigger)

    def copy_to(self, path: Path) -> None:
        """Copy it page for page. Other connections go on meanwhile; the caller syncs the file."""
        with self._explained(), closing(sqlite3.connect(path)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            target.execute("PRAGMA synchronous = OFF")
            self._connection.backup(target)

    def in_memory(self) -> "Database":
        copy = Database(None)
        with self._explained():
            self._connection.backup(copy._connection)
        return copy

    def refuse_writes(self, reason: str) -> None:
        self.refusal = reason
        self.run("PRAGMA query_only = ON")

    def forbids_writing(self) -> bool:
        """Say whether SQLite will not even begin to write to the file, which its header can cause."""
        self.run("PRAGMA busy_timeout = 0")
        try:
            self._connection.execute("BEGIN")
            self._connection.execute("DELETE FROM settings WHERE 0")
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_READONLY
        finally:
            self._connection.rollback()
            self.run(f"PRAGMA busy_timeout = {_PATIENCE_S * 1000}")
        return False

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    def rows(self, statement: str) -> Iterator[Any]:
        """Give the rows one by one, where they are too many to be in memory at once."""
        with self._explained():
            yield from self._connection.execute(statement)

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(), self._explained():
            self._connection.executemany(statement, rows)

    def revision(self) -> tuple[int, int, bool]:
        """Give a value that changes whenever any connection has written, or a transaction has ended."""
        return self.column("PRAGMA data_version")[0], self._connection.total_changes, self._connection.in_transaction

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(statement, *values)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all of the block or nothing. A transaction inside another is part of the outer one."""
        if self._connection.in_transaction:
            yield
            return
        try:
            self.run("BEGIN IMMEDIATE")
            yield
            self.run("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    def damage(self, cause: object) -> DamagedDatabase:
        """Make the error to raise, and have the next start look into it."""
        if self.path is not None and not self._is_copy:
            with suppress(OSError):
                suspicion_path(self.path).touch(0o600)
        return DamagedDatabase(f"{self._name} is damaged ({cause}). At its next start Preread mends it.")

    @property
    def _name(self) -> str:
        return "The library" if self.path is None else f"The library at {self.path}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged bytes
            raise self.damage("its tables cannot be made out") from error
        except sqlite3.DatabaseError as error:
            # sqlite3 swallows what one of our functions raises. No stored value makes them raise, but Ctrl+C does.
            if str(error).startswith("user-defined"):
                raise KeyboardInterrupt from error
            raise self._in_plain_words(error) from error

    def _in_plain_words(self, error: sqlite3.DatabaseError) -> PrereadError:
        exact = getattr(error, "sqlite_errorcode", 0)
        code = exact & 0xFF
        if exact == sqlite3.SQLITE_READONLY_DBMOVED:
            return Unavailable(f"{self._name} has been moved or set aside. Start again.")
        if code == sqlite3.SQLITE_BUSY:
            return Unavailable(f"{self._name} is kept locked by another program. Try again when that has finished.")
        if code in _UNWRITABLE:
            return Unwritable(self.refusal or f"{self._name} cannot be used: {_UNWRITABLE[code]}.")
        if code in _DAMAGE:
            return self.damage(error)
        if str(error).startswith("Could not decode to UTF-8"):  # it would quote the text
            return self.damage("a text in it is garbled")
        return PrereadError(f"{self._name} cannot be used: {error}.")
