"""The library is backed up and restored with progress and Cancel."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from preread.jobs import Ending
from preread.library.backups.writing import SUFFIX, BackedUp, Copying
from preread.ui.state.upkeep import Task
from preread.ui.state.window_state import WindowState
from preread.ui.state.workspace import Workspace
from preread.ui.widgets import prompts
from preread.ui.widgets.layouts import vbox
from preread.ui.widgets.progress_card import ProgressCard
from preread.units import format_count


class _Progress(QDialog):
    """It stays until its job has ended: the library is locked meanwhile."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, title: str, task: Task, say: Callable[[Any], str]
    ) -> None:
        super().__init__(parent)
        self._workspace, self._task, self._say, self._card = workspace, task, say, ProgressCard()
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        vbox(self._card, parent=self)
        self._card.present(f"{title}…", -1, self.tr("Cancel"), self.reject)
        task.happened.connect(self._happened)
        task.ended.connect(self._ended)
        prompts.show(self)

    def reject(self) -> None:
        self._task.cancel()

    def _happened(self, event: Copying) -> None:
        text = self.tr("{} ({:,} of {:,})").format(event.name, event.number, event.count)
        self._card.present(text, (event.number - 1) / event.count, self.tr("Cancel"), self.reject)

    def _ended(self, ending: Ending) -> None:
        if ending.error is not None:
            self._workspace.failed.emit(ending.error)
        elif ending.finished:
            self._workspace.noticed.emit(self._say(ending.result))
            for problem in ending.result.problems:
                self._workspace.failed.emit(problem)
            self._workspace.recover_documents()
        self._workspace.look_at_library()
        self.accept()


def choose_backup(parent: QWidget, state: WindowState) -> None:
    title = parent.tr("Back up the library")

    def say(done: BackedUp) -> str:
        whole = parent.tr("{}, with the chats,").format(format_count(done.documents, "document"))
        what = parent.tr("what is sound") if done.problems else whole
        return parent.tr("Backed up {} to {}. The file is not encrypted.").format(what, done.path)

    def take(path: Path) -> None:
        state.workspace.removals.then(
            lambda: _Progress(parent, state.workspace, title, state.upkeep.back_up(path), say)
        )

    prompts.choose_target(parent, title, f"Library {time.strftime('%Y-%m-%d')}{SUFFIX}", f"*{SUFFIX}", take)


def choose_restore(parent: QWidget, state: WindowState) -> None:
    title = parent.tr("Restore a backup")

    def take(paths: list[Path]) -> None:
        for path in paths:
            _Progress(parent, state.workspace, title, state.upkeep.restore(path), lambda found: found.notice())

    state.workspace.removals.commit()  # or what is being removed would count as present
    prompts.choose_paths(parent, title, take, parent.tr("Backups (*{});;All files (*)").format(SUFFIX))
