"""A spreadsheet is shown as a grid, with a tab for each sheet and the file's own row numbers."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTabBar, QTableView, QWidget

from preread.citations.relocating import Place
from preread.documents.sheets.stored import StoredSheet, cell_spans, cell_texts, is_row
from preread.text.cells import is_figure
from preread.ui.viewer.views import HIGHLIGHT, ZOOM_STEP, Position, Quote, Quoting
from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.layouts import vbox

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

MOST_COPIED = 20_000  # cells
_SAMPLED_CELLS, _MOST_SPANS = 1000, 500
_PADDING, _WIDEST = 18, 260
_LEAST_POINTS, _MOST_POINTS = 6, 30
_ROOT = QModelIndex()
_ALIGNMENTS = {
    False: Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter,
    True: Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
}


class _Cells(QAbstractTableModel):
    """A row is parted into cells only when it comes into sight."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.sheet, self.bold = StoredSheet(""), QFont()
        self.marked: set[tuple[int, int]] = set()
        self.head: Sequence[str] = ()  # of the table in sight, once that has scrolled away
        self._heads: set[int] = set()
        self._texts = lru_cache(256)(cell_texts)

    def show_sheet(self, sheet: StoredSheet) -> None:
        self.beginResetModel()
        self.sheet, self.head, self._heads = sheet, (), set(sheet.heads)
        self._texts.cache_clear()
        self.endResetModel()

    def texts(self, row: int) -> Sequence[str]:
        return self._texts(self.sheet.rows[row].text)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.sheet.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return self.sheet.width

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, column = index.row(), index.column()
        if role in (Role.BackgroundRole, Role.ForegroundRole):
            colour = HIGHLIGHT if role == Role.BackgroundRole else QColor(Qt.GlobalColor.black)
            return colour if (row, column) in self.marked else None
        if role == Role.FontRole:
            return self.bold if row in self._heads else None
        text = "".join(self.texts(row)[column : column + 1])
        if role == Role.TextAlignmentRole:
            return _ALIGNMENTS[is_figure(text)]
        if role == Role.ToolTipRole:
            return text and plain_tooltip(text)
        return text if role == Role.DisplayRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role != Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return "".join(self.head[section : section + 1])
        return str(self.sheet.numbers[section] or "")


class _Table(QTableView):
    quoting: Quoting

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.quoting.takes(event):
            super().keyPressEvent(event)


class GridView(QWidget):
    page_changed = Signal(int)
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._sheets: Sequence[StoredSheet] = ()
        self._marked: Sequence[Place] = ()
        self._is_moving = False
        self._cells = _Cells(self)
        self.table = table = _Table()
        table.setModel(self._cells)
        table.setAccessibleName(self.tr("Cells"))
        table.setTabKeyNavigation(False)
        table.setCornerButtonEnabled(False)
        table.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        table.verticalHeader().setDefaultAlignment(_ALIGNMENTS[True])
        table.horizontalHeader().setDefaultAlignment(_ALIGNMENTS[False])
        table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        # A header that knew the selection would ask the model about every row, at each repaint.
        table.horizontalHeader().setSelectionModel(QItemSelectionModel(self._cells, self))
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        table.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.quoting = table.quoting = Quoting(table, self.selected)
        self.tabs = QTabBar(shape=QTabBar.Shape.RoundedSouth, expanding=False, drawBase=False)
        self.tabs.setAccessibleName(self.tr("Sheets"))
        self.tabs.currentChanged.connect(self._show_sheet)
        self.setFocusProxy(table)
        vbox(table, self.tabs, parent=self, margins=(0, 0, 0, 0), spacing=0)

    def show_sheets(self, sheets: Sequence[StoredSheet]) -> None:
        self._sheets, self._marked = sheets, ()
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(self.tabs.count() - 1)
        for sheet in sheets:
            self.tabs.addTab(sheet.name.replace("&", "&&"))
        self.tabs.blockSignals(False)
        self._show_sheet(0)

    def _show_sheet(self, index: int) -> None:
        self._cells.show_sheet(sheet := self._sheets[index] if self._sheets else StoredSheet(""))
        self.table.clearSpans()
        for row in sheet.titles[:_MOST_SPANS] if sheet.width > 1 else ():
            self.table.setSpan(row, 0, 1, sheet.width)
        self.table.scrollToTop()
        self._fit()
        self._scrolled()

    def _fit(self) -> None:
        """Size the columns by a sample of the rows."""
        sheet, metrics, cells = self._cells.sheet, self.table.fontMetrics(), self._cells
        cells.bold = self.table.font()
        cells.bold.setBold(True)
        self.table.verticalHeader().setDefaultSectionSize(metrics.height() + 10)
        sampled = [*sheet.heads[:3], *range(0, len(sheet.rows), len(sheet.rows) * sheet.width // _SAMPLED_CELLS + 1)]
        rows = [cells.texts(row) for row in sampled if sheet.width == 1 or is_row(sheet.rows[row].text)]
        for column in range(min(sheet.width, _SAMPLED_CELLS)):
            longest = max((texts[column] for texts in rows if column < len(texts)), key=len, default="")
            width = round(metrics.horizontalAdvance(longest[:80]) * 1.12) + _PADDING
            self.table.setColumnWidth(column, min(max(width, 3 * _PADDING), _WIDEST))
        self.table.horizontalHeader().setStretchLastSection(True)
        self.mark(self._marked)

    def _cells_at(self, place: Place) -> Iterator[tuple[int, int]]:
        page, (start, end) = place
        for line in self._cells.sheet.lines.get(page, ()):
            if line.start < end and start < line.start + len(line.text):
                for column, (first, last) in enumerate(cell_spans(line.text)):
                    if line.start + first < end and start < line.start + last:
                        yield line.row, column

    def mark(self, places: Sequence[Place]) -> None:
        self._marked = places
        self._cells.marked = {cell for place in places for cell in self._cells_at(place)}
        for row in {row for row, _ in self._cells.marked}:
            self.table.resizeRowToContents(row)  # so that all of a long cell can be read
        self.table.viewport().update()

    def reveal(self, place: Place) -> None:
        self.go_to(Position(place[0], place[1][0]))
        if cell := next(self._cells_at(place), None):
            self._is_moving, index = True, self._cells.index(*cell)
            self.table.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.Clear)
            self.table.scrollTo(index, QTableView.ScrollHint.PositionAtCenter)
            self._is_moving = False

    def is_too_wide(self, place: Place) -> bool:
        width, columns = self.table.viewport().width(), {column for _, column in self._cells_at(place)}
        return any(
            not 0 <= self.table.columnViewportPosition(at) <= width - self.table.columnWidth(at) for at in columns
        )

    def go_to(self, position: Position) -> None:
        self._is_moving = True
        for at, sheet in enumerate(self._sheets):
            if lines := sheet.lines.get(position.page):
                self.tabs.setCurrentIndex(at)
                own = [line for line in lines if sheet.rows[line.row] is line] or lines
                line = next((line for line in own if line.start + len(line.text) > position.within), own[-1])
                self.table.doItemsLayout()
                self.table.scrollTo(self._cells.index(line.row, 0), QTableView.ScrollHint.PositionAtTop)
        self._is_moving = False
        self.page_changed.emit(position.page)

    def position(self) -> Position:
        line = self._cells.sheet.rows[max(self.table.rowAt(0), 0)]
        return Position(line.page, line.start)

    def _scrolled(self) -> None:
        sheet, top = self._cells.sheet, max(self.table.rowAt(0), 0)
        at = bisect_right(sheet.heads, top) - 1
        self._cells.head = self._cells.texts(sheet.heads[at]) if at >= 0 and sheet.heads[at] < top else ()
        self.table.horizontalHeader().viewport().update()
        if sheet.rows and not self._is_moving:
            self.page_changed.emit(self.position().page)

    def zoom(self, steps: int) -> None:
        font = self.table.font()
        font.setPointSizeF(min(max(font.pointSizeF() * ZOOM_STEP ** (steps / 2), _LEAST_POINTS), _MOST_POINTS))
        self.table.setFont(font)
        self._fit()

    def clear_selection(self) -> bool:
        had_one = self.table.selectionModel().hasSelection()
        self.table.clearSelection()
        return had_one

    def selected(self) -> Quote | None:
        ranges = self.table.selectionModel().selection()
        if not (parts := [ranges.at(at) for at in range(ranges.count())]):
            return None
        rows = range(min(part.top() for part in parts), max(part.bottom() for part in parts) + 1)
        left, right = min(part.left() for part in parts), max(part.right() for part in parts) + 1
        if len(rows) * (right - left) > MOST_COPIED:
            self.refused.emit(self.tr("Select at most {:,} cells to copy or ask about.").format(MOST_COPIED))
            return None
        text = "\n".join("\t".join(self._cells.texts(row)[left:right]) for row in rows)
        return Quote(self._cells.sheet.rows[rows[0]].page, text) if text.strip() else None
