"""The window's three kinds of button."""

from collections.abc import Callable

from PySide6.QtWidgets import QPushButton, QSizePolicy


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    """`role` is "primary" for the one thing to do next, "quiet" for one that reads as a link, or empty."""
    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", role)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    made.clicked.connect(lambda: action())
    return made
