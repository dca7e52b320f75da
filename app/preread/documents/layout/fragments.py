"""Words are grouped in a frame where their text runs left to right and lines go down."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from preread.documents.layout.geometry import Word
from preread.documents.layout.sheet import Sheet

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_WORDY = re.compile(r"[^\W\d_]{3}|[\u3040-\ud7af]")
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*\w{0,2}|[-–—•✓×]|[A-Z]{1,2}[-\d]+|[A-Z][A-Za-z]|[NXY]|\[[ x]\]")
_FORMULA = re.compile("[=\u2190-\u21ff\u2200-\u2211\u2213-\u2263\u2266-\u22ff\u27c0-\u27ff{}]")
LEAST_GAP = 0.6  # of a line's height: a wider space may part two cells or columns


@dataclass(slots=True, eq=False)
class Fragment:
    """A fragment is a run of one line's words with no wide gap, or a finished block at the place of its first line."""

    words: list[Word]
    line: int = -1  # rises in the order in which the file draws its lines; -1 where that is unknown
    block: Sheet | None = None
    ranks: range = range(0)  # the places of its pieces in the order of drawing
    text: str = field(init=False)
    left: float = field(init=False)
    right: float = field(init=False)
    middle: float = field(init=False)
    height: float = field(init=False)

    def __post_init__(self) -> None:
        texts, lefts, tops, rights, bottoms, _ = zip(*self.words, strict=True)
        top, bottom = median_low(tops), median_low(bottoms)  # a formula's large signs must not set the line
        self.text, self.left, self.right = " ".join(texts), min(lefts), max(rights)
        self.middle, self.height = (top + bottom) / 2, max(bottom - top, 1e-3)

    @property
    def has_words(self) -> bool:
        return _WORDY.search(self.text) is not None

    @property
    def is_plain(self) -> bool:
        """Say whether it is words or a figure, and no formula."""
        return bool(self.block or self.has_words or _FIGURE.fullmatch(self.text)) and not _FORMULA.search(self.text)

    @classmethod
    def joining(cls, fragments: Sequence["Fragment"]) -> "Fragment":
        """Join the fragments. Pieces that touch, as a raised figure and the bracket behind it do, become one word."""
        words = list(fragments[0].words)
        for fragment in fragments[1:]:
            last, first = words[-1], fragment.words[0]
            touches = first.left - last.right < 0.12 * fragment.height and first.is_struck == last.is_struck
            if touches and not RIGHT_TO_LEFT.search(first.text):
                words[-1:] = [last._replace(text=last.text + first.text, right=first.right), *fragment.words[1:]]
            else:
                words += fragment.words
        return cls(words, fragments[0].line, ranks=range(fragments[0].ranks.start, fragments[-1].ranks.stop))


Row = list[Fragment]


def fragments_of(words: Sequence[Word], line: int = -1, rank: int = 0) -> list[Fragment]:
    """Part a line's words at wide gaps and where the line jumps."""
    height = median_low([word.bottom - word.top for word in words])
    runs = [[words[0]]]
    for word in words[1:]:
        last = runs[-1][-1]
        if -height < word.left - last.right < LEAST_GAP * height and word.top < last.bottom and word.bottom > last.top:
            runs[-1].append(word)
        else:
            runs.append([word])
    return [Fragment(run, line, ranks=range(at, at + 1)) for at, run in enumerate(runs, start=rank)]


def rows_of(fragments: Iterable[Fragment]) -> list[Row]:
    """Give the rows from the top, each from the left."""
    rows: list[Row] = []
    for fragment in sorted(fragments, key=lambda each: each.middle):
        first = rows[-1][0] if rows else None
        if first is not None and fragment.middle - first.middle < 0.45 * max(first.height, fragment.height):
            rows[-1].append(fragment)
        else:
            rows.append([fragment])
    for row in rows:
        row.sort(key=lambda each: each.left)
    return rows


def space_between(upper: Row, lower: Row) -> float:
    """Measure the space in line heights."""
    heights = upper[0].height, lower[0].height
    return (lower[0].middle - upper[0].middle - sum(heights) / 2) / min(heights)


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def in_logical_order(words: Sequence[Word]) -> list[Word]:
    """Reorder words that are given from left to right. A run against the line's direction keeps its own order."""
    texts = "".join(word.text for word in words)
    if texts.isascii() or not RIGHT_TO_LEFT.search(texts):
        return list(words)
    backward = is_right_to_left(texts)
    ordered: list[Word] = []
    run: list[Word] = []
    walk = list(reversed(words) if backward else words)
    kinds = [_runs_the_other_way(word.text, backward) for word in walk]
    for at, word in enumerate(walk):
        after = next((kind for kind in kinds[at:] if kind is not None), False)
        if kinds[at] or (kinds[at] is None and run and after):  # a number between two such words is theirs
            run.insert(0, word)
        else:
            ordered, run = [*ordered, *run, word], []
    return ordered + run


def _runs_the_other_way(text: str, backward: bool) -> bool | None:
    return (RIGHT_TO_LEFT.search(text) is None) == backward if any(map(str.isalpha, text)) else None
