"""The chat pane is the middle of the window."""

from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QStackedWidget

from preread.library.documents import Document
from preread.ui.chat.activity import Activity
from preread.ui.chat.composer import Composer
from preread.ui.chat.overview_page import OverviewPage
from preread.ui.chat.pages import WelcomePage
from preread.ui.chat.search import SearchBox, SearchPage
from preread.ui.chat.setup_page import SetupPage
from preread.ui.chat.transcript import Transcript
from preread.ui.chat.undo_bar import UndoBar
from preread.ui.state.model_control import State
from preread.ui.state.window_state import WindowState
from preread.ui.table.page import TablePage
from preread.ui.widgets.buttons import button, tool
from preread.ui.widgets.labels import Line
from preread.ui.widgets.layouts import hbox, vbox
from preread.ui.widgets.notices import Notices
from preread.units import format_count


class ChatPane(QFrame):
    def __init__(
        self,
        state: WindowState,
        add_files: QAction,
        edit_instructions: QAction,
        check_text: QAction,
        add_sample: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setMinimumWidth(320)
        workspace, conversation, table, search = state.workspace, state.conversation, state.table, state.search
        self._workspace, self._conversation, self._table = workspace, conversation, table
        self._search = search
        self._step: tuple[bool, bool] | None = None  # the focus moves when the thing to do next changes
        self.title = Line("title")
        self.problems = Notices("problem", self.tr("Problems"))
        self.notices = Notices("notice", self.tr("Notices"))
        self.activity = Activity(workspace, conversation, table)
        self.setup = SetupPage(workspace.model)
        self.welcome = WelcomePage(add_files.trigger, add_sample)
        self.new_chat = OverviewPage(state.overviews, workspace)
        self.transcript = Transcript(conversation)
        self.table = TablePage(table, workspace)
        self._table_button = button(self.tr("Ask each"), lambda: table.show(not table.is_shown), "quiet", "table-2")
        self._table_button.setCheckable(True)
        self._table_button.setToolTip(self.tr("Put the same questions to each document, in a table (Ctrl+T)"))
        self.undo_bar = UndoBar(workspace.removals)
        self.search_box, self.hits = SearchBox(search), SearchPage(search)
        self.search_box.hits_asked.connect(self.hits.setFocus)
        self.composer = Composer(conversation)
        self.pages = QStackedWidget()
        self.pages.setMinimumHeight(60)  # or the tallest page would push the question off a small screen
        for page in (self.welcome, self.setup, self.new_chat, self.transcript, self.table, self.hits):
            self.pages.addWidget(page)
        self._header = QFrame()
        self._check_button = tool("list-checks", self.tr("Check a text…"), check_text.trigger, "Ctrl+K")
        self._export_button = tool("download", self.tr("Export the chat…"), self._export, "Ctrl+E")
        tools = (
            self._table_button,
            self._check_button,
            tool("sliders-horizontal", self.tr("Instructions…"), edit_instructions.trigger, "Ctrl+I"),
            self._export_button,
            tool("file-plus", self.tr("Add documents…"), add_files.trigger, "Ctrl+O"),
        )
        hbox(self.title, *tools, parent=self._header, margins=(0, 0, 0, 0), spacing=4, stretched=self.title)
        top = vbox(
            self._header,
            self.search_box,
            self.undo_bar,
            self.problems,
            self.notices,
            self.activity,
            margins=(20, 12, 20, 6),
            spacing=8,
        )
        vbox(top, self.pages, hbox(self.composer), parent=self, margins=(0, 0, 0, 0), spacing=0, stretched=self.pages)
        self.transcript.edit_asked.connect(self.composer.edit)
        self.new_chat.question_chosen.connect(self.composer.ask)
        for source in (workspace, workspace.model):
            source.failed.connect(self.problems.add)
            source.noticed.connect(self.notices.add)
        for signal in (workspace.contents_changed, workspace.progressed, workspace.model.changed, conversation.changed):
            signal.connect(self.refresh)
        table.shown_changed.connect(search.clear)
        search.changed.connect(self.refresh)
        self.refresh()

    def _export(self) -> None:
        self.transcript.export_asked.emit(self._conversation.turns)

    def ask_about(self, document: Document, page: int, quote: str) -> None:
        self._search.clear()
        self._table.show(False)
        document = next((each for each in self._workspace.documents if each.id == document.id), document)  # if renamed
        self.composer.ask_about(document, page, quote)

    def focus_next_step(self) -> None:
        (self.pages.currentWidget() or self if self.composer.isHidden() else self.composer).setFocus()

    def refresh(self) -> None:
        workspace, conversation, model = self._workspace, self._conversation, self._workspace.model
        collection, has_documents = workspace.current, bool(workspace.documents)
        self.title.setText("" if collection is None else collection.name)
        self._header.setVisible(collection is not None)
        self._table_button.setChecked(self._table.is_shown)
        for widget in (self._table_button, self._check_button):
            widget.setVisible(workspace.is_answerable)
        self.welcome.name_server(model.server.url if model.server else None)
        self.search_box.setVisible(has_documents)
        if self._search.query:
            self.pages.setCurrentWidget(self.hits)
        elif model.state is State.NO_MODEL or not (model.has_model or model.options.model or model.server):
            self.pages.setCurrentWidget(self.setup)
        elif self._table.is_shown and has_documents:
            self.pages.setCurrentWidget(self.table)
        elif conversation.turns or conversation.shown_pending is not None:
            self.pages.setCurrentWidget(self.transcript)
        else:
            self.pages.setCurrentWidget(self.new_chat if has_documents else self.welcome)
        self._export_button.setVisible(self.pages.currentWidget() is self.transcript and bool(conversation.turns))
        self.composer.setVisible(self.pages.currentWidget() in (self.transcript, self.new_chat))
        if (step := (self.composer.isHidden(), model.state is State.NO_MODEL and model.download is None)) != self._step:
            self._step = step
            if not self.search_box.hasFocus():
                self.focus_next_step()
        if not has_documents:
            self.composer.allow(False, self.tr("Add a document to go on"))
        elif workspace.needs_consent:
            self.composer.allow(False, self.tr("Agree above to send this collection, or use this computer's model"))
        elif workspace.prefills.obstacle(workspace.current_id or 0):
            self.composer.allow(False, self.tr("This collection does not fit the memory"))
        elif (ticked := workspace.ticked) is not None:
            hint = self.tr("Ask the {}").format(format_count(len(ticked), "ticked document"))
            self.composer.allow(bool(ticked), hint if ticked else self.tr("Tick a document to ask"))
        else:
            self.composer.allow(True, self.tr("Ask a follow-up") if conversation.turns else self.tr("Ask a question"))
