"""A page's words have stored boxes, by which they are highlighted and selected, on scans too."""

import re
from collections.abc import Sequence
from statistics import median

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTransform

from preread.documents.layout.geometry import UNSPACED
from preread.documents.pdf.shown import Size
from preread.documents.sheets.stored import Span, is_rule
from preread.documents.text import BOX, BOX_SCALE, Box, Page

_ACROSS = 0.2  # the weight of a distance along a line, so that a point in the margin finds the line beside it


def rectangle(box: Box) -> QRectF:
    left, top, right, bottom = box
    return QRectF(left, top, right - left, bottom - top)


class Words:
    """All boxes are in shares of the page."""

    def __init__(self, page: Page, size: Size) -> None:
        self.page, self._size = page, size
        placed = sorted(BOX.iter_unpack(page.boxes))
        self.spans: list[Span] = [(start, end) for start, end, *_ in placed]
        self.boxes: list[Box] = [
            (left / BOX_SCALE, top / BOX_SCALE, right / BOX_SCALE, bottom / BOX_SCALE)
            for _, _, left, top, right, bottom in placed
        ]
        self._last: tuple[Span, list[QRectF]] = (0, 0), []

    def lines(self, span: Span) -> list[QRectF]:
        """Join the span's words into rectangles, along whichever way their line runs."""
        if span != self._last[0]:
            to_points = QTransform.fromScale(*self._size)
            joined = _joined([to_points.mapRect(rectangle(box)) for box in self.page.places(*span)])
            self._last = span, [to_points.inverted()[0].mapRect(line) for line in joined]
        return self._last[1]

    def line_height(self, span: Span) -> float:
        """Give it in points, for a span that has words."""
        width, height = self._size
        return median(min((box[2] - box[0]) * width, (box[3] - box[1]) * height) for box in self.page.places(*span))

    def is_at(self, point: QPointF) -> bool:
        x, y = point.x(), point.y()
        return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in self.boxes)

    def nearest(self, point: QPointF) -> Span | None:
        """Give the nearest word, or one character where the script has no spaces."""
        x, y = point.x(), point.y()
        gaps = [
            _ACROSS * max(left - x, x - right, 0) + max(top - y, y - bottom, 0)
            for left, top, right, bottom in self.boxes
        ]
        if not gaps:
            return None
        at = gaps.index(min(gaps))
        (start, end), (left, top, right, bottom) = self.spans[at], self.boxes[at]
        if not UNSPACED.search(self.page.text, start, end):
            return start, end
        along, length = (x - left, right - left) if right - left > bottom - top else (y - top, bottom - top)
        start = min(max(start + int(along / (length or 1) * (end - start)), start), end - 1)
        return start, start + 1

    def beside(self, span: Span, step: int, by_line: bool) -> Span | None:
        """Give the next word or the one before, or with `by_line` the word below or above."""
        at = next((at for at, (_, end) in enumerate(self.spans) if end > span[0]), len(self.spans) - 1)
        others = range(at + step, len(self.spans) if step > 0 else -1, step)
        if by_line and others:
            left, top, _, bottom = self.boxes[at]
            middles = {other: (self.boxes[other][1] + self.boxes[other][3]) / 2 for other in others}
            if (first := next((other for other in others if not top <= middles[other] <= bottom), None)) is None:
                return None
            line = (other for other in others if self.boxes[first][1] <= middles[other] <= self.boxes[first][3])
            return self.spans[min(line, key=lambda other: abs(self.boxes[other][0] - left))]
        return self.spans[others[0]] if others else None


def _joined(words: Sequence[QRectF]) -> list[QRectF]:
    lines: list[QRectF] = []
    last = QRectF()
    for word in words:
        both, size = last.united(word), min(max(word.width(), last.width()), max(word.height(), last.height()))
        is_along = both.height() < 1.3 * size < both.width() or both.width() < 1.3 * size < both.height()
        if lines and is_along and last.adjusted(-size, -size, size, size).intersects(word):
            lines[-1] = lines[-1].united(word)
        else:
            lines.append(word)
        last = word
    return lines


def as_copied(text: str, span: Span) -> str:
    """Give a span of a page's text, with tabs between the cells of a table."""
    lines = []
    for line in re.finditer(r"^.*$", text, re.MULTILINE):
        if line.end() >= span[0] and line.start() < span[1] and not is_rule(line[0]):
            part = text[max(line.start(), span[0]) : min(line.end(), span[1])]
            if line[0].startswith("|"):
                part = re.sub(r" ?(?<!\\)\| ?", "\t", re.sub(r"^\| ?| ?(?<!\\)\|$", "", part)).replace("\\|", "|")
            lines.append(part)
    return "\n".join(lines)
