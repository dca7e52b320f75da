"""The values of the table's typed cells are taken a few at a time, so that a large table never pauses the window."""

import time
from collections.abc import Iterable, Iterator

from PySide6.QtCore import QObject, QTimer, Signal

from preread.export.page_scales import with_page_scale
from preread.export.values import Value, value_of
from preread.library.cells import Cell
from preread.library.documents import Documents
from preread.text.columns import ColumnType

_SLICE_S = 0.02


class TableValues(QObject):
    completed = Signal()  # every value that was asked for is at hand

    def __init__(self, documents: Documents, parent: QObject) -> None:
        super().__init__(parent)
        self._documents = documents
        self._known: dict[tuple[int, str, ColumnType], tuple[Cell, Value]] = {}
        self._waiting: Iterator[tuple[Cell, ColumnType]] = iter(())
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._take_some)

    def of(self, cell: Cell, column_type: ColumnType) -> Value:
        key = cell.document.id, cell.turn.question, column_type
        if key not in self._known or self._known[key][0] is not cell:
            scaled = with_page_scale(self._documents, cell) if column_type is ColumnType.NUMBER else cell
            self._known[key] = cell, value_of(scaled, column_type)
        return self._known[key][1]

    def take_all(self, cells: Iterable[tuple[Cell, ColumnType]]) -> None:
        self._waiting = iter(cells)
        self._take_some()

    def clear(self) -> None:
        self._timer.stop()
        self._known, self._waiting = {}, iter(())

    def _take_some(self) -> None:
        deadline = time.monotonic() + _SLICE_S
        for cell, column_type in self._waiting:
            self.of(cell, column_type)
            if time.monotonic() > deadline:
                self._timer.start()
                return
        self._timer.stop()
        self.completed.emit()
