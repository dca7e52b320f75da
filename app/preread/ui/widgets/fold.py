"""A fold hides a part behind its title, until that is pressed."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from preread.ui.widgets.buttons import button
from preread.ui.widgets.layouts import vbox


class Fold(QWidget):
    toggled = Signal(bool)

    def __init__(self, title: str, body: QWidget) -> None:
        super().__init__()
        self.body = body
        self.toggle = button(title, lambda: self.set_open(not self.is_open), "fold")
        self.toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        vbox(self.toggle, body, parent=self, margins=(0, 0, 0, 0), spacing=2)
        self.set_open(False)

    @property
    def is_open(self) -> bool:
        return not self.body.isHidden()

    def set_open(self, is_open: bool) -> None:
        self.body.setVisible(is_open)
        self.toggle.show_icon("chevron-down" if is_open else "chevron-right")
        self.toggle.setAccessibleDescription(self.tr("Unfolded") if is_open else self.tr("Folded"))
        self.toggled.emit(is_open)
