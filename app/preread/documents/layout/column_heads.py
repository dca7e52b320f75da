"""Give each column of a table of amounts its whole head: its own lines, and those that it shares with others."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from preread.documents.layout.amounts import has_amounts
from preread.documents.layout.fragments import Fragment, Row, space_between
from preread.documents.layout.rules import Rule
from preread.text.cells import is_year

_MOST_LINES = 12
_MOST_TITLES = 4  # lines of sections' titles between the head and the first amount
_MOST_SPACE, _MOST_SPACE_BELOW = 1.3, 2.6  # line heights
_HEAD_GAP = 0.4  # line heights: wider than a space


class Column(NamedTuple):
    left: float
    right: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


def with_empty_columns(rows: Sequence[Row], body: range, columns: list[Column], rules: Sequence[Rule]) -> list[Column]:
    """Add the columns that have a head of their own but no amount."""
    lines = _head_rows(rows, body, columns, rules)
    pieces = [piece for at in lines[-1:] for fragment in rows[at] for piece in _pieces(fragment, columns)]
    pieces = [piece for piece in pieces if not _is_stub(piece, columns) or is_year(piece.text)]
    taken = {at for at, column in enumerate(columns) if any(meets(piece, column) for piece in pieces)}
    strays = [piece for piece in pieces if not any(meets(piece, column) for column in columns)]
    labels = max((rows[at][0].right for at in body if rows[at][0].right < columns[0].left), default=0)
    empty = [piece for piece in strays if _nearest(piece, columns) in taken and piece.left > labels]
    return sorted([*columns, *(Column(piece.left, piece.right) for piece in empty)])


def heads_above(
    rows: Sequence[Row], body: range, columns: Sequence[Column], rules: Sequence[Rule]
) -> tuple[range, list[list[Fragment]]]:
    """Give the rows of the head above the body, and each column's head. The labels' head comes first."""
    lines = _head_rows(rows, body, columns, rules)
    heads: list[list[Fragment]] = [[] for _ in range(len(columns) + 1)]
    spans: list[tuple[Fragment, range]] = []
    for at in reversed(lines):
        pieces = [piece for fragment in rows[at] for piece in _pieces(fragment, columns)]
        over = [piece for piece in pieces if not _is_stub(piece, columns)]
        if len(over) > 1 and over[0].right < columns[0].left and _nearest(over[1], columns) == 0:
            over = over[1:]
        heads[0] = [piece for piece in pieces if piece not in over] + heads[0]
        below = [" ".join(each.text for each in head) for head in heads[1:]]
        under = [rule for rule in rules if 0 < rule.place - rows[at][0].middle < 1.4 * rows[at][0].height]
        under = [rule for rule in under if rule.place < rows[at + 1][0].middle]
        repeats = _repeats(over, columns, below)
        found = [
            _ruled(piece, over, under, columns, any(below))
            or (repeats and repeats[number])
            or _stacked(piece, spans)
            or _centred(piece, over, columns, below)
            for number, piece in enumerate(over)
        ]
        for piece, span in reversed(list(zip(over, found, strict=True))):
            for column in span:
                heads[column + 1].insert(0, piece)
        spans = [*zip(over, found, strict=True)]
    return lines, heads


def _head_rows(rows: Sequence[Row], body: range, columns: Sequence[Column], rules: Sequence[Rule]) -> range:
    first, left = body.start, min(rows[at][0].left for at in body)
    borders = [rule.place for rule in rules if rule.start < left + 2 and columns[-1].middle < rule.end]

    def is_title(at: int) -> bool:
        row = rows[at]
        is_near = space_between(row, rows[at + 1]) < _MOST_SPACE_BELOW and not row[0].block
        return is_near and len(row) == 1 and _is_stub(row[0], columns) and row[0].right < columns[0].right

    def is_head(at: int, space: float) -> bool:
        row = rows[at]
        if space_between(row, rows[at + 1]) > space or has_amounts(row) or any(each.block for each in row):
            return False
        if len(row) == 1 and _is_caption(row[0], left, columns):
            return False
        stub = [each for each in row if _is_stub(each, columns)]
        is_above_table = any(row[0].middle < place < rows[at + 1][0].middle for place in borders)
        if is_above_table and space == _MOST_SPACE and len(row) - len(stub) == 1 < len(rows[at + 1]):
            return False
        is_inside = row[-1].left < columns[-1].right + 2 * row[0].height
        return is_inside and len(stub) < len(row) and all(each.right < columns[0].right for each in stub)

    stop = first
    while stop and first - stop < _MOST_TITLES and is_title(stop - 1):
        stop -= 1
    start = stop
    while start and stop - start < _MOST_LINES:
        if is_head(start - 1, _MOST_SPACE if start < stop else _MOST_SPACE_BELOW):
            start -= 1
        elif 1 < start < stop and is_title(start - 1) and is_head(start - 2, 0):
            start -= 2  # the labels' head, centred between two lines
        else:
            break
    return range(start, stop) if start < stop else range(first, first)


def _is_caption(line: Fragment, left: float, columns: Sequence[Column]) -> bool:
    """Say whether a line belongs to the whole table, labels and all: it starts where they do, or is centred on it."""
    has_labels = columns[0].left - left > 5 * line.height
    is_centred = abs(line.left + line.right - left - columns[-1].right) < 3 * line.height
    return line.left < left + 3 * line.height or (has_labels and is_centred)


def _is_stub(piece: Fragment, columns: Sequence[Column]) -> bool:
    """Say whether it stands over the labels, or starts there as a title does."""
    first, *others = columns
    width = 7 * piece.height
    if others:
        width = min(others[0].right - first.right, max(others[0].left - first.left, 12 * piece.height))
    left = min(first.left, first.right - width)
    reach = max(1.5 * piece.height, (columns[-1].right - left) / 4 if piece.right > first.right else 0)
    beyond = max(0.0, piece.right - columns[-1].right)
    return (piece.left + piece.right) / 2 < left or piece.left < left - reach - beyond


def _pieces(fragment: Fragment, columns: Sequence[Column]) -> list[Fragment]:
    """Part heads that stand too close for a gap between cells."""

    def ends_column(right: float) -> bool:
        return any(abs(column.right - right) < 0.45 * fragment.height for column in columns)

    gaps = [(after.left - before.right) / fragment.height for before, after in pairwise(fragment.words)]
    space = min(gaps) if len(gaps) > 1 else 0
    met, ends = sum(meets(fragment, each) for each in columns), sum(ends_column(w.right) for w in fragment.words)
    is_flush = ends_column(fragment.right) and ends == met > 1
    runs = [[fragment.words[0]]]
    for (before, word), gap in zip(pairwise(fragment.words), gaps, strict=True):
        is_between = not any(c.left < before.right - fragment.height and word.left < c.right for c in columns)
        is_wide = gap > max(_HEAD_GAP, min(1.3 * space, 0.62))
        are_years = is_year(before.text) and is_year(word.text)
        if (is_wide and is_between) or (is_flush and ends_column(before.right)) or are_years:
            runs.append([])
        runs[-1].append(word)
    return [Fragment(run, fragment.line) for run in runs]


def meets(one: Fragment, other: Fragment | Column) -> bool:
    """Say whether one stands over the other, at least in part."""
    return one.left < other.right and other.left < one.right


def _ruled(
    piece: Fragment, row: Row, rules: Sequence[Rule], columns: Sequence[Column], has_lower: bool
) -> range | None:
    """Give the columns over which the piece has a rule to itself."""
    for rule in rules:
        if [each for each in row if rule.start < (each.left + each.right) / 2 < rule.end] == [piece]:
            held = [at for at, column in enumerate(columns) if rule.start < column.middle < rule.end]
            is_whole_width = rule.start < columns[0].left - 8 * piece.height and len(held) == len(columns)
            if len(held) > 1 and not is_whole_width and (has_lower or len(row) > 1):
                return range(held[0], held[-1] + 1)
    return None


def _repeats(row: Row, columns: Sequence[Column], below: Sequence[str]) -> list[range]:
    """Give each piece a run of the heads below, where those repeat once for each, as years do under two periods."""
    for size in range(len(columns) // len(row), 1, -1) if len(row) > 1 else ():
        for offset in range(len(columns) - size * len(row) + 1):
            runs = [range(offset + size * n, offset + size * (n + 1)) for n in range(len(row))]
            names = {tuple(below[run.start : run.stop]) for run in runs}
            is_under = all(_nearest(piece, columns) in run for piece, run in zip(row, runs, strict=True))
            if is_under and len(names) == 1 and len(set(names.pop())) == size:
                return runs
    return []


def _stacked(piece: Fragment, spans: Sequence[tuple[Fragment, range]]) -> range | None:
    """Give the columns of the shared head that the piece is an upper line of."""
    met = [(lower, span) for lower, span in spans if meets(piece, lower)]
    if len(met) != 1:
        return None
    [(lower, span)] = met
    return span if len(span) > 1 and lower.middle - piece.middle < 1.35 * piece.height else None


def _nearest(piece: Fragment, columns: Sequence[Column]) -> int:
    """Give the column that it overlaps most, or else is nearest to. A head may stand left of its figures."""
    shares = [min(piece.right, column.right) - max(piece.left, column.left) for column in columns]
    shares = [s if s > 0 or piece.left < c.left else 3 * s for s, c in zip(shares, columns, strict=True)]
    return shares.index(max(shares))


def _centred(piece: Fragment, row: Row, columns: Sequence[Column], below: Sequence[str]) -> range:
    """Give the piece's own column, or the widest run of columns that it is centred over."""
    own, middle = _nearest(piece, columns), (piece.left + piece.right) / 2
    met = [at for at, column in enumerate(columns) if meets(piece, column)] or [own]
    is_between = bool(below[own]) and not meets(piece, columns[own]) and own > 0 and bool(below[own - 1])
    is_over_years = is_year(below[own]) and len(row) < len(columns)
    if len(met) == 1 and not (is_between and len(row) <= len(columns) / 2) and not is_over_years:
        return range(own, own + 1)
    others = {_nearest(other, columns) for other in row if other is not piece} - set(met)
    best = range(met[0], met[-1] + 1)
    for start in range(met[0] + 1):
        for stop in range(met[-1] + 1, len(columns) + 1):
            pitch = (columns[stop - 1].right - columns[start].right) / max(stop - start - 1, 1)
            left, right = min(columns[start].left, columns[start].right - 0.8 * pitch), columns[stop - 1].right
            is_centred = -0.25 * pitch < middle - (left + right) / 2 < 0.25 * pitch + (columns[start].left - left) / 2
            is_flush = len(row) == 1 and is_over_years and all(map(is_year, below[start:stop]))
            is_distinct = len(row) == 1 or len(set(below[start:stop])) == stop - start
            is_free = not any(start <= other < stop for other in others)
            if (is_centred or is_flush) and is_distinct and is_free and stop - start > len(best):
                best = range(start, stop)
    return best
