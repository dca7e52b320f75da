"""A table's column is a question with a type. Its line keeps both, as in "What is the rent? [number]"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class ColumnType(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    YES_NO = "yes/no"


_TAGGED = re.compile(rf"(.+?)((?:\s*\[(?:{'|'.join(ColumnType)})\])+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Column:
    question: str  # all that the model sees of it
    type: ColumnType = ColumnType.TEXT

    @property
    def line(self) -> str:
        return self.question if self.type is ColumnType.TEXT else f"{self.question} [{self.type}]"


def columns_of(lines: Iterable[str]) -> list[Column]:
    """Give a column for each question. One that stands twice keeps its first place, and the last type that it names."""
    columns: dict[str, Column] = {}
    for line in filter(None, map(str.strip, lines)):
        if tagged := _TAGGED.fullmatch(line):
            columns[tagged[1]] = Column(tagged[1], ColumnType(tagged[2].rpartition("[")[2][:-1].casefold()))
        else:
            columns.setdefault(line, Column(line))
    return list(columns.values())


def types_of(lines: Iterable[str]) -> dict[str, ColumnType]:
    return {column.question: column.type for column in columns_of(lines)}
