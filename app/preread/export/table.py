"""A table of answers is written as CSV or XLSX. In both, text stays text."""

import csv
import io
import pickle
import time
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path

from preread.atomic import atomic_path
from preread.child import Child, ChildLost
from preread.errors import PrereadError
from preread.export.markers import cell_text
from preread.export.values import Value, value_of
from preread.export.workbook import Rows, workbook_of
from preread.library.cells import Cell
from preread.library.documents import Document
from preread.own_files import check_target
from preread.text.columns import Column, ColumnType, columns_of

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_TIMEOUT_S = 600


def export_table(
    path: Path,
    documents: Sequence[Document],
    lines: Sequence[str],
    cells: Mapping[tuple[int, str], Cell],
    in_child: bool = False,
) -> None:
    """Write the format that the path's ending names. `lines` are the questions, each with its type's tag if it has one.

    A cell that has not been asked is empty. `in_child` does the work in another process, and so leaves the
    interpreter's lock to the window.
    """
    check_target(path)
    columns, is_workbook = columns_of(lines), path.suffix.lower() == ".xlsx"
    rows = [(each.name, [cells.get((each.id, column.question)) for column in columns]) for each in documents]
    if in_child:
        try:
            with Child(_TIMEOUT_S) as child:
                content = child.call(_from_pickles, is_workbook, columns, list(map(_pickled, rows)))
        except ChildLost as loss:
            raise PrereadError(f"The program that writes the table {loss}.") from None
    else:
        content = _content(is_workbook, columns, rows)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _pickled(row: object) -> bytes:
    time.sleep(0.0002)  # pickling holds the interpreter's lock too, so the window gets it between the rows
    return pickle.dumps(row)


def _from_pickles(is_workbook: bool, columns: Sequence[Column], rows: Sequence[bytes]) -> bytes:
    return _content(is_workbook, columns, [pickle.loads(row) for row in rows])


def _content(is_workbook: bool, columns: Sequence[Column], rows: Rows) -> bytes:
    return workbook_of(columns, rows) if is_workbook else _csv(columns, rows)


def _csv(columns: Sequence[Column], rows: Rows) -> bytes:
    """Write CSV, which has no notes: a typed column's answers stand beside its values. A BOM says UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["Document", *(_as_text(head) for column in columns for head in _heads(column))])
    for name, cells in rows:
        fields = (field for column, cell in zip(columns, cells, strict=True) for field in _fields(column, cell))
        writer.writerow([_as_text(name), *fields])
    return text.getvalue().encode("utf-8-sig")


def _heads(column: Column) -> list[str]:
    more = {ColumnType.TEXT: [], ColumnType.NUMBER: ["unit", "answer"]}.get(column.type, ["answer"])
    return [column.question, *(f"{column.question} ({word})" for word in more)]


def _fields(column: Column, cell: Cell | None) -> list[str]:
    if cell is None:
        return [""] * len(_heads(column))
    if column.type is ColumnType.TEXT:
        return [_as_text(cell_text(cell))]
    value = value_of(cell, column.type)
    unit = [_as_text(value.full_unit + f" ({value.bound})" * bool(value.bound))] * (column.type is ColumnType.NUMBER)
    reason = f" [no value, because {value.reason}]" if value.reason and cell.is_stated else ""
    return [_plain(value), *unit, _as_text(cell_text(cell) + reason)]


def _plain(value: Value) -> str:
    match value.value:
        case bool(is_so):
            return "yes" if is_so else "no"
        case date() as day:
            return day.isoformat()
        case Decimal() as number:
            return f"{number.normalize():f}"
    return ""


def _as_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
