"""This view shows the cells, and has a second for the totals. A column's menu sorts it and sets its type."""

from functools import partial

from PySide6.QtCore import QModelIndex, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QActionGroup, QContextMenuEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from preread.text.columns import ColumnType
from preread.ui.state.table import Order, Table
from preread.ui.table.cells import Cells, Index, Totals

_NAME_WIDTHS = 110, 200  # the least and the most
_TEXT_WIDTH, _TYPED_WIDTH = 220, 160  # the least
_TOTALS_LINES = 6
_PADDING = 10


class _Delegate(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.decorationAlignment = Qt.AlignmentFlag.AlignTop

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        """Qt wraps the text here without the style sheet's padding, and would then cut its end, where doubts stand."""
        narrower = QStyleOptionViewItem(option)
        narrower.rect = option.rect.adjusted(0, 0, -_PADDING, 0)
        return super().sizeHint(narrower, index)


class TableView(QTableView):
    citation_clicked = Signal(object, object)
    note_changed = Signal(str)  # of the current cell

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table, self._cells, self._totals = table, Cells(table, self), Totals(table, self)
        self._shown: list[int] = []  # the rows' documents
        self.totals, self.menu = QTableView(self), QMenu(self)  # the page lays the totals out
        for view, model, name in (
            (self, self._cells, self.tr("Answers")),
            (self.totals, self._totals, self.tr("Totals")),
        ):
            view.setModel(model)
            view.setItemDelegate(_Delegate(view))
            view.setAccessibleName(name)
            view.setTabKeyNavigation(False)
            view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
            view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
            view.verticalHeader().hide()
        self.totals.horizontalHeader().hide()
        self.totals.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.totals.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.totals.hide()
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setHighlightSections(False)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(lambda point: self.show_menu(header.logicalIndexAt(point)))
        header.sectionClicked.connect(self.show_menu)
        header.sectionResized.connect(self._fit_totals)
        for signal in (self.clicked, self.activated):
            signal.connect(self._open)
        self.selectionModel().currentChanged.connect(self._tell_note)
        bar = self.verticalScrollBar()
        for moved in (header.sectionResized, bar.valueChanged, bar.rangeChanged):
            moved.connect(self._fit_rows)
        bar.rangeChanged.connect(self._align_totals)
        self.horizontalScrollBar().valueChanged.connect(self.totals.horizontalScrollBar().setValue)
        self.totals.horizontalScrollBar().valueChanged.connect(self.horizontalScrollBar().setValue)
        table.changed.connect(self._reset)
        table.arranged.connect(self._rearrange)

    def show_menu(self, section: int) -> None:
        """Open a column's menu under its head."""
        if not 0 <= section < self._cells.columnCount():
            return
        table, column, header = self._table, self._cells.column(section), self.horizontalHeader()
        self._show_order()  # a click on the head has moved the arrow
        self.menu.clear()
        question = None if column is None else column.question
        orders = {self.tr("Sort &ascending"): Order(question), self.tr("Sort &descending"): Order(question, True)}
        for name, order in (orders | {self.tr("In the &order added"): None}).items():
            self._add_choice(name, partial(table.sort, order), is_chosen=table.order == order)
        if column is not None:
            self.menu.addSeparator()
            names = self.tr("&Text"), self.tr("&Number"), self.tr("Dat&e"), self.tr("&Yes or no")
            for name, each in zip(names, ColumnType, strict=True):
                self._add_choice(name, partial(table.set_type, column.question, each), is_chosen=column.type is each)
        left = min(max(0, header.sectionViewportPosition(section)), header.width())
        self.menu.popup(header.mapToGlobal(QPoint(left, header.height())))

    def show_current_menu(self) -> None:
        current = self.currentIndex()
        self.show_menu(current.column() if current.isValid() else min(1, len(self._table.columns)))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.show_current_menu()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self.show_current_menu()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_columns()
        self._fit_rows()

    def _add_choice(self, name: str, choose: partial[None], is_chosen: bool) -> None:
        action = self.menu.addAction(name, choose)
        action.setCheckable(True)
        action.setChecked(is_chosen)
        action.setActionGroup(QActionGroup(action))  # in a group, it is drawn as one of several choices

    def _reset(self) -> None:
        row, column = self.currentIndex().row(), self.currentIndex().column()
        self._cells.reset()
        self._totals.reset()
        self._fit_columns()
        self.setCurrentIndex(self._cells.index(row, column))
        self._rearrange()

    def _rearrange(self) -> None:
        """Show the rows as they now stand. The current cell stays with its document."""
        current, shown = self.currentIndex(), [document.id for document in self._table.rows]
        if 0 <= current.row() < len(self._shown) and (document := self._shown[current.row()]) in shown:
            self.setAutoScroll(False)
            self.setCurrentIndex(self._cells.index(shown.index(document), current.column()))
            self.setAutoScroll(True)
        self._shown = shown
        self._show_order()
        self._fit_totals()
        self._fit_rows()
        self._tell_note()

    def _show_order(self) -> None:
        order, header = self._table.order, self.horizontalHeader()
        header.setSortIndicatorShown(order is not None)
        if order is not None:
            direction = Qt.SortOrder.DescendingOrder if order.is_descending else Qt.SortOrder.AscendingOrder
            header.setSortIndicator([None, *self._table.questions].index(order.question), direction)

    def _fit_columns(self) -> None:
        """Share the width among the columns, as far as each stays legible."""
        least = [_TEXT_WIDTH if column.type is ColumnType.TEXT else _TYPED_WIDTH for column in self._table.columns]
        room = self.viewport().width()
        names = min(max(_NAME_WIDTHS[0], room // 4), _NAME_WIDTHS[1]) if least else room
        spare = max(0, room - names - sum(least))
        widths = [names, *(width + (spare + at) // len(least) for at, width in enumerate(least))]
        header = self.horizontalHeader()
        header.sectionResized.disconnect(self._fit_rows)  # the caller fits them once
        for section, width in enumerate(widths):
            self.setColumnWidth(section, width)
        header.sectionResized.connect(self._fit_rows)

    def _align_totals(self, least: int, most: int) -> None:
        """Give the totals the width of the rows, so that both scroll equally far."""
        policy = Qt.ScrollBarPolicy
        self.totals.setVerticalScrollBarPolicy(policy.ScrollBarAlwaysOn if most > least else policy.ScrollBarAlwaysOff)

    def _fit_totals(self) -> None:
        for section in range(self._cells.columnCount()):
            self.totals.setColumnWidth(section, self.columnWidth(section))
        self.totals.resizeRowToContents(0)
        self.totals.setRowHeight(
            0, min(self.totals.rowHeight(0), _TOTALS_LINES * self.fontMetrics().lineSpacing() + 12)
        )
        self.totals.setFixedHeight(self.totals.rowHeight(0) + 2 * self.totals.frameWidth())
        self.totals.setVisible(bool(self._table.cells) and any(total.text for total in self._table.totals.values()))
        self.totals.viewport().update()

    def _fit_rows(self) -> None:
        """Fit only the rows in sight: a thousand would take seconds."""
        row = max(self.rowAt(0), 0)
        while row < self._cells.rowCount() and self.rowViewportPosition(row) < self.viewport().height():
            self.resizeRowToContents(row)
            row += 1
        self.viewport().update()

    def _tell_note(self) -> None:
        self.note_changed.emit(self._cells.note(self.currentIndex()))

    def _open(self, index: QModelIndex) -> None:
        if (cell := self._cells.cell(index)) is not None and (citations := cell.turn.evidence.support):
            self.citation_clicked.emit(citations[0], citations)
