"""Each collection is planned as volumes, which are prefilled ahead of any question."""

from collections import Counter
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from preread.api.facade import Facade
from preread.backends.local.forecast import Forecast, forecast
from preread.backends.local.profile import Profile, describe_model
from preread.events import Consulting, Embedding, Measured, Prefilling, Prepared
from preread.jobs import Ending, Job, Rank
from preread.library.library import Library
from preread.models import hub
from preread.models.hardware import Hardware
from preread.models.placement import Options
from preread.ui.state.model_control import ModelControl, State
from preread.ui.state.start_clock import StartClock
from preread.ui.state.worker import Worker
from preread.volumes.planning import Plan, Volume


class Prefills(QObject):
    changed = Signal()  # a plan, `progress`, the measurement, or what is prefilled
    failed = Signal(str)

    def __init__(self, library: Library, model: ModelControl, planning: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._library, self._model, self._planning = library, model, planning
        self.plans: dict[int, Plan] = {}  # by collection, once made
        self._before: dict[int, Plan] = {}  # the plan before files were added, until they are prefilled
        self.start = StartClock(library.settings, model, self)
        self.progress: Prefilling | None = None
        self.embedding: Embedding | None = None
        self.prepared: Prepared | None = None
        self._jobs: dict[Job[Facade], int] = {}
        self._held = Counter[int]()
        model.model_opened.connect(self._model_opened)
        model.happened.connect(self._model_event)

    def measured(self, collection_id: int) -> Measured | None:
        """Give the measurement only while it is of the collection's largest volume, which the panel shows."""
        prepared, plan = self.prepared, self.plans.get(collection_id)
        if prepared is None or plan is None or self._model.state is not State.READY:
            return None
        is_shown = (prepared.collection, prepared.tokens) == (collection_id, max(plan.sizes, default=0))
        return prepared.measured if is_shown else None

    def before(self, collection_id: int) -> Plan | None:
        """Give the plan as it was before the added files, for as long as any of the collection is still to prefill."""
        if collection_id in self._before and not self.unsaved(collection_id):
            del self._before[collection_id]
        return self._before.get(collection_id)

    def _take_plan(self, plan: Plan) -> None:
        old = self.plans.get(plan.collection)
        was, now = ({document.id for document in each.documents} for each in (old or plan, plan))
        if old is not None and was < now:
            self._before[plan.collection] = self.before(plan.collection) or old
        elif was != now:
            self._before.pop(plan.collection, None)
        self.plans[plan.collection] = plan

    def obstacle(self, collection_id: int) -> str | None:
        profile, plan = self._model.profile, self.plans.get(collection_id)
        return profile.obstacle(max(plan.sizes)) if profile is not None and plan and plan.volumes else None

    def unsaved(self, collection_id: int) -> list[Volume]:
        plan, saved = self.plans.get(collection_id), self._saved(collection_id)
        return [volume for volume in (plan.volumes if plan else ()) if volume.signature not in saved]

    def disk_bytes(self, collection_id: int) -> int:
        return self._library.segments.disk_bytes(collection_id, self._model.fingerprint)

    def forecast(self, profile: Profile, collection_id: int, sizes: list[int]) -> Forecast:
        documents = len(self._library.documents.of(collection_id))
        return forecast(profile, self._library.settings, [range(size) for size in sizes], documents)

    def seconds(self, profile: Profile, sizes: list[int]) -> float:
        return forecast(profile, self._library.settings, [range(size) for size in sizes]).seconds

    def shares(self, collection_id: int) -> dict[int, float]:
        """Give how much of each document is prefilled, from 0 to 1."""
        plan, saved, prefill = self.plans.get(collection_id), self._saved(collection_id), self.progress
        done, whole = Counter[int](), Counter[int]()
        for excerpt in (excerpt for volume in (plan.volumes if plan else ()) for excerpt in volume.excerpts):
            document, tokens = excerpt.document.id, excerpt.cut.tokens
            whole[document] += tokens
            if excerpt.signature in saved:
                done[document] += tokens
            elif prefill is not None and prefill.document.id == document:
                done[document], prefill = done[document] + int(tokens * prefill.document_share), None
        return {document: done[document] / tokens for document, tokens in whole.items()}

    def _saved(self, collection_id: int) -> set[str]:
        return self._library.read_excerpts(collection_id, self._model.fingerprint)

    def is_queued(self, collection_id: int) -> bool:
        return collection_id in self._jobs.values() or self._held[collection_id] > 0

    def plan_and_prefill(self, collection_id: int, prefill: bool = True) -> None:
        """Plan first, so that the panel shows the cost before any prefill starts."""
        model, profile, fingerprint = self._model, self._model.profile, self._model.fingerprint

        def planned(ending: Ending) -> None:
            if ending.finished and profile is model.profile:
                self._take_plan(ending.result)
                if (
                    prefill
                    and ending.result.volumes
                    and not (self.obstacle(collection_id) or self._held[collection_id])
                ):
                    self._prefill(collection_id)
            elif ending.error is not None and profile is not None:  # the model's thread reports its own
                self.failed.emit(ending.error)
            self.changed.emit()

        if self._held[collection_id]:
            return
        if profile is not None:
            self._planning.submit(lambda facade: facade.plan_for(profile, collection_id, fingerprint), planned)
        elif model.has_model and not self.needs_consent(collection_id):  # a server counts the tokens
            self._submit(collection_id, lambda facade: facade.plan(collection_id), planned, Rank.AWAITED)

    def needs_consent(self, collection_id: int) -> bool:
        server = self._model.server
        return server is not None and server.url not in self._library.sent.servers(collection_id)

    def consent(self, collection_id: int, url: str) -> None:
        self._library.sent.allow(collection_id, url)
        self.plan_and_prefill(collection_id)

    def plan_other(
        self, options: Options, hardware: Hardware, collection_id: int, ended: Callable[[Ending], None]
    ) -> None:
        """Describe a model that is not in use and plan the collection for it. The result holds both."""

        def work(facade: Facade) -> tuple[Profile, Plan]:
            profile = describe_model(options, hub.fetch_description(options.model or ""), hardware, facade.library)
            return profile, facade.plan_for(profile, collection_id)

        self._planning.submit(work, ended)

    def _prefill(self, collection_id: int) -> None:
        is_waiting = self._model.worker.jobs.is_waiting
        if any(target == collection_id and is_waiting(job) for job, target in self._jobs.items()):
            return
        self._submit(collection_id, lambda f: f.make_ready(collection_id), lambda _: self.prefill_ended(), Rank.AHEAD)

    def _submit(
        self, collection_id: int, work: Callable[[Facade], object], then: Callable[[Ending], None], rank: Rank
    ) -> None:
        def ended(ending: Ending) -> None:
            del self._jobs[job]
            then(ending)

        job = self._model.submit(work, ended, rank=rank)
        self._jobs[job] = collection_id

    def pause(self) -> None:
        """Stop prefilling until the user resumes, across restarts. Finished segments stay saved."""
        for collection_id in {*self._jobs.values(), *([self.progress.collection] if self.progress else [])}:
            self._library.collections.set_paused(collection_id, True)
            self.stop(collection_id)

    def stop(self, collection_id: int) -> None:
        for job in [job for job, target in self._jobs.items() if target == collection_id]:
            self._model.worker.jobs.cancel(job)

    def hold(self, collection_id: int) -> None:
        """Do nothing for a collection while a removal from it can be undone: a server would be sent what is removed."""
        self._held[collection_id] += 1
        self.stop(collection_id)

    def release(self, collection_id: int) -> None:
        self._held[collection_id] -= 1
        if self._library.documents.of(collection_id):
            self.plan_and_prefill(collection_id)
        self.changed.emit()

    def forget(self, collection_id: int) -> None:
        """Drop the plan of a collection whose documents change."""
        self.stop(collection_id)
        self.plans.pop(collection_id, None)
        self._before.pop(collection_id, None)

    def prefill_ended(self) -> None:
        self.progress = self.embedding = None
        self.changed.emit()

    def _model_opened(self) -> None:
        self.plans.clear()
        self._before.clear()
        self.prepared = None

    def _model_event(self, event: object) -> None:
        if isinstance(event, Prefilling):
            self.progress, self.embedding = event, None
            self.changed.emit()
        elif isinstance(event, Embedding):
            self.progress, self.embedding = None, event
            self.changed.emit()
        elif isinstance(event, Consulting) and self.embedding is not None:
            self.prefill_ended()
        elif isinstance(event, Prepared):
            self.prepared = event
            self.prefill_ended()
