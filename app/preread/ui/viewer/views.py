"""The three views of a document (pages, flowing text and a grid) have this in common."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractScrollArea, QMenu

from preread.ui.widgets.icons import icon

HIGHLIGHT = QColor(255, 226, 110)
ZOOM_STEP = 1.25

_ASK_KEYS = "Ctrl+Return"


class Position(NamedTuple):
    page: int
    within: float = 0  # a share of a page's height, or an offset in a section's text


class Quote(NamedTuple):
    page: int
    text: str


class Quoting(QObject):
    """It copies a view's selection, or asks about it, by keys and from the view's menu."""

    asked = Signal(int, str)
    menu_made = Signal(QMenu)

    def __init__(self, view: QAbstractScrollArea, selected: Callable[[], Quote | None]) -> None:
        super().__init__(view)
        self._view, self._selected = view, selected
        view.setAcceptDrops(False)  # a file that lands here is the window's
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._show_menu)

    def copy(self) -> None:
        if quote := self._selected():
            QGuiApplication.clipboard().setText(quote.text)

    def ask(self) -> None:
        if quote := self._selected():
            self.asked.emit(*quote)

    def takes(self, event: QKeyEvent) -> bool:
        is_return = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif is_return and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.ask()
        else:
            return False
        return True

    def _show_menu(self, point: QPoint) -> None:
        menu, has_selection = QMenu(self._view), self._selected() is not None
        menu.aboutToHide.connect(menu.deleteLater)
        for name, text, keys, work in (
            ("copy", self.tr("&Copy"), "Ctrl+C", self.copy),
            ("message-square-quote", self.tr("&Ask about this"), _ASK_KEYS, self.ask),
        ):
            shown = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
            action = menu.addAction(icon(name), f"{text}\t{shown}")
            action.triggered.connect(work)
            action.setEnabled(has_selection)
        self.menu_made.emit(menu)
        menu.popup(self._view.viewport().mapToGlobal(point))
