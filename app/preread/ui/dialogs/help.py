"""Help says how to read an answer and lists the keys. About names the version and carries the notices."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QMenu,
    QMenuBar,
    QPlainTextEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from preread.shipped import resource
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.version import __version__

_NOTICES = ("licences.txt", "icons/LICENSE", "package-licences.txt")


class HelpDialog(QDialog):
    def __init__(self, menu_bar: QMenuBar, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Help"))
        self.resize(560, 620)
        about = self.tr(
            "Drop documents on the window, and ask. A number behind a sentence opens the passage that supports it. "
            "✗ says that the documents contradict the sentence, and ? that nothing was found for it. "
            "A supported sentence can still miss your question, so read the passage."
        )
        self.keys = QTreeWidget()
        self.keys.setAccessibleName(self.tr("Keys"))
        self.keys.setColumnCount(2)
        self.keys.setHeaderHidden(True)
        self.keys.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        everywhere = {
            self.tr("Ask; start a new line"): self.tr("Enter; Shift+Enter"),
            self.tr("Reach a citation, and open it"): self.tr("Tab, Enter"),
            self.tr("Tick a document in the list"): self.tr("Space"),
            self.tr("Select in the document"): self.tr("Shift and the arrows"),
            self.tr("Copy the selection; ask about it"): self.tr("Ctrl+C; Ctrl+Enter"),
            self.tr("Next and previous find"): self.tr("Enter; Shift+Enter"),
        }
        self._add(self.tr("While you work"), everywhere)
        for menu in menu_bar.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
            keyed = (action for action in menu.actions() if not action.shortcut().isEmpty())
            native = QKeySequence.SequenceFormat.NativeText
            self._add(menu.title(), {action.text(): action.shortcut().toString(native) for action in keyed})
        self.keys.expandAll()
        close = hbox(STRETCH, button(self.tr("Close"), self.accept, "primary"))
        vbox(label(about), self.keys, close, parent=self, margins=(16, 16, 16, 16), spacing=10, stretched=self.keys)

    def _add(self, title: str, keys: dict[str, str]) -> None:
        if keys:
            group = QTreeWidgetItem(self.keys, [_plain(title)])
            group.setFont(0, label(role="strong").font())
            for text, key in keys.items():
                QTreeWidgetItem(group, [_plain(text), key])


class AboutDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("About Preread"))
        self.resize(780, 520)
        self.version = label(f"Preread {__version__}", "title", selectable=True)
        about = label(self.tr("It answers questions about your own documents, on your own computer."), "muted")
        self.notices = QPlainTextEdit(
            "\n\n".join(resource(name).read_text("utf-8") for name in _NOTICES), readOnly=True, tabChangesFocus=True
        )
        self.notices.setAccessibleName(self.tr("Notices"))
        self.notices.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        close = hbox(STRETCH, button(self.tr("Close"), self.accept, "primary"))
        vbox(self.version, about, self.notices, close, parent=self, margins=(16, 16, 16, 16), spacing=10)


def _plain(text: str) -> str:
    return re.sub("[&…]", "", text)
