"""Rows of cells are parted into titles and tables, and each table's head is found."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from preread.documents.flowing.grids import Cell, has_span, joined_heads, texts_of
from preread.text.cells import is_figure, is_value, is_year

_SAMPLE = 30  # rows
_MOST_HEAD_ROWS = 4
_NAME = re.compile(r"[^\W\d].*|(?:19|20)\d\d")  # of a column, though it has digits


class Row(NamedTuple):
    number: int
    cells: Sequence[Cell]  # without the empty ones at its end

    @property
    def filled(self) -> list[str]:
        return [text for text in texts_of(self.cells) if text]


@dataclass(frozen=True)
class Table:
    titles: Sequence[Row]
    head_rows: Sequence[Row]
    body: Sequence[Row]

    @property
    def head(self) -> list[str]:
        return joined_heads([row.cells for row in self.head_rows]) if self.head_rows else []


def tables_in(rows: Sequence[Row]) -> Iterator[Table]:
    """A new table starts where a head follows an empty row."""
    starts = [0, *_later_starts(rows)]
    for start, stop in pairwise([*starts, len(rows)]):
        if part := rows[start:stop]:
            first, end = _head_of(part := _with_groups(part))
            yield Table(part[:first], part[first:end], part[end:])


def _later_starts(rows: Sequence[Row]) -> Iterator[int]:
    gap, body = None, _head_of(rows)[1] if rows else 0
    for at in range(body + 1, len(rows)):
        row = rows[at]
        gap = at if gap is None and row.number > rows[at - 1].number + 1 else gap
        if gap is not None and len(row.filled) > 1:
            if _is_surely_head(rows, at):
                yield gap
            gap = None


def _is_surely_head(rows: Sequence[Row], at: int) -> bool:
    """Say whether the row has only names, most of them over figures."""
    names, (like, unlike) = rows[at].filled, _votes(rows[at], rows[at + 1 : at + 6])
    has_values = any(_shape(text) and not _NAME.fullmatch(text) for text in names)
    return not like and not has_values and 2 * unlike >= max(len(names) - 1, 1)


def _with_groups(rows: Sequence[Row]) -> Sequence[Row]:
    """Spread a head's upper row over the names that repeat below it. A CSV file has no merged cells to say so."""
    for at, (upper, lower) in enumerate(pairwise(rows[:_SAMPLE])):
        names = lower.filled
        if len(set(names)) < len(names) and len(upper.filled) > 1 and _is_head(rows[: at + _SAMPLE], at + 1):
            cells = [*upper.cells, *[Cell()] * (len(lower.cells) - len(upper.cells))]
            for column in range(1, len(cells)):
                cells[column] = cells[column] if cells[column].text else cells[column - 1]
            return [*rows[:at], Row(upper.number, cells), *rows[at + 1 :]]
        if any(_shape(text) == "amount" for text in names):
            break
    return rows


def _head_of(rows: Sequence[Row]) -> tuple[int, int]:
    """Give the first of the head's rows, and the first of the body's. They are one where there is no head."""
    widths = Counter(len(row.cells) for row in rows[: 10 * _SAMPLE] if len(row.filled) > 1)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    first = next((at for at, row in enumerate(rows[:_SAMPLE]) if _is_full(row, usual)), 0)
    lower = (
        at for at in range(first, min(first + 10, len(rows))) if _is_full(rows[at], usual) and _is_surely_head(rows, at)
    )
    if not _is_head(rows, first):
        first = next(lower, first)  # the facts above it may be as wide as it is
    if not _is_head(rows, first):
        # Its last columns may have no name, and the first rows may lack their last cells.
        joined = (at for at in range(first) if rows[first].number - rows[at].number == first - at)
        earlier = (at for at in joined if len(rows[at].filled) > 1 and not _is_fact(rows[at]))
        first = next(earlier, first)
        if not _is_head(rows, first):
            return first, first
    end = first + 1
    while end < min(len(rows) - 1, first + _MOST_HEAD_ROWS) and has_span(rows[end - 1].cells):
        if not _is_head(rows, end):
            break
        end += 1
    while first and has_span(rows[first - 1].cells) and _is_over_columns(rows[first - 1], rows[first]):
        first -= 1
    return first, end


def _is_full(row: Row, width: int) -> bool:
    return len(row.cells) >= width and len(row.filled) >= min(width, max(2, width / 2)) and not _is_fact(row)


def _is_fact(row: Row) -> bool:
    """Say whether it is a line such as "Account:, 4711"."""
    return len(row.filled) == 2 and row.filled[0].endswith(":") and not row.filled[1].endswith(":")


def _is_over_columns(row: Row, below: Row) -> bool:
    return row.number + 1 == below.number and (len(row.filled) > 1 or not row.cells[0].text)


def _is_head(rows: Sequence[Row], at: int) -> bool:
    row, below = rows[at], rows[at + 1 : at + _SAMPLE]
    like, unlike = _votes(row, below)
    if like or unlike:
        return unlike > like
    texts = texts_of(row.cells)
    repeats = any(
        text and text == other for each in below for text, other in zip(texts, texts_of(each.cells), strict=False)
    )
    return not repeats and not any(is_figure(text) for text in texts)


def _votes(row: Row, below: Sequence[Row]) -> tuple[int, int]:
    """Count the columns of figures, dates or codes in which the row is like those below it, and unlike them."""
    like = unlike = 0
    for column, text in enumerate(texts_of(row.cells)):
        shapes = Counter(
            _shape(each.cells[column].text) for each in below if each.cells[column:] and each.cells[column].text
        )
        if text and shapes and (usual := shapes.most_common(1)[0][0]):
            like += _shape(text) == usual
            unlike += _shape(text) not in shapes and (not _shape(text) or is_year(text) or usual == "amount")
    return like, unlike


def _shape(text: str) -> str:
    """Give what the cells of one column have in common, or nothing for words."""
    if is_value(text := text.partition(" [Comment")[0]):
        return "year" if is_year(text) else "amount"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text)) if re.search(r"[\d@]", text) else ""
