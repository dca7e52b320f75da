"""Notice a figure that is drawn, since its labels are read but not what it shows."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from preread.documents.layout.fragments import Fragment
from preread.documents.layout.geometry import Frame
from preread.documents.pdf.drawings import THIN, Drawings, Shape, is_pale

_LEAST_SIDE = 30.0  # points: smaller shapes are signs and ornaments
_LEAST_BARS = 3
_VIVID = 60  # between a colour's strongest and weakest part, of 255
_MANY_SEGMENTS = 5000


def has_figure(drawings: Drawings, frame: Frame, fragments: Sequence[Fragment]) -> bool:
    if drawings.segments > _MANY_SEGMENTS and not drawings.rules:
        return True
    bars: dict[tuple[int, int, int], set[int]] = defaultdict(set)  # by direction, base and thickness
    coloured: set[int] = set()  # the lengths of the bars in strong colours, of which two make a chart
    for shape in drawings.shapes:
        left, top, right, bottom = frame.box(*shape.box)
        sides = right - left, bottom - top
        if min(sides) < THIN or max(sides) < _LEAST_SIDE / 3:
            continue
        if _is_sloping(shape) and max(sides) > _LEAST_SIDE and min(sides) > _LEAST_SIDE / 3:
            return True
        if not shape.fill and shape.outline:
            continue
        held = sum(len(f.words) for f in fragments if left <= f.left and f.right <= right and top < f.middle < bottom)
        if not shape.outline and min(sides) > _LEAST_SIDE and held < 4:  # with more, it is a frame with round corners
            return True
        if shape.outline and not held and shape.fill != (255, 255, 255, 255):
            bars[0, round(bottom), round(sides[0])].add(round(sides[1]))
            bars[1, round(left), round(sides[1])].add(round(sides[0]))
            if shape.fill and not is_pale(shape.fill) and max(shape.fill[:3]) - min(shape.fill[:3]) > _VIVID:
                coloured.add(round(max(sides)))
    is_chart = any(len(lengths) >= _LEAST_BARS and max(lengths) > _LEAST_SIDE for lengths in bars.values())
    return is_chart or sum(length > _LEAST_SIDE for length in coloured) > 1


def _is_sloping(shape: Shape) -> bool:
    slopes = (min(abs(x - next_x), abs(y - next_y)) > 0.05 for (x, y), (next_x, next_y) in pairwise(shape.outline))
    return 2 * sum(slopes) >= len(shape.outline) > 0
