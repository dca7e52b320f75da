"""The sidebar's lists have rows with a name, a line of state, and perhaps progress."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QFont, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.theme import colours

_PADDING = 6
_TICK_WIDTH = 30


@dataclass(frozen=True)
class Row:
    key: str
    subject: object  # the collection, document or chat
    title: str
    state: str
    heading: bool = False
    indented: bool = False
    problem: bool = False
    progress: float | None = None
    details: str = ""
    ticked: bool | None = None  # None: it has no box


class RowList(QListWidget):
    tick_toggled = Signal(object)  # the row

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setObjectName("rows")
        self.rows: list[Row] = []
        self.setAccessibleName(accessible_name)
        self.setItemDelegate(_RowDelegate(self))
        self.setUniformItemSizes(True)
        self.setMinimumHeight(24)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def add_action(self, text: str, key: Qt.Key, run: Callable[[], object]) -> QAction:
        """Add an entry to the context menu. Its key works while the list has the focus."""
        action = QAction(text, self)
        action.setShortcut(QKeySequence(key))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(run)
        self.addAction(action)
        return action

    def current(self) -> Row | None:
        return self.rows[self.currentRow()] if 0 <= self.currentRow() < len(self.rows) else None

    def show_rows(self, rows: list[Row], current_key: str | None) -> None:
        """Change only what differs, so that the scroll position stays, and emit no signal."""
        blocked = self.blockSignals(True)
        old, self.rows = self.rows, rows
        while self.count() > len(rows):
            self.takeItem(self.count() - 1)
        for index, row in enumerate(rows):
            if index == self.count():
                self.addItem(QListWidgetItem())
            if index >= len(old) or old[index] != row:
                tick = self.tr(", not ticked") if row.ticked is False else ""
                self.item(index).setText(f"{row.title}, {row.state}{tick}")  # for screen readers; the delegate paints
                self.item(index).setToolTip(plain_tooltip(f"{row.title}\n{row.details}".strip()))
        self.setCurrentRow(next((index for index, row in enumerate(rows) if row.key == current_key), -1))
        self.blockSignals(blocked)
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._clicks_tick(event):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._clicks_tick(event):
            super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Space or not self._toggle(self.currentRow()):
            super().keyPressEvent(event)

    def _clicks_tick(self, event: QMouseEvent) -> bool:
        is_on_box = event.button() is Qt.MouseButton.LeftButton and event.position().x() < _TICK_WIDTH
        return is_on_box and self._toggle(self.indexAt(event.position().toPoint()).row())

    def _toggle(self, index: int) -> bool:
        if has_box := index >= 0 and self.rows[index].ticked is not None:
            self.tick_toggled.emit(self.rows[index])
        return has_box


class _RowDelegate(QStyledItemDelegate):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, 2 * self._view.fontMetrics().height() + 2 * _PADDING + 2)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        row, colour = self._view.rows[index.row()], colours()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(colour["accent"] if self._view.hasFocus() else colour["tint"])
            painter.setBrush(colour["tint"])
            painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 1.5, -0.5, -0.5), 6, 6)
        if row.ticked is not None:
            _paint_tick(painter, QRectF(9.5, option.rect.center().y() - 5.5, 13, 13), row.ticked)
        box = option.rect.adjusted(_TICK_WIDTH if row.indented else 8, _PADDING, -8, -_PADDING)
        half = box.height() // 2
        title_font, state_font = QFont(self._view.font()), QFont(self._view.font())
        title_font.setBold(row.heading)
        state_font.setPointSizeF(state_font.pointSizeF() * 0.92)
        for text, font, pen, top in (
            (row.title, title_font, "text", box.top()),
            (row.state, state_font, "problem" if row.problem else "muted", box.top() + half),
        ):
            painter.setFont(font)
            painter.setPen(colour[pen])
            shown = painter.fontMetrics().elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, box.width())
            painter.drawText(QRect(box.left(), top, box.width(), half), Qt.AlignmentFlag.AlignVCenter, shown)
        if row.progress is not None:
            painter.fillRect(box.left(), box.bottom() + 2, box.width(), 3, colour["line"])
            painter.fillRect(box.left(), box.bottom() + 2, round(box.width() * row.progress), 3, colour["accent"])
        painter.restore()


def _paint_tick(painter: QPainter, box: QRectF, ticked: bool) -> None:
    colour = colours()
    painter.setPen(colour["accent" if ticked else "muted"])
    painter.setBrush(colour["accent" if ticked else "base"])
    painter.drawRoundedRect(box, 3, 3)
    if ticked:
        painter.setPen(QPen(colour["on_accent"], 1.6))
        painter.drawPolyline([box.topLeft() + QPointF(x, y) for x, y in ((3, 7), (5.5, 9.5), (10, 4))])
