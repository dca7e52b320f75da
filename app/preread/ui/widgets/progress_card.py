"""A progress card has a line of text over a bar, beside one button."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, vbox
from preread.units import format_wait


class ProgressCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.text = label()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName(self.tr("Progress"))
        self._action: Callable[[], object] | None = None
        self.button = button("", lambda: self._action and self._action())
        lines = vbox(self.text, self.bar)
        hbox(lines, self.button, parent=self, margins=(14, 10, 10, 10), spacing=14, stretched=lines)

    def present(
        self, text: str, share: float | None, verb: str = "", action: Callable[[], object] | None = None
    ) -> None:
        """Show the card. A share of None has no bar, and a negative one a bar without an end."""
        self.text.setText(text)
        self.bar.setVisible(share is not None)
        self.bar.setRange(0, 0 if share is not None and share < 0 else 1000)
        self.bar.setValue(round(1000 * max(share or 0, 0)))
        self._action = action
        self.button.setText(verb)
        self.button.setVisible(action is not None)
        self.show()

    def time_left(self, seconds: float | None) -> str:
        """Give the end of a line, which is empty where the time cannot be told."""
        return self.tr(", {} left").format(format_wait(seconds)) if seconds else ""
