"""The main window joins its parts, takes drops, and ends the work when it closes."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QMargins, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragMoveEvent, QDropEvent, QIcon, QPaintEvent
from PySide6.QtWidgets import QMainWindow, QMessageBox

from preread.errors import describe, details_of
from preread.events import LongJob, Refused
from preread.shipped import resource
from preread.ui.chat.pane import ChatPane
from preread.ui.dialogs.exporting import choose_export
from preread.ui.dialogs.models import ModelsDialog
from preread.ui.dialogs.rereading import RereadingPrompts
from preread.ui.dropping import Dropping
from preread.ui.menus import Menus
from preread.ui.panes import Panes
from preread.ui.sidebar.sidebar import Sidebar
from preread.ui.state.window_state import WindowState
from preread.ui.status_bar import StatusBar
from preread.ui.viewer.viewer import Viewer
from preread.ui.widgets import prompts
from preread.ui.widgets.theme import Theme
from preread.units import format_count, format_wait

_INBOX_MS = 250


class MainWindow(QMainWindow):
    first_painted = Signal()

    def __init__(self, data_dir: Path, overrides: dict[str, Any]) -> None:
        state = WindowState(data_dir, overrides)
        super().__init__()
        state.setParent(self)
        self.state, self.model, self.workspace = state, state.model, state.workspace
        self.conversation, self.table = state.conversation, state.table
        self._painted = self._closed = False
        self._locked: deque[tuple[int, Refused]] = deque()
        self.theme = Theme(self, state.preference("appearance", "system"))
        self.setWindowTitle("Preread")
        self.setWindowIcon(QIcon(str(resource("icon.svg"))))
        self.setAcceptDrops(True)
        self.menus = Menus(self, state, self.theme)
        self._build_parts()
        self.menus.fill(self.panes)
        self.workspace.password_needed.connect(self._queue_password)
        self.conversation.long_job_found.connect(self._ask_long_job)
        self.model.token_needed.connect(self._ask_token)
        for worker in state.workers:
            worker.broke.connect(self._show_failure)
        for notice in state.notices:
            self.chat.problems.add(notice)
        self.workspace.recover_documents()
        self._inbox_timer = QTimer(self, interval=_INBOX_MS)
        self._inbox_timer.timeout.connect(self._take_launches)  # it also lets Python handle a signal
        self._inbox_timer.start()
        # torch takes seconds to import, so nothing asks for it until the window is on the screen.
        self.first_painted.connect(self.model.start, Qt.ConnectionType.QueuedConnection)
        if not self.restoreGeometry(QByteArray.fromHex(state.preference("geometry", "").encode())):
            self.resize(self.screen().availableSize().shrunkBy(QMargins(20, 30, 20, 30)).boundedTo(QSize(1320, 840)))
        self.chat.focus_next_step()

    def report(self, error: BaseException) -> None:
        """Show an error of the window's own thread."""
        if details := details_of(error):
            self._show_failure(details)
        else:
            self.chat.problems.add(describe(error))

    def _show_failure(self, details: str) -> None:
        if not self._closed and not any(shown.isVisible() for shown in self.findChildren(prompts.FailureDialog)):
            prompts.FailureDialog(self, details)

    def _take_launches(self) -> None:
        for files in self.state.inbox.take():
            if files:
                self.workspace.add_to_new_collection(files)
            self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
            self.raise_()
            self.activateWindow()

    def _build_parts(self) -> None:
        state, menus = self.state, self.menus
        self.sidebar = sidebar = Sidebar(state, menus.new_chat_action, menus.panel_action)
        self.collections, self.chats = sidebar.collections, sidebar.chats
        self.memory, self.server_panel = sidebar.memory, sidebar.server_panel
        self.chat = ChatPane(state, menus.add_action, menus.instructions_action, menus.check_action, menus.add_sample)
        self.chat.setup.others_asked.connect(menus.show_models)
        self.chat.setup.server_asked.connect(menus.show_server)
        self.chat.transcript.export_asked.connect(partial(choose_export, self, state))
        self.viewer = Viewer(self.workspace, state.originals)
        self.rereading = RereadingPrompts(self, self.workspace)
        for part in (self.collections, self.viewer):
            part.rereading_asked.connect(self.rereading.offer)
        self.panes = Panes(state, sidebar, self.chat, self.viewer)
        self.setCentralWidget(self.panes)
        self.setStatusBar(bar := StatusBar(self.model))
        self.status, self.destination = bar.status, bar.destination
        self.dropping = Dropping(self, self.workspace, sidebar, self.collections)

    def _queue_password(self, collection_id: int, refused: Refused) -> None:
        self._locked.append((collection_id, refused))
        if len(self._locked) == 1:
            self._ask_password()

    def _ask_password(self) -> None:
        collection_id, refused = self._locked[0]

        def finished(accepted: int) -> None:
            if not accepted:
                self.chat.problems.add(self.tr("{} was not added: {}.").format(refused.name, refused.reason))
            self._locked.popleft()
            if self._locked:
                self._ask_password()

        prompt = self.tr(
            "{}: {}.\n\nThe password is not stored. The text is then kept unencrypted in Preread's library."
        )
        dialog = prompts.ask_secret(
            self,
            self.tr("Password"),
            prompt.format(refused.name, refused.reason),
            lambda password: self.workspace.add([refused.path], collection_id, password),
        )
        dialog.finished.connect(finished)

    def _ask_long_job(self, job: LongJob, go_on: Callable[[], object], leave: Callable[[], object]) -> None:
        text = self.tr("This question reads {}, and takes {}. You can stop it at any time, and keep what is found.")
        text = text.format(format_count(job.pages, "page"), format_wait(job.seconds))
        box = prompts.confirm(self, text, self.tr("Go on"), go_on)
        box.button(QMessageBox.StandardButton.Cancel).clicked.connect(lambda: leave())

    def _ask_token(self) -> None:
        parent = self.findChild(ModelsDialog) or self
        prompt = self.model.offer_problem + self.tr("\n\nAccess token:")
        prompts.ask_secret(parent, self.tr("Gated model"), prompt, self.model.give_token)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._painted:
            self._painted = True
            self.first_painted.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dropping.hover(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self.dropping.hover(event)

    def dragLeaveEvent(self, event: QEvent) -> None:
        self.dropping.hint.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self.dropping.drop(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed and not self.workspace.removals.finish():
            event.ignore()  # once, so that the user sees what was not removed
            return
        if not self._closed:
            self._closed = True
            geometry = bytes(self.saveGeometry().data()).hex()
            self.hide()
            self.viewer.put_away()
            self._inbox_timer.stop()
            self.state.close(geometry)
        super().closeEvent(event)
