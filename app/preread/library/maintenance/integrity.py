"""Tell whether a database holds what Preread wrote into it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache

from preread.errors import PrereadError
from preread.library import checksums, schema
from preread.library.database import Database, Unavailable
from preread.library.maintenance.legible import legibility

SMALL_BYTES = 16 << 20  # up to this size, a database is checked whole at each start and copied after each change
TEXT_TABLES = ("pages", "words", "vectors")  # they are most of the file, and can be made again from the stored copies

_MOST_FORMATS = 9999  # a larger number in the header is no release's


class NewerFormat(Unavailable):
    pass


@dataclass(frozen=True)
class _Format:
    tables: dict[str, list[str]]
    definitions: set[tuple[str, ...]]


def _definitions(database: Database) -> set[tuple[str, ...]]:
    rows = database.run("SELECT type, name, tbl_name, sql FROM sqlite_master")
    return {tuple(" ".join(str(value).split()) for value in row) for row in rows}


@cache
def _format(*steps: str) -> _Format:
    with closing(Database(None)) as empty:
        empty.build(len(steps))
        return _Format(empty.tables(), _definitions(empty))


def refuse_newer(database: Database, name: str, advice: str = "") -> None:
    if len(schema.MIGRATIONS) < (version := database.version()) <= _MOST_FORMATS:
        raise NewerFormat(
            f"{name} was written by a newer Preread (format {version}; this one reads up to "
            f"{len(schema.MIGRATIONS)}). Update Preread to open it.{advice}"
        )


@contextmanager
def passing_over_damage() -> Iterator[None]:
    """End the block at damage, which can show as any error of a query. A disk that fails or is locked still raises."""
    try:
        yield
    except Unavailable:
        raise
    except (PrereadError, MemoryError):
        pass


def has_its_sum(database: Database, table: str, columns: list[str]) -> bool:
    """Compare the table with its sum in one statement, so that no write comes between them."""
    statement = f"SELECT ({checksums.sum_query(table, columns)}) = (SELECT value FROM checksums WHERE name = ?)"
    with passing_over_damage():
        return database.column(statement, table) == [1]
    return False


def has_its_pages(database: Database) -> bool:
    with passing_over_damage():
        return all(map(checksums.is_whole_page, database.rows("SELECT * FROM pages")))
    return False


def recorded_sums(database: Database) -> dict[str, int]:
    """Give the sums, which change with what the tables hold, or none where they cannot be read."""
    with passing_over_damage():
        return dict(database.run("SELECT name, value FROM checksums NOT INDEXED"))
    return {}


def is_sound(database: Database, with_text: bool) -> bool:
    """Check the database. Without the text, the time goes by the chats and not by the documents."""
    with passing_over_damage():
        return _is_sound(database, with_text)
    return False


def _is_sound(database: Database, with_text: bool) -> bool:
    version = database.version()
    if not 0 < version <= len(schema.MIGRATIONS) or database.column("PRAGMA journal_mode") == ["wal"]:
        return False
    expected, has_sums = _format(*schema.MIGRATIONS[:version]), version >= checksums.FIRST_FORMAT
    if not expected.definitions <= _definitions(database):
        return False
    tables = {name: columns for name, columns in expected.tables.items() if with_text or name not in TEXT_TABLES}
    if any(database.column(f"PRAGMA integrity_check({part})") != ["ok"] for part in (["1"] if with_text else tables)):
        return False
    if not has_sums:
        is_legible = (all(map(legibility(database, name), database.rows(f"SELECT * FROM {name}"))) for name in tables)
        return all(is_legible) and not database.run("PRAGMA foreign_key_check")
    if with_text and not has_its_pages(database):
        return False
    return all(has_its_sum(database, name, tables[name]) for name in filter(checksums.is_summed, tables))
