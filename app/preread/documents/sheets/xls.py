"""Parse an Excel 97-2003 workbook with xlrd."""

import io
from dataclasses import replace
from itertools import pairwise
from typing import Any

import xlrd

from preread.documents.flowing.looks import HIDDEN_MARK, WHITE, Look, are_alike, as_shown
from preread.documents.office.number_formats import LOCAL_DATE, LOCAL_TIME
from preread.documents.sheets.excel import add_comment, add_numbers
from preread.documents.sheets.workbook import Worksheet, check_cell_count, workbook_text
from preread.documents.source import Source
from preread.documents.text import DocumentText, UnreadableFile

_LOCAL_FORMATS = {14: LOCAL_DATE, 22: LOCAL_TIME}
_RAISED, _SOLID = 1, 1
_DRAWINGS = b"\x0f\x00\x00\xf0"  # opens the record that a workbook with pictures, charts or text boxes has


def parse_xls(source: Source) -> DocumentText:
    content = source.read()
    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        is_locked = "encrypted" in str(error)
        cause = "a password-protected workbook; save it without its password" if is_locked else f"damaged ({error})"
        raise UnreadableFile(f"it is {cause}") from error
    sheets: list[Worksheet] = []
    for cells in book.sheets():
        sheets.append(_sheet(book, cells))
        check_cell_count(sum(len(each.texts) for each in sheets))
    text = workbook_text(sheets)
    if _DRAWINGS in content:
        return replace(text, warnings=(*text.warnings, "Any pictures, charts and text boxes in it were not read."))
    return text


def _sheet(book: Any, cells: Any) -> Worksheet:
    sheet = Worksheet(
        name=cells.name,
        is_hidden=cells.visibility != 0,
        merged=[(range(top + 1, end + 1), range(left + 1, right + 1)) for top, end, left, right in cells.merged_cells],
        hidden_rows={number + 1 for number, row in cells.rowinfo_map.items() if row.hidden},
        hidden_columns={number + 1 for number, column in cells.colinfo_map.items() if column.hidden},
    )
    numbers = {}
    for row in range(cells.nrows):
        for column, cell in ((at, cell) for at, cell in enumerate(cells.row(row)) if cell.value != ""):
            style, place = book.xf_list[cell.xf_index], (row + 1, column + 1)
            code = _LOCAL_FORMATS.get(style.format_key) or getattr(
                book.format_map.get(style.format_key), "format_str", ""
            )
            if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                numbers[place] = cell.value, code or "", _look(book, style, style.font_index)
                continue
            words = {xlrd.XL_CELL_BOOLEAN: {0: "FALSE", 1: "TRUE"}, xlrd.XL_CELL_ERROR: xlrd.error_text_from_code}
            text = words[cell.ctype][cell.value] if cell.ctype in words else cell.value
            changes = [(0, style.font_index), *cells.rich_text_runlist_map.get((row, column), ()), (len(text), 0)]
            runs = ((text[start:end], _look(book, style, font)) for (start, font), (end, _) in pairwise(changes))
            sheet.texts[place] = HIDDEN_MARK if code == ";;;" else as_shown(runs)
    add_numbers(sheet, numbers, is_1904=book.datemode == 1)
    for (row, column), note in cells.cell_note_map.items():
        add_comment(sheet, (row + 1, column + 1), note.text)
    return sheet


def _look(book: Any, style: Any, font_index: int) -> Look:
    def digits(index: int) -> str | None:
        return bytes(colour).hex() if (colour := book.colour_map.get(index)) else None

    font, fill = book.font_list[font_index], style.background
    ground = digits(fill.pattern_colour_index) if fill.fill_pattern == _SOLID else None if fill.fill_pattern else WHITE
    return Look(
        are_alike(digits(font.colour_index), ground), bool(font.struck_out), font.escapement == _RAISED, font.name
    )
