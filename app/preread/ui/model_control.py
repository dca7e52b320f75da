"""The chosen model as the window sees it: choosing, downloading, loading and unloading."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from preread.answering.events import Loading, Notice, Prepared, Reading, Work
from preread.answering.profile import Profile, describe_model, fetch_model, remember_model, save_options, saved_options
from preread.answering.session import Session
from preread.errors import PrereadError
from preread.library.library import Library
from preread.models import hub
from preread.models.catalogue import recommendations
from preread.models.downloading import Downloading
from preread.models.hardware import Hardware, detect_hardware
from preread.models.installed import delete_model, save_token
from preread.models.placement import Options
from preread.ui.worker import Ending, Job, Rank, Worker


class State(Enum):
    STARTING = auto()
    NO_MODEL = auto()
    UNLOADED = auto()
    LOADING = auto()
    READY = auto()


class ModelControl(QObject):
    changed = Signal()  # the state, the offer or a download
    model_opened = Signal()  # another model, or another precision
    happened = Signal(object)  # an event of any job of the model's thread
    noticed = Signal(str)
    failed = Signal(str)
    token_needed = Signal()  # `offer_problem` says why

    def __init__(self, library: Library, overrides: dict[str, Any], parent: QObject) -> None:
        super().__init__(parent)
        self._settings = library.settings
        self.options = saved_options(library.settings, **overrides)
        self.state = State.STARTING
        self.hardware: Hardware | None = None
        self.profile: Profile | None = None
        self.fingerprint = ""
        self.offers: list[str] = []  # for the first run: the first is on offer, the others stand behind it
        self.offer_problem = ""
        self.download: Downloading | None = None
        self.worker = Worker(library.folder, self)  # the one thread that owns the model
        self.downloader = Worker(library.folder, self)
        self._session: Session | None = None  # touched by `worker` alone
        self._gated: tuple[str, Callable[[], None]] | None = None
        self._idle = QTimer(self, singleShot=True)
        self._idle.timeout.connect(self._unload_if_idle)

    def start(self) -> None:
        options = self.options

        def detected(ending: Ending) -> None:
            if ending.error is not None:  # the chosen card is not there
                self.failed.emit(ending.error)
                if options.device != "cpu":
                    self.options = replace(options, device="cpu")
                    self.start()
                return
            self.hardware = ending.result
            self.offers = [entry.id for entry in recommendations(ending.result)]
            if options.model is not None and (hub.is_downloaded(options.model) or not hub.is_hub_id(options.model)):
                self._open(options, save=saved_options(self._settings).model is None)
            else:
                self.offers = list(dict.fromkeys(filter(None, [options.model, *self.offers])))
                self._set_state(State.NO_MODEL)

        self.worker.submit(Job(lambda library: detect_hardware(options.device), detected))

    def options_for(self, model: str) -> Options:
        return (
            self.options
            if model == self.options.model
            else replace(self.options, model=model, context=None, reserve=None)
        )

    def use(self, options: Options) -> None:
        """Switch to these options, downloading their model first where it is missing."""
        model = options.model or ""
        if hub.is_folder(model) or hub.is_downloaded(model):
            self._open(options, save=True)
        else:
            self.fetch(model, then=lambda: self._open(options, save=True))

    def fetch(self, model: str, then: Callable[[], None] = lambda: None) -> None:
        hardware, options = self.hardware, self.options_for(model)
        if hardware is None or self.download is not None:
            self.failed.emit(self.tr("Another download or the start is still under way. Try again when it has ended."))
            return

        def progressed(event: Downloading) -> None:
            before, self.download = self.download, event
            if before is None or before.done_bytes >> 20 != event.done_bytes >> 20 or not before.total_bytes:
                self.changed.emit()

        def ended(ending: Ending) -> None:
            self.download = None
            if ending.finished:
                remember_model(self._settings, model)
                then()
            elif ending.error is not None:
                if ending.error_type in (hub.ModelUnavailable, hub.GatedModel) and self.offers[:1] == [model]:
                    self.offers = self.offers[1:] or [entry.id for entry in recommendations(hardware)]
                self._report(ending.error)
                if ending.error_type is hub.GatedModel:
                    self._gated = model, then
                    self.token_needed.emit()
            self.changed.emit()

        self.download, self.offer_problem = Downloading(model, 0, 0), ""
        self.downloader.submit(Job(lambda library: fetch_model(options, model, hardware, True), ended, progressed))
        self.changed.emit()

    def give_token(self, token: str) -> None:
        """Save it, and go on with the download that asked for it."""
        if (gated := self._gated) is not None:
            self.downloader.submit(Job(lambda library: save_token(token), self._then(lambda: self.fetch(*gated))))

    def delete(self, model: str) -> None:
        self.downloader.submit(Job(lambda library: delete_model(model), self._then(self.changed.emit)))

    def submit(
        self,
        work: Callable[[Session], Any],
        on_end: Callable[[Ending], None],
        on_event: Callable[[Any], None] = lambda event: None,
        rank: Rank = Rank.AWAITED,
    ) -> Job:
        """Run `work` in the model's thread."""

        def with_session(library: Library) -> Any:
            if self._session is None:
                raise PrereadError("No model has been chosen yet.")
            return work(self._session)

        def happened(event: object) -> None:
            if isinstance(event, Notice):
                self.noticed.emit(event.text)
            elif isinstance(event, Loading | Reading | Prepared):
                self._set_state(State.LOADING if isinstance(event, Loading) else State.READY)
            self.happened.emit(event)
            on_event(event)

        def ended(ending: Ending) -> None:
            self._set_state(State.READY if self._session is not None and self._session.is_loaded else State.UNLOADED)
            self._restart_idle_timer()
            if ending.error is not None:
                self.failed.emit(ending.error)
            on_end(ending)

        return self.worker.submit(Job(with_session, ended, happened, rank))

    def load(self) -> None:
        def work(session: Session) -> Work[None]:
            yield from session.load()  # the engine itself stays in its thread

        self.submit(work, lambda ending: None)

    def unload(self) -> None:
        self.worker.cancel_all()
        self.submit(Session.unload, lambda ending: None)

    @property
    def idle_minutes(self) -> float:
        """After this long without work the model is unloaded; 0 is never."""
        return float(self._settings.get("idle minutes", 0))

    def set_idle_minutes(self, minutes: float) -> None:
        self._settings.set("idle minutes", minutes)
        self._restart_idle_timer()

    def shut_down(self) -> None:
        """Only once the model's thread has ended."""
        self._idle.stop()
        self._session = None

    def _open(self, options: Options, save: bool) -> None:
        def work(library: Library) -> tuple[Profile, str]:
            profile = describe_model(
                options, hub.fetch_description(options.model or ""), detect_hardware(options.device)
            )
            session = Session(library, profile, self.worker.stop)
            _ = profile.prompter, session.fingerprint  # whatever can be refused is, before the old one goes
            if self._session is not None:
                self._session.unload()
            self._session = session
            return profile, session.fingerprint

        def ended(ending: Ending) -> None:
            if ending.finished:
                self.profile, self.fingerprint = ending.result
                self.options, self.hardware = ending.result[0].options, ending.result[0].hardware
                remember_model(self._settings, ending.result[0].folder.name)
                if save:
                    save_options(self._settings, self.options)
                self._set_state(State.UNLOADED)
                self.model_opened.emit()
            elif self.profile is None:
                self._set_state(State.NO_MODEL)
            if ending.error is not None:
                self._report(ending.error)

        self.worker.cancel_all()
        self.worker.submit(Job(work, ended))
        if self.profile is None:
            self._set_state(State.STARTING)

    def _then(self, action: Callable[[], None]) -> Callable[[Ending], None]:
        def ended(ending: Ending) -> None:
            if ending.error is not None:
                self._report(ending.error)
            elif ending.finished:
                action()

        return ended

    def _report(self, error: str) -> None:
        self.offer_problem = error
        if self.profile is not None:
            self.failed.emit(error)
        self.changed.emit()

    def _restart_idle_timer(self) -> None:
        self._idle.stop()
        if self.idle_minutes and self.state is State.READY:
            self._idle.start(round(self.idle_minutes * 60_000))

    def _unload_if_idle(self) -> None:
        if self.worker.is_idle():
            self.unload()

    def _set_state(self, state: State) -> None:
        if state is not self.state:
            self.state = state
            self.changed.emit()
