"""This view shows the table's cells."""

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView

from preread.export.markers import cell_note, cell_text
from preread.library.cells import Cell
from preread.ui.state.table import Table
from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.theme import colours

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_NAME_WIDTH, _COLUMN_WIDTH = 170, 260


class _Cells(QAbstractTableModel):
    """The first column holds the documents' names."""

    def __init__(self, table: Table, parent: QObject) -> None:
        super().__init__(parent)
        self._table = table

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._table.documents)

    def columnCount(self, parent: Index | None = None) -> int:
        return 1 + len(self._table.questions)

    def cell(self, index: Index) -> Cell | None:
        table, row, column = self._table, index.row(), index.column() - 1
        is_inside = 0 <= row < len(table.documents) and 0 <= column < len(table.questions)
        return table.cells.get((table.documents[row].id, table.questions[column])) if is_inside else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation is Qt.Orientation.Vertical or section >= self.columnCount():
            return None
        text = [self.tr("Document"), *self._table.questions][section]
        return text if role == Role.DisplayRole else plain_tooltip(text) if role == Role.ToolTipRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if (cell := self.cell(index)) is None:
            is_name = index.column() == 0 and role == Role.DisplayRole and index.row() < self.rowCount()
            return self._table.documents[index.row()].name if is_name else None
        if role == Role.DisplayRole:
            return cell_text(cell)
        if role == Role.ToolTipRole:
            return plain_tooltip(cell_note(cell))
        return colours()["muted"] if role == Role.ForegroundRole and not cell.is_stated else None


class TableView(QTableView):
    citation_clicked = Signal(object, object)

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table, self._cells = table, _Cells(table, self)
        self.setModel(self._cells)
        self.setAccessibleName(self.tr("Answers"))
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setDefaultSectionSize(_COLUMN_WIDTH)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        for signal in (self.clicked, self.activated):
            signal.connect(self._open)
        bar = self.verticalScrollBar()
        for moved in (header.sectionResized, bar.valueChanged, bar.rangeChanged):
            moved.connect(self._fit_rows)
        table.changed.connect(self._reset)
        table.cell_filled.connect(self._fit_rows)

    def _reset(self) -> None:
        self._cells.beginResetModel()
        self._cells.endResetModel()
        self.setColumnWidth(0, _NAME_WIDTH)
        self._fit_rows()

    def _fit_rows(self) -> None:
        """Fit only the rows in sight: a thousand would take seconds."""
        row = max(self.rowAt(0), 0)
        while row < self._cells.rowCount() and self.rowViewportPosition(row) < self.viewport().height():
            self.resizeRowToContents(row)
            row += 1
        self.viewport().update()

    def _open(self, index: QModelIndex) -> None:
        if (cell := self._cells.cell(index)) is not None and (citations := cell.turn.evidence.support):
            self.citation_clicked.emit(citations[0], citations)
