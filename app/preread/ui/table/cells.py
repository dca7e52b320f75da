"""These models give the table's cells and its totals to their views. The first column holds the documents' names."""

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont

from preread.export.markers import cell_text, doubt
from preread.export.totals import Total, typed_note, value_text
from preread.export.values import Value
from preread.library.cells import Cell
from preread.library.chats import Finish
from preread.text.columns import Column, ColumnType
from preread.ui.state.table import Table
from preread.ui.widgets.icons import icon
from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.theme import colours

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

TYPE_ICONS = {
    ColumnType.TEXT: "type",
    ColumnType.NUMBER: "hash",
    ColumnType.DATE: "calendar",
    ColumnType.YES_NO: "square-check",
}
_LEFT, _RIGHT = (Qt.AlignmentFlag.AlignTop | side for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight))


class _Columns(QAbstractTableModel):
    def __init__(self, table: Table, parent: QObject) -> None:
        super().__init__(parent)
        self._table = table

    def columnCount(self, parent: Index | None = None) -> int:
        return 1 + len(self._table.columns)

    def column(self, section: int) -> Column | None:
        return self._table.columns[section - 1] if 0 < section < self.columnCount() else None

    def reset(self) -> None:
        self.beginResetModel()
        self.endResetModel()


class Cells(_Columns):
    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._table.rows)

    def cell(self, index: Index) -> Cell | None:
        column, rows = self.column(index.column()), self._table.rows
        is_inside = 0 <= index.row() < len(rows)
        return self._table.cells.get((rows[index.row()].id, column.question)) if column and is_inside else None

    def note(self, index: Index) -> str:
        if (cell := self.cell(index)) is None:
            return ""
        unfinished = "" if cell.turn.finish is Finish.COMPLETE else self.tr("The answer is unfinished.\n")
        return unfinished + typed_note(cell, self._value(index))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation is Qt.Orientation.Vertical:
            return None
        if (column := self.column(section)) is None:
            return self.tr("Document") if role == Role.DisplayRole else None
        if role == Role.DecorationRole:
            return icon(TYPE_ICONS[column.type], "muted")
        texts: dict[int, str] = {Role.DisplayRole: column.question, Role.AccessibleTextRole: column.line}
        return plain_tooltip(column.line) if role == Role.ToolTipRole else texts.get(role)

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if role in (Role.FontRole, Role.CheckStateRole, Role.BackgroundRole, Role.SizeHintRole):
            return None
        if (cell := self.cell(index)) is None:
            name = self._table.rows[index.row()].name if index.column() == 0 and index.row() < self.rowCount() else None
            if role == Role.ToolTipRole and name:
                return plain_tooltip(name)
            return _LEFT if role == Role.TextAlignmentRole else name if role == Role.DisplayRole else None
        value = self._value(index)
        match role:
            case Role.DisplayRole:
                return value_text(value) or cell_text(cell)
            case Role.ToolTipRole:
                return plain_tooltip(self.note(index))
            case Role.AccessibleDescriptionRole:
                return self.note(index)
            case Role.DecorationRole if sign := _sign(cell, value):
                return icon(*sign)
            case Role.TextAlignmentRole:
                is_number = (
                    value.value is not None and self._table.columns[index.column() - 1].type is ColumnType.NUMBER
                )
                return _RIGHT if is_number else _LEFT
            case Role.ForegroundRole if not cell.is_stated:
                return colours()["muted"]
        return None

    def _value(self, index: Index) -> Value:
        table = self._table
        return table.value(table.rows[index.row()], table.columns[index.column() - 1]) or Value()


def _sign(cell: Cell, value: Value) -> tuple[str, str] | None:
    """Give the icon, and its colour, of a cell that cannot be taken as it stands."""
    evidence = cell.turn.evidence
    if any(claim.contradicted_by for claim in evidence.claims):
        return "circle-x", "problem"
    is_doubted = cell.is_stated and any(map(doubt, evidence.claims))
    if is_doubted or evidence.warnings or cell.turn.finish is not Finish.COMPLETE:
        return "triangle-alert", "problem"
    return ("circle-question-mark", "muted") if value.reason and cell.is_stated else None


class Totals(_Columns):
    def rowCount(self, parent: Index | None = None) -> int:
        return 1

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        column = self.column(index.column())
        total = self._table.totals.get(column.question, Total()) if column else None
        match role:
            case Role.DisplayRole:
                return self.tr("Total") if total is None else total.text
            case Role.ToolTipRole if total and total.text:
                return plain_tooltip(total.text)
            case Role.TextAlignmentRole:
                return _RIGHT if total and total.sums else _LEFT
            case Role.BackgroundRole:
                return colours()["side"]
            case Role.FontRole if total is None:
                font = QFont()
                font.setBold(True)
                return font
        return None
