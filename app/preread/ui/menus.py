"""The menu bar is built here, with what its entries ask the user."""

import os
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QMainWindow, QMenu, QPlainTextEdit

from preread.documents.formats import SUFFIXES
from preread.library.collections import DEFAULT_INSTRUCTIONS
from preread.setup.engines import ENGINE_VARIABLE, Engines
from preread.shipped import resource
from preread.ui.dialogs.backups import choose_backup, choose_restore
from preread.ui.dialogs.check import CheckDialog
from preread.ui.dialogs.exporting import choose_export
from preread.ui.dialogs.help import AboutDialog, HelpDialog
from preread.ui.dialogs.models import ModelsDialog
from preread.ui.dialogs.server import ServerDialog
from preread.ui.dialogs.settings import SettingsDialog
from preread.ui.dialogs.setup import SetupDialog
from preread.ui.dialogs.sharing import SharingDialog
from preread.ui.dialogs.storage import StorageDialog
from preread.ui.panes import Panes
from preread.ui.sidebar.collection_list import CollectionList
from preread.ui.state.model_control import State
from preread.ui.state.window_state import WindowState
from preread.ui.viewer.viewer import Viewer
from preread.ui.widgets import prompts
from preread.ui.widgets.theme import Theme

_PANEL = "memory panel"


class Menus(QObject):
    def __init__(self, window: QMainWindow, state: WindowState, theme: Theme) -> None:
        """Make the actions that the window's parts share. `fill` comes once those parts are there."""
        super().__init__(window)
        self._window, self._state, self._workspace = window, state, state.workspace
        self._theme = theme
        self.add_action = self._action(self.tr("&Add documents…"), "Ctrl+O", self._choose_files)
        self.instructions_action = self._action(self.tr("&Instructions…"), "Ctrl+I", self._edit_instructions)
        self.check_action = self._action(self.tr("&Check a text…"), "Ctrl+K", self._show_check)
        self.sharing_action = self._action(self.tr("Use in another &program…"), "", self._show_sharing)
        self.new_chat_action = self._action(self.tr("&New chat"), "Ctrl+N", self._new_chat)
        self.panel_action = QAction(self.tr("&Memory panel"), self, checkable=True)
        self.panel_action.setChecked(state.preference(_PANEL, True))
        self.panel_action.toggled.connect(lambda on: state.set_preference(_PANEL, on))

    def fill(self, panes: Panes) -> None:
        state, self._chat = self._state, panes.chat
        self.check_dialog = CheckDialog(state.text_check, self._window)
        self.check_dialog.view.citation_clicked.connect(panes.viewer.show_citation)
        self._file_menu()
        self._edit_menu(panes)
        self._collection_menu(panes.sidebar.collections)
        self._chat_menu(panes)
        self._model_menu()
        self._view_menu(panes.viewer, panes.focus_next_pane)
        self._menu(
            self.tr("&Help"),
            self._action(self.tr("&Help and keys"), "F1", self.show_help),
            self._action(self.tr("&About Preread"), "", lambda: prompts.show(AboutDialog(self._window))),
        )
        for signal in (
            state.model.changed,
            state.model.model_opened,
            state.conversation.changed,
            state.workspace.contents_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _file_menu(self) -> None:
        act, state = self._action, self._state
        self._menu(
            self.tr("&File"),
            self.add_action,
            act(self.tr("Add a &folder…"), "Ctrl+Shift+O", self._choose_folder),
            act(self.tr("Open the sa&mple"), "", self.add_sample),
            None,
            act(self.tr("S&torage…"), "", self.show_storage),
            act(self.tr("&Back up the library…"), "", partial(choose_backup, self._window, state)),
            act(self.tr("&Restore a backup…"), "", partial(choose_restore, self._window, state)),
            None,
            act(self.tr("&Settings…"), "Ctrl+,", self.show_settings),
            act(self.tr("&Quit"), "Ctrl+Q", self._window.close),
        )

    def _edit_menu(self, panes: Panes) -> None:
        act = self._action
        self.undo_action = act(self.tr("&Undo the removal"), "Ctrl+Z", self._workspace.removals.undo)
        self._menu(
            self.tr("&Edit"),
            self.undo_action,
            None,
            act(self.tr("&Find in this pane"), "Ctrl+F", panes.focus_find),
            act(self.tr("Search the &documents"), "Ctrl+G", panes.chat.search_box.setFocus),
            act(self.tr("Search &chats"), "Ctrl+Shift+G", panes.sidebar.chats.search.setFocus),
            act(self.tr("&Stop, or leave this pane's search"), "Esc", panes.escape),
        )

    def _collection_menu(self, collections: CollectionList) -> None:
        act, table = self._action, self._state.table
        menu = self._menu(
            self.tr("C&ollection"),
            act(self.tr("N&ew collection…"), "Ctrl+Shift+N", collections.create_collection),
            self.instructions_action,
            act(self.tr("Ask each &document"), "Ctrl+T", lambda: table.show(not table.is_shown)),
            self.check_action,
            self.sharing_action,
            None,
            *collections.list.actions(),
            None,
            act(self.tr("W&atch a folder…"), "", self._choose_watched),
        )
        self._watched_menu = menu.addMenu(self.tr("&Stop watching"))
        menu.aboutToShow.connect(self._list_watched)

    def _chat_menu(self, panes: Panes) -> None:
        act, conversation = self._action, self._state.conversation
        self.edit_action = act(
            self.tr("Edit the &last question"), "Ctrl+R", lambda: panes.chat.composer.edit(len(conversation.turns) - 1)
        )
        self.export_actions = [
            act(self.tr("&Export the chat…"), "Ctrl+E", partial(self._export, "docx")),
            act(self.tr("Export as &PDF…"), "Ctrl+P", partial(self._export, "pdf")),
        ]
        self._menu(
            self.tr("&Chat"),
            self.new_chat_action,
            act(self.tr("&Ask a question"), "Ctrl+L", panes.chat.composer.setFocus),
            self.edit_action,
            None,
            *self.export_actions,
            None,
            *panes.sidebar.chats.list.actions(),
        )

    def _model_menu(self) -> None:
        act, model = self._action, self._state.model
        self.unload_action = act(self.tr("&Unload the model"), "", model.unload)
        self.companions_action = act(self.tr("&Download the helper models"), "", model.fetch_companions)
        menu = self._menu(
            self.tr("&Model"),
            act(self.tr("&Models…"), "Ctrl+M", self.show_models),
            self.unload_action,
            act(self.tr("&Server settings…"), "", self.show_server),
            self.companions_action,
        )
        if ENGINE_VARIABLE in os.environ:
            menu.addAction(act(self.tr("&Engine…"), "", self._change_engine))

    def _view_menu(self, viewer: Viewer, focus_next_pane: Callable[[], object]) -> None:
        act = self._action
        page_actions = (
            act(self.tr("&Find in the document"), "Ctrl+Shift+F", viewer.focus_find),
            act(self.tr("Ou&tline"), "F9", viewer.toggle_outline),
            act(self.tr("The text that the mo&del reads"), "Ctrl+U", viewer.toggle_text),
            act(self.tr("&Back"), "Alt+Left", viewer.go_back),
            act(self.tr("Fo&rward"), "Alt+Right", viewer.go_forward),
            act(self.tr("Zoom &in"), "Ctrl++", lambda: viewer.zoom(1)),
            act(self.tr("Zoom &out"), "Ctrl+-", lambda: viewer.zoom(-1)),
            act(self.tr("&Close the document"), "Ctrl+W", viewer.put_away),
        )
        for action in page_actions:
            action.setEnabled(False)
            viewer.visibility_changed.connect(action.setEnabled)
        next_pane = act(self.tr("&Next pane"), "F6", focus_next_pane)
        self._menu(self.tr("&View"), *page_actions, None, next_pane, self.panel_action)

    def _menu(self, title: str, *actions: QAction | None) -> QMenu:
        made = self._window.menuBar().addMenu(title)
        for action in actions:
            if action is None:
                made.addSeparator()
            else:
                made.addAction(action)
        return made

    def _action(self, text: str, keys: str, run: Callable[[], object]) -> QAction:
        action = QAction(text, self)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: run())
        return action

    def show_settings(self) -> None:
        pages = {
            self.tr("Models…"): self.show_models,
            self.tr("Server…"): self.show_server,
            self.tr("Storage…"): self.show_storage,
        }
        prompts.show(SettingsDialog(self._state, self._theme, pages, self._window))

    def show_help(self) -> None:
        prompts.show(HelpDialog(self._window.menuBar(), self._window))

    def show_models(self) -> None:
        prompts.show(ModelsDialog(self._state.model, self._window))

    def show_server(self) -> None:
        prompts.show(ServerDialog(self._state.model, self._window))

    def _show_sharing(self) -> None:
        if (collection := self._workspace.current) is not None:
            prompts.show(SharingDialog(collection.name, self._workspace.client_configuration(collection), self._window))

    def _show_check(self) -> None:
        self.check_dialog.show()
        self.check_dialog.activateWindow()

    def show_storage(self) -> None:
        prompts.show(StorageDialog(self._state, self._window))

    def add_sample(self) -> None:
        if self._workspace.current is not None and not self._workspace.documents:
            self._workspace.add([resource("sample.pdf")])
        else:
            self._workspace.add_to_new_collection([resource("sample.pdf")])

    def _change_engine(self) -> None:
        dialog, notice = SetupDialog(Engines(), self._window), self.tr("The new engine is used from the next start.")
        dialog.accepted.connect(lambda: self._chat.notices.add(notice))
        prompts.show(dialog)

    def _choose_files(self) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffixes in SUFFIXES.values() for suffix in suffixes)
        file_filter = self.tr("Documents ({});;All files (*)").format(patterns)
        prompts.choose_paths(self._window, self.tr("Add documents"), self._workspace.add, file_filter)

    def _choose_folder(self) -> None:
        prompts.choose_paths(self._window, self.tr("Add a folder"), self._workspace.add)

    def _choose_watched(self) -> None:
        prompts.choose_paths(self._window, self.tr("Watch a folder"), lambda paths: self._workspace.watch(paths[0]))

    def _list_watched(self) -> None:
        self._watched_menu.clear()
        for folder in self._workspace.watched(self._workspace.current_id or 0):
            self._watched_menu.addAction(str(folder).replace("&", "&&"), partial(self._workspace.unwatch, folder))
        self._watched_menu.setEnabled(not self._watched_menu.isEmpty())

    def _new_chat(self) -> None:
        self._state.table.show(False)
        self._state.conversation.open(None)
        self._chat.composer.setFocus()

    def _export(self, file_format: str) -> None:
        choose_export(self._window, self._state, self._state.conversation.turns, file_format)

    def _edit_instructions(self) -> None:
        if (collection := self._workspace.current) is None:
            return

        take = partial(self._workspace.set_instructions, collection)
        field = QPlainTextEdit(tabChangesFocus=True)
        field.setPlainText(DEFAULT_INSTRUCTIONS if collection.instructions is None else collection.instructions)
        prompt = self.tr("Told to the model with each question in “{}”. Changing it reads no document again.")
        dialog = prompts.TextDialog(self._window, self.tr("Instructions"), prompt.format(collection.name), field, take)
        restore = dialog.buttons.addButton(QDialogButtonBox.StandardButton.RestoreDefaults)
        restore.clicked.connect(lambda: field.setPlainText(DEFAULT_INSTRUCTIONS))

    def _refresh(self) -> None:
        has_collection = self._workspace.current_id is not None
        self.new_chat_action.setEnabled(has_collection and self._state.conversation.pending is None)
        for action in (self.instructions_action, self.sharing_action):
            action.setEnabled(has_collection)
        for action in self.export_actions:
            action.setEnabled(bool(self._state.conversation.turns))
        model = self._state.model
        self.check_action.setEnabled(self._workspace.is_answerable)
        self.undo_action.setEnabled(self._workspace.removals.offered is not None)
        self.edit_action.setEnabled(bool(self._state.conversation.turns) and self._state.conversation.pending is None)
        self.companions_action.setVisible(model.has_model and model.misses_companions)
        self.unload_action.setEnabled(self._state.model.state is State.READY)
