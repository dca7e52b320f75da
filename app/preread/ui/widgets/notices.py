"""These messages stay until they are dismissed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from preread.ui.widgets.buttons import tool
from preread.ui.widgets.layouts import hbox
from preread.ui.widgets.text_view import TextView

_MOST_HEIGHT = 120


class Notices(QFrame):
    def __init__(self, kind: str, accessible_name: str) -> None:
        """Make a box of one `kind`, which is "notice" or "problem"."""
        super().__init__()
        self.setObjectName(kind)
        self.messages: list[str] = []
        self._view = TextView(accessible_name, scale=1.0)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.viewport().setObjectName("clear")
        self._scroll.setWidget(self._view)
        self._view.height_changed.connect(self._fit)
        layout = hbox(self._scroll, parent=self, margins=(14, 6, 6, 6), stretched=self._scroll)
        layout.addWidget(tool("x", self.tr("Dismiss"), self.dismiss), 0, Qt.AlignmentFlag.AlignTop)
        self.hide()

    def add(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)
            self._view.show_plain("\n".join(self.messages))
        self.show()

    def dismiss(self) -> None:
        self.messages.clear()
        self.hide()

    def _fit(self, height: int) -> None:
        self._scroll.setFixedHeight(min(height, _MOST_HEIGHT))
