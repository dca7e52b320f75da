"""The page "Ask each" shows the questions, what they will cost, and the table of answers."""

from functools import partial
from itertools import pairwise

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from preread.ui.state.table import Table
from preread.ui.state.workspace import Workspace
from preread.ui.table.view import TableView
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button, tool
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.units import format_bytes, format_count, format_wait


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
        saved = tool("bookmark", self.tr("Saved lists of questions"), lambda: None)
        saved.setMenu(self.lists)
        self.view = TableView(table)
        self.view.citation_clicked.connect(self.citation_clicked)
        self.column_button = tool("columns-3", self.tr("Sort the column, or set its type"), self._show_menu, "Alt+Down")
        self.exports = QMenu(self)
        self.exports.addAction(self.tr("&Excel workbook, with sources…"), partial(self.export, "xlsx"))
        self.exports.addAction(self.tr("&CSV…"), partial(self.export, "csv"))
        self.export_button = tool("download", self.tr("Export the table"), lambda: None)
        self.export_button.setMenu(self.exports)
        self.note = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.note.setObjectName("card")
        self.note.setAccessibleName(self.tr("The answer and sources of the chosen cell"))
        self.note.setAcceptDrops(False)
        self.note.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 12)
        self.note.hide()
        self.view.note_changed.connect(self._show_note)
        buttons = hbox(self.ask_button, STRETCH, saved, self.column_button, self.export_button, spacing=4)
        grid = vbox(self.view, self.view.totals, spacing=0, stretched=self.view)
        parts = self.field, buttons, self.cost, grid, self.note
        vbox(*parts, parent=self, margins=(20, 4, 20, 16), spacing=8, stretched=grid)
        order = self.field, self.ask_button, saved, self.column_button, self.export_button, self.view, self.view.totals
        for first, second in pairwise([*order, self.note]):
            self.setTabOrder(first, second)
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
        if not self._is_typing and self.field.toPlainText().split() != self._table.text.split():
            with QSignalBlocker(self.field):
                self.field.setPlainText(self._table.text)
        self._refresh()

    def _refresh(self) -> None:
        table, count = self._table, len(self._table.documents) * len(self._table.questions)
        missing, text = table.missing, self.tr("Each of the {:,} documents is asked alone. ")
        text = text.format(len(table.documents)) if len(table.documents) > 1 else ""
        if table.is_exporting:
            text += self.tr("The table is being exported.")
        elif table.is_running:
            text += self.tr("{:,} of {:,} answers are here.").format(count - missing, count)
        elif table.extra is not None and table.extra.tokens:
            extra = format_wait(table.extra.seconds), format_bytes(table.extra.disk_bytes)
            text += self.tr("Reading them for that takes {} and {} more disk, once.").format(*extra)
        elif missing < count:
            text += self.tr("Click an answer to see its page, or a heading to sort it and set its type.")
        if table.is_of_another_model:
            text = text.rstrip() + self.tr(" The answers below are of another model or precision.")
        elif table.hidden:
            others = self.tr(" Not shown: {} of another model or precision, which asking again replaces.")
            text = text.rstrip() + others.format(format_count(table.hidden, "answer"))
        self.cost.setText(text if table.documents else self.tr("Tick a document to ask."))
        verb = self.tr("Ask again") if count and not missing else self.tr("Fill the table")
        self.ask_button.setText(self.tr("Stop") if table.is_running else verb)
        self.ask_button.show_icon("square" if table.is_running else "rotate-cw" if count and not missing else "play")
        self.ask_button.setEnabled(table.is_running or (count > 0 and table.extra is not None))
        self.field.setReadOnly(table.is_running)
        self.column_button.setEnabled(count > 0)
        self.export_button.setEnabled(missing < count and not table.is_exporting)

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

    def _show_menu(self) -> None:
        self.view.setFocus()
        self.view.show_current_menu()

    def _show_note(self, note: str) -> None:
        if note != self.note.toPlainText():
            self.note.setPlainText(note)
        self.note.setVisible(bool(note))

    def export(self, kind: str) -> None:
        if (collection := self._workspace.current) is not None:
            name = f"{collection.name}.{kind}"
            prompts.choose_target(self, self.tr("Export the table"), name, f"*.{kind}", self._table.export)
