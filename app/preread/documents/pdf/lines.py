"""The words of a text layer are measured, line by line, and each line's direction is found."""

import ctypes
import math
import re
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from preread.documents.cleaning import clean
from preread.documents.layout.fragments import RIGHT_TO_LEFT
from preread.documents.layout.geometry import UNSPACED, Frame
from preread.documents.pdf import calls

# From a PDF's coordinates, where y rises, to the frame of text that runs right, up, left or down.
RIGHT, UP, LEFT, DOWN = Frame(1, 0, 0, -1), Frame(0, 1, 1, 0), Frame(-1, 0, 0, 1), Frame(0, -1, -1, 0)
BLACKED_OUT = "\U0010fffd"  # it stands in the layer for a character under a dark cover

_JOINING_HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen at which it has joined two lines
_LINE = re.compile(f"[^\r\n{_JOINING_HYPHENS}]+[{_JOINING_HYPHENS}]?")
_WORD = re.compile("[^\\s\x00\x01\x03-\x1f]+")
_MAY_BE_RAISED = re.compile(r"\d[-−.,(]?\d|[^\W\d_]{2}\W?\d|\d[)%]\(?\d|(?<![^\W\d_])m[23]")
_HYPHENS = str.maketrans(dict.fromkeys(_JOINING_HYPHENS, "-"))

Placed = tuple[str, float, float, float, float, int, int]
"""A placed word gives its text, its left, bottom, right and top, and its start and end in the layer."""
Line = tuple[Frame | None, list[Placed]]


def measure_lines(page: pypdfium2.PdfTextPage, text: str) -> list[Line]:
    """Give each line's words, with the frame in which it runs to the right unless it is too short to tell."""
    return list(_stacked(_lines(page, text)) if UNSPACED.search(text) else _lines(page, text))


def has_backward(text: str) -> bool:
    return len(RIGHT_TO_LEFT.findall(text)) > 2  # a formula may have an aleph


def spelled(word: str) -> str:
    return re.sub(f"{BLACKED_OUT}+", "[redacted]", clean(word.translate(_HYPHENS))).strip()


def _lines(page: pypdfium2.PdfTextPage, text: str) -> Iterator[Line]:
    """Measure the lines with two calls a word, not one a character: this loop sets the parser's speed."""
    first, last, handle, measure = raw.FS_RECTF(), raw.FS_RECTF(), calls.address_of(page.raw), calls.loose_box
    to_first, to_last, is_backward = ctypes.addressof(first), ctypes.addressof(last), has_backward(text)
    for line in _LINE.finditer(text):
        words: list[Placed] = []
        across = up = size = 0.0
        for match in _WORD.finditer(text, *line.span()):
            word, (start, end) = match[0], match.span()
            measure(handle, start, to_first)
            measure(handle, end - 1, to_last)
            left, right, bottom, top = first.left, first.right, first.bottom, first.top
            dx, dy = last.left - left, last.bottom - bottom
            is_odd = (dy or not word[-1].isdigit()) and not word.isalpha() and _MAY_BE_RAISED.search(word)
            if is_odd and not RIGHT_TO_LEFT.search(word) and (apart := _by_character(page, word, start)):
                words += apart
                continue
            if not (word.isascii() and word.isprintable()):
                word = word.replace("\u00ad", "-") if end == line.end() else word
                if not (word := spelled(word)):
                    continue
            if dx >= 0 and dy == 0:
                across, size = across + dx, right - left
                words.append((word, left, bottom, last.right, top, start, end))
            else:
                across, up = across + (abs(dx) if is_backward else dx), up + dy
                size, low = min(right - left, top - bottom), min(bottom, last.bottom)
                words.append((word, min(left, last.left), low, max(right, last.right), max(top, last.top), start, end))
        if words:
            frame = (RIGHT if across > 0 else LEFT) if abs(across) >= abs(up) else UP if up > 0 else DOWN
            is_clear = max(abs(across), abs(up)) > 2.5 * size and (frame is RIGHT or min(abs(across), abs(up)) < size)
            yield frame if is_clear else None, words


def _by_character(page: pypdfium2.PdfTextPage, word: str, start: int) -> list[Placed]:
    """Part the figures that PDFium runs together: a raised one, and those of two rows."""
    if not word.isprintable() or abs(math.sin(raw.FPDFText_GetCharAngle(page, start) / 2)) > 0.05:
        return []
    words: list[Placed] = []
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    baseline, was_raised = 0.0, False
    for at, character in enumerate(word, start):
        raw.FPDFText_GetLooseCharBox(page.raw, at, box)
        raw.FPDFText_GetCharOrigin(page.raw, at, x, y)
        if not words or box.top < words[-1][2] + 0.3 * (box.top - box.bottom):
            words.append((character, box.left, box.bottom, box.right, box.top, at, at + 1))
            baseline, was_raised = y.value, False
        else:
            text, left, low, _, high, first, _ = words[-1]
            is_raised = y.value > baseline + 0.15 * (high - low)
            sign = "^" * (is_raised and not was_raised and character in "(-−+0123456789")
            words[-1], was_raised = (text + sign + character, left, low, box.right, high, first, at + 1), is_raised
    return [(clean(text), left, low, right, high, first, end) for text, left, low, right, high, first, end in words]


def _stacked(lines: Iterator[Line]) -> Iterator[Line]:
    """Join lines of one character into columns, as vertical Chinese and Japanese is often drawn."""
    column: list[Placed] = []
    for frame, words in (*lines, (None, [])):
        is_single = bool(words) and all(len(word[0]) == 1 and UNSPACED.match(word[0]) for word in words)
        for word in words if is_single and all(map(_is_below, words, words[1:])) else [None]:
            if column and (word is None or not _is_below(column[-1], word)):
                yield DOWN if len(column) > 2 else None, column
                column = []
            if word is not None:
                column.append(word)
            elif words:
                yield frame, words


def _is_below(upper: Placed, lower: Placed) -> bool:
    width = upper[3] - upper[1]
    return abs(lower[1] - upper[1]) < 0.7 * width and 0.3 * width < upper[2] - lower[2] < 1.7 * width
