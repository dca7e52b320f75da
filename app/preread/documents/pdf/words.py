"""A page's text layer is parted into fragments, by the direction in which they run."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from preread.documents.cleaning import clean
from preread.documents.layout.fragments import RIGHT_TO_LEFT, Fragment, fragments_of, rows_of
from preread.documents.layout.geometry import UNSPACED, Frame, Word

# From a PDF's coordinates, where y rises, to the frame of text that runs right, up, left or down.
RIGHT, UP, LEFT, DOWN = Frame(1, 0, 0, -1), Frame(0, 1, 1, 0), Frame(-1, 0, 0, 1), Frame(0, -1, -1, 0)

_JOINING_HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen at which it has joined two lines
_LINE = re.compile(f"[^\r\n{_JOINING_HYPHENS}]+[{_JOINING_HYPHENS}]?")
_WORD = re.compile("[^\\s\x00\x01\x03-\x1f]+")
_TWO_FIGURES = re.compile(r"\d[-.,]?\d")
_SIGN_TURNED = re.compile(r"^([%٪])([\d.,]+)$|^(\d+)(\+)$")  # as Arabic shows 25% and +971
_HYPHENS = str.maketrans(dict.fromkeys(_JOINING_HYPHENS, "-"))

Placed = tuple[str, float, float, float, float]


def layer_text(page: pypdfium2.PdfTextPage) -> str:
    """Give one character for each of PDFium's, whatever it is."""
    text: str = page.get_text_range()
    if len(text) == (count := page.count_chars()):
        return text
    codes = (raw.FPDFText_GetUnicode(page, index) for index in range(count))
    return "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)


def unmapped_share(page: pypdfium2.PdfTextPage, text: str) -> float:
    """Give the share of a sample of the characters for which the font names no Unicode."""
    sample = [index for index in range(0, len(text), len(text) // 40 + 1) if not text[index].isspace()]
    return sum(raw.FPDFText_HasUnicodeMapError(page, index) == 1 for index in sample) / (len(sample) or 1)


def fragments_by_frame(page: pypdfium2.PdfTextPage, text: str, upright: Frame) -> dict[Frame, list[Fragment]]:
    """Give the frame with most text first. `upright` is for a page whose words are too short to tell."""
    lines = list(_stacked(_lines(page, text)) if UNSPACED.search(text) else _lines(page, text))
    weights: dict[Frame, int] = defaultdict(int, {upright: 0})
    for frame, words in lines:
        if frame is not None:
            weights[frame] += len(words) + len(words[0][0])
    found: dict[Frame, list[Fragment]] = {frame: [] for frame in sorted(weights, key=lambda frame: -weights[frame])}
    usual, has_backward = next(iter(found)), _has_backward(text)
    for number, (direction, placed) in enumerate(lines):
        if (frame := direction or usual) is RIGHT:
            turned = [Word(word, left, -top, right, -bottom) for word, left, bottom, right, top in placed]
        else:
            turned = [Word(word, *frame.box(*box)) for word, *box in placed]
        if has_backward:  # PDFium's order of such words, and its lines, cannot be trusted
            for row in rows_of(Fragment([word]) for word in turned):
                signed = [each.words[0]._replace(text=_SIGN_TURNED.sub(r"\2\1\4\3", each.text)) for each in row]
                found[frame] += fragments_of(signed)
        else:
            found[frame] += fragments_of(turned, number, len(found[frame]))
    return found


def _lines(page: pypdfium2.PdfTextPage, text: str) -> Iterator[tuple[Frame | None, list[Placed]]]:
    """Measure the lines with two calls a word, not one a character: this loop sets the parser's speed."""
    first, last, handle, measure = raw.FS_RECTF(), raw.FS_RECTF(), page.raw, raw.FPDFText_GetLooseCharBox
    to_first, to_last, has_backward = ctypes.byref(first), ctypes.byref(last), _has_backward(text)
    for line in _LINE.finditer(text):
        words: list[Placed] = []
        across = up = size = 0.0
        for match in _WORD.finditer(text, *line.span()):
            word, (start, end) = match[0], match.span()
            measure(handle, start, to_first)
            measure(handle, end - 1, to_last)
            left, right, bottom, top = first.left, first.right, first.bottom, first.top
            dx, dy = last.left - left, last.bottom - bottom
            is_odd = (dy or word[-1] in ".,)") and _TWO_FIGURES.search(word) and word.isascii()
            if is_odd and (apart := _by_character(page, word, start)):
                words += apart
                continue
            if not (word.isascii() and word.isprintable()):
                word = word.replace("\u00ad", "-") if end == line.end() else word
                if not (word := clean(word.translate(_HYPHENS)).strip()):
                    continue
            if dx >= 0 and dy == 0:
                across, size = across + dx, right - left
                words.append((word, left, bottom, last.right, top))
            else:
                across, up = across + (abs(dx) if has_backward else dx), up + dy
                size, low = min(right - left, top - bottom), min(bottom, last.bottom)
                words.append((word, min(left, last.left), low, max(right, last.right), max(top, last.top)))
        if words:
            frame = (RIGHT if across > 0 else LEFT) if abs(across) >= abs(up) else UP if up > 0 else DOWN
            is_clear = max(abs(across), abs(up)) > 2.5 * size and (frame is RIGHT or min(abs(across), abs(up)) < size)
            yield frame if is_clear else None, words


def _has_backward(text: str) -> bool:
    return len(RIGHT_TO_LEFT.findall(text)) > 2  # a formula may have an aleph


def _by_character(page: pypdfium2.PdfTextPage, word: str, start: int) -> list[Placed]:
    """Part the figures that PDFium runs together: a raised one, and those of two rows."""
    if not word.isprintable() or abs(math.sin(raw.FPDFText_GetCharAngle(page, start) / 2)) > 0.05:
        return []
    words: list[Placed] = []
    for at, character in enumerate(word, start):
        left, bottom, right, top = page.get_charbox(at, loose=True)
        if not words or top < words[-1][2] + 0.3 * (top - bottom):
            words.append((character, left, bottom, right, top))
        else:
            text, first, low, _, high = words[-1]
            is_raised = bottom > low + 0.25 * (high - low) and text[-1].isdigit() and "^" not in text
            words[-1] = text + "^" * (is_raised and character in "-0123456789") + character, first, low, right, high
    return words


def _stacked(lines: Iterator[tuple[Frame | None, list[Placed]]]) -> Iterator[tuple[Frame | None, list[Placed]]]:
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
