"""Labels show their text as it is: Qt would otherwise guess that a file name or a question is HTML."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy


def label(text: str = "", role: str = "", wrap: bool = True, selectable: bool = False) -> QLabel:
    """Make a label whose `role` is empty, or one of muted, problem, small, section, strong, title and headline."""
    made = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    _dress(made, role)
    if wrap:  # a long word must not widen the window
        made.setMinimumWidth(1)
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


class Line(QLabel):
    """It keeps to one line, and ends in dots where the room does."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        _dress(self, role)

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self.contentsRect()
        text = self.fontMetrics().elidedText(" ".join(self.text().split()), Qt.TextElideMode.ElideRight, box.width())
        with QPainter(self) as painter:
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)


def _dress(made: QLabel, role: str) -> None:
    made.setProperty("role", role)
    font = made.font()
    scale = {"small": 0.92, "section": 0.92, "title": 1.25, "headline": 1.8}.get(role, 1)
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(role in ("section", "strong", "title", "headline"))
    made.setFont(font)


def show_if_any(target: QLabel, text: str) -> None:
    target.setText(text)
    target.setVisible(bool(text))


def plain_tooltip(text: str) -> str:
    """Give HTML that shows `text` unchanged, since a tooltip has no plain mode."""
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>'
