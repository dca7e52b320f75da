"""Documents are read again after the user has seen what that costs."""

from collections.abc import Sequence

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMessageBox, QWidget

from preread.library.documents import Document
from preread.library.rereading import Rereading
from preread.ui.state.workspace import Workspace
from preread.ui.widgets import prompts


class RereadingPrompts(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self.box: QMessageBox | None = None

    def offer(self, documents: Sequence[Document], password: str | None = None) -> None:
        self._workspace.parse_again(documents, password, self._parsed)

    def _parsed(self, rereading: Rereading) -> None:
        workspace, locked = self._workspace, [each for each in rereading.failed if each.needs_password]
        for failure in (each for each in rereading.failed if each not in locked):
            workspace.failed.emit(str(failure))
        if rereading.changed:
            verb = self.tr("Read again")
            self.box = prompts.confirm(self._window, rereading.cost, verb, lambda: workspace.take_texts(rereading))
        elif rereading.texts:
            workspace.take_texts(rereading)
            workspace.noticed.emit(rereading.cost)
        if locked:
            documents, prompt = [each.document for each in locked], f"{locked[0].document.name}: {locked[0].reason}."
            prompts.ask_secret(self._window, self.tr("Password"), prompt, lambda given: self.offer(documents, given))
