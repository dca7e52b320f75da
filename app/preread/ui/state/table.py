"""The open collection's table has a row for each document and a column for each question."""

from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from preread.answering.question import Question
from preread.api.facade import Facade
from preread.backends.local.forecast import Forecast
from preread.errors import PrereadError
from preread.events import CellAnswered, CellFailed
from preread.export.markers import cell_text
from preread.export.page_scales import with_page_scale
from preread.export.table import export_table
from preread.export.totals import Total, sort_key, total_of
from preread.export.values import Value
from preread.jobs import Ending, Job, Rank
from preread.library.cells import Cell
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.names import checked_name
from preread.library.settings import QUESTION_LISTS
from preread.text.columns import Column, ColumnType, columns_of
from preread.ui.state.table_values import TableValues
from preread.ui.state.workspace import Workspace
from preread.unicode import well_formed


@dataclass(frozen=True)
class Order:
    question: str | None  # of the column that the rows are sorted by; None for the documents' names
    is_descending: bool = False


class Table(QObject):
    shown_changed = Signal()
    changed = Signal()  # the rows or the columns
    progressed = Signal()  # `extra`, or whether it is running or being exported
    arranged = Signal()  # the cells, their order or the totals

    def __init__(self, library: Library, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._library = workspace, library
        self.is_shown = False
        self.documents: list[Document] = []
        self.rows: list[Document] = []  # the same, in the order shown
        self.columns: list[Column] = []
        self.order: Order | None = None
        self.totals: dict[str, Total] = {}  # by question
        self.is_exporting = False
        self._values = TableValues(library.documents, self)
        self._values.completed.connect(self._arrange)
        self.cells: dict[tuple[int, str], Cell] = {}
        self._saved: dict[tuple[int, str], Cell] = {}  # of every model; `cells` are of one
        self.is_of_another_model = False
        self.extra: Forecast | None = None  # what prefilling each document alone would still take; None until known
        self._running: tuple[int, Job[Facade]] | None = None  # for which collection
        self._forecasting: Job[Facade] | None = None
        workspace.selected.connect(lambda: self.show(False))
        workspace.removing.connect(lambda collection_id: self.stop(collection_id))
        for signal in (workspace.contents_changed, workspace.model.model_opened):
            signal.connect(self._load)

    @property
    def questions(self) -> list[str]:
        return [column.question for column in self.columns]

    @property
    def text(self) -> str:
        """Give the questions as they are typed and kept: one a line, each with its type."""
        return "\n".join(column.line for column in self.columns)

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def missing(self) -> int:
        places = ((document.id, column.question) for document in self.documents for column in self.columns)
        return sum(place not in self.cells for place in places)

    @property
    def hidden(self) -> int:
        """Count the empty cells that another model has answered."""
        questions = self.questions
        return sum(question in questions for _, question in self._saved.keys() - self.cells.keys())

    @property
    def _collection_id(self) -> int:
        return self._workspace.current_id or 0

    def show(self, shown: bool) -> None:
        self.is_shown = shown and bool(self._workspace.documents)
        self._load()
        self.shown_changed.emit()

    def set_questions(self, text: str) -> None:
        self.columns, self.totals = columns_of(well_formed(text).split("\n")), {}
        if self.order is not None and self.order.question not in (None, *self.questions):
            self.order = None
        self.changed.emit()
        self._take_values()

    def set_type(self, question: str, column_type: ColumnType) -> None:
        """Nothing is asked again: the values are taken from the answers that are there."""
        columns = (replace(each, type=column_type) if each.question == question else each for each in self.columns)
        self.set_questions("\n".join(column.line for column in columns))
        self.save_questions()

    def sort(self, order: Order | None) -> None:
        self.order = order
        self._take_values()

    def value(self, document: Document, column: Column) -> Value | None:
        """Give None where the cell has not been asked."""
        cell = self.cells.get((document.id, column.question))
        return None if cell is None else self._values.of(cell, column.type)

    def export(self, path: Path) -> None:
        """Write the rows in the order shown."""
        rows, lines, cells = self.rows, [column.line for column in self.columns], self.cells
        numeric = {column.question for column in self.columns if column.type is ColumnType.NUMBER}

        def write(facade: Facade) -> None:
            documents = facade.library.documents
            scaled = {place: with_page_scale(documents, cell) for place, cell in cells.items() if place[1] in numeric}
            export_table(path, rows, lines, cells | scaled, in_child=True)

        def ended(ending: Ending) -> None:
            self.is_exporting = False
            self.progressed.emit()
            if ending.error is not None:
                self._workspace.failed.emit(self.tr("The table was not exported: {}").format(ending.error))
            elif ending.finished:
                self._workspace.noticed.emit(self.tr("The table is in {}.").format(path))

        self._workspace.exporter.submit(write, ended)
        self.is_exporting = True
        self.progressed.emit()

    def save_questions(self) -> None:
        self._library.collections.set_questions(self._collection_id, self.text)

    @property
    def saved_lists(self) -> dict[str, str]:
        return dict(self._library.settings.get(QUESTION_LISTS, {}))

    def save_list(self, name: str) -> None:
        if (name := checked_name(name)) in self.saved_lists:
            raise PrereadError(self.tr("A list of this name is saved already."))
        self._library.settings.set(QUESTION_LISTS, self.saved_lists | {name: self.text})

    def delete_list(self, name: str) -> None:
        self._library.settings.set(QUESTION_LISTS, {key: text for key, text in self.saved_lists.items() if key != name})

    def ask(self) -> None:
        """Ask the cells that are empty or, where none is, all again."""
        self._workspace.removals.then(self._ask)

    def _ask(self) -> None:
        if self.is_running or not (self.documents and self.questions):
            return
        template = Question(self._collection_id, "", only=frozenset(document.id for document in self.documents))
        questions, done = self.questions, set(self.cells) if self.missing and not self.is_of_another_model else set()

        def ended(ending: Ending) -> None:
            self._running = None
            self._workspace.prefills.prefill_ended()
            self._forecast()

        job = self._workspace.model.submit(
            lambda facade: facade.fill_table(template, questions, done), ended, self._happened, Rank.TABLE
        )
        self._running = template.collection, job
        self.progressed.emit()

    def stop(self, collection_id: int | None = None) -> None:
        if self._running is not None and collection_id in (None, self._running[0]):
            self._workspace.model.worker.jobs.cancel(self._running[1])

    def _happened(self, event: object) -> None:
        if isinstance(event, CellAnswered):
            self._saved[event.cell.document.id, event.cell.turn.question] = event.cell
            self._choose_cells()
            self._take_values()
            self.progressed.emit()
        elif isinstance(event, CellFailed):
            self._workspace.failed.emit(f"{event.document.name}, “{event.question[:60]}”: {event.reason}")

    def _choose_cells(self) -> None:
        """Show the cells of the model in use. Until it has any, another's stand, as after a move to a new machine."""
        in_use, models = self._workspace.model.fingerprint, [cell.turn.fingerprint for cell in self._saved.values()]
        shown = in_use if in_use in models or not models else models[0]
        self.cells = {place: cell for place, cell in self._saved.items() if cell.turn.fingerprint == shown}
        self.is_of_another_model = shown != in_use

    def _take_values(self) -> None:
        types = {column.question: column.type for column in self.columns if column.type is not ColumnType.TEXT}
        self._values.take_all(
            (cell, types[question]) for (_, question), cell in self.cells.items() if question in types
        )

    def _arrange(self) -> None:
        self.rows = self.documents if self.order is None else self._sorted(self.order)
        self.totals = {
            column.question: total_of(column.type, [self.value(document, column) for document in self.documents])
            for column in self.columns
            if column.type is not ColumnType.TEXT
        }
        self.arranged.emit()

    def _sorted(self, order: Order) -> list[Document]:
        """Put values first in either direction, then answers without one, then "not stated", and last empty cells."""
        if order.question is None:
            return sorted(self.documents, key=lambda document: document.name.casefold(), reverse=order.is_descending)
        [column] = (each for each in self.columns if each.question == order.question)
        cells = {each.id: cell for each in self.documents if (cell := self.cells.get((each.id, column.question)))}
        stated = [cell for cell in cells.values() if cell.is_stated]
        if column.type is ColumnType.TEXT:
            first = sorted(stated, key=lambda cell: cell_text(cell).casefold(), reverse=order.is_descending)
        else:
            valued = [
                (cell, value) for cell in stated if (value := self._values.of(cell, column.type)).value is not None
            ]
            valued.sort(key=lambda pair: sort_key(pair[1]), reverse=order.is_descending)
            first = [cell for cell, _ in valued]
        by_id = {document.id: document for document in self.documents}
        ranked = dict.fromkeys([*(cell.document.id for cell in (*first, *stated)), *cells, *by_id])
        return [by_id[each] for each in ranked]

    def _load(self) -> None:
        self._values.clear()
        if not self.is_shown:
            self.documents, self.rows, self.cells, self._saved = [], [], {}, {}
            self.order = None
            self.set_questions("")
            return
        ticked = self._workspace.ticked
        self.documents = [d for d in self._workspace.documents if ticked is None or d.id in ticked]
        self.rows = self.documents
        self._saved = self._library.cells.of(self.documents)
        self._choose_cells()
        self.set_questions(self._library.collections.questions(self._collection_id))
        self._forecast()

    def _forecast(self) -> None:
        profile, fingerprint = self._workspace.model.profile, self._workspace.model.fingerprint
        collection_id, only = self._collection_id, {document.id for document in self.documents}
        is_remote = profile is None and self._workspace.is_answerable
        self.extra = Forecast(0, 0, 0.0, 0) if is_remote else None  # a server's reading takes no disk
        self.progressed.emit()
        if profile is None or not self.is_shown:
            return

        def ended(ending: Ending) -> None:
            if ending.error is not None:
                self._workspace.failed.emit(ending.error)
            elif job is self._forecasting:
                self.extra = ending.result
                self.progressed.emit()

        if self._forecasting is not None:
            self._workspace.parser.jobs.cancel(self._forecasting)
        self._forecasting = job = self._workspace.parser.submit(
            lambda facade: facade.forecast_each(profile, collection_id, fingerprint, only), ended
        )
