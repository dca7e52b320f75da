"""Text that remembers where each of its words stands."""

import re
from collections.abc import Container, Iterable, Sequence

from preread.documents.layout.fragments import UNSPACED, Frame, Word
from preread.documents.text import BOX, BOX_SCALE

_BROKEN = re.compile(r"[^\W\d_]{2}[-\u2010]$")
_CONJUNCTIONS = frozenset(["and", "or", "und", "oder", "bzw."])  # "pre- and post-war"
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
        """Before more text, if there is any before it."""
        if self._length:
            self.write(separator)

    def add_words(self, words: Iterable[Word]) -> None:
        box, before = self._scaled.box, None
        for word in words:
            text = word.text
            if before is not None and (text.isascii() or not _touch(before, word)):
                self.write(" ")
            edges = box(word.left, word.top, word.right, word.bottom)
            if min(edges) < 0 or max(edges) > BOX_SCALE:
                edges = tuple(min(max(edge, 0), BOX_SCALE) for edge in edges)  # type: ignore[assignment]
            self._boxes += BOX.pack(self._length, self._length + len(text), *map(int, edges))
            self.write(text)
            before = word

    def add_lines(self, lines: Sequence[Sequence[Word]], separator: str = "\n") -> None:
        """A word that a line's end breaks is mended."""
        for line, following in zip(lines, [*lines[1:], None], strict=True):
            last, first = line[-1], following[0].text if following else ""
            is_broken = _BROKEN.search(last.text) and first[:1].isalpha() and first not in _CONJUNCTIONS
            if is_broken:
                whole = COMPOUND.search(last.text[:-1].rpartition("-")[2] + "-" + first)
                is_compound = whole is not None and whole[0].lower() in self._compounds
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

    def compact(self) -> "Sheet":
        """A long document holds thousands of sheets."""
        self._parts = [self.text]
        return self


def _touch(before: Word, word: Word) -> bool:
    """Chinese and Japanese have no spaces, however their characters are drawn."""
    near = word.left - before.right < 0.5 * (word.bottom - word.top)
    return near and bool(UNSPACED.match(before.text[-1]) and UNSPACED.match(word.text))
