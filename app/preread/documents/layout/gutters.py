"""A gutter is a vertical strip of white between fragments. Columns and tables both have them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from preread.documents.layout.fragments import LEAST_GAP, Fragment, Row, space_between

_MOST_SPACE = 3.0  # line heights between two rows of one band
_WIDEST_SPACE = 2.0  # line heights: what justified text may stretch a space to
_LEAST_ROWS, _MANY_ROWS = 3, 8
_MOST_GUTTERS = 200


class Gutter(NamedTuple):
    left: float
    right: float
    first: int  # row
    last: int  # the row after its last


def gutters_of(rows: Sequence[Row]) -> list[Gutter]:
    """Give the gutters with text on both sides, the longest first."""
    low, high = min(row[0].left for row in rows), max(fragment.right for row in rows for fragment in row)
    least = LEAST_GAP * median_low([row[0].height for row in rows])
    ended: list[Gutter] = []
    running: dict[tuple[float, float], int] = {}
    for index, row in enumerate([*rows, []]):
        gaps = list(_gaps(row, low, high, least)) if row else []
        is_apart = not row or (index > 0 and space_between(rows[index - 1], row) > _MOST_SPACE)
        going_on: dict[tuple[float, float], int] = {}
        for (left, right), first in running.items():
            parts = [(max(left, a), min(right, b)) for a, b in gaps if min(right, b) - max(left, a) >= least]
            if is_apart or not parts:
                if index - first > 1 and low < left and right < high:
                    ended.append(Gutter(left, right, first, index))
            else:
                going_on |= {part: min(first, going_on.get(part, first)) for part in parts}
        running = dict.fromkeys(gaps, index) | going_on
    ended.sort(key=lambda gutter: (gutter.first - gutter.last, gutter.left))
    longest: list[Gutter] = []
    for gutter in ended:
        if len(longest) < _MOST_GUTTERS and not any(_holds(other, gutter) for other in longest):
            longest.append(gutter)
    return longest


def without_chance_gaps(rows: list[Row]) -> list[Row]:
    """Close each gap that is neither very wide nor part of a gutter: it is only a stretched space."""
    if not any(_is_narrow(*pair) for row in rows for pair in pairwise(row)):
        return rows
    kept: set[Fragment] = set()  # those that follow a real gap
    for gutter in gutters_of(rows):
        band = rows[gutter.first : gutter.last]
        pairs = (pair for row in band for pair in pairwise(row))
        beyond = [after for before, after in pairs if before.right <= gutter.left and gutter.right <= after.left]
        parted = sum(len(row) > 1 for row in band)  # a sparse table's rows
        if len(beyond) >= _LEAST_ROWS or parted + len(beyond) > _LEAST_ROWS + 1 or len(band) >= _MANY_ROWS:
            kept.update(beyond)
    joined = []
    for row in rows:
        runs = [[row[0]]]
        for before, after in pairwise(row):
            if after in kept or not _is_narrow(before, after):
                runs.append([])
            runs[-1].append(after)
        joined.append([run[0] if len(run) == 1 else Fragment.joining(run) for run in runs])
    return joined


def _is_narrow(before: Fragment, after: Fragment) -> bool:
    height = max(before.height, after.height)
    is_next = min(before.line, after.line) < 0 or before.ranks.stop == after.ranks.start  # else it may be a formula's
    is_near = -0.3 * height < after.left - before.right < _WIDEST_SPACE * height
    return is_next and is_near and not (before.block or after.block)


def _gaps(row: Row, low: float, high: float, least: float) -> Iterator[tuple[float, float]]:
    for fragment in row:
        if fragment.left - low >= least:
            yield low, fragment.left
        low = max(low, fragment.right)
    if high - low >= least:
        yield low, high


def _holds(long: Gutter, short: Gutter) -> bool:
    return long.first <= short.first and long.last == short.last and long.left < short.right and short.left < long.right
