"""A table of a flowing format is a grid in which a spanning cell stands in each of its places."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from preread.documents.cleaning import one_line
from preread.text.cells import is_closing_sign, is_currency, is_figure

_MOST_HEAD_ROWS = 6


@dataclass(eq=False, slots=True)
class Cell:
    """Two cells with the same text are not one."""

    text: str = ""


Grid = Sequence[Sequence[Cell]]


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    width = max(map(len, rows))
    lines = [markdown_row(row, width) for row in rows]
    return "\n".join([lines[0], "|" + "---|" * width, *lines[1:]])


def markdown_row(row: Sequence[str], width: int) -> str:
    cells = [one_line(cell).replace("|", "\\|") for cell in row] + [""] * (width - len(row))
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def texts_of(row: Sequence[Cell]) -> list[str]:
    """Give a row's texts. That of a cell over several columns stands in the first."""
    return [cell.text if cell is not before else "" for before, cell in pairwise([None, *row]) if cell]


def has_span(row: Sequence[Cell]) -> bool:
    return any(one is other and one.text for one, other in pairwise(row))


def joined_heads(rows: Grid) -> list[str]:
    """Give each column one head, of all the cells above it."""
    columns = range(max(map(len, rows)))
    heads = (dict.fromkeys(row[at] for row in rows if at < len(row)) for at in columns)
    return [" ".join(cell.text for cell in head if cell.text) for head in heads]


def table_of(grid: Grid) -> str:
    """Write the grid as Markdown. In a table of amounts each column gets its whole head, and each amount its signs."""
    width = max(map(len, grid), default=0)
    rows = [[*row, *(Cell() for _ in range(width - len(row)))] for row in grid if any(cell.text for cell in row)]
    first = next((at for at, row in enumerate(rows) if any(map(is_figure, texts_of(row)[1:]))), None)
    if first is None or first > _MOST_HEAD_ROWS or not _is_set_like_a_statement(rows, first):
        return markdown_table([texts_of(row) for row in rows] or [[""]])
    while first and not any(texts_of(rows[first - 1])[1:]):  # a section's title
        first -= 1
    titles = [row for row in rows[:first] if not any(texts_of(row)[1:])]
    head_rows = [row for row in rows[:first] if row not in titles]
    head = joined_heads(head_rows) if head_rows else [""] * width
    columns = _merged([list(column) for column in zip(head, *map(_with_signs, rows[first:]), strict=True)])
    return "\n\n".join([*(row[0].text for row in titles), markdown_table(list(zip(*columns, strict=True)))])


def _is_set_like_a_statement(rows: Grid, first: int) -> bool:
    return any(map(has_span, rows[:first])) or any(
        is_currency(cell.text) or is_closing_sign(cell.text) for row in rows[first:] for cell in row
    )


def _with_signs(row: Sequence[Cell]) -> list[str]:
    texts = texts_of(row)
    for at in range(len(texts) - 1):
        if is_currency(texts[at]) and texts[at + 1]:
            texts[at : at + 2] = "", texts[at] + texts[at + 1]
        elif texts[at] and is_closing_sign(texts[at + 1]):
            texts[at : at + 2] = texts[at] + texts[at + 1], ""
    return texts


def _merged(columns: list[list[str]]) -> list[list[str]]:
    """Join the neighbours that have one head and never share a row, and drop those that only make space."""
    kept = [columns[0]]
    heads = [column[0] for column in columns[1:] if any(column[1:])]
    for column in (each for each in columns[1:] if any(each[1:]) or not any(h.startswith(each[0]) for h in heads)):
        last = kept[-1]
        is_apart = not any(one and other for one, other in zip(last[1:], column[1:], strict=True))
        if is_apart and last[0] == column[0] and (len(kept) > 1 or not any(column[1:])):
            kept[-1] = [one or other for one, other in zip(last, column, strict=True)]
        else:
            kept.append(column)
    return kept
