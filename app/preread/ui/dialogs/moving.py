"""A document is moved to another collection, after the user has seen what that costs."""

from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from preread.library.documents import Document
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.units import format_wait


class MoveDialog(QDialog):
    def __init__(self, workspace: Workspace, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._document = workspace, document
        self.setWindowTitle(self.tr("Move the document"))
        self.setMinimumWidth(440)
        self._others = [each for each in workspace.collections if each.id != document.collection]
        self.target = QComboBox()
        self.target.setAccessibleName(self.tr("Collection"))
        self.target.addItems([*(each.name for each in self._others), self.tr("A new collection")])
        self.note = label(role="muted")
        move = button(self.tr("Move"), self.accept, "primary")
        move.setDefault(True)
        buttons = hbox(STRETCH, button(self.tr("Cancel"), self.reject), move)
        parts = label(self.tr("Move “{}” to:").format(document.name)), self.target, self.note, buttons
        vbox(*parts, parent=self, margins=(16, 16, 16, 16), spacing=10)
        self.target.currentIndexChanged.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace, at, lines = self._workspace, self.target.currentIndex(), []
        if seconds := workspace.seconds_behind(self._document):
            text = self.tr("It may be read again there, and so are the documents behind it here. That took {}.")
            lines.append(text.format(format_wait(seconds)))
        if workspace.quoting_chats(self._document):
            lines.append(self.tr("The chats that quote it stay here."))
        for url in workspace.servers_of(self._others[at].id) if at < len(self._others) else ():
            lines.append(self.tr("You have agreed to send that collection to {}.").format(url))
        show_if_any(self.note, " ".join(lines))

    def accept(self) -> None:
        at = self.target.currentIndex()
        self._workspace.move(self._document, self._others[at] if at < len(self._others) else None)
        super().accept()
