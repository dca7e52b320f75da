"""The menu bar, and what its entries ask the user."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QMenu, QPlainTextEdit

from preread.answering.asking import FOCUS
from preread.answering.prompt import DEFAULT_INSTRUCTIONS
from preread.documents.formats import SUFFIXES
from preread.errors import PrereadError, describe
from preread.setup.engines import ENGINE_VARIABLE, Engines
from preread.ui import dialogs
from preread.ui.backups import choose_backup, choose_restore
from preread.ui.export import export_chat
from preread.ui.model_control import State
from preread.ui.setup_dialog import SetupDialog

if TYPE_CHECKING:
    from preread.ui.window import MainWindow


class Menus(QObject):
    def __init__(self, window: "MainWindow") -> None:
        """Makes the actions that the window's parts share. `fill` comes once those parts are there."""
        super().__init__(window)
        self._window = window
        self.add_action = self._action(self.tr("&Add documents…"), "Ctrl+O", self._choose_files)
        self.instructions_action = self._action(self.tr("&Instructions…"), "Ctrl+I", self._edit_instructions)
        self.new_chat_action = self._action(self.tr("&New chat"), "Ctrl+N", self._new_chat)

    def fill(self) -> None:
        def menu(title: str, *actions: QAction | None) -> QMenu:
            made = self._window.menuBar().addMenu(title)
            for action in actions:
                made.addSeparator() if action is None else made.addAction(action)
            return made

        act = self._action
        self.export_actions = [
            act(self.tr("&Export as Markdown…"), "Ctrl+E", partial(self._export, "md")),
            act(self.tr("Export as &PDF…"), "Ctrl+P", partial(self._export, "pdf")),
        ]
        self.focus_action = QAction(self.tr("&Focus on the key sentences"), self, checkable=True)
        self.focus_action.setChecked(self._window.library.settings.get(FOCUS, True))
        self.focus_action.toggled.connect(lambda on: self._window.library.settings.set(FOCUS, on))
        menu(
            self.tr("&File"),
            self.add_action,
            act(self.tr("Add a &folder…"), "Ctrl+Shift+O", self._choose_folder),
            act(self.tr("Open the &sample"), "", self._window.add_sample),
            None,
            act(self.tr("S&torage…"), "", self._window.show_storage),
            act(self.tr("&Back up the library…"), "", partial(choose_backup, self._window, self._window.workspace)),
            act(self.tr("&Restore a backup…"), "", partial(choose_restore, self._window, self._window.workspace)),
            None,
            act(self.tr("&Quit"), "Ctrl+Q", self._window.close),
        )
        collection_menu = menu(
            self.tr("C&ollection"),
            act(self.tr("N&ew collection…"), "Ctrl+Shift+N", self._window.collections.create_collection),
            self.instructions_action,
            act(
                self.tr("Ask each &document"),
                "Ctrl+T",
                lambda: self._window.table.show(not self._window.table.is_shown),
            ),
            self._window.collections.tick_all_action,
            self._window.collections.tick_none_action,
            None,
            self._window.collections.open_action,
            self._window.collections.rename_action,
            self._window.collections.remove_action,
            None,
            act(self.tr("W&atch a folder…"), "", self._choose_watched),
        )
        self._watched_menu = collection_menu.addMenu(self.tr("&Stop watching"))
        collection_menu.aboutToShow.connect(self._list_watched)
        menu(
            self.tr("&Chat"),
            self.new_chat_action,
            act(self.tr("&Ask a question"), "Ctrl+L", self._window.chat.composer.setFocus),
            act(self.tr("S&top"), "Esc", self._escape),
            act(self.tr("&Search chats"), "Ctrl+F", self._window.chats.search.setFocus),
            None,
            self.focus_action,
            None,
            *self.export_actions,
            self._window.chats.delete_action,
        )
        self.unload_action = act(self.tr("&Unload the model"), "", self._window.model.unload)
        models = menu(
            self.tr("&Model"), act(self.tr("&Models…"), "Ctrl+M", self._window.show_models), self.unload_action
        )
        if ENGINE_VARIABLE in os.environ:
            models.addAction(act(self.tr("&Engine…"), "", self._change_engine))
        page_actions = (
            act(self.tr("&Find in the document"), "Ctrl+Shift+F", self._window.viewer.find_field.setFocus),
            act(self.tr("Zoom &in"), "Ctrl++", lambda: self._window.viewer.view.zoom(1)),
            act(self.tr("Zoom &out"), "Ctrl+-", lambda: self._window.viewer.view.zoom(-1)),
            act(self.tr("&Close the document"), "Ctrl+W", self._window.viewer.put_away),
        )
        for action in page_actions:
            action.setEnabled(False)
            self._window.viewer.visibility_changed.connect(action.setEnabled)
        view, group = menu(self.tr("&View"), *page_actions, None), QActionGroup(self)
        for name, text in (
            ("system", self.tr("As the &system")),
            ("light", self.tr("&Light")),
            ("dark", self.tr("&Dark")),
        ):
            action = act(text, "", partial(self._window.set_appearance, name))
            action.setCheckable(True)
            action.setChecked(name == self._window.library.settings.get("appearance", "system"))
            view.addAction(group.addAction(action))

    def _action(self, text: str, keys: str, run: Callable[[], object]) -> QAction:
        action = QAction(text, self)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: run())
        return action

    def _change_engine(self) -> None:
        dialog, notice = SetupDialog(Engines(), self._window), self.tr("The new engine is used from the next start.")
        dialog.accepted.connect(lambda: self._window.chat.notices.add(notice))
        dialogs.show(dialog)

    def _choose_files(self) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffixes in SUFFIXES.values() for suffix in suffixes)
        file_filter = self.tr("Documents ({});;All files (*)").format(patterns)
        dialogs.choose_paths(self._window, self.tr("Add documents"), self._window.workspace.add, file_filter)

    def _choose_folder(self) -> None:
        dialogs.choose_paths(self._window, self.tr("Add a folder"), self._window.workspace.add)

    def _choose_watched(self) -> None:
        dialogs.choose_paths(
            self._window, self.tr("Watch a folder"), lambda paths: self._window.workspace.watch(paths[0])
        )

    def _list_watched(self) -> None:
        self._watched_menu.clear()
        for folder in self._window.library.watches.of(self._window.workspace.current_id or 0):
            self._watched_menu.addAction(
                str(folder).replace("&", "&&"), partial(self._window.workspace.unwatch, folder)
            )
        self._watched_menu.setEnabled(not self._watched_menu.isEmpty())

    def _new_chat(self) -> None:
        self._window.table.show(False)
        self._window.conversation.open(None)
        self._window.chat.composer.setFocus()

    def _export(self, file_format: str) -> None:
        if (collection := self._window.workspace.current) is None:
            return
        turns, name = self._window.conversation.turns, collection.name

        def take(path: Path) -> None:
            try:
                export_chat(path, file_format, collection.name, turns)
            except (PrereadError, OSError) as error:
                self._window.chat.problems.add(self.tr("The chat was not exported: {}").format(describe(error)))

        dialogs.choose_target(
            self._window, self.tr("Export the chat"), f"{name}.{file_format}", f"*.{file_format}", take
        )

    def _escape(self) -> None:
        if self._window.table.is_shown:
            self._window.table.stop()
        elif self._window.conversation.pending is not None:
            self._window.conversation.stop()
        else:
            self._window.chat.composer.cancel_editing()

    def _edit_instructions(self) -> None:
        if (collection := self._window.workspace.current) is None:
            return

        def take(text: str) -> None:
            self._window.library.collections.set_instructions(
                collection, None if text.strip() == DEFAULT_INSTRUCTIONS else text
            )

        field = QPlainTextEdit(tabChangesFocus=True)
        field.setPlainText(DEFAULT_INSTRUCTIONS if collection.instructions is None else collection.instructions)
        prompt = self.tr("Told to the model with each question in “{}”. Changing it reads no document again.")
        dialog = dialogs.TextDialog(self._window, self.tr("Instructions"), prompt.format(collection.name), field, take)
        restore = dialog.buttons.addButton(QDialogButtonBox.StandardButton.RestoreDefaults)
        restore.clicked.connect(lambda: field.setPlainText(DEFAULT_INSTRUCTIONS))

    def refresh(self) -> None:
        self.new_chat_action.setEnabled(
            self._window.workspace.current_id is not None and self._window.conversation.pending is None
        )
        self.instructions_action.setEnabled(self._window.workspace.current_id is not None)
        for action in self.export_actions:
            action.setEnabled(bool(self._window.conversation.turns))
        self.unload_action.setEnabled(self._window.model.state is State.READY)
