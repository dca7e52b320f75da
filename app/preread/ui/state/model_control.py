"""The window chooses, loads and unloads its model through this, or takes a server in its place."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from preread.api.choosing import chosen_server
from preread.api.facade import Facade
from preread.backends.local.backend import LocalBackend
from preread.backends.local.options import remember_model, save_options, saved_options
from preread.backends.local.profile import Profile, describe_model
from preread.backends.protocol import BackendLost
from preread.backends.server.options import ServerOptions, save_server
from preread.events import Loading, Notice, Prefilling, Prepared
from preread.jobs import Ending, Job, Rank
from preread.library.library import Library
from preread.models import hub
from preread.models.catalogue import recommendations
from preread.models.hardware import Hardware, detect_hardware
from preread.models.placement import Options
from preread.ui.interpreter import load_torchs_libraries
from preread.ui.state.model_downloads import ModelDownloads
from preread.ui.state.worker import Worker

if TYPE_CHECKING:
    from preread.backends.server.backend import Hit, Link, ServerBackend


class State(Enum):
    STARTING = auto()
    NO_MODEL = auto()
    UNLOADED = auto()
    LOADING = auto()
    READY = auto()


class ModelControl(ModelDownloads):
    model_opened = Signal()  # another model, or another precision
    happened = Signal(object)  # an event of any job of the model's thread
    awaited = Signal()  # a job has been given to that thread
    job_ended = Signal()

    def __init__(self, library: Library, overrides: dict[str, Any], parent: QObject) -> None:
        super().__init__(library, overrides, parent)
        self.server = chosen_server(library.settings, overrides)  # while there is one, there is no `profile`
        self.state = State.STARTING
        self.profile: Profile | None = None
        self.fingerprint = ""
        self.prepared_share: float | None = None  # while the weights are being prepared
        self.worker = Worker(library.folder, self)  # the one thread that owns the model
        self.prober = Worker(library.folder, self)
        self._server_context = 0  # that the plans were made for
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
            if self.server is not None:
                self._open_server(self.server)
            elif options.model is not None and (hub.is_downloaded(options.model) or not hub.is_hub_id(options.model)):
                self._open(options, is_chosen=False)
            else:
                self.offers = list(dict.fromkeys(filter(None, [options.model, *self.offers])))
                self._set_state(State.NO_MODEL)

        def detect(facade: Facade) -> Hardware:
            load_torchs_libraries()
            return detect_hardware(options.device, has_window=True)

        self.worker.submit(detect, detected)

    @property
    def _remote(self) -> "ServerBackend | None":
        return None if isinstance(self._backend, LocalBackend) else self._backend

    @property
    def link(self) -> "Link | None":
        return self._remote.link if self._remote else None

    def hits(self, collection_id: int) -> "tuple[Hit, ...]":
        return self._remote.hits.get(collection_id, ()) if self._remote else ()

    def choose_server(self, server: ServerOptions, key: str, on_end: Callable[[Ending], object]) -> Job[Facade]:
        """Take and save it once it has answered. Until then the work in hand goes on. If cancelled, nothing ends."""

        def ended(ending: Ending) -> None:
            if job.cancel_token.is_set():
                return
            if ending.finished:
                tried, notice = ending.result
                save_server(self._settings, tried)
                self._open_server(tried, key)
                if notice:
                    self.noticed.emit(notice)
            on_end(ending)

        job = self.prober.submit(lambda facade: facade.try_server(server, key), ended)
        return job

    def _open_server(self, server: ServerOptions, key: str = "") -> None:
        def ended(ending: Ending) -> None:
            if ending.finished:  # switches end in their order, so what is shown is what the worker has
                self.server, self.profile, self._backend = server, None, ending.result
                self._set_state(State.UNLOADED)
                self._offer_companions()
                self.load()

        self._start_over(server)
        self.worker.submit(lambda facade: facade.use_server(server, key), ended)

    def leave_server(self) -> None:
        def ended(ending: Ending) -> None:
            if ending.finished:
                self.server = self.profile = self._backend = None
                self.start()

        save_server(self._settings, None)
        self._start_over(None)
        self.worker.submit(Facade.use_none, ended)

    def _start_over(self, server: ServerOptions | None) -> None:
        self.server, self.profile, self._backend, self.fingerprint = server, None, None, ""
        self.state = State.STARTING
        self.worker.jobs.cancel_all()
        self.changed.emit()

    def use(self, options: Options) -> None:
        """Switch to these options, downloading their model first where it is missing."""
        model = options.model or ""
        if hub.is_folder(model) or hub.is_downloaded(model):
            self._open(options, is_chosen=True)
        else:
            self.fetch(model, then=lambda: self._open(options, is_chosen=True))

    @property
    def can_think(self) -> bool:
        known = self.link or self.profile
        return known is not None and known.prompter.can_think

    def submit(
        self,
        work: Callable[[Facade], Any],
        on_end: Callable[[Ending], None],
        on_event: Callable[[Any], None] = lambda event: None,
        rank: Rank = Rank.AWAITED,
    ) -> Job[Facade]:
        """Run `work` in the model's thread."""

        def happened(event: object) -> None:
            if isinstance(event, Notice):
                self.noticed.emit(event.text)
            elif isinstance(event, Loading):
                self.prepared_share, self.state = event.prepared_share, State.LOADING
                self.changed.emit()
            elif isinstance(event, Prefilling | Prepared):
                self._set_state(State.READY)
            self.happened.emit(event)
            on_event(event)

        def ended(ending: Ending) -> None:
            if self._backend is not None:
                self._set_state(State.READY if self._backend.is_loaded else State.UNLOADED)
            self._restart_idle_timer()
            if ending.error is not None:
                self.failed.emit(ending.error)
            on_end(ending)
            self._follow_server(ending)
            self.job_ended.emit()

        self.awaited.emit()
        return self.worker.submit(work, ended, happened, rank)

    def _follow_server(self, ending: Ending) -> None:
        """A server that was lost is asked anew what it serves, and only a connection tells its fingerprint."""
        if (link := self.link) is None:
            return
        if isinstance(ending.exception, BackendLost):
            self.submit(lambda facade: facade.backend.unload(), lambda ending: None)
        elif (link.fingerprint, link.sizing.context) != (self.fingerprint, self._server_context):
            self.fingerprint, self._server_context = link.fingerprint, link.sizing.context
            self.model_opened.emit()

    def load(self) -> None:
        self.submit(lambda facade: facade.backend.load(), lambda ending: None)

    def unload(self) -> None:
        self.worker.jobs.cancel_all()
        self.submit(Facade.unload, lambda ending: None)

    @property
    def idle_minutes(self) -> float:
        """Give the time without work after which the model is unloaded; 0 is never."""
        return float(self._settings.get("idle minutes", 0))

    def set_idle_minutes(self, minutes: float) -> None:
        self._settings.set("idle minutes", minutes)
        self._restart_idle_timer()

    def shut_down(self) -> None:
        """Let go of the model. Call it only once the model's thread has ended."""
        self._idle.stop()
        self._backend = None

    def _open(self, options: Options, is_chosen: bool) -> None:
        """What the user has just chosen is saved, and so is a data directory's first model."""

        def work(facade: Facade) -> LocalBackend:
            folder = hub.fetch_description(options.model or "")
            hardware = detect_hardware(options.device, has_window=True)
            return facade.use(describe_model(options, folder, hardware, facade.library))

        def ended(ending: Ending) -> None:
            if ending.finished:
                if is_chosen:
                    save_server(self._settings, None)
                self._backend = backend = ending.result
                self.profile, self.fingerprint, self.server = backend.profile, backend.fingerprint, None
                self.options, self.hardware = backend.profile.options, backend.profile.hardware
                remember_model(self._settings, backend.profile.folder.name)
                if is_chosen or saved_options(self._settings).model is None:
                    save_options(self._settings, self.options)
                self._set_state(State.READY if backend.is_loaded else State.UNLOADED)
                self.model_opened.emit()
                self._offer_companions()
            elif not self.has_model:
                self._set_state(State.NO_MODEL)
            if ending.error is not None:
                self._report(ending.error)

        self.worker.jobs.cancel_all()
        self.worker.submit(work, ended)
        if not self.has_model:
            self._set_state(State.STARTING)

    def _restart_idle_timer(self) -> None:
        self._idle.stop()
        if self.idle_minutes and self.state is State.READY:
            self._idle.start(round(self.idle_minutes * 60_000))

    def _unload_if_idle(self) -> None:
        if self.worker.jobs.is_idle():
            self.unload()

    def _set_state(self, state: State) -> None:
        if state is not self.state:
            self.state = state
            self.changed.emit()
