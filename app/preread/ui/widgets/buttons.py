"""The window has three kinds of button."""

from collections.abc import Callable

from PySide6.QtWidgets import QPushButton, QSizePolicy


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    """Make a button whose `role` is "primary" for the next thing to do, "quiet" for one like a link, or empty."""
    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", role)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    made.clicked.connect(lambda: action())
    return made
