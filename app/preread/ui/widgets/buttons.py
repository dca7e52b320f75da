"""The window's three kinds of button, and a row of them."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QHBoxLayout, QPushButton, QSizePolicy, QWidget


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    """`role` is "primary" for the one thing to do next, "quiet" for one that reads as a link, or empty."""
    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", role)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    made.clicked.connect(lambda: action())
    return made


def button_row(left: Sequence[QWidget], right: Sequence[QWidget]) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in (*left, *right):
        row.addWidget(widget)
    row.insertStretch(len(left))
    return row
