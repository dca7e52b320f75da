"""A form without fields draws its boxes and their ticks. They become words, as a field's tick does."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from preread.documents.layout.fragments import Fragment
from preread.documents.layout.geometry import Frame, Word
from preread.documents.pdf.drawings import Shape, is_pale, is_thin
from preread.documents.text import Box

TICKED, UNTICKED = "[x]", "[ ]"

_LEAST, _MOST = 5.5, 20.0  # points: the side of a box
_MOST_SHAPES = 1000  # small ones; more are a plot's
_TYPED = set("xX×✓✔✗✘")


def with_ticks(
    fragments: list[Fragment], shapes: Sequence[Shape], fields: Sequence[Box], frame: Frame
) -> list[Fragment]:
    """Add the boxes that have a label, and the ticks that have no box. `fields` have their own."""
    small = [each for each in shapes if max(each.box[2] - each.box[0], each.box[3] - each.box[1]) < 1.5 * _MOST]
    if not small or len(small) > _MOST_SHAPES:
        return fragments
    small = [Shape(frame.box(*s.box), [frame.point(*point) for point in s.outline], *s[2:]) for s in small]
    small += _framed(small)
    words, typed = [word for fragment in fragments for word in fragment.words], set()
    taken = [frame.box(*field) for field in fields]
    boxes: dict[Box, bool] = {}
    round_ones = set()
    for shape in sorted(filter(_is_box, small), key=lambda shape: shape.box[0] - shape.box[2]):
        inside = [word for word in words if _holds(shape.box, word[1:5]) or _holds(word[1:5], shape.box)]
        if not any(_holds(other, shape.box) for other in taken) and all(word.text in _TYPED for word in inside):
            taken.append(shape.box)
            typed.update(inside)
            boxes[shape.box] = bool(inside) or any(_marks(other, shape) for other in small)
            round_ones.update([] if shape.outline else [shape.box])
    if not any(boxes[box] for box in round_ones) or all(boxes[box] for box in round_ones):  # bullets, or a diagram's
        boxes = {box: is_ticked for box, is_ticked in boxes.items() if box not in round_ones}
    if all(boxes.values()) and not typed and not any(_is_slanting(shape) for shape in small):  # a chart's legend
        boxes = {}
    signs = {box: TICKED if is_ticked else UNTICKED for box, is_ticked in boxes.items()}
    signs |= {s.box: "✓" for s in small if _is_tick(s) and not any(_holds(other, s.box) for other in taken)}
    added = list(_labelled(signs, fragments, has_answers=any(sign != UNTICKED for sign in signs.values())))
    typed = {word for word in typed if any(each.left < word.right and word.left < each.right for each in added)}
    kept = ((each, [word for word in each.words if word not in typed]) for each in fragments)
    return [*(Fragment(rest, each.line, each.block, each.ranks) for each, rest in kept if rest), *added]


def _framed(shapes: Sequence[Shape]) -> list[Shape]:
    """Give the boxes that are drawn as four lines."""
    lines = [shape.box for shape in shapes if is_thin(shape.box) and not _is_slanting(shape)]
    level = [line for line in lines if line[2] - line[0] >= _LEAST]
    upright = [line for line in lines if line[3] - line[1] >= _LEAST]
    found = []
    for (left, top, right, _), lower in product(level, level):
        bottom, is_below = lower[3], abs(lower[0] - left) + abs(lower[2] - right) < 2 and lower[3] - top >= _LEAST
        if is_below and all(
            any(abs(u[0] - x) + abs(u[1] - top) + abs(u[3] - bottom) < 3 for u in upright) for x in (left, right)
        ):
            corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
            found.append(Shape((left, top, right, bottom), corners, None, True))
    return found


def _labelled(signs: dict[Box, str], fragments: Sequence[Fragment], has_answers: bool) -> Iterator[Fragment]:
    """Give each on the line of its label. An empty box far from any is a proof's end, unless others are ticked."""
    for (left, top, right, bottom), sign in signs.items():
        level = [each for each in fragments if abs(each.middle - (top + bottom) / 2) < 0.5 * each.height]
        if labels := [each for each in level if each.has_words or each.text in ("No", "Ja", "Si", "Sí")]:
            line = min(labels, key=lambda each: min(abs(each.left - right), abs(each.right - left)))
            if has_answers or any(0 <= word.left - right < 2 * line.height for word in line.words):
                yield Fragment([Word(sign, left, line.middle - line.height / 2, right, line.middle + line.height / 2)])


def _holds(outer: Box, inner: Box) -> bool:
    """Say whether the inner one's middle lies in the outer."""
    return outer[0] < (inner[0] + inner[2]) / 2 < outer[2] and outer[1] < (inner[1] + inner[3]) / 2 < outer[3]


def _is_slanting(shape: Shape) -> bool:
    return any(min(abs(x - next_x), abs(y - next_y)) > 1 for (x, y), (next_x, next_y) in pairwise(shape.outline))


def _is_box(shape: Shape) -> bool:
    width, height = shape.box[2] - shape.box[0], shape.box[3] - shape.box[1]
    is_square = min(width, height) >= _LEAST and max(width, height) <= min(_MOST, 1.2 * min(width, height))
    is_plain = shape.fill is None or max(shape.fill[:3]) - min(shape.fill[:3]) < 40  # a legend's are coloured
    return is_square and is_plain and shape.is_stroked and len(shape.outline) in (0, 4, 5) and not _is_slanting(shape)


def _marks(shape: Shape, box: Shape) -> bool:
    """Say whether the shape ticks the box: it is a stroke across it, or dark paint in it."""
    is_dark = shape.fill is not None and not is_pale(shape.fill)
    is_stroke = _is_slanting(shape) or (shape.is_stroked and not shape.outline and shape.box != box.box)
    grown = box.box[0] - 1, box.box[1] - 2, box.box[2] + 2, box.box[3] + 1
    is_wide = min(shape.box[2] - shape.box[0], shape.box[3] - shape.box[1]) > 1.5
    return (is_dark or is_stroke) and is_wide and _holds(grown, shape.box)


def _is_tick(shape: Shape) -> bool:
    """Say whether it is a short stroke down and a long one up. An arrow's head has two of one length."""
    if len(shape.outline) != 3 or not shape.is_stroked:
        return False
    (left, start), (middle, low), (right, high) = sorted(shape.outline)
    return left < middle < right and high + 1.5 < start < low - 1 and right - left > 4
