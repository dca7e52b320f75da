"""A removal can be taken back here, for some seconds."""

from PySide6.QtWidgets import QFrame

from preread.ui.state.removals import Removals
from preread.ui.widgets.buttons import button, tool
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox


class UndoBar(QFrame):
    def __init__(self, removals: Removals) -> None:
        super().__init__()
        self.setObjectName("card")
        self._removals = removals
        self.text = label()
        undo = button(self.tr("&Undo"), removals.undo, "quiet", "undo-2")
        close = tool("x", self.tr("Erase it now"), removals.commit)
        hbox(self.text, undo, close, parent=self, margins=(14, 6, 6, 6), stretched=self.text)
        removals.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        offered = self._removals.offered
        self.text.setText(offered.text if offered else "")
        self.setVisible(offered is not None)
