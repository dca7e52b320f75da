"""What a search of the document has found is listed, each hit with its page and the words around it."""

import re
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from preread.citations.relocating import Place
from preread.documents.text import Page
from preread.ui.viewer.page_box import place_name
from preread.ui.widgets.theme import colours

Index = QModelIndex | QPersistentModelIndex

_CONTEXT = 120  # characters
_PADDING = 10
_ROOT = QModelIndex()


class _Hits(QAbstractListModel):
    pages: Sequence[Page] = ()
    places: Sequence[Place] = ()

    def parts(self, row: int) -> list[str]:
        """Give the hit's page, the words before it, its own words, and those after it."""
        number, (start, end) = self.places[row]
        page = self.pages[number - 1]
        texts = page.text[max(start - _CONTEXT, 0) : start], page.text[start:end], page.text[end : end + _CONTEXT]
        return [place_name(page, (start, end)), *(re.sub(r"(?m)(?:---\||^#+ |[\s|])+", " ", text) for text in texts)]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.places)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        where, *words = self.parts(index.row())
        return f"{where}: {''.join(words)}"


class _Painter(QStyledItemDelegate):
    def __init__(self, hits: _Hits) -> None:
        super().__init__(hits)
        self._hits = hits

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        where, before, found, after = self._hits.parts(index.row())
        palette, plain, bold, metrics = colours(), option.font, QFont(option.font), option.fontMetrics
        bold.setBold(True)
        area = option.rect.adjusted(_PADDING, 3, -_PADDING, -3)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, palette["tint"])
        painter.setPen(palette["muted"])
        painter.drawText(area, 0, metrics.elidedText(where, Qt.TextElideMode.ElideRight, area.width()))
        painter.setPen(palette["text"])
        before = metrics.elidedText(before.lstrip(), Qt.TextElideMode.ElideLeft, area.width() // 3)
        rest = QRect(area.adjusted(0, metrics.height(), 0, 0))
        for text, font in ((before, plain), (found, bold), (after, plain)):
            painter.setFont(font)
            shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, max(rest.width(), 0))
            painter.drawText(rest, Qt.TextFlag.TextSingleLine, shown)
            rest.setLeft(rest.left() + QFontMetrics(font).horizontalAdvance(shown))
        painter.restore()


class HitList(QTableView):
    """It is a table of one column, since Qt's list would lay out every row."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(showGrid=False)
        self.setTabKeyNavigation(False)
        self._hits = _Hits(self)
        self.setModel(self._hits)
        self.setItemDelegate(_Painter(self._hits))
        self.setAccessibleName(self.tr("What was found"))
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 8)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()
        self.selectionModel().currentRowChanged.connect(self._choose)
        self.clicked.connect(self._choose)

    @property
    def places(self) -> Sequence[Place]:
        return self._hits.places

    def show_hits(self, places: Sequence[Place], pages: Sequence[Page]) -> None:
        self._hits.beginResetModel()
        self._hits.places, self._hits.pages = places, pages
        self._hits.endResetModel()

    def step(self, by: int) -> None:
        if self.places:
            row = (self.currentIndex().row() + by) % len(self.places)
            if row == self.currentIndex().row():
                self.chosen.emit(row)
            self.setCurrentIndex(self._hits.index(row))

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(index.row())
