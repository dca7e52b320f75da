"""Find the running heads and page numbers among the pages' margin lines. In doubt a line stays."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from preread.documents.layout.continued import continued
from preread.documents.layout.margins import Draft
from preread.documents.layout.sheet import Sheet
from preread.documents.text import NO_TEXT, Page, page_warnings

_NUMBER = r"(\d{1,6}|[ivxl]{1,7})"
_NAMED = re.compile(rf"\b(?:page|seite|p\.|página|pagina|стр\.|страница)\s*{_NUMBER}\b", re.IGNORECASE)
_ALONE = re.compile(rf"[-–—\[(\s]*{_NUMBER}(?:\s*(?:of|von|de|sur|из|/)\s*\d+)?[-–—\])\s]*")
_AT_AN_END = (re.compile(rf"^{_NUMBER}(?= )"), re.compile(rf"(?<= ){_NUMBER}$"))
_COUNTS_OTHER_THINGS = re.compile(
    r"(?:\b(?:no|nr|number|invoice|order|statement|account|chapter|kapitel|section|part|article|exhibit|appendix|table"
    r"|figure|slide|step|day|week|item|lot)\W*|#\s*)$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[$€£¥]|(?<![\d.])\d[\d,]*[.,]\d\d(?![\d.])")
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}
_MANY_PAGES = 8  # that must agree before a number as large as a year or an invoice's is taken for a page's
_LONG_RUN = 5


class _Guess(NamedTuple):
    line: int  # among the page's margin lines
    number: str
    rest: str  # the line without it
    series: tuple[bool, int]  # at the foot or not, and how far the number is ahead of the page's index
    is_named: bool


def finish_pages(drafts: Sequence[Draft], labels: Sequence[str] = ()) -> tuple[Page, ...]:
    """Keep a running head only where it first stands. A page number that the file's labels lack becomes the label."""
    numbers = _page_numbers(drafts)
    lines: list[list[str]] = []
    standing: dict[str, set[int]] = defaultdict(set)
    for index, (draft, found) in enumerate(zip(drafts, numbers, strict=True)):
        sheets = *draft.head, *draft.foot
        lines.append([found.rest if found and found.line == at else sheet.text for at, sheet in enumerate(sheets)])
        for line in lines[-1]:
            standing[line].add(index)
    pages, body = [], Sheet()
    for index, (draft, found, margin_lines) in enumerate(zip(drafts, numbers, lines, strict=True)):
        is_kept = [
            not _is_running(line, index, standing[line], len(drafts), found is not None and found.line == at)
            for at, line in enumerate(margin_lines)
        ]
        is_kept.insert(len(draft.head), True)
        whole, body = Sheet(), continued(body, draft.body)
        for part, kept in zip((*draft.head, body, *draft.foot), is_kept, strict=True):
            if part and kept:
                whole.part("\n\n")
                whole.add_sheet(part)
        label = labels[index] if labels else found and found.number
        pages.append(Page(index + 1, label or str(index + 1), whole.text, ocr=draft.ocr, boxes=whole.boxes))
    return tuple(pages)


def draft_warnings(drafts: Sequence[Draft], pages: Sequence[Page]) -> tuple[str, ...]:
    by_page = (draft.problems or ([] if page.text else [NO_TEXT]) for draft, page in zip(drafts, pages, strict=True))
    return page_warnings((number, cause) for number, causes in enumerate(by_page, start=1) for cause in causes)


def _is_running(line: str, index: int, standing: set[int], count: int, has_number: bool) -> bool:
    """Say whether the line is a running head. One that comes and goes, as "Paid" does on invoices, is not."""
    if has_number and not re.sub(r"(?i)\W|\b(?:of|von|de|sur|из)\b ?\d+|/ ?\d+", "", line):
        return True
    if _AMOUNT.search(line):
        return False
    if has_number:  # left and right pages may have different running heads
        return index - 1 in standing or index - 2 in standing

    def run(step: int) -> int:
        return len(list(takewhile(standing.__contains__, range(index + step, index + _LONG_RUN * step, step))))

    everywhere = max(2, count - (0 not in standing))  # a title page may lack it
    is_everywhere = run(-1) > 0 and 1 + run(-1) + run(1) >= everywhere
    return is_everywhere or any(run(-step) and 1 + run(-step) + run(step) >= _LONG_RUN for step in (1, 2))


def _page_numbers(drafts: Sequence[Draft]) -> list[_Guess | None]:
    guesses = [list(_guesses(draft, index)) for index, draft in enumerate(drafts)]
    agreeing = Counter(offset for on_page in guesses for offset in {guess.series[1] for guess in on_page})
    in_place = Counter(series for on_page in guesses for series in {guess.series for guess in on_page})

    def goes_on(guess: _Guess, index: int) -> bool:
        near = *guesses[max(0, index - 2) : index], *guesses[index + 1 : index + 3]
        is_small = _value(guess.number) < 1000 or agreeing[guess.series[1]] >= _MANY_PAGES
        return is_small and any(other.series[1] == guess.series[1] for on_page in near for other in on_page)

    def best(index: int) -> _Guess | None:
        """A lone "page 10" beside the number of a long series is a reference to another page."""
        on_page = guesses[index]
        likely = [g for g in on_page if g.is_named or goes_on(g, index) or (g.series[1] == 1 and not g.rest)]
        if any(goes_on(g, index) and in_place[g.series] >= _MANY_PAGES for g in likely):
            likely = [g for g in likely if goes_on(g, index)]
        return max(likely, key=lambda g: (g.is_named, in_place[g.series]), default=None)

    return [best(index) for index in range(len(guesses))]


def _guesses(draft: Draft, index: int) -> Iterator[_Guess]:
    for at, text in enumerate(sheet.text for sheet in (*draft.head, *draft.foot)):
        named = _NAMED.search(text)
        whole = named or _ALONE.fullmatch(text)
        for match in [whole] if whole else filter(None, (pattern.search(text) for pattern in _AT_AN_END)):
            before, after = text[: match.start()], text[match.end() :]
            if named or not _COUNTS_OTHER_THINGS.search(before):
                series = at >= len(draft.head), _value(match[1]) - index
                is_named = named is not None and not re.search(r"(?i)\b(?:on|see|from|to) $", before)
                yield _Guess(at, match[1], (before + after).strip(), series, is_named)


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    values = [_ROMAN.get(letter, 0) for letter in number.lower()]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
