"""The search box looks through the open collection as the user types, and its page lists the passages."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from preread.export.markers import place
from preread.retrieval.searching import Found
from preread.ui.state.search import Search
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import vbox

_TYPING_MS = 300


class SearchBox(QLineEdit):
    hits_asked = Signal()

    def __init__(self, search: Search) -> None:
        super().__init__(clearButtonEnabled=True)
        self._search = search
        self.setPlaceholderText(self.tr("Search the documents"))
        self.setAccessibleName(self.tr("Search the documents"))
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._pause.timeout.connect(self._start)
        self.textEdited.connect(lambda: self._pause.start())
        self.returnPressed.connect(self._start)
        search.changed.connect(self._follow)

    def _start(self) -> None:
        self._pause.stop()
        self._search.start(self.text())

    def _follow(self) -> None:
        if not self._search.query and self.text().strip():
            self._pause.stop()
            self.clear()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            self.hits_asked.emit()
        else:
            super().keyPressEvent(event)


class SearchPage(QWidget):
    citation_clicked = Signal(object, object)

    def __init__(self, search: Search) -> None:
        super().__init__()
        self._search = search
        self._shown: Found | None = None
        self.state, self.problem = label(role="small"), label(role="problem")
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setSpacing(3)
        self.list.setAccessibleName(self.tr("Passages"))
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.itemClicked.connect(self._open)
        self.list.itemActivated.connect(self._open)
        self.setFocusProxy(self.list)
        vbox(self.state, self.problem, self.list, parent=self, margins=(20, 4, 20, 12), spacing=6, stretched=self.list)
        search.changed.connect(self._refresh)

    def _refresh(self) -> None:
        search, found = self._search, self._search.found
        state = self.tr("The best passages come first. Click one to see its page; Esc goes back to the chat.")
        if search.is_running or found is None or not found.hits:
            state = self.tr("Searching…") if search.is_running else self.tr("Nothing was found.")
        self.state.setText(state)
        show_if_any(self.problem, "\n".join(found.warnings) if found else search.problem)
        if found is not self._shown:
            self._shown = found
            self.list.clear()
            self.list.addItems(
                [f"{place(hit)}\n{' '.join(hit.quote.split())}" for hit in (found.hits if found else ())]
            )

    def _open(self, item: QListWidgetItem) -> None:
        if self._shown is not None:
            self.citation_clicked.emit(self._shown.hits[self.list.row(item)], ())
