"""The SQLite file: its version, its transactions, and its errors in a user's words."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from preread.errors import PrereadError
from preread.library import schema

_ADVICE = {
    sqlite3.SQLITE_FULL: "the disk is full. Nothing was lost; free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk refused a read or a write, and may be full. Nothing was lost",
    sqlite3.SQLITE_READONLY: "it is read-only. Make its folder writable, or use another data directory",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened or made. Check that its folder is writable",
    sqlite3.SQLITE_BUSY: "another program has kept it locked. Try again when that has finished",
}


class DamagedDatabase(PrereadError):
    pass


def suspicion_path(path: Path) -> Path:
    """This file is there from when a query met damage until the next start has looked into it."""
    return path.with_name(f"{path.name}-suspect")


class Database:
    """One connection, for the thread that made it."""

    def __init__(self, path: Path, is_copy: bool = False) -> None:
        """A copy is read as far as it can be, and leaves no other file behind."""
        self.path, self._is_copy = path, is_copy
        with self._explained():
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        try:
            self._connection.create_function("casefold", 1, str.casefold, deterministic=True)
            # Readers wait while a transaction overflows the page cache, so that has 64 MiB.
            for pragma in (f"writable_schema = {is_copy:d}", "secure_delete = ON", "cache_size = -65536"):
                self.run(f"PRAGMA {pragma}")
            if (version := self.version()) > len(schema.MIGRATIONS):
                raise PrereadError(
                    f"{'The backup' if is_copy else f'The library at {path}'} was written by a newer Preread (format "
                    f"{version}; this one reads up to {len(schema.MIGRATIONS)}). Update Preread to open it."
                )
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

    def migrate(self) -> None:
        """All steps or none. Foreign keys are held only from here on: a step may rebuild a table that others name."""
        if not self.is_current:
            with self.transaction():
                for step in schema.MIGRATIONS[self.version() :]:  # another process may have been first
                    for statement in step.split(";"):
                        self.run(statement)
                self.run(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")
        self.run("PRAGMA foreign_keys = ON")

    def copy_to(self, path: Path) -> None:
        self.run("VACUUM INTO ?", str(path))

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(), self._explained():
            self._connection.executemany(statement, rows)

    def revision(self) -> tuple[int, int, bool]:
        """Changes whenever this connection or any other has written, or a transaction has ended."""
        return self.column("PRAGMA data_version")[0], self._connection.total_changes, self._connection.in_transaction

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(statement, *values)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One inside another is part of the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_DBMOVED:
                raise PrereadError(f"The library at {self.path} has been moved or set aside. Start again.") from error
            if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise PrereadError(f"The library at {self.path} cannot be used: {_ADVICE.get(code, error)}.") from error
            if not self._is_copy:
                with suppress(OSError):
                    suspicion_path(self.path).touch()
            raise DamagedDatabase(
                f"The library at {self.path} is damaged ({error}). At its next start Preread recovers what it holds."
            ) from error
