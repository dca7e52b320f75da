"""A text of the user's own is being checked against the open collection, or has been."""

from PySide6.QtCore import QObject, Signal

from preread.api.facade import Facade
from preread.events import Checking
from preread.jobs import Ending, Job
from preread.library.evidence import Checked
from preread.ui.state.workspace import Workspace


class TextCheck(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._job: Job[Facade] | None = None
        self.progress: Checking | None = None
        self.result: Checked | None = None
        self.problem = ""
        for signal in (workspace.selected, workspace.removing):
            signal.connect(self.clear)

    @property
    def is_running(self) -> bool:
        return self._job is not None

    def start(self, text: str) -> None:
        self._workspace.removals.then(lambda: self._start(text))

    def _start(self, text: str) -> None:
        collection_id, only = self._workspace.current_id, self._workspace.ticked
        if self._job is not None or collection_id is None:
            return

        def happened(event: object) -> None:
            if self._job is job and isinstance(event, Checking):
                self.progress = event
                self.changed.emit()

        def ended(ending: Ending) -> None:
            if self._job is job:
                self._job, self.result, self.problem = None, ending.result, ending.error or ""
                self.changed.emit()

        job = self._workspace.model.submit(lambda facade: facade.check(collection_id, text, only), ended, happened)
        self._job, self.progress, self.result, self.problem = job, None, None, ""
        self.changed.emit()

    def clear(self) -> None:
        """Stop, and forget the result, whose documents may be going."""
        if self._job is not None:
            self._workspace.model.worker.jobs.cancel(self._job)
        self._job, self.progress, self.result, self.problem = None, None, None, ""
        self.changed.emit()
