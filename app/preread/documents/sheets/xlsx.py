"""Parse an XLSX workbook. openpyxl streams its cells, and the sheets' XML says what is hidden or merged."""

import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
from lxml import etree
from openpyxl.cell.rich_text import CellRichText
from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import CALENDAR_MAC_1904, to_excel

from preread.documents.flowing.looks import (
    FORMULA_MARK,
    HIDDEN_MARK,
    OBJECT_MARK,
    PICTURE_MARK,
    WHITE,
    Look,
    are_alike,
    as_shown,
)
from preread.documents.flowing.packages import Package, attribute, package_of
from preread.documents.formats import check_size
from preread.documents.office.charts import chart_blocks
from preread.documents.office.number_formats import LOCAL_DATE, LOCAL_TIME
from preread.documents.sheets.excel import add_comment, add_numbers
from preread.documents.sheets.workbook import Worksheet, check_cell_count, workbook_text
from preread.documents.source import Source
from preread.documents.text import DocumentText, OnPage, UnreadableFile

MOST_SHEET_BYTES = 128 << 20  # of all sheets' XML
_LOCAL_FORMATS = {"mm-dd-yy": LOCAL_DATE, "m/d/yy h:mm": LOCAL_TIME}
_ON = ("1", "true")


def parse_xlsx(source: Source, on_page: OnPage) -> DocumentText:
    with package_of(source) as package, source.open() as file, warnings.catch_warnings(action="ignore"):
        listing, relations = package.xml("xl/workbook.xml"), package.relations("xl/workbook.xml")
        if "purl.oclc.org" in listing.tag:
            raise UnreadableFile("it is a Strict Open XML workbook; save it as an ordinary Excel workbook")
        parts = {each.get("name"): relations[attribute(each, "id")].part for each in listing.iter("{*}sheet")}
        size = sum(package.archive.getinfo(part).file_size for part in parts.values())
        check_size(size, MOST_SHEET_BYTES, "its sheets unpack to")
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, rich_text=True, keep_links=False)
        sheets: list[Worksheet] = []
        for name, part in parts.items():
            sheets.append(sheet := Worksheet(name, book[name].sheet_state != "visible"))
            if hasattr(book[name], "iter_rows"):  # and is no chart's sheet
                _fill(sheet, book[name], _outline(sheet, package, part))
            _add_overlays(sheet, package, part)
            check_cell_count(sum(len(each.texts) for each in sheets))
            on_page(len(sheets), len(parts))
        return workbook_text(sheets, *package.title_and_author())


def _outline(sheet: Worksheet, package: Package, part: str) -> bool:
    """Note what is hidden or merged, and the formulas without results. Say whether only its cells give it colours."""
    is_plain, number, filled = True, 0, 0
    tags = [f"{{*}}{name}" for name in ("row", "col", "mergeCell", "tablePart", "conditionalFormatting")]
    with package.archive.open(part) as file:
        for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
            kind = etree.QName(element).localname
            is_hidden = element.get("hidden") in _ON or float(element.get("ht") or element.get("width") or 1) == 0
            if kind == "row":
                number = int(element.get("r", number + 1))
                sheet.hidden_rows.update([number] if is_hidden else [])
                check_cell_count(filled := filled + sum(1 for _ in element.iter("{*}v", "{*}is")))
                for formula in element.iter("{*}f"):
                    cell = formula.getparent()
                    if not cell.findtext("{*}v") and cell.get("t") != "str" and cell.get("r"):
                        sheet.texts[coordinate_to_tuple(cell.get("r"))] = f"{FORMULA_MARK}={formula.text or ''}"
            elif kind == "col" and is_hidden:
                sheet.hidden_columns.update(range(int(element.get("min")), min(int(element.get("max")), 16384) + 1))
            elif kind == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                sheet.merged.append((range(top, bottom + 1), range(left, right + 1)))
            is_plain &= kind not in ("tablePart", "conditionalFormatting")
            element.clear()
    return is_plain


def _fill(sheet: Worksheet, cells: Any, is_plain: bool) -> None:
    cells.reset_dimensions()  # some programs declare too few
    numbers, epoch = {}, cells.parent.epoch
    for cell in (cell for row in cells.iter_rows() for cell in row if cell.value is not None):
        value, place, ground = cell.value, (cell.row, cell.column), _ground(cell.fill) if is_plain else None
        if isinstance(value, str | bool | CellRichText):
            text = as_shown(_runs(str(value).upper() if isinstance(value, bool) else value, cell.font, ground))
            sheet.texts[place] = HIDDEN_MARK if cell.number_format == ";;;" else text
        else:
            serial = value if isinstance(value, int | float) else to_excel(value, epoch)
            numbers[place] = (
                serial,
                _LOCAL_FORMATS.get(cell.number_format, cell.number_format),
                _look(cell.font, ground),
            )
    add_numbers(sheet, numbers, is_1904=epoch == CALENDAR_MAC_1904)


def _runs(value: Any, font: Any, ground: str | None) -> Iterator[tuple[str, Look]]:
    for run in value if isinstance(value, CellRichText) else [value]:
        yield (run, _look(font, ground)) if isinstance(run, str) else (run.text, _look(run.font, ground))


def _look(font: Any, ground: str | None) -> Look:
    name = getattr(font, "rFont", None) or font.name or ""
    return Look(are_alike(_digits(font.color), ground), bool(font.strike), font.vertAlign == "superscript", name)


def _ground(fill: Any) -> str | None:
    kind = getattr(fill, "patternType", "gradient")
    return WHITE if kind is None else _digits(fill.fgColor) if kind == "solid" else None


def _digits(colour: Any) -> str | None:
    if colour is None or colour.tint:
        return None
    if colour.type == "indexed":
        return str(COLOR_INDEX[colour.indexed][-6:]) if colour.indexed < 64 else None
    return {0: WHITE, 1: "000000"}.get(colour.theme) if colour.type == "theme" else str(colour.value)[-6:]


def _add_overlays(sheet: Worksheet, package: Package, part: str) -> None:
    """Add the comments to their cells, and note the text boxes, charts and pictures."""
    for kind, name in package.relations(part).values():
        if kind == "comments":
            for comment in package.xml(name).iter("{*}comment"):
                text = "".join(comment.itertext("{*}t", with_tail=False))
                add_comment(sheet, coordinate_to_tuple(comment.get("ref")), text)
        elif kind == "drawing":
            for shape in package.xml(name).iter("{*}sp"):
                text = "\n".join("".join(line.itertext("{*}t", with_tail=False)) for line in shape.iter("{*}p")).strip()
                is_hidden = attribute(shape.find("*/{*}cNvPr"), "hidden") in _ON
                sheet.beside += [HIDDEN_MARK if is_hidden else text] if text else []
            for inner in package.relations(name).values():
                marks = {"image": [PICTURE_MARK], "diagramData": [OBJECT_MARK], "chartEx": [OBJECT_MARK]}
                sheet.beside += (
                    chart_blocks(package.xml(inner.part)) if inner.kind == "chart" else marks.get(inner.kind, [])
                )
        elif kind in ("oleObject", "package"):
            sheet.beside.append(OBJECT_MARK)
