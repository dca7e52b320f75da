"""XLSX and XLS both hold a number with its format, and a comment beside its cell."""

from collections.abc import Mapping

from preread.documents.flowing.looks import HIDDEN_MARK, Look, as_comment, as_shown
from preread.documents.office.number_formats import as_formatted
from preread.documents.sheets.workbook import Worksheet

_DAYS_TO_1904 = 1462


def add_numbers(sheet: Worksheet, numbers: Mapping[tuple[int, int], tuple[float, str, Look]], is_1904: bool) -> None:
    """Add each number in its format and look. A workbook that `is_1904` counts its days from that year."""
    shown = as_formatted([(value, code) for value, code, _ in numbers.values()], _DAYS_TO_1904 * is_1904)
    for (place, (value, _, look)), text in zip(numbers.items(), shown, strict=True):
        sheet.texts[place] = as_shown([(text, look)]) or HIDDEN_MARK * bool(value)


def add_comment(sheet: Worksheet, place: tuple[int, int], text: str) -> None:
    sheet.texts[place] = sheet.texts.get(place, "") + as_comment(None, text)
