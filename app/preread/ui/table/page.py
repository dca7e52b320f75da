"""The page "Ask each" shows the questions, what they will cost, and the table of answers."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from preread.errors import PrereadError, describe
from preread.export.table import export_table
from preread.ui.state.table import Table
from preread.ui.state.workspace import Workspace
from preread.ui.table.view import TableView
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.units import format_bytes, format_count, format_duration


class TablePage(QWidget):
    citation_clicked = Signal(object, object)

    def __init__(self, table: Table, workspace: Workspace) -> None:
        super().__init__()
        self._table, self._workspace = table, workspace
        self._is_typing = False
        self.field = QPlainTextEdit(tabChangesFocus=True, placeholderText=self.tr("Your questions, one a line"))
        self.field.setObjectName("field")
        self.field.setAccessibleName(self.tr("Questions for each document, one a line"))
        self.field.setAcceptDrops(False)  # a file that lands here is the window's
        self.field.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 22)
        self.cost = label(role="muted")
        self.ask_button = button("", lambda: table.stop() if table.is_running else table.ask(), "primary")
        self.lists = QMenu(self)
        self.lists.aboutToShow.connect(self.list_saved)
        saved = button(self.tr("Saved lists"), lambda: None)
        saved.setMenu(self.lists)
        self._exports = [button(kind.upper() + "…", partial(self._export, kind), "quiet") for kind in ("csv", "xlsx")]
        self.view = TableView(table)
        self.view.citation_clicked.connect(self.citation_clicked)
        buttons = hbox(self.ask_button, saved, STRETCH, label(self.tr("Export:"), "muted", wrap=False), *self._exports)
        parts = self.field, self.cost, buttons, self.view
        vbox(*parts, parent=self, margins=(20, 4, 20, 16), spacing=8, stretched=self.view)
        self.setFocusProxy(self.field)
        self.field.textChanged.connect(self._typed)
        table.changed.connect(self._show_questions)
        table.progressed.connect(self._refresh)

    def _typed(self) -> None:
        self._is_typing = True
        self._table.set_questions(self.field.toPlainText())
        self._table.save_questions()
        self._is_typing = False

    def _show_questions(self) -> None:
        if not self._is_typing and self.field.toPlainText().split() != " ".join(self._table.questions).split():
            with QSignalBlocker(self.field):
                self.field.setPlainText("\n".join(self._table.questions))
        self._refresh()

    def _refresh(self) -> None:
        table, count = self._table, len(self._table.documents) * len(self._table.questions)
        missing, text = table.missing, self.tr("Each of the {} is asked alone. ")
        text = text.format(format_count(len(table.documents), "document"))
        if table.is_running:
            text += self.tr("{:,} of {:,} answers are here.").format(count - missing, count)
        elif table.extra is not None and table.extra.tokens:
            extra = format_duration(table.extra.seconds), format_bytes(table.extra.disk_bytes)
            text += self.tr("Reading them for that takes up to {} and {} more disk, once.").format(*extra)
        elif missing < count:
            text += self.tr("Click an answer to see its page.")
        if table.is_of_another_model:
            text = text.rstrip() + self.tr(" The answers below are of another model or precision.")
        elif table.hidden:
            others = self.tr(" Not shown: {} of another model or precision, which asking again replaces.")
            text = text.rstrip() + others.format(format_count(table.hidden, "answer"))
        self.cost.setText(text if table.documents else self.tr("Tick a document to ask."))
        verb = self.tr("Ask again") if count and not missing else self.tr("Ask each")
        self.ask_button.setText(self.tr("Stop") if table.is_running else verb)
        self.ask_button.setEnabled(table.is_running or (count > 0 and table.extra is not None))
        self.field.setReadOnly(table.is_running)
        for export in self._exports:
            export.setEnabled(missing < count)

    def list_saved(self) -> None:
        self.lists.clear()
        saved = self._table.saved_lists
        for name, text in saved.items():
            chosen = self.lists.addAction(name.replace("&", "&&"), partial(self.field.setPlainText, text))
            chosen.setEnabled(not self._table.is_running)
        self.lists.addSeparator()
        self.lists.addAction(self.tr("Save these questions…"), self._save).setEnabled(bool(self._table.questions))
        if saved:
            deleting = self.lists.addMenu(self.tr("Delete a list"))
            for name in saved:
                deleting.addAction(name.replace("&", "&&"), partial(self._table.delete_list, name))

    def _save(self) -> None:
        prompt = self.tr("Every collection can use them. Name:")
        prompts.ask_line(self, self.tr("Save the questions"), prompt, "", self._table.save_list)

    def _export(self, kind: str) -> None:
        table, collection = self._table, self._workspace.current

        def take(path: Path) -> None:
            try:
                export_table(path, table.documents, table.questions, table.cells)
            except (PrereadError, OSError) as error:
                self._workspace.failed.emit(self.tr("The table was not exported: {}").format(describe(error)))

        if collection is not None:
            prompts.choose_target(self, self.tr("Export the table"), f"{collection.name}.{kind}", f"*.{kind}", take)
