"""Parse an ODS workbook. The file holds each cell's text as it is shown."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from preread.documents.flowing.looks import FORMULA_MARK, HIDDEN_MARK, OBJECT_MARK, PICTURE_MARK, as_shown
from preread.documents.flowing.packages import attribute, package_of
from preread.documents.office.open_styles import TABLE, TEXT, OpenStyles, comment_in, content_of
from preread.documents.sheets.workbook import Worksheet, check_cell_count, workbook_text
from preread.documents.source import Source
from preread.documents.text import DocumentText

_MOST_COLUMNS = 16384


def parse_ods(source: Source) -> DocumentText:
    with package_of(source) as package:
        content = content_of(package)
        styles, sheets = OpenStyles(package.xml("styles.xml"), content), list[Worksheet]()
        for table in content.iterfind(f"{{*}}body/{{*}}spreadsheet/{TABLE}table"):
            sheets.append(_sheet(table, styles, sum(len(each.texts) for each in sheets)))
        return workbook_text(sheets, *package.title_and_author("meta.xml"))


def _repeated(elements: Iterator[Any], name: str) -> Iterator[tuple[Any, range]]:
    """Give each with the numbers of the rows or columns that it stands for."""
    start = 1
    for element in elements:
        yield element, range(start, start := start + int(element.get(f"{TABLE}number-{name}-repeated", 1)))


def _is_hidden(element: Any) -> bool:
    return bool(element.get(f"{TABLE}visibility", "visible") != "visible")


def _sheet(table: Any, styles: OpenStyles, cells_before: int) -> Worksheet:
    sheet = Worksheet(attribute(table, "name"), styles.within(table, {}).get("display") == "false")
    page = styles.page if table.find("{*}conditional-formats") is None else {}
    defaults: dict[int, str] = {}
    for column, numbers in _repeated(table.iter(f"{TABLE}table-column"), "columns"):
        sheet.hidden_columns.update(numbers[:_MOST_COLUMNS] if _is_hidden(column) else ())
        defaults |= dict.fromkeys(numbers[:_MOST_COLUMNS], attribute(column, "default-cell-style-name"))
    for row, rows in _repeated(table.iter(f"{TABLE}table-row"), "rows"):
        for cell, columns in _repeated(row.iterchildren(f"{TABLE}table-cell", f"{TABLE}covered-table-cell"), "columns"):
            style = (
                attribute(cell, "style-name")
                or attribute(row, "default-cell-style-name")
                or defaults.get(columns.start)
            )
            if text := _text(cell, styles, page | styles.named("table-cell", style or "")):
                check_cell_count(cells_before + len(sheet.texts) + len(rows) * len(columns))
                sheet.texts |= dict.fromkeys(product(rows, columns), HIDDEN_MARK if _is_hidden(row) else text)
                down, across = (int(attribute(cell, f"number-{name}-spanned", "1")) for name in ("rows", "columns"))
                if down * across > 1:
                    sheet.merged.append(
                        (range(rows.start, rows.start + down), range(columns.start, columns.start + across))
                    )
    for shape in table.iter("{*}custom-shape", "{*}text-box", "{*}image", "{*}object"):
        text = "\n".join(as_shown(styles.runs(paragraph, {})) for paragraph in shape.iter(f"{TEXT}p")).strip()
        is_object = shape.getparent().find("{*}object") is not None
        sheet.beside.append(text or (OBJECT_MARK if is_object else PICTURE_MARK * shape.tag.endswith("image")))
    return sheet


def _text(cell: Any, styles: OpenStyles, settings: dict[str, str]) -> str:
    if cell.tag != f"{TABLE}table-cell":
        return ""
    text = " ".join(as_shown(styles.runs(paragraph, settings)) for paragraph in cell.iterchildren(f"{TEXT}p"))
    if cell.find(f"{TEXT}p") is None:  # a program other than a spreadsheet has written it
        values = (attribute(cell, name) for name in ("value", "date-value", "boolean-value", "string-value"))
        formula = attribute(cell, "formula").partition("=")[2] if not attribute(cell, "value-type") else ""
        text = next(filter(None, values), formula and f"{FORMULA_MARK}={formula}")
    return text + "".join(map(comment_in, cell.iterchildren("{*}annotation")))
