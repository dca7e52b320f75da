"""Labels that show their text as it is: Qt would otherwise guess that a file name or a question is HTML."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel


def label(text: str = "", role: str = "", wrap: bool = True, selectable: bool = False) -> QLabel:
    """`role` is one of muted, small, section, strong, title and headline."""
    made = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    font = made.font()
    font.setPointSizeF(
        font.pointSizeF() * {"small": 0.92, "section": 0.92, "title": 1.25, "headline": 1.8}.get(role, 1)
    )
    font.setBold(role in ("section", "strong", "title", "headline"))
    made.setFont(font)
    if wrap:  # a long word must not widen the window
        made.setMinimumWidth(1)
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def plain_tooltip(text: str) -> str:
    """A tooltip has no plain mode, so give it HTML that shows `text` unchanged."""
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>'
