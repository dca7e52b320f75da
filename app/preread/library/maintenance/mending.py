"""Make a sound database from a damaged one and its snapshot."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preread.library import checksums, schema
from preread.library.database import Database
from preread.library.maintenance.integrity import has_its_sum, passing_over_damage, recorded_sums, refuse_newer
from preread.library.maintenance.legible import legibility
from preread.library.word_index import WordIndex

UNNAMED = "Recovered"

# These are better made again than taken unchecked.
_OF_CACHES = ("places", "segments", "segment_uses", "checkpoints", "summaries")

# Tables of two different times may not fit together.
_RECONCILE = (
    f"INSERT OR IGNORE INTO collections (id, name) SELECT collection, '{UNNAMED} ' || collection "
    "FROM (SELECT collection FROM documents UNION SELECT collection FROM chats)",
    "DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM documents)",
    "DELETE FROM chats WHERE id NOT IN (SELECT chat FROM turns)",
    "DELETE FROM words WHERE content NOT IN (SELECT id FROM contents)",
)


@dataclass(frozen=True)
class Mended:
    database: Database  # in memory, in today's format; a page that neither file had whole is missing from it
    behind: frozenset[str]  # the tables that lack, or may lack, their latest changes
    unchecked: frozenset[str]  # those that neither file had whole: they hold the rows that were still legible
    since: float | None  # the time of the snapshot, if there was one

    @property
    def doubtful(self) -> frozenset[str]:
        return self.behind | self.unchecked


def mend(damaged: Path, snapshot: Path) -> Mended:
    """Take each table from the damaged file if its checksum still holds there, and else from the snapshot."""
    with ExitStack() as stack:
        latest, saved = _opened(damaged, stack), _opened(snapshot, stack)
        refuse_newer(saved, f"The library's snapshot at {snapshot}")
        mended = Database(None)
        mended.build(_format_of(latest, saved))
        with mended.transaction():
            behind, unchecked = _fill(mended, latest, saved)
            _reconcile(mended)
            mended.sum_tables()
        mended.migrate()
        WordIndex(mended).add_missing()
        since = snapshot.stat().st_mtime if recorded_sums(saved) else None
        return Mended(mended, frozenset(behind), frozenset(unchecked), since)


def _opened(path: Path, stack: ExitStack) -> Database:
    """Open the file. An empty database stands for one that is missing or cannot be opened."""
    with passing_over_damage():
        return stack.enter_context(closing(Database(path if path.is_file() else None, is_copy=True)))
    return stack.enter_context(closing(Database(None)))


def _format_of(latest: Database, saved: Database) -> int:
    """Give the format to mend in. The damaged file's header is believed last."""
    for database in (saved, latest):
        if recorded_sums(database) and checksums.FIRST_FORMAT <= database.version() <= len(schema.MIGRATIONS):
            return database.version()
    return len(schema.MIGRATIONS) if recorded_sums(latest) or recorded_sums(saved) else 1


def _fill(mended: Database, latest: Database, saved: Database) -> tuple[set[str], set[str]]:
    """Give the tables that are behind, and those that are unchecked."""
    tables, behind, unchecked = mended.tables(), set[str](), set[str]()

    def insert(table: str, rows: Iterator[Any]) -> None:
        mended.run_each(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(tables[table]))})", rows)

    def take(table: str, source: Database) -> bool:
        if is_whole := has_its_sum(source, table, tables[table]):
            insert(table, source.rows(f"SELECT {', '.join(tables[table])} FROM {table} NOT INDEXED"))
        return is_whole

    def take_unchecked(table: str) -> None:
        insert(table, filter(legibility(mended, table), _readable(latest, table, tables[table])))
        unchecked.add(table)

    if "checksums" not in tables:  # the first format
        for table in tables.keys() - {"words"}:
            take_unchecked(table)
        return behind, unchecked
    wanted, had = recorded_sums(latest), recorded_sums(saved)
    for table in (name for name in tables if checksums.is_summed(name) and name != "words"):
        source = next((each for each in (latest, saved) if take(table, each)), None)
        if source is None and table not in _OF_CACHES:
            take_unchecked(table)
        elif source is None or (source is saved and wanted.get(table) != had[table]):
            behind.add(table)
        if source is not None and table == "contents":  # the index goes by that table's numbers
            take("words", source)
    for source in (latest, saved):
        rows = _readable(source, "pages", tables["pages"])
        insert("pages", filter(checksums.is_whole_page, rows))
    if "vectors" in tables:  # they are checked as they are used
        insert("vectors", filter(legibility(mended, "vectors"), _readable(latest, "vectors", tables["vectors"])))
    return behind, unchecked


def _readable(source: Database, table: str, columns: list[str]) -> Iterator[Any]:
    """Fetch each row by itself, so that a damaged one costs no other."""
    numbers: set[int] = set()
    for way in ("", "NOT INDEXED"):  # either an index or the table itself may be what is damaged
        with passing_over_damage():
            numbers.update(number for [number] in source.rows(f"SELECT rowid FROM {table} {way}"))
    for number in numbers:
        with passing_over_damage():
            yield from source.run(f"SELECT {', '.join(columns)} FROM {table} WHERE rowid = ?", number)


def _reconcile(mended: Database) -> None:
    for statement in _RECONCILE:
        mended.run(statement)
    turns = "SELECT rowid, row_number() OVER (PARTITION BY chat ORDER BY position) - 1 FROM turns ORDER BY position"
    for number, position in mended.run(turns):  # a lost turn leaves no gap
        mended.run("UPDATE OR REPLACE turns SET position = ?1 WHERE rowid = ?2 AND position != ?1", position, number)
    while orphans := mended.run("PRAGMA foreign_key_check"):
        for table, number, *_ in orphans:
            mended.run(f"DELETE FROM {table} WHERE rowid = ?", number)
