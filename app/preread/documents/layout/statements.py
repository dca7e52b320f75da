"""Find a table of amounts, such as a financial statement. Its figures set its columns, whatever its rules and heads."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from preread.documents.layout.amounts import cells_of, has_amounts
from preread.documents.layout.column_heads import Column, heads_above, meets, with_empty_columns
from preread.documents.layout.fragments import Fragment, Row, is_right_to_left, space_between
from preread.documents.layout.rules import Rule
from preread.documents.layout.tables import Cells, columns_of
from preread.text.cells import is_amount, is_value, is_year

Line = list[list[Fragment]]
"""A line has a cell for the label and one for each column."""

_MOST_SPACE = 2.6  # line heights between two rows
_MOST_LABELS = 6  # rows without an amount, one after another
_NOTE = re.compile(r"\(\d\)")
_MEASURE = re.compile(r"\d+[.,]\d+ \w+")
_DATED = re.compile(r"(?:19|20)\d\d")


def statement_in(rows: Sequence[Row], rules: Sequence[Rule]) -> tuple[range, Cells] | None:
    """Give the first one's rows and cells. Its first row of cells is its head, which may be empty."""
    parted, start = [cells_of(row) for row in rows], 0
    if not any(map(has_amounts, parted)):
        return None
    parted[:-1] = map(_with_note_marks, parted, parted[1:])
    while start < len(rows):
        if not has_amounts(parted[start]):
            start += 1
            continue
        body = range(_start_of_body(parted, start), _end_of_body(parted, start))
        if found := _statement(parted, body, rules):
            return found
        start = body.stop
    return None


def _with_note_marks(row: Row, below: Row) -> Row:
    """Mark as raised the (1) that a head has on a line of its own, in small print: it is no negative amount."""
    if len(row) < 2 or not all(_NOTE.fullmatch(f.text) and f.height < 0.9 * below[-1].height for f in row[1:]):
        return row
    return [row[0], *(Fragment([each.words[0]._replace(text=f"^{each.text}")]) for each in row[1:])]


def _start_of_body(rows: Sequence[Row], start: int) -> int:
    """Take in the rows between the head and the first amounts that have words or measures, such as 11.3 years."""
    pitch = rows[start + 1][0].middle - rows[start][0].middle if start + 1 < len(rows) else 0

    def is_row(at: int) -> bool:
        row, above = rows[at], rows[at - 1] if at else []
        if not _is_labelled(row, rows[at + 1]) or space_between(row, rows[at + 1]) > 1:
            return False
        is_like_a_row = (
            len(above) >= len(row) and meets(above[0], row[0]) and row[0].middle - above[0].middle > 0.95 * pitch
        )
        return all(_MEASURE.fullmatch(cell.text) for cell in row[1:]) or (is_like_a_row and row[0].text[0] != "(")

    while start and is_row(start - 1):
        start -= 1
    return start


def _is_labelled(row: Row, neighbour: Row) -> bool:
    """Say whether it has a label where its neighbour has, and behind that cells that are no dates and span nothing."""
    are_cells = not any(
        _DATED.search(cell.text) or sum(meets(cell, other) for other in neighbour) > 1 for cell in row[1:]
    )
    return len(row) > 1 and row[0].has_words and meets(row[0], neighbour[0]) and are_cells and not has_amounts(row)


def _end_of_body(rows: Sequence[Row], start: int) -> int:
    amounts, end = _values(rows[start]), start + 1
    for at in range(start + 1, len(rows)):
        row, edge = rows[at], min(each.right for each in amounts)
        if space_between(rows[at - 1], row) > _MOST_SPACE or at - end >= _MOST_LABELS or any(f.block for f in row):
            break
        is_lone_total = len(row) == 1 and is_amount(row[0].text) and row[0].right > edge - row[0].height
        is_next = at == end and space_between(rows[at - 1], row) < 0.8
        has_years = is_next and row[0].has_words and row[0].text[0] != "(" and _values(row) == row[1:] != []
        if has_amounts(row) or has_years or (is_lone_total and not is_year(row[0].text)):
            values = _values(row) or row
            is_aligned = any(meets(value, other) for value in values for other in amounts)
            if (at > end and not is_aligned) or (
                row[0].has_words and row[0].left < edge < row[0].right - row[0].height
            ):
                break
            amounts, end = [*amounts[-40:], *values], at + 1
        elif is_next and _is_labelled(row, rows[at - 1]):
            end = at + 1
        else:
            is_next_head = at > end and sum(cell.has_words for cell in row) > 2
            is_among_amounts = row[-1].right > edge - row[0].height
            if is_next_head or (is_among_amounts and not _is_within_body(row, rows[at - 1], amounts)):
                break
    last = rows[end - 1]
    while end < len(rows) and _ends_label(rows[end], rows[end - 1], last):
        end += 1
    return end


def _values(row: Row) -> Row:
    return [cell for cell in row[1:] if is_value(cell.text)]


def _is_within_body(row: Row, before: Row, amounts: Sequence[Fragment]) -> bool:
    """Say whether a row that reaches among the amounts is a section's title or has words for values, and is no head."""
    left, right = min(each.left for each in amounts), max(each.right for each in amounts)
    if len(row) == 1 and row[0].left < left - row[0].height:
        return row[0].right < right - 2 * row[0].height and not row[0].text.endswith(".")
    is_close = space_between(before, row) < 0.8
    return is_close and len(row) > 1 and row[0].right < left and not any(_DATED.search(f.text) for f in row[1:])


def _ends_label(row: Row, before: Row, last: Row) -> bool:
    is_under_label = len(last) > 1 and row[-1].right < last[1].left and not row[0].block
    is_close = row[0].middle - before[0].middle < (1.3 if row[0].text[:1].islower() else 0.8) * row[0].height
    return is_under_label and is_close


def _statement(rows: Sequence[Row], body: range, rules: Sequence[Rule]) -> tuple[range, Cells] | None:
    filled = [rows[at] for at in body if has_amounts(rows[at])]
    values = [cell for row in filled for cell in row[1:]]
    if 2 * sum(is_value(cell.text) for cell in values) < len(values) or not any(is_amount(f.text) for f in values):
        return None
    if sum(each.is_plain or is_value(each.text) for row in filled for each in row) < 0.8 * (len(values) + len(filled)):
        return None
    if is_right_to_left(" ".join(cell.text for row in filled for cell in row)):
        return None
    columns = with_empty_columns(rows, body, _columns(filled), rules)
    first, heads = heads_above(rows, body, columns, rules)
    lines = [_placed(rows[at], columns) for at in range(first.stop, body.stop)]
    if not _is_table(filled, lines, heads):
        return None
    return range(first.start, body.stop), _without_split_columns([heads, *_unwrapped(lines, columns[0].left)])


def _columns(rows: Sequence[Row]) -> list[Column]:
    """Give the columns behind the labels. A row without a label begins in one of them."""
    edge = min(row[1].left for row in rows)
    found = columns_of([row[row[0].right <= edge or row[0].left < edge - 2 * row[0].height :] for row in rows])
    return [Column(*edges) for edges in found]


def _is_table(filled: Sequence[Row], lines: Cells, heads: Line) -> bool:
    """Rule out a matrix, a plot's axes, a table of contents, and prose that happens to end in figures."""
    has_heads = 2 * sum(any(f.has_words or is_year(f.text) for f in head) for head in heads[1:]) >= len(heads) - 1
    has_labels = sum(row[0].has_words or is_year(row[0].text) for row in filled) > 0.5 * len(filled)
    count = sum(bool(cell) for line in lines for cell in line[1:])
    is_crowded = sum(len(cell) > 1 for line in lines for cell in line[1:]) > 0.15 * count
    is_numbered = all(row[-1].text.isdecimal() for row in filled) and len(heads) <= 3
    is_contents = is_numbered and all(int(a[-1].text) <= int(b[-1].text) for a, b in pairwise(filled))
    if is_crowded or count < 0.35 * len(filled) * (len(heads) - 1):
        return False
    return count >= 2 if has_heads else has_labels and len(filled) > 1 and count > 2 and not is_contents


def _placed(row: Row, columns: Sequence[Column]) -> Line:
    cells: Line = [[] for _ in range(len(columns) + 1)]
    for number, cell in enumerate(row):
        shares = [min(cell.right, column.right) - max(cell.left, column.left) for column in columns]
        is_label = cell.right < columns[0].left or (number == 0 and cell.left < columns[0].left - cell.height)
        cells[0 if is_label else 1 + shares.index(max(shares))].append(cell)
    return cells


def _unwrapped(lines: Cells, edge: float) -> Cells:
    """Join the lines of a label that wraps. Its amounts may stand on the first, on the last or between them."""
    edge = min(edge, max((each.right for line in lines for each in line[0]), default=edge) + 1)
    middles = [next(cell for cell in line if cell)[0].middle for line in lines]
    pitch = median_high([lower - upper for upper, lower in pairwise(middles)] or [0])
    rows = [lines[0]]
    for before, line in pairwise(lines):
        had_values = _has_values(rows[-1])
        if not (had_values and _has_values(line)) and _goes_on(before, line, edge, pitch, had_values):
            rows[-1] = [upper + lower for upper, lower in zip(rows[-1], line, strict=True)]
        else:
            rows.append(line)
    return rows


def _has_values(line: Line) -> bool:
    return any(is_value(each.text) or _MEASURE.fullmatch(each.text) for cell in line[1:] for each in cell)


def _goes_on(before: Line, line: Line, edge: float, pitch: float, had_values: bool) -> bool:
    """`edge` is where the labels end, and `pitch` how far the rows usually stand apart."""
    upper, lower = (next(cell for cell in each if cell) for each in (before, line))
    step = (lower[0].middle - upper[0].middle) / lower[0].height
    if step < 0.8 or step > 1.6:
        return step < 0.8
    if not line[0] or not before[0]:
        return not line[0] and not _has_values(line)
    if upper[-1].text.endswith(":") or (upper[-1].text.isalnum() and any(before[1:]) and any(line[1:])):
        return False
    word = lower[0].words[0]
    is_full = upper[-1].right + (word.right - word.left) + 2 * lower[0].height > edge
    if word.text[0].islower() or upper[-1].text.endswith((",", " and", " of", " to", " for", " in")):
        return True
    is_tight = step * lower[0].height < 0.88 * pitch
    is_flush = lower[0].left < upper[0].left + 1  # under a section's title the rows are indented
    return is_full and not had_values and (is_tight or (is_flush and len(upper[-1].words) > 5))


def _without_split_columns(cells: Cells) -> Cells:
    """Join neighbours that never share a row and have one head, as a centred dash and the figures beside it do."""
    for at in reversed(range(1, len(cells[0]) - 1)):
        left, right = ([each.text for each in head] for head in cells[0][at : at + 2])
        is_one = (left or right) and (left == right[: len(left)] or right == left[: len(right)])
        if is_one and not any(row[at] and row[at + 1] for row in cells[1:]):
            cells[0][at : at + 2] = [max(cells[0][at : at + 2], key=len)]
            for row in cells[1:]:
                row[at : at + 2] = [row[at] + row[at + 1]]
    return cells if any(row[0] for row in cells) else [row[1:] for row in cells]
