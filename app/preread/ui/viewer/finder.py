"""The find field searches the shown document as the user types."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit

from preread.citations.relocating import Place
from preread.documents.text import Page
from preread.ui.state.originals import MOST_HITS, Originals
from preread.ui.viewer.hits import HitList
from preread.ui.widgets.buttons import tool
from preread.ui.widgets.labels import label


class Finder(QObject):
    changed = Signal()  # the list of hits
    hit_chosen = Signal(object)  # its place

    def __init__(self, originals: Originals, current_page: Callable[[], int], parent: QObject) -> None:
        super().__init__(parent)
        self._originals, self._current_page = originals, current_page
        self._pages: Sequence[Page] = ()
        self._has_more = False
        self._steps: int | None = None  # that were asked for while the search runs
        self.field = QLineEdit(placeholderText=self.tr("Find"), clearButtonEnabled=True)
        self.field.setAccessibleName(self.tr("Find in the document"))
        self.field.setAcceptDrops(False)  # a file that lands here is the window's
        self.field.setMinimumWidth(110)
        self.count = label(role="small", wrap=False)
        self.hits = HitList()
        self.tools = (
            tool("chevron-up", self.tr("Previous hit"), lambda: self.step(-1), "Shift+Enter"),
            tool("chevron-down", self.tr("Next hit"), lambda: self.step(1), "Enter"),
        )
        self.field.textChanged.connect(self._search)
        self.field.returnPressed.connect(lambda: self.step(1))
        for keys, by in (("Shift+Return", -1), ("Up", -1), ("Down", 1)):
            shortcut = QShortcut(QKeySequence(keys), self.field, context=Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(lambda by=by: self.step(by))
        self.hits.chosen.connect(self._choose)

    def search_in(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        self._search(self.field.text())

    def step(self, by: int) -> None:
        if self._steps is None:
            self.hits.step(by)
        else:
            self._steps += by

    def _search(self, text: str) -> None:
        if text.strip() and self._pages:
            self._steps = 0
            self._originals.find(self._pages, text, self._take)
        else:
            self._originals.stop_finding()
            self._take([])

    def _take(self, hits: list[Place]) -> None:
        self._has_more, steps, self._steps = len(hits) > MOST_HITS, self._steps or 0, None
        self.hits.show_hits(hits[:MOST_HITS], self._pages)
        is_searched = bool(self.field.text().strip() and self._pages)
        self.count.setText(self.tr("0 of 0") if is_searched else "")
        more = self.tr("Only the first {:,} are listed. Type more to find the others.").format(MOST_HITS)
        self.count.setToolTip(more if self._has_more else "")
        for each in (self.count, *self.tools):
            each.setVisible(is_searched)
            each.setEnabled(bool(hits))
        self.changed.emit()
        page = self._current_page()
        self.hits.step(1 + steps + next((at for at, hit in enumerate(self.hits.places) if hit[0] >= page), 0))

    def _choose(self, row: int) -> None:
        count = self.tr("{:,} of {:,}+") if self._has_more else self.tr("{:,} of {:,}")
        self.count.setText(count.format(row + 1, len(self.hits.places)))
        self.hit_chosen.emit(self.hits.places[row])
