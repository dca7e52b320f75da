"""A fraction in a line of text is drawn as two words and a bar. It becomes one word, such as 3/8."""

import re
from collections.abc import Sequence

from preread.documents.layout.geometry import Word
from preread.documents.text import Box

_LONGEST_BAR = 40.0  # points
_MOST_BARS = 100
_TERM = re.compile(r"[−-]?[\w.,]{1,8}")


def with_fractions(lines: list[list[Word]], strokes: Sequence[Box]) -> list[list[Word]]:
    """Join the fractions. The rule above a column's total is none, since no text stands level with it."""
    bars = [bar for bar in strokes if bar[3] - bar[1] < bar[2] - bar[0] < _LONGEST_BAR]
    for left, top, right, bottom in bars if len(bars) <= _MOST_BARS else ():
        level = (top + bottom) / 2
        near = [(line, word) for line in lines if line and abs(line[0].top - level) < 40 for word in line]
        stacked = [
            (line, word)
            for line, word in near
            if word.left < right and left < word.right and abs(_middle(word) - level) < 0.9 * (word.bottom - word.top)
        ]
        if len(stacked) != 2:
            continue
        (upper_line, upper), (lower_line, lower) = sorted(stacked, key=lambda each: each[1].top)
        widest = max(upper.right - upper.left, lower.right - lower.left)
        is_bar = _middle(upper) < level < _middle(lower) and abs(right - left - widest) < 0.5 * (
            upper.bottom - upper.top
        )
        if not (is_bar and _TERM.fullmatch(upper.text) and _TERM.fullmatch(lower.text)):
            continue
        before = [(line, word) for line, word in near if word.left < left and _is_beside(word, left, right, level)]
        if before and upper.text.isdecimal():  # longer formulas stay as they are drawn
            home, neighbour = max(before, key=lambda each: each[1].left)
            upper_line.remove(upper)
            lower_line.remove(lower)
            whole = neighbour._replace(text=f"{upper.text}/{lower.text}", left=left, right=right)
            home.insert(home.index(neighbour) + 1, whole)
            if lower_line is not home and lower_line and _is_beside(lower_line[0], left, right, level):
                home += lower_line  # PDFium has begun a new line at the denominator
                lower_line.clear()
    return [line for line in lines if line]


def _middle(word: Word) -> float:
    return (word.top + word.bottom) / 2


def _is_beside(word: Word, left: float, right: float, level: float) -> bool:
    height = word.bottom - word.top
    return abs(_middle(word) - level) < 0.2 * height and -1 < max(left - word.right, word.left - right) < height
