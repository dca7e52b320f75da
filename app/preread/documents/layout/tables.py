"""Find the tables without rules, and write any table as Markdown."""

import re
from collections.abc import Sequence
from itertools import pairwise

from preread.documents.layout.amounts import cells_of
from preread.documents.layout.fragments import Fragment, Row, in_logical_order, is_right_to_left, rows_of
from preread.documents.layout.geometry import Word
from preread.documents.layout.gutters import Gutter
from preread.documents.layout.sheet import Sheet
from preread.text.cells import is_currency

Cells = list[list[list[Fragment]]]
"""Cells are indexed by row, and then by column."""

_WIDE_GAP = 2.0  # line heights: a matrix stands closer
_LEADER = re.compile(r"\.{4,}$")
_MARKER = re.compile(r"[^\w\s$€£(]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]+)\)|(?:\d{1,3}|[a-z]|[ivx]+)\.|\[\d+\]")


def table_band(rows: Sequence[Row], gutter: Gutter) -> tuple[range, Cells] | None:
    parted = [index for index in range(gutter.first, gutter.last) if len(_without_marker(rows[index])) > 1]
    if len(parted) < 2:
        return None
    span = range(parted[0], parted[-1] + 1)
    while span.stop < gutter.last and _goes_on(rows[span.stop - 1], rows[span.stop]):
        span = range(span.start, span.stop + 1)
    band = [cells_of(row) if _has_sign(row) else row for row in rows[span.start : span.stop]]
    columns = columns_of(band)
    if (
        len(parted) * (len(columns) - 1) < 3
        or len(parted) < (0.7 if len(columns) == 2 else 0.4) * len(band)
        or not _could_be_cells([fragment for row in band for fragment in row])
    ):
        return None
    cells: Cells = []
    for before, row in zip([None, *band[:-1]], band, strict=True):
        if before is None or not _goes_on(before, row):
            cells.append([[] for _ in columns])
        for fragment in row:
            at = next((n for n, (_, right) in enumerate(columns) if fragment.left < right), len(columns) - 1)
            cells[-1][at].append(fragment)
    cells = _without_lone_headers(cells)
    filled = sum(bool(cell) for row in cells for cell in row)
    has_names = any(
        sum(any(each.has_words for each in cell) for cell in line) >= max(2, 0.6 * len(line))
        for line in (*cells, *zip(*cells, strict=True))
    )
    is_wide = all(after[0] - before[1] > _WIDE_GAP * band[0][0].height for before, after in pairwise(columns))
    has_names |= is_wide and all(each.is_plain for row in band for each in row) and len(cells[0]) == len(band[0]) > 2
    return (span, cells) if has_names and len(cells) > 1 and filled >= 0.45 * len(cells) * len(cells[0]) else None


def _has_sign(row: Row) -> bool:
    return any(is_currency(word.text) for fragment in row for word in (fragment.words[0], fragment.words[-1]))


def _could_be_cells(fragments: Sequence[Fragment]) -> bool:
    """Rule out a matrix and a plot's axes, which also stand in rows and columns."""
    is_plain = sum(each.is_plain for each in fragments) >= 0.7 * len(fragments)
    return is_plain and not any(each.block for each in fragments)


def _without_marker(row: Row) -> Row:
    """Drop a list's bullet or number, which is no cell."""
    return row[1:] if len(row) > 1 and _MARKER.fullmatch(row[0].text) else row


def _goes_on(before: Row, row: Row) -> bool:
    is_close = row[0].middle - before[0].middle < 1.35 * row[0].height
    is_indented = row[0].left > before[0].left + 0.5 * row[0].height
    return is_close and (is_indented or len(row) == 1) and all(each.text[0].islower() for each in row)


def columns_of(band: Sequence[Row]) -> list[tuple[float, float]]:
    """Give the columns' edges. The fullest rows set them, so that a header over several does not join them."""
    columns: list[tuple[float, float]] = []
    for row in sorted(band, key=len, reverse=True):
        for fragment in row:
            met = [column for column in columns if fragment.left < column[1] and column[0] < fragment.right]
            if len(met) < 2:
                edges = [fragment.left, fragment.right, *(met[0] if met else ())]
                columns = [column for column in columns if column not in met] + [(min(edges), max(edges))]
    return sorted(columns)


def _without_lone_headers(cells: Cells) -> Cells:
    """Rejoin a column that a header set to the left, over figures set to the right, has parted in two."""
    at = 0
    while at < len(cells[0]) - 1:
        is_lone = cells[0][at] and not any(row[at] for row in cells[1:])
        if is_lone and not cells[0][at + 1]:
            cells = [[*row[:at], row[at] + row[at + 1], *row[at + 2 :]] for row in cells]
        at += 1
    return cells


def add_table(sheet: Sheet, cells: Cells) -> None:
    backward = is_right_to_left(" ".join(each.text for row in cells for cell in row for each in cell))
    for number, row in enumerate(cells):
        sheet.write("\n|" if number else "|")
        for cell in reversed(row) if backward else row:
            sheet.write(" ")
            if lines := [words for line in rows_of(cell) if (words := _cell_words(line))]:
                sheet.add_lines(lines, " ")
                sheet.write(" ")
            sheet.write("|")
        if number == 0:
            sheet.write("\n|" + "---|" * len(row))


def _cell_words(line: Row) -> list[Word]:
    words = (word._replace(text=_LEADER.sub("", word.text).replace("|", "\\|")) for each in line for word in each.words)
    return in_logical_order([word for word in words if word.text])
