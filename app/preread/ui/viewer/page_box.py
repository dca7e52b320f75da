"""A page is named in one way everywhere, and is gone to by its position in the file or by its printed number."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from preread.documents.text import Page, Unit
from preread.export.markers import place

_MOST_OFFERS = 8


class _Placed(NamedTuple):
    file: str
    page: int
    label: str
    unit: str


def place_name(page: Page, span: tuple[int, int] | None = None) -> str:
    """Name the page as a citation does, as in "page 5 (numbered iii)"."""
    label = page.label if span is None else page.label_at(*span)
    return place(_Placed("", page.number, label, page.unit.value)).removeprefix(", ")


class PageBox(QLineEdit):
    chosen = Signal(int)
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter)
        self._pages: Sequence[Page] = ()
        self._number = 0
        self.setAcceptDrops(False)
        self.setAccessibleName(self.tr("Page"))
        self.setToolTip(self.tr("Type a page's position in the file, or the number that is printed on it"))
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("00000") + 16)
        self.offers = QStringListModel(self)
        self._completer = QCompleter(self.offers, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setWidget(self)
        self._completer.activated.connect(self._go)
        self.textEdited.connect(self._offer)
        self.returnPressed.connect(lambda: self._go(self.text()))
        self.editingFinished.connect(lambda: self.show_number(self._number))

    def show_pages(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        self.show_number(0)

    def show_number(self, number: int) -> None:
        self._number = number
        self.setText(str(number or ""))

    def value(self) -> int:
        return self._number

    def _meant(self, text: str) -> list[Page]:
        """Give the pages that the text may mean: the position first, and then those with this printed number."""
        text = text.strip().casefold()
        position = re.fullmatch(rf"(?:(?:{'|'.join(Unit)}) )?([0-9]{{1,6}})(?: \(.*\))?", text)
        number = int(position[1]) if position else 0
        printed = (page for page in self._pages if page.label.casefold() == text and page.number != number)
        return [*self._pages[max(number - 1, 0) : number], *printed]

    def _offer(self, text: str) -> None:
        meant = self._meant(text)[:_MOST_OFFERS]
        self.offers.setStringList([place_name(page) for page in meant] if len(meant) > 1 else [])
        if (popup := self._completer.popup()) is not None and len(meant) > 1:
            self._completer.complete(self.rect().adjusted(0, 0, popup.sizeHintForColumn(0) + 16 - self.width(), 0))
        elif popup is not None:
            popup.hide()

    def _go(self, text: str) -> None:
        if (popup := self._completer.popup()) is not None:
            popup.hide()
        if meant := self._meant(text):
            self.chosen.emit(meant[0].number)
        elif text.strip():
            self.refused.emit(text.strip())
        self.show_number(self._number)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup, step = self._completer.popup(), {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}.get(Qt.Key(event.key()), 0)
        is_offering = popup is not None and popup.isVisible()
        if popup is not None and is_offering and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._go(popup.currentIndex().data() or self.text())
        elif step and not is_offering:
            if 0 < self._number + step <= len(self._pages):
                self.chosen.emit(self._number + step)
        else:
            super().keyPressEvent(event)
