"""A document that is longer than a volume is cut at a chapter, else at a page, else inside one."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from preread.documents.text import Heading, Page
from preread.errors import PrereadError
from preread.library.places import Cut
from preread.text.quotes import wording
from preread.text.tables import lead_at
from preread.volumes.sizing import Sizing, page_text, title_text

LEAST_FILL = 0.6  # a cut at a chapter leaves a volume at least this full
MOST_OVERLAP = 0.2  # of a volume: a longer page overlaps with its end alone, by half of this
_TOP_CHARACTERS = 24  # what may stand before a chapter's title on a page that it opens, such as "Chapter 4"
_MOST_LEAD = 1000  # characters
_PAUSES = (r"\n\n", r"\|\n(?=\| )", r"[.!?。]\s", r"\n", r"\s")


@dataclass(frozen=True)
class _Piece:
    """A piece is a page, or a part of one."""

    page: Page
    start: int
    end: int
    tokens: int


def pages_of(pages: Sequence[Page], cut: Cut) -> list[Page]:
    """Give those of `pages` that the cut holds, shortened where it starts or ends inside one."""
    return [
        _part(page, cut.start * is_first, cut.end if page.number == cut.last else None, cut.lead * is_first)
        for page in pages
        if cut.first <= page.number <= cut.last
        for is_first in [page.number == cut.first]
    ]


def _part(page: Page, start: int, end: int | None, lead: str) -> Page:
    if start == 0 and end in (None, len(page.text)):
        return page
    return replace(page, text=page.text[start:end], offset=start, is_part=True, lead=lead)


def _lead(page: Page, start: int) -> str:
    """Give what a part needs before it that starts at a row of a table."""
    found = lead_at(page.text, start) if start and page.text.startswith("\n|", start - 1) else None
    return found.text if found and len(found.text) < _MOST_LEAD else ""


def cut_document(
    sizing: Sizing, name: str, pages: Sequence[Page], outline: Sequence[Heading], limit: int
) -> tuple[Cut, ...]:
    """Give cuts that each fit a volume of `limit` tokens, and together hold every character."""
    title = sizing.count_tokens(title_text(name))
    cutter = _Cutter(sizing, name, limit, limit - sizing.system_tokens - title)
    whole = [cutter.piece(page, 0, len(page.text)) for page in pages if page.text]
    chapters: dict[int, Heading] = {}
    for heading in outline:
        if heading.page not in chapters or heading.depth < chapters[heading.page].depth:
            chapters[heading.page] = heading
    return tuple(
        Cut(
            first=run[0].page.number,
            start=run[0].start,
            last=run[-1].page.number,
            end=None if run[-1].end == len(run[-1].page.text) else run[-1].end,
            pages_with_text=len(run),
            tokens=title + sum(piece.tokens for piece in run),
            lead=_lead(run[0].page, run[0].start),
        )
        for run in cutter.runs(whole, chapters)
    )


class _Cutter:
    def __init__(self, sizing: Sizing, name: str, limit: int, room: int) -> None:
        self._sizing, self._name, self._limit, self._room = sizing, name, limit, room

    def piece(self, page: Page, start: int, end: int) -> _Piece:
        part = _part(page, start, end, _lead(page, start))
        return _Piece(page, start, end, self._sizing.count_tokens(page_text(part)))

    def runs(self, pages: list[_Piece], chapters: dict[int, Heading]) -> Iterator[list[_Piece]]:
        """Give each volume's pieces. `pages` is used up."""
        has_overlap = False  # the first of `pages` stood in the last run too
        while pages:
            sums = list(accumulate(piece.tokens for piece in pages[: self._room]))
            count = bisect_right(sums, self._room)
            if count == len(pages):
                yield pages
                return
            if count <= has_overlap:
                run, rest = self._cut_inside(pages[:count], pages[count])
                yield run
                pages[: count + 1], has_overlap = [rest], False
                continue
            end, is_clean = self._best_end(pages, chapters, count, sums, has_overlap)
            yield pages[:end]
            overlap = [] if is_clean else self._overlap(pages[end - 1])
            pages[:end], has_overlap = overlap, bool(overlap)

    def _best_end(
        self, pages: list[_Piece], chapters: dict[int, Heading], most: int, sums: list[int], has_overlap: bool
    ) -> tuple[int, bool]:
        """Give how many pages to take, and whether a chapter then opens the next one."""
        ends = []  # the shallowest heading is best, then the latest
        for end in range(1 + has_overlap, most + 1):
            if sums[end - 1] < LEAST_FILL * self._room:
                continue
            if (following := chapters.get(pages[end].page.number)) and _opens(following, pages[end].page):
                ends.append((-following.depth, True, end))
            elif (last := chapters.get(pages[end - 1].page.number)) and not _opens(last, pages[end - 1].page):
                ends.append((-last.depth, False, end))  # the page that two chapters share goes to both
        _, is_clean, end = max(ends, default=(0, False, most))
        return end, is_clean

    def _overlap(self, last: _Piece) -> list[_Piece]:
        if last.tokens > MOST_OVERLAP * self._room:
            last = self.piece(last.page, self._overlap_start(last), last.end)
        return [last] if last.tokens <= MOST_OVERLAP * self._room and last.start < last.end else []

    def _overlap_start(self, piece: _Piece) -> int:
        length = int((piece.end - piece.start) * min(0.5, MOST_OVERLAP / 2 * self._room / piece.tokens))
        return _pause(piece.page.text, piece.end - length, piece.end - length // 2, last=False)

    def _cut_inside(self, before: list[_Piece], long: _Piece) -> tuple[list[_Piece], _Piece]:
        """Give a run that ends inside a page, and the rest of that page."""
        room, opening = self._room - sum(piece.tokens for piece in before), long
        while opening.tokens > room:
            length = min(int((opening.end - opening.start) * room / opening.tokens), opening.end - opening.start - 1)
            if length < 1:
                raise PrereadError(
                    f"{self._name} cannot be read: volumes of {self._limit:,} tokens have no room for its text. "
                    "Use a longer context."
                )
            end = _pause(long.page.text, long.start + (length + 1) // 2, long.start + length, last=True)
            opening = self.piece(long.page, long.start, end)
        return [*before, opening], self.piece(long.page, self._overlap_start(opening), long.end)


def _pause(text: str, low: int, high: int, last: bool) -> int:
    """Find the strongest pause between two places."""
    for pattern in _PAUSES:
        if found := [match.end() for match in re.compile(pattern).finditer(text, low, high)]:
            return found[-1 if last else 0]
    return high if last else low


def _opens(heading: Heading, page: Page) -> bool:
    top = wording(page.text[: 4 * _TOP_CHARACTERS + len(heading.title)])
    return 0 <= top.find(wording(heading.title)) <= _TOP_CHARACTERS
