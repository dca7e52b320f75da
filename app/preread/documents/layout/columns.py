"""Tell columns of prose from the columns of a table."""

from collections.abc import Sequence
from itertools import pairwise

from preread.documents.layout.amounts import cells_of, has_amounts
from preread.documents.layout.fragments import Fragment, Row, space_between
from preread.documents.layout.gutters import Gutter
from preread.text.cells import is_value

_PROSE_WIDTH = 6.5  # line heights
_PROSE_WORDS = 3
_LIST_LINES = 8  # as in an index


def column_band(rows: Sequence[Row], gutter: Gutter) -> range | None:
    band = rows[gutter.first : gutter.last]
    lefts = [side[-1] for row in band if (side := [each for each in row if each.right <= gutter.left])]
    rights = [side[0] for row in band if (side := [each for each in row if each.left >= gutter.right])]
    (left_lines, left_width), (right_lines, right_width) = _prose(lefts), _prose(rights)
    if min(left_lines, right_lines) >= 2 and left_lines + right_lines >= 0.5 * (len(lefts) + len(rights)):
        is_columns = 0.4 < left_width / right_width < 2.5 and not _are_entries(lefts, rights)
    else:  # prose beside a list, a table or a last few lines
        spans = gutter.left - min(row[0].left for row in band), max(row[-1].right for row in band) - gutter.right
        are_lists = min(len(lefts), len(rights)) >= _LIST_LINES and all(
            sum(each.has_words for each in side) > 0.6 * len(side) for side in (lefts, rights)
        )
        is_columns = (
            (are_lists or left_lines >= max(4, 0.6 * len(lefts)) or right_lines >= max(4, 0.6 * len(rights)))
            and min(spans) > 0.55 * max(left_width, right_width)
            and _are_independent(lefts, rights)
        )
    if not is_columns or _are_amounts(band, gutter):
        return None
    last = gutter.last  # a heading below the columns belongs to what follows
    while last < len(rows) and last > gutter.first + 2 and rows[last - 1][-1].right <= gutter.left:
        if space_between(rows[last - 2], rows[last - 1]) < 0.5:
            break
        last -= 1
    return range(gutter.first, last)


def _are_amounts(band: Sequence[Row], gutter: Gutter) -> bool:
    """Say whether the right side holds only the amounts of labels on the left."""
    sides = ([each for each in row if each.left >= gutter.right] for row in band if row[0].right <= gutter.left)
    cells = [cells_of(side) for side in sides if side]
    amounts = sum(len(row) > 1 and all(is_value(cell.text) for cell in row) for row in cells)
    return amounts > 1 and not any(row[0].has_words and has_amounts(row) for row in cells)


def _prose(fragments: Sequence[Fragment]) -> tuple[int, float]:
    """Give how many of the fragments fill their column, and its width."""
    widths = sorted(
        each.right - each.left
        for each in fragments
        if each.right - each.left > _PROSE_WIDTH * each.height
        and (len(each.words) >= _PROSE_WORDS or not each.text.isascii())
        and 2 * sum(map(str.isdigit, each.text)) < len(each.text)
    )
    width = widths[len(widths) * 3 // 4] if widths else 0.0
    return sum(each >= 0.7 * width for each in widths), width


def _are_entries(lefts: Sequence[Fragment], rights: Sequence[Fragment]) -> bool:
    """Say whether labels stand row for row beside values: none goes on from the line above or ends a sentence."""
    is_level = len(lefts) == len(rights) and all(
        abs(a.middle - b.middle) < 0.2 * a.height for a, b in zip(lefts, rights, strict=True)
    )
    is_row_by_row = all(0 <= b.line - a.line <= 1 for a, b in zip(lefts, rights, strict=False))
    is_new = all(each.text[:1].isupper() and not each.text.endswith(".") for each in lefts)  # a block has no text
    return is_level and is_row_by_row and is_new and len({each.text.split()[0] for each in lefts}) > 0.5 * len(lefts)


def _are_independent(lefts: Sequence[Fragment], rights: Sequence[Fragment]) -> bool:
    """Say whether the sides have separate lines or are drawn in turn, as columns are. A table's sides share lines."""
    drawn = sorted([*((each.line, 0) for each in lefts), *((each.line, 1) for each in rights)])
    shorter, longer = sorted((lefts, rights), key=len)
    level = sum(any(abs(one.middle - other.middle) < 0.2 * one.height for other in longer) for one in shorter)
    is_in_turn = drawn[0][0] >= 0 and sum(a[1] != b[1] for a, b in pairwise(drawn)) <= 2
    fills_rows = level == len(shorter) > 0.8 * len(longer) and _prose(shorter)[0] * _prose(longer)[0] == 0
    return (is_in_turn and not fills_rows) or level < 0.6 * len(shorter)
