"""The open collection's overview is made while a new chat is empty, and gives way to all that the user asks for."""

from PySide6.QtCore import QObject, QTimer, Signal

from preread.api.facade import Facade
from preread.events import Overview
from preread.jobs import Ending, Job, Rank
from preread.library.library import Library
from preread.library.settings import OVERVIEW
from preread.ui.state.conversation import Conversation
from preread.ui.state.model_control import State
from preread.ui.state.workspace import Workspace

_QUIET_MS = 300


class Overviews(QObject):
    changed = Signal()

    def __init__(self, library: Library, workspace: Workspace, conversation: Conversation, parent: QObject) -> None:
        super().__init__(parent)
        self._settings, self._workspace, self._conversation = library.settings, workspace, conversation
        self.shown = Overview()
        self._job: Job[Facade] | None = None
        self._subject: object = None  # all that `shown` depends on
        self._is_done = False
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._start_if_idle)
        model = workspace.model
        for signal in (workspace.selected, workspace.contents_changed, workspace.progressed, model.changed):
            signal.connect(self._follow)
        conversation.changed.connect(self._follow)
        model.job_ended.connect(self._follow)
        model.awaited.connect(self._cancel)

    @property
    def is_running(self) -> bool:
        return self._job is not None

    @property
    def is_wanted(self) -> bool:
        return bool(self._settings.get(OVERVIEW, True))

    def set_wanted(self, is_wanted: bool) -> None:
        self._settings.set(OVERVIEW, is_wanted)
        self._follow()

    def _follow(self) -> None:
        workspace, model, current = self._workspace, self._workspace.model, self._workspace.current_id or 0
        documents = [(each.id, each.name, each.revision) for each in workspace.documents]
        is_read = current in workspace.prefills.plans and not workspace.prefills.unsaved(current)
        if (subject := (self.is_wanted, model.fingerprint, documents, is_read)) != self._subject:
            self._cancel()
            self._subject, self.shown, self._is_done = subject, Overview(), False
            self.changed.emit()
        if self.is_wanted and not self._is_done:
            self._quiet.start()

    def _start_if_idle(self) -> None:
        workspace, model, conversation = self._workspace, self._workspace.model, self._conversation
        if model.worker.jobs.is_closed or self._is_done or self._job or conversation.turns or conversation.pending:
            return
        current = workspace.current_id or 0
        is_ready = model.state is State.READY and workspace.is_answerable and current in workspace.prefills.plans
        is_quiet = model.worker.jobs.is_idle() and not workspace.is_queued(current) and not workspace.removals.is_busy
        if self.is_wanted and is_ready and is_quiet and not workspace.prefills.obstacle(current):
            self._start(current)

    def _start(self, collection_id: int) -> None:
        def happened(event: object) -> None:
            if job is self._job and isinstance(event, Overview) and _size(event) >= _size(self.shown):
                self.shown = event
                self.changed.emit()

        def ended(ending: Ending) -> None:
            if job is self._job:
                self._job, self._is_done = None, not ending.cancelled
                if ending.error is not None:
                    self._workspace.noticed.emit(self.tr("No overview was made: {}").format(ending.error))
                self.changed.emit()

        worker = self._workspace.model.worker
        self._job = job = worker.submit(lambda facade: facade.overview(collection_id), ended, happened, Rank.IDLE)
        self.changed.emit()

    def _cancel(self) -> None:
        """A cancelled job ends within one layer of the model, and what it has finished is kept."""
        job, self._job = self._job, None
        if job is not None:
            self._workspace.model.worker.jobs.cancel(job)
            self.changed.emit()


def _size(overview: Overview) -> int:
    return len(overview.notes) + len(overview.questions)
