"""Part a page's body from what stands in its margins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from statistics import median_low

from preread.documents.attachments import Attachment
from preread.documents.layout.amounts import cells_of, has_amounts
from preread.documents.layout.fragments import Fragment, Row, in_logical_order, rows_of, space_between
from preread.documents.layout.gutters import without_chance_gaps
from preread.documents.layout.line_numbers import without_line_numbers
from preread.documents.layout.order import add_in_order
from preread.documents.layout.rules import Rule
from preread.documents.layout.sheet import Sheet
from preread.documents.layout.statements import statement_in
from preread.documents.text import Box

LAYOUT_FAILED = "Preread failed to make out the layout, so columns may be mixed up, and hidden or struck text read"

_MARGIN = 0.14  # of the page's height
_LEAST_SPACE = 0.5  # line heights between a margin's text and the body
_TABLE_SPACE = 1.2  # rows of cells that stand closer are a table's
_TITLE = 1.35  # times the usual height: larger print is a title, however often it stands there
_FEW_ROWS = 6
_HEAD_SPACE = 2.0
_TABLE_ROWS = 12  # enough to hold a head and the first amounts


@dataclass
class Draft:
    """A draft is a page whose margins wait for the other pages to show what repeats."""

    body: Sheet
    head: list[Sheet] = field(default_factory=list)
    foot: list[Sheet] = field(default_factory=list)
    ocr: bool = False
    problems: list[str] = field(default_factory=list)
    files: list[Attachment] = field(default_factory=list)  # that are pinned to it


def draft_page(fragments: Sequence[Fragment], page: Box, sheet: Sheet, rules: Sequence[Rule] = ()) -> Draft:
    """Lay the fragments out. `page` and the rules across it are in their frame."""
    try:
        return _laid_out(fragments, page, sheet.fresh(), rules)
    except Exception:  # a fault in the analysis must not cost the page its words
        for row in rows_of(fragments):
            for block, run in groupby(row, lambda fragment: fragment.block):
                sheet.part("\n")
                if block is None:
                    sheet.add_words(in_logical_order([word for fragment in run for word in fragment.words]))
                else:
                    sheet.add_sheet(block)
        return Draft(sheet, problems=[LAYOUT_FAILED])


def _laid_out(fragments: Sequence[Fragment], page: Box, sheet: Sheet, rules: Sequence[Rule]) -> Draft:
    rows, margin = without_chance_gaps(without_line_numbers(rows_of(fragments), page)), _MARGIN * (page[3] - page[1])
    usual = median_low([space_between(*pair) for pair in pairwise(rows)] or [0])
    space = max(_LEAST_SPACE, 1.25 * usual if len(rows) > _FEW_ROWS else 0)  # more than double spacing gives
    largest = _TITLE * median_low([row[0].height for row in rows] or [0])
    top = _margin_rows(rows, [row[0].middle < page[1] + margin and row[0].height < largest for row in rows], 1, space)
    rest = rows[top:][::-1]
    bottom = len(rows) - _margin_rows(rest, [row[0].middle > page[3] - margin for row in rest], -1, space)
    top, bottom = _outside_tables(rows, top, bottom, rules)
    add_in_order(sheet, list(chain(*rows[top:bottom])), rules)
    return Draft(sheet.compact(), list(_sheets(rows[:top], sheet)), list(_sheets(rows[bottom:], sheet)))


def _outside_tables(rows: Sequence[Row], top: int, bottom: int, rules: Sequence[Rule]) -> tuple[int, int]:
    """Give a table's head and its last row back to the body."""
    is_near = top and space_between(rows[top - 1], rows[top]) < _HEAD_SPACE
    if is_near and (found := statement_in(rows[: top + _TABLE_ROWS], rules)):
        top = min(top, found[0].start)
    last = bottom
    while (
        last < len(rows)
        and has_amounts(cells_of(rows[last]))
        and space_between(*rows[last - 1 : last + 1]) < _HEAD_SPACE
    ):
        last += 1
    return top, last if last > bottom and statement_in(rows[max(top, last - _TABLE_ROWS) : last], rules) else bottom


def _margin_rows(rows: Sequence[Row], in_margin: Sequence[bool], direction: int, space: float) -> int:
    """Count the first rows that stand apart from a body."""
    found = 0
    for count in range(1, min(3, len(rows) - 1) + 1):
        row = rows[count - 1]
        if not in_margin[count - 1] or len(row) > 4 or any(fragment.block for fragment in row):
            break
        upper, lower = (row, rows[count])[::direction]
        if min(len(upper), len(lower)) > 1 and space_between(upper, lower) < _TABLE_SPACE:
            break
        is_number = len(row) == 1 and row[0].text.strip("-–— ").isdecimal()
        found = count if is_number or space_between(upper, lower) > space else found
    return found


def _sheets(rows: Sequence[Row], like: Sheet) -> Iterator[Sheet]:
    for row in rows:
        (sheet := like.fresh()).add_words(in_logical_order([word for fragment in row for word in fragment.words]))
        yield sheet
