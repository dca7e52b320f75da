"""SQLite has no checksums, so Preread keeps them inside the database. docs/storage.md gives their definition."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from xxhash import xxh3_64_intdigest

FIRST_FORMAT = 2  # the first that has them
_UNSUMMED = ("checksums", "pages", "vectors")  # their rows have checksums of their own, so that one can be lost alone


def checksum(*values: object) -> int:
    """Give a hash of 63 bits, which fits SQLite's integers."""
    return xxh3_64_intdigest(ascii(values).encode()) >> 1


def page_checksum(digest: str, number: int, label: str, text: str, unit: str, ocr: int, boxes: bytes) -> int:
    """Hash a page's row. Damage can give a value another type, and that must not raise."""
    long = [xxh3_64_intdigest(text.encode() if isinstance(text, str) else ascii(text).encode())]
    long += [xxh3_64_intdigest(boxes if isinstance(boxes, bytes) else ascii(boxes).encode())]
    return checksum(digest, number, label, unit, ocr, *long)


def is_whole_page(row: Sequence[Any]) -> bool:
    return bool(page_checksum(*row[:7]) == row[7])


class _TableSum:
    """The sum is the exclusive or of the rows' checksums, so a row is put in or taken out without the others."""

    def __init__(self) -> None:
        self._sum = 0

    def step(self, *row: object) -> None:
        self._sum ^= checksum(*row)

    def finalize(self) -> int:
        return self._sum


def register(connection: sqlite3.Connection) -> None:
    connection.create_function("page_checksum", 7, page_checksum, deterministic=True)
    connection.create_function("toggled", -1, lambda total, *row: total ^ checksum(*row), deterministic=True)
    connection.create_aggregate("table_sum", -1, _TableSum)


def is_summed(table: str) -> bool:
    return table not in _UNSUMMED


def _arguments(columns: Iterable[str]) -> str:
    """Pass text as its bytes and a blob in hexadecimal, so that no damage can make a function fail to be called."""
    case = "CASE typeof({0}) WHEN 'text' THEN CAST({0} AS BLOB) WHEN 'blob' THEN hex({0}) ELSE {0} END"
    return ", ".join(map(case.format, columns))


def sum_query(table: str, columns: Sequence[str]) -> str:
    return f"SELECT ifnull(table_sum({_arguments(columns)}), 0) FROM {table} NOT INDEXED"


def triggers(table: str, columns: Sequence[str]) -> Iterator[str]:
    """Give the triggers that keep the sum. They are temporary, so the file can be read without Preread's functions."""
    for event, rows in (("INSERT", ["new"]), ("DELETE", ["old"]), ("UPDATE", ["old", "new"])):
        total = "CAST(value AS INTEGER)"
        for row in rows:
            total = f"toggled({total}, {_arguments(f'{row}.{column}' for column in columns)})"
        yield (
            f"CREATE TEMP TRIGGER IF NOT EXISTS {table}_{event} AFTER {event} ON main.{table} "
            f"BEGIN UPDATE checksums SET value = {total} WHERE name = '{table}'; END"
        )
