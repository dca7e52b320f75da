"""The list of models says of each what it is good for, and how fast it reads on this computer."""

from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from preread.ui.widgets.theme import colours

_ROW = Qt.ItemDataRole.UserRole
_SIDE, _TOP, _GAP = 10, 7, 2
_WRAPPED = Qt.TextFlag.TextWordWrap

Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class ModelRow:
    name: str
    title: str
    state: str
    good_for: str
    note: str


class ModelList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[ModelRow] = []
        self.setAccessibleName(self.tr("Models"))
        self.setMinimumHeight(120)
        self.setItemDelegate(_Painter(self))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def sizeHint(self) -> QSize:
        return self.minimumSize()  # it scrolls by itself, so the page around it need not

    @property
    def chosen(self) -> str:
        return self.rows[self.currentRow()].name if 0 <= self.currentRow() < len(self.rows) else ""

    def choose(self, name: str) -> None:
        self.setCurrentRow(next((at for at, row in enumerate(self.rows) if row.name == name), 0))

    def show_rows(self, rows: list[ModelRow], chosen: str) -> None:
        if rows == self.rows:
            return
        self.rows = rows
        while self.count() > len(rows):
            self.takeItem(self.count() - 1)
        for at, row in enumerate(rows):
            item = self.item(at) or QListWidgetItem(self)
            item.setText(f"{row.title}. {row.state}. {row.good_for} {row.note}")  # for typing ahead and screen readers
            item.setData(_ROW, row)
        self.scheduleDelayedItemsLayout()
        self.choose(chosen)


class _Painter(QStyledItemDelegate):
    def __init__(self, view: ModelList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        row, width = index.data(_ROW), self._view.viewport().width()
        return QSize(width, self._boxes(row, QRect(0, 0, width, 0))[-1].bottom() + _TOP if row else 0)

    def _boxes(self, row: ModelRow, whole: QRect) -> list[QRect]:
        """Give the places of the title, of what the model is good for, and of the note."""
        metrics, left, width = self._view.fontMetrics(), whole.left() + _SIDE, whole.width() - 2 * _SIDE
        boxes = [QRect(left, whole.top() + _TOP, width, metrics.height())]
        for text in (row.good_for, row.note):
            height = metrics.boundingRect(QRect(0, 0, width, 0), _WRAPPED, text).height()
            boxes.append(QRect(left, boxes[-1].bottom() + _GAP, width, height))
        return boxes

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, colour, font = index.data(_ROW), colours(), self._view.font()
        title, good_for, note = self._boxes(row, option.rect)
        painter.save()
        painter.fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0), colour["line"])
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour["tint"])
            edge = colour["accent" if self._view.hasFocus() else "working"]
            painter.fillRect(option.rect.adjusted(0, 0, 3 - option.rect.width(), 0), edge)
        painter.setPen(colour["muted"])
        painter.drawText(title, Qt.AlignmentFlag.AlignRight, row.state)
        painter.drawText(note, _WRAPPED, row.note)
        painter.setPen(colour["text"])
        painter.drawText(good_for, _WRAPPED, row.good_for)
        (bold := QFont(font)).setBold(True)
        painter.setFont(bold)
        room = title.width() - QFontMetrics(font).horizontalAdvance(row.state) - _SIDE
        painter.drawText(title, 0, QFontMetrics(bold).elidedText(row.title, Qt.TextElideMode.ElideMiddle, room))
        painter.restore()
