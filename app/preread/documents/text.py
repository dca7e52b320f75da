"""A parser makes pages of text from a file."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from preread.errors import PrereadError
from preread.units import format_ranges

Box = tuple[float, float, float, float]
"""A box gives its left, top, right and bottom."""

READER = 2
"""This rises when files come to be parsed better, so that stored ones can offer to be read again."""

_ROWS = re.compile(r"(.*), rows ([\d, -]+)")
_NO_ROW = re.compile(r"[| ]+|\|(?:---\|)+")  # an empty head, and the rule below a head
BOX = struct.Struct("<IIHHHH")  # a word's start and end in the text, and its box in parts of `BOX_SCALE`
BOX_SCALE = 65535
NO_TEXT = "no text found (blank, or only a picture)"
HIDDEN = "text that is not shown (hidden, white, covered or cropped) was left out"
PICTURES_UNREAD = "the text was read, but not what the pictures beside it show"
WHOSE_FAULT = "if it opens in other programs, the fault is Preread's"


OnPage = Callable[[int, int], None]
"""It is told how many pages have been parsed, of how many."""


class Unit(StrEnum):
    PAGE = "page"
    SLIDE = "slide"
    SECTION = "section"


@dataclass(frozen=True)
class Page:
    number: int  # 1-based position in the file
    label: str  # the number printed on it, or a section's heading
    text: str
    unit: Unit = field(default=Unit.PAGE, repr=False)
    ocr: bool = field(default=False, repr=False)
    boxes: bytes = field(default=b"", repr=False)
    offset: int = field(default=0, repr=False)  # where `text` starts on a page that a volume holds only part of
    is_part: bool = field(default=False, repr=False)
    lead: str = field(default="", repr=False)  # the scale and head of a table that such a part starts in

    def with_heading(self) -> str:
        """Give the text as it stands in the prompt."""
        printed = f", numbered {self.label}" if self.unit is Unit.PAGE and self.label != str(self.number) else ""
        return f"[{self.unit.title()} {self.number}{printed}]\n{self.lead}{self.text}"

    def label_at(self, start: int, end: int) -> str:
        """Give the label of a span. A sheet's section ends with the rows that its label lists, and gives the span's."""
        if self.is_part or not (found := _ROWS.fullmatch(self.label)) or "\n|---|" not in self.text:
            return self.label
        runs = ([int(edge) for edge in re.findall(r"\d+", run)] for run in found[2].split(", "))
        numbers = [number for run in runs if run for number in range(run[0], min(run[-1], run[0] + 9999) + 1)]
        lines = [line for line in re.finditer(r".+", self.text) if not _NO_ROW.fullmatch(line[0])]
        rows = zip(reversed(lines), reversed(numbers), strict=False)
        held = sorted(number for line, number in rows if line.start() < end and start < line.end())
        return rows_label(found[1], held) if held else self.label

    def places(self, start: int, end: int) -> list[Box]:
        """Give the boxes of the words in this span of the text, as shares of the page as it is shown."""
        found = []
        for first, last, *edges in BOX.iter_unpack(self.boxes):
            if first < end and last > start:
                left, top, right, bottom = (edge / BOX_SCALE for edge in edges)
                low, high = ((at - first) / (last - first) for at in (max(start, first), min(end, last)))
                if self.text[first:last].isascii():
                    found.append((left, top, right, bottom))
                elif right - left > bottom - top:  # a script without spaces has words as long as lines
                    found.append((left + (right - left) * low, top, left + (right - left) * high, bottom))
                else:
                    found.append((left, top + (bottom - top) * low, right, top + (bottom - top) * high))
        return found


@dataclass(frozen=True)
class Heading:
    title: str
    page: int
    depth: int


@dataclass(frozen=True)
class DocumentText:
    pages: tuple[Page, ...]
    title: str = ""
    author: str = ""
    outline: tuple[Heading, ...] = ()
    warnings: tuple[str, ...] = ()
    format: str = "text"  # a value of `Format`
    was_locked: bool = False  # it needed its password
    encoding: str | None = None  # that the user has named
    reader: int = READER

    def require_text(self) -> "DocumentText":
        if not any(page.text for page in self.pages):
            causes = f" ({' '.join(self.warnings).rstrip('.')})" if self.warnings else ""
            raise UnreadableFile(f"it holds no text that can be read{causes}")
        return self


def rows_label(sheet: str, numbers: Sequence[int]) -> str:
    return f"{sheet}, row{'s' * (len(numbers) > 1)} {format_ranges(numbers)}"


def page_warnings(problems: Iterable[tuple[int, str]], unit: Unit = Unit.PAGE) -> tuple[str, ...]:
    """Give one line for each cause, from pairs of a page's number and a cause."""
    by_cause = defaultdict(list)
    for number, cause in problems:
        by_cause[cause].append(number)
    return tuple(
        f"{unit.title()}{'s' * (len(numbers) > 1)} {format_ranges(numbers)}: {cause}."
        for cause, numbers in by_cause.items()
    )


class UnreadableFile(PrereadError):
    """The message gives the cause alone; the caller names the file."""


class PasswordNeeded(UnreadableFile):
    """The file opens only with a password, and none or a wrong one was given."""
