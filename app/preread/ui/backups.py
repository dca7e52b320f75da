"""Backing the library up and restoring it, with progress and Cancel."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from preread.library.backup import SUFFIX, BackedUp, Copying, back_up
from preread.library.library import Library
from preread.library.restoring import restore
from preread.ui import dialogs
from preread.ui.progress_card import ProgressCard
from preread.ui.worker import Ending, Job
from preread.ui.workspace import Workspace
from preread.units import format_count


class _Progress(QDialog):
    """It stays until its job has ended: the library is locked meanwhile."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        title: str,
        work: Callable[[Library], Any],
        say: Callable[[Any], str],
    ) -> None:
        super().__init__(parent)
        self._workspace, self._say, self._card = workspace, say, ProgressCard()
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        QVBoxLayout(self).addWidget(self._card)
        self._card.present(f"{title}…", -1, self.tr("Cancel"), self.reject)
        self._job = workspace.parser.submit(Job(work, self._ended, self._happened))
        dialogs.show(self)

    def reject(self) -> None:
        self._workspace.parser.cancel(self._job)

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


def choose_backup(parent: QWidget, workspace: Workspace) -> None:
    title = parent.tr("Back up the library")

    def say(done: BackedUp) -> str:
        whole = parent.tr("{}, with the chats,").format(format_count(done.documents, "document"))
        what = parent.tr("what is sound") if done.problems else whole
        return parent.tr("Backed up {} to {}. The file is not encrypted.").format(what, done.path)

    def take(path: Path) -> None:
        _Progress(parent, workspace, title, partial(back_up, path=path), say)

    dialogs.choose_target(parent, title, f"Library {time.strftime('%Y-%m-%d')}{SUFFIX}", f"*{SUFFIX}", take)


def choose_restore(parent: QWidget, workspace: Workspace) -> None:
    title = parent.tr("Restore a backup")

    def take(paths: list[Path]) -> None:
        for path in paths:
            _Progress(parent, workspace, title, partial(restore, path=path), lambda found: found.notice())

    dialogs.choose_paths(parent, title, take, parent.tr("Backups (*{});;All files (*)").format(SUFFIX))
