"""A stacked bar shows amounts side by side, against a capacity."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from preread.ui.widgets.theme import colours

_LEAST_WIDTH = 3.0  # a part that is there stays visible


class StackedBar(QWidget):
    def __init__(self, height: int, accessible_name: str = "") -> None:
        super().__init__()
        self.parts: list[tuple[str, float]] = []  # the name of a colour, and an amount
        self.capacity = 1.0
        self.mark: float | None = None  # an earlier total, to compare with
        self.setFixedHeight(height)
        self.setAccessibleName(accessible_name)

    def show_parts(
        self, parts: list[tuple[str, float]], capacity: float, description: str = "", mark: float | None = None
    ) -> None:
        self.parts, self.capacity, self.mark = parts, max(capacity, 1), mark
        self.setAccessibleDescription(description)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colour, box = colours(), QRectF(self.rect())
        total = sum(amount for _, amount in self.parts)
        scale = box.width() / max(self.capacity, total)
        outline = QPainterPath()
        outline.addRoundedRect(box, 3, 3)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipPath(outline)
            painter.fillRect(box, colour["line"])
            left = 0.0
            for name, amount in self.parts:
                width = max(amount * scale, _LEAST_WIDTH) if amount else 0
                painter.fillRect(QRectF(left, 0, width, box.height()), colour[name])
                left += width
            if self.mark is not None:
                painter.fillRect(QRectF(self.mark * scale - 1, 0, 2, box.height()), colour["text"])
            if total > self.capacity:  # frame what lies past the capacity
                painter.setPen(QPen(colour["problem"], 2))
                painter.drawRect(box.adjusted(self.capacity * scale, 1, -1, -1))
