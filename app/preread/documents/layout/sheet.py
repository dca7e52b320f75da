"""A sheet is text that remembers where each of its words stands."""

import re
from collections.abc import Container, Iterable, Sequence

from preread.documents.layout.geometry import UNSPACED, Frame, Word
from preread.documents.text import BOX, BOX_SCALE
from preread.text.deletions import CLOSING, OPENING, without_brackets

_BROKEN = re.compile(r"[^\W\d_]{2}[-\u2010]$")
_CONJUNCTIONS = frozenset(["and", "or", "und", "oder", "bzw."])  # "pre- and post-war"
_KEEPS_HYPHEN = re.compile(r"www\.|://|\w@\w|^(?i:well|third|self|non)-\w{5}")
COMPOUND = re.compile(r"[^\W\d_]+-[^\W\d_]+")


class Sheet:
    def __init__(self, frame: Frame | None = None, compounds: Container[str] = ()) -> None:
        """`frame` leads to shares of the page as it is shown. `compounds` keep their hyphen at a line's end."""
        self._frame, self._compounds = frame or Frame(), compounds
        self._scaled = self._frame.then(Frame(BOX_SCALE, 0, 0, BOX_SCALE))
        self._parts: list[str] = []
        self._boxes = bytearray()
        self._length = 0

    def __bool__(self) -> bool:
        return self._length > 0

    def fresh(self) -> "Sheet":
        return Sheet(self._frame, self._compounds)

    @property
    def text(self) -> str:
        return "".join(self._parts)

    @property
    def boxes(self) -> bytes:
        return bytes(self._boxes)

    def write(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def part(self, separator: str) -> None:
        """Write the separator, unless the sheet is empty."""
        if self._length:
            self.write(separator)

    def add_words(self, words: Iterable[Word]) -> None:
        """Add the words and their boxes. Every word of a document passes here, so the usual case is written out."""
        a, b, c, d, e, f = self._scaled
        is_upright, before, start = a > 0 and d > 0 and not (b or c), None, self._length
        parts, pack = self._parts, BOX.pack
        for word in words:
            text, left, top, right, bottom, is_struck = word
            if is_struck or (before is not None and before.is_struck):
                parts.append(joint := _joint(before, word))
                text, start = without_brackets(text) if is_struck else text, start + len(joint)
            elif before is not None and (text.isascii() or not _touch(before, word)):
                parts.append(" ")
                start += 1
            if is_upright:
                left, top, right, bottom = a * left + e, d * top + f, a * right + e, d * bottom + f
            else:
                left, top, right, bottom = self._scaled.box(left, top, right, bottom)
            if not (0 <= left <= right <= BOX_SCALE and 0 <= top <= bottom <= BOX_SCALE):
                left, top, right, bottom = (min(BOX_SCALE, max(0, edge)) for edge in (left, top, right, bottom))
            end = start + len(text)
            self._boxes += pack(start, end, int(left), int(top), int(right), int(bottom))
            parts.append(text)
            before, start = word, end
        self._length = start
        if before is not None and before.is_struck:
            self.write(CLOSING)

    def add_lines(self, lines: Sequence[Sequence[Word]], separator: str = "\n") -> None:
        """Add the lines, and mend each word that a line's end breaks."""
        for line, following in zip(lines, [*lines[1:], None], strict=True):
            last, first = line[-1], following[0].text if following else ""
            is_broken = _BROKEN.search(last.text) and first[:1].isalpha() and first not in _CONJUNCTIONS
            if is_broken:
                whole = COMPOUND.search(last.text[:-1].rpartition("-")[2] + "-" + first)
                is_compound = _KEEPS_HYPHEN.search(last.text + first) or (whole and whole[0].lower() in self._compounds)
                is_one_word = first[0].islower() or (first.isupper() and last.text.isupper())
                last = last._replace(text=last.text[:-1]) if is_one_word and not is_compound else last
            self.add_words([*line[:-1], last])
            if following and not is_broken:
                self.write(separator)

    def add_sheet(self, other: "Sheet") -> None:
        offset = self._length
        if offset:
            for start, end, *edges in BOX.iter_unpack(other._boxes):
                self._boxes += BOX.pack(start + offset, end + offset, *edges)
        else:
            self._boxes += other._boxes
        self.write(other.text)

    def spliced(self, start: int, end: int, text: str) -> "Sheet":
        """Give a copy with `text` in the place of a span that has no words."""
        copy, shift = self.fresh(), len(text) - (end - start)
        copy.write(self.text[:start] + text + self.text[end:])
        for first, last, *edges in BOX.iter_unpack(self._boxes):
            copy._boxes += BOX.pack(first + shift * (first >= end), last + shift * (first >= end), *edges)
        return copy

    def compact(self) -> "Sheet":
        """Join the parts to save memory: a long document holds thousands of sheets."""
        self._parts = [self.text]
        return self


def _joint(before: Word | None, word: Word) -> str:
    """Give what stands between two words of which one is struck."""
    if before is None:
        return OPENING
    space = "" if abs(word.left - before.right) < 0.08 * (word.bottom - word.top) else " "
    if before.is_struck and word.is_struck:
        return space
    return space + OPENING if word.is_struck else CLOSING + space


def _touch(before: Word, word: Word) -> bool:
    """Say whether no space belongs between them: Chinese and Japanese have none, however they are drawn."""
    near = word.left - before.right < 0.5 * (word.bottom - word.top)
    return near and bool(UNSPACED.match(before.text[-1]) and UNSPACED.match(word.text))
