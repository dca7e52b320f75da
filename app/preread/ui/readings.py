"""Each collection's plan of volumes, and its reading ahead of any question."""

from collections import Counter

from PySide6.QtCore import QObject, Signal

from preread.answering.events import Measured, Prepared, Reading, Work
from preread.answering.planning import Plan, Planner, Volume
from preread.answering.prereading import preread, warm
from preread.answering.session import Session
from preread.library.library import Library
from preread.ui.model_control import ModelControl, State
from preread.ui.worker import Ending, Job, Rank, Worker


class Readings(QObject):
    changed = Signal()  # a plan, `reading`, the measurement, or what is read
    failed = Signal(str)

    def __init__(self, library: Library, model: ModelControl, planning: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._library, self._model, self._planning = library, model, planning
        self.plans: dict[int, Plan] = {}  # by collection, once made
        self.reading: Reading | None = None
        self.prepared: Prepared | None = None
        self._jobs: dict[Job, int] = {}
        model.model_opened.connect(self._model_opened)
        model.happened.connect(self._model_event)

    def measured(self, collection_id: int) -> Measured | None:
        """Only while it is of the collection's largest volume, which the panel shows."""
        prepared, plan = self.prepared, self.plans.get(collection_id)
        if prepared is None or plan is None or self._model.state is not State.READY:
            return None
        is_shown = (prepared.collection, prepared.tokens) == (collection_id, max(plan.sizes, default=0))
        return prepared.measured if is_shown else None

    def obstacle(self, collection_id: int) -> str | None:
        profile, plan = self._model.profile, self.plans.get(collection_id)
        return profile.obstacle(max(plan.sizes)) if profile is not None and plan and plan.volumes else None

    def unread(self, collection_id: int) -> list[Volume]:
        plan = self.plans.get(collection_id)
        return [] if plan is None else plan.unread(self._saved(collection_id))

    def shares(self, collection_id: int) -> dict[int, float]:
        """How much of each document is read, 0 to 1."""
        plan, saved, reading = self.plans.get(collection_id), self._saved(collection_id), self.reading
        read, whole = Counter[int](), Counter[int]()
        for excerpt in (excerpt for volume in (plan.volumes if plan else ()) for excerpt in volume.excerpts):
            document, tokens = excerpt.document.id, excerpt.cut.tokens
            whole[document] += tokens
            if excerpt.signature in saved:
                read[document] += tokens
            elif reading is not None and reading.document.id == document:
                read[document], reading = read[document] + int(tokens * reading.document_share), None
        return {document: read[document] / tokens for document, tokens in whole.items()}

    def _saved(self, collection_id: int) -> set[str]:
        return self._library.segments.read_excerpts(collection_id, self._model.fingerprint)

    def is_queued(self, collection_id: int) -> bool:
        return collection_id in self._jobs.values()

    def plan_and_read(self, collection_id: int, read: bool = True) -> None:
        """The panel shows the cost before any prefill starts."""
        profile, fingerprint = self._model.profile, self._model.fingerprint
        if profile is None:
            return

        def ended(ending: Ending) -> None:
            if ending.error is not None:
                self.failed.emit(ending.error)
            elif ending.finished and profile is self._model.profile:
                self.plans[collection_id] = ending.result
                if read and ending.result.volumes and not self.obstacle(collection_id):
                    self._read(collection_id)
                self.changed.emit()

        self._planning.submit(Job(lambda library: Planner(library, profile, collection_id, fingerprint).whole(), ended))

    def _read(self, collection_id: int) -> None:
        if any(target == collection_id and self._model.worker.is_waiting(job) for job, target in self._jobs.items()):
            return

        def work(session: Session) -> Work[None]:
            if session.library.documents.of(collection_id):
                plan, is_paused = session.plan(collection_id), session.library.collections.get(collection_id).paused
                if not is_paused:
                    yield from preread(session, plan)
                if is_paused or len(plan.volumes) > 1:
                    yield from warm(session, plan)

        def ended(ending: Ending) -> None:
            del self._jobs[job]
            self.reading_ended()

        job = self._model.submit(work, ended, rank=Rank.AHEAD)
        self._jobs[job] = collection_id

    def pause(self) -> None:
        """Until the user resumes, across restarts. Finished segments stay saved."""
        for collection_id in {*self._jobs.values(), *([self.reading.collection] if self.reading else [])}:
            self._library.collections.set_paused(collection_id, True)
            self.stop(collection_id)

    def stop(self, collection_id: int) -> None:
        for job in [job for job, target in self._jobs.items() if target == collection_id]:
            self._model.worker.cancel(job)

    def forget(self, collection_id: int) -> None:
        """Its documents change, so its plan is void."""
        self.stop(collection_id)
        self.plans.pop(collection_id, None)

    def reading_ended(self) -> None:
        self.reading = None
        self.changed.emit()

    def _model_opened(self) -> None:
        self.plans.clear()
        self.prepared = None

    def _model_event(self, event: object) -> None:
        if isinstance(event, Reading):
            self.reading = event
            self.changed.emit()
        elif isinstance(event, Prepared):
            self.prepared = event
            self.reading_ended()
