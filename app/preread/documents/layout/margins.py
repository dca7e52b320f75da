"""Running heads, page numbers and line numbers: what is on the page without being its text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from statistics import median_low

from preread.documents.layout.fragments import Fragment, Row, in_logical_order, rows_of, space_between
from preread.documents.layout.gutters import without_chance_gaps
from preread.documents.layout.order import add_in_order
from preread.documents.layout.sheet import Sheet
from preread.documents.text import Box, Page

_MARGIN = 0.14  # of the page's height
_LEAST_SPACE = 0.5  # line heights between a margin's text and the body
_FEW_ROWS = 6
_LEAST_NUMBERED_LINES = 20
_NUMBER = r"(\d{1,6}|[ivxl]{1,7})"
_PAGE_WORD = r"(?:page|seite|p\.|página|pagina|стр\.|страница)\s*"
_OF = r"(?:\s*(?:of|von|de|sur|из|/)\s*\d+)?"
_ALONE = re.compile(rf"[-–—\[(\s]*(?:{_PAGE_WORD})?{_NUMBER}{_OF}[-–—\])\s]*", re.IGNORECASE)
_WITHIN = re.compile(rf"\b{_PAGE_WORD}{_NUMBER}\b{_OF}|(?<=[|·•–—] ){_NUMBER}$|^{_NUMBER}(?= [|·•–—])", re.IGNORECASE)
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}


@dataclass
class Draft:
    """A page whose margins wait for the other pages to show what repeats."""

    body: Sheet
    head: list[Sheet] = field(default_factory=list)
    foot: list[Sheet] = field(default_factory=list)
    ocr: bool = False
    problems: list[str] = field(default_factory=list)


def draft_page(fragments: Sequence[Fragment], page: Box, sheet: Sheet) -> Draft:
    """`page` is in the fragments' frame."""
    rows, margin = without_chance_gaps(_without_line_numbers(rows_of(fragments))), _MARGIN * (page[3] - page[1])
    usual = median_low([space_between(*pair) for pair in pairwise(rows)] or [0])
    space = max(_LEAST_SPACE, 1.25 * usual if len(rows) > _FEW_ROWS else 0)  # more than double spacing gives
    top = _margin_rows(rows, [row[0].middle < page[1] + margin for row in rows], 1, space)
    rest = rows[top:][::-1]
    bottom = len(rows) - _margin_rows(rest, [row[0].middle > page[3] - margin for row in rest], -1, space)
    add_in_order(sheet, list(chain(*rows[top:bottom])))
    return Draft(sheet.compact(), list(_sheets(rows[:top], sheet)), list(_sheets(rows[bottom:], sheet)))


def _margin_rows(rows: Sequence[Row], in_margin: Sequence[bool], direction: int, space: float) -> int:
    """How many of the first rows stand apart from a body."""
    found = 0
    for count in range(1, min(3, len(rows) - 1) + 1):
        row = rows[count - 1]
        if not in_margin[count - 1] or len(row) > 4 or any(fragment.block for fragment in row):
            break
        upper, lower = (row, rows[count])[::direction]
        is_number = len(row) == 1 and _ALONE.fullmatch(row[0].text)
        found = count if is_number or space_between(upper, lower) > space else found
    return found


def _sheets(rows: Sequence[Row], like: Sheet) -> Iterator[Sheet]:
    for fragment in chain(*rows):
        (sheet := like.fresh()).add_words(in_logical_order(fragment.words))
        yield sheet


def _without_line_numbers(rows: list[Row]) -> list[Row]:
    """As transcripts and pleadings have them, down the left of every line, blank ones too."""
    numbered = [row for row in rows if row[0].text.isdecimal() and len(row[0].text) < 3]
    counted = [row for n, row in enumerate(numbered, start=1) if int(row[0].text) == n]
    if len(counted) < _LEAST_NUMBERED_LINES or all(len(row) > 1 for row in counted):
        return rows
    numbers = {row[0] for row in counted}
    return [kept for row in rows if (kept := [fragment for fragment in row if fragment not in numbers])]


def finish_pages(drafts: Sequence[Draft], labels: Sequence[str] = ()) -> tuple[Page, ...]:
    """A running head is kept where it first stands. A page number that the file's labels lack becomes the label."""
    margins = [[_split(sheet.text) for sheet in (*draft.head, *draft.foot)] for draft in drafts]
    offsets = [{_value(number) - index for number, _ in own if number} for index, own in enumerate(margins)]
    repeats = Counter(rest for own in margins for rest in {rest for _, rest in own})
    seen: set[str] = set()
    pages = []
    for index, (draft, own) in enumerate(zip(drafts, margins, strict=True)):
        agreed = {1}.union(*offsets[max(0, index - 2) : index], *offsets[index + 1 : index + 3])
        printed = next((number for number, _ in own if number and _value(number) - index in agreed), "")
        kept = [
            sheet
            for sheet, (number, rest) in zip((*draft.head, *draft.foot), own, strict=True)
            if number not in ("", printed)
            or (rest and not (rest in seen and repeats[rest] >= min(3, len(drafts)) - bool(printed)))
        ]
        seen.update(rest for _, rest in own)
        whole = Sheet()
        for part in (*(s for s in kept if s in draft.head), draft.body, *(s for s in kept if s in draft.foot)):
            if part:
                whole.part("\n\n")
                whole.add_sheet(part)
        label = (labels[index] if labels else printed) or str(index + 1)
        pages.append(Page(index + 1, label, whole.text, ocr=draft.ocr, boxes=whole.boxes))
    return tuple(pages)


def _split(text: str) -> tuple[str, str]:
    """What may be a page number, and the rest."""
    if match := _ALONE.fullmatch(text) or _WITHIN.search(text):
        return match[match.lastindex or 0], text[: match.start()] + text[match.end() :]
    return "", text


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    values = [_ROMAN.get(letter, 0) for letter in number.lower()]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
