"""A table becomes a workbook: its answers with real numbers, dates and totals, and a sheet of their sources."""

import io
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

import xlsxwriter

from preread.errors import PrereadError
from preread.export.markers import cell_text, doubt, place
from preread.export.totals import affixes, decimals, total_of, typed_note
from preread.export.values import Value, value_of
from preread.library.cells import Cell
from preread.library.chats import Finish
from preread.text.columns import Column, ColumnType

Rows = Sequence[tuple[str, Sequence[Cell | None]]]  # each has a document's name, and a cell for each column

_MOST_CHARACTERS = 32_767  # of one of Excel's cells, and of a note
_FIRST_DAY = date(1900, 3, 1)  # that all spreadsheets count alike
_YES_NO = '"Yes";"Yes";"No"'  # LibreOffice would show 1 and 0; Excel shows TRUE and FALSE in any format
_SOURCES = {"Document": 28, "Question": 36, "Answer": 50, "Page": 20, "Quote": 70, "Remark": 32}  # and their widths


def workbook_of(columns: Sequence[Column], rows: Rows) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        answers = _Sheet(book, "Answers", [("Document", 44), *map(_head, columns)])
        for line, (name, _) in enumerate(rows, start=1):
            answers.write_text(line, 0, name)
        for at, column in enumerate(columns):
            _write_column(answers, at + 1, column, [cells[at] for _, cells in rows])
        sources = _Sheet(book, "Sources", list(_SOURCES.items()))
        cells = (cell for _, cells in rows for cell in cells if cell is not None)
        for line, source in enumerate((source for cell in cells for source in _sources(cell)), start=1):
            for at, text in enumerate(source):
                sources.write_text(line, at, text)
    return content.getvalue()


def _head(column: Column) -> tuple[str, int]:
    return column.question, 44 if column.type is ColumnType.TEXT else 28


def _write_column(sheet: "_Sheet", at: int, column: Column, cells: Sequence[Cell | None]) -> None:
    values = [None if cell is None else value_of(cell, column.type) for cell in cells]
    for line, (cell, value) in enumerate(zip(cells, values, strict=True), start=1):
        if cell is None or value is None:
            sheet.write_text(line, at, "")
            continue
        text, note = cell_text(cell), typed_note(cell, value)
        if max(len(text), len(note)) > _MOST_CHARACTERS:
            raise PrereadError(
                f"An answer in the row {cell.document.name} is too long for Excel. Export the table as CSV."
            )
        if value.value is None:
            sheet.write_text(line, at, text)
        else:
            sheet.write_value(line, at, value)
        sheet.write_note(line, at, note)
    if (total := total_of(column.type, values)).text:
        first = len(cells) + 2  # behind an empty row, where a spreadsheet's sorting stops
        sheet.write_text(first, 0, "Total", bold=True)
        for line, each in enumerate(total.sums, start=first):
            sheet.write_value(line, at, each, bold=True)
        sheet.write_text(first + len(total.sums), at, total.remark, bold=not total.sums)


def _sources(cell: Cell) -> Iterator[list[str]]:
    """Give a row for each quote, and for each doubt or warning that has none."""
    turn, lead = cell.turn, [cell.document.name, cell.turn.question]
    if not cell.is_stated:
        yield [*lead, cell_text(cell), "", "", f"Nothing in the document bears this out as an answer: “{turn.answer}”"]
    for claim in turn.evidence.claims if cell.is_stated else ():
        said = turn.answer[claim.start : claim.end]
        for citation in claim.passages:
            remark = "The quote contradicts the answer" if citation in claim.contradicted_by else claim.caveat
            page = place(citation).removeprefix(f"{citation.file}, ")
            yield [*lead, said, page, " ".join(citation.quote.split()), remark or doubt(claim)]
        if not claim.passages:
            yield [*lead, said, "", "", doubt(claim)]
    for warning in (*["The answer is unfinished."] * (turn.finish is not Finish.COMPLETE), *turn.evidence.warnings):
        yield [*lead, "", "", "", warning]


def _number_format(value: Value) -> str:
    before, behind = affixes(value)
    digits = f"#,##0.{'0' * decimals(value)}".removesuffix(".") + "%" * (value.unit == "%")
    bound, before, behind = (
        f'"{text}"' if text else "" for text in (value.bound and f"{value.bound} ", before, behind.removeprefix("%"))
    )
    return f"{bound}{before}{digits}{behind};{bound}-{before}{digits}{behind}"


class _Sheet:
    """It writes each kind of content by the call for that kind: XlsxWriter's own `write` makes formulas and links."""

    def __init__(self, book: Any, name: str, heads: Sequence[tuple[str, int]]) -> None:
        def style(number_format: str, bold: bool) -> Any:
            is_text = number_format == "@"
            return book.add_format({"text_wrap": is_text, "valign": "top", "num_format": number_format, "bold": bold})

        self._sheet, self._style = book.add_worksheet(name), cache(style)
        self._sheet.freeze_panes(1, 1)
        for at, (head, width) in enumerate(heads):
            self._sheet.set_column(at, at, width)
            self.write_text(0, at, head, bold=True)

    def write_text(self, line: int, at: int, text: str, bold: bool = False) -> None:
        if len(text) >= _MOST_CHARACTERS:
            raise PrereadError(f"The text that begins “{text[:40]}” is too long for Excel. Export the table as CSV.")
        is_like_xml = text.startswith("<r>") and text.endswith("</r>")  # XlsxWriter would write it unescaped
        self._sheet.write_string(line, at, text + " " * is_like_xml, self._style("@", bold))

    def write_value(self, line: int, at: int, value: Value, bold: bool = False) -> None:
        match value.value:
            case bool(is_so):
                self._sheet.write_boolean(line, at, is_so, self._style(_YES_NO, bold))
            case date() as day if day < _FIRST_DAY:
                self.write_text(line, at, day.isoformat())
            case date() as day:
                self._sheet.write_datetime(line, at, day, self._style("d mmm yyyy", bold))
            case Decimal() as number:
                held = float(number / 100 if value.unit == "%" else number)
                self._sheet.write_number(line, at, held, self._style(_number_format(value), bold))

    def write_note(self, line: int, at: int, note: str) -> None:
        if note:
            self._sheet.write_comment(line, at, note, {"x_scale": 3, "y_scale": 2})
