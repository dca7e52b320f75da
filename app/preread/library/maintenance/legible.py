"""Tell whether a row that no checksum vouches for can at least be used."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from preread.documents.formats import Format
from preread.documents.text import Heading, Unit
from preread.library.chats import turn_from_row
from preread.library.database import Database
from preread.library.places import Cut

_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
_DECODERS: dict[str, Callable[[Sequence[Any]], object]] = {
    "contents": lambda row: (Format(row[2]), [Heading(**each) for each in json.loads(row[5])], json.loads(row[6])),
    "pages": lambda row: Unit(row[4]),
    "places": lambda row: [Cut(*cut) for cut in json.loads(row[3])],
    "turns": lambda row: turn_from_row(row[2:]),
    "cells": lambda row: turn_from_row(row[1:]),
    "settings": lambda row: json.loads(row[1]),
}


def legibility(database: Database, table: str) -> Callable[[Sequence[Any]], bool]:
    """Give the test for that table's rows, as this database defines the table."""
    columns = database.run('SELECT type, "notnull" OR pk FROM pragma_table_info(?)', table)
    kinds = [_TYPES[name] if is_required else _TYPES[name] | None for name, is_required in columns]
    decode = _DECODERS.get(table, len)

    def is_legible(row: Sequence[Any]) -> bool:
        try:
            decode(row)
        except (ValueError, TypeError, KeyError, AttributeError):
            return False
        return all(map(isinstance, row, kinds))

    return is_legible
