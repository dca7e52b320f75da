"""A table of answers is written as CSV or XLSX. In both, text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import xlsxwriter

from preread.atomic import atomic_path
from preread.errors import PrereadError
from preread.export.markers import cell_note, cell_text
from preread.library.cells import Cell
from preread.library.documents import Document
from preread.own_files import check_target

_MOST_CHARACTERS = 32_767  # of one of Excel's cells, and of a note
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def export_table(
    path: Path, documents: Sequence[Document], questions: Sequence[str], cells: Mapping[tuple[int, str], Cell]
) -> None:
    """Write the format that the path's ending names. A cell that has not been asked is empty."""
    check_target(path)
    found = [[cells.get((document.id, question)) for question in questions] for document in documents]
    rows = [["Document", *questions]]
    for document, answers in zip(documents, found, strict=True):
        rows.append([document.name, *("" if cell is None else cell_text(cell) for cell in answers)])
    content = _xlsx(rows, found) if path.suffix.lower() == ".xlsx" else _csv(rows)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    """Write CSV, which has no types: an apostrophe keeps a spreadsheet from running a cell, and a BOM says UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([f"'{c}" if c.lstrip().startswith(_FORMULA_STARTS) else c for c in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _xlsx(rows: Sequence[Sequence[str]], cells: Sequence[Sequence[Cell | None]]) -> bytes:
    """Write a workbook in which each cell's quotes are its note."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, plain = book.add_worksheet("Answers"), {"text_wrap": True, "valign": "top", "num_format": "@"}
        styles = book.add_format(plain), book.add_format(plain | {"bold": True})
        sheet.set_column(0, len(rows[0]) - 1, 44)
        sheet.freeze_panes(1, 1)
        for line, row in enumerate(rows):
            for column, text in enumerate(row):
                cell = cells[line - 1][column - 1] if line and column else None
                note = "" if cell is None else cell_note(cell)
                if max(len(text), len(note)) > _MOST_CHARACTERS:
                    raise PrereadError(f"An answer in the row {row[0]} is too long for Excel. Export the table as CSV.")
                sheet.write_string(line, column, text, styles[line == 0])
                if note:
                    sheet.write_comment(line, column, note, {"x_scale": 3, "y_scale": 2})
    return content.getvalue()
