"""The open collection is searched in a thread of its own, so that a search never waits for the language model."""

from PySide6.QtCore import QObject, Signal

from preread.api.arguments import SEARCH_LIMIT
from preread.api.facade import Facade
from preread.jobs import Ending, Job
from preread.library.library import Library
from preread.retrieval.searching import Found
from preread.ui.state.worker import Worker
from preread.ui.state.workspace import Workspace


class Search(QObject):
    changed = Signal()

    def __init__(self, library: Library, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.worker = Worker(library.folder, self)
        self._job: Job[Facade] | None = None
        self.query = self.problem = ""
        self.found: Found | None = None
        for signal in (workspace.selected, workspace.removing):  # its hits hold the documents' words
            signal.connect(self.clear)

    @property
    def is_running(self) -> bool:
        return self._job is not None

    def start(self, query: str) -> None:
        """Search the ticked documents. The last hits stay in sight until the new ones are there."""
        collection_id, only = self._workspace.current_id, self._workspace.in_reach
        if collection_id is None or not query.strip():
            self.clear()
            return

        def ended(ending: Ending) -> None:
            if self._job is job:
                self._job, self.found, self.problem = None, ending.result, ending.error or ""
                self.changed.emit()

        self._cancel()
        job = self.worker.submit(lambda facade: facade.search(collection_id, query, 2 * SEARCH_LIMIT, only), ended)
        self._job, self.query = job, query
        self.changed.emit()

    def clear(self) -> None:
        self._cancel()
        self.query, self.found, self.problem = "", None, ""
        self.changed.emit()

    def _cancel(self) -> None:
        job, self._job = self._job, None
        if job is not None:
            self.worker.jobs.cancel(job)
