"""The window offers, downloads and deletes models through this part of its model's control."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from preread.api.choosing import local_overrides
from preread.api.facade import Facade
from preread.api.model_facade import AnyBackend
from preread.backends.local import companions
from preread.backends.local.backend import LocalBackend
from preread.backends.local.options import other_models, remember_model, saved_options
from preread.backends.local.profile import fetch_model
from preread.events import Notice, Work
from preread.jobs import Ending
from preread.library.library import Library
from preread.models import hub
from preread.models.catalogue import entry_for, recommendations
from preread.models.downloading import Downloading
from preread.models.estimate import automatic_weights
from preread.models.hardware import Hardware
from preread.models.installed import Listed, delete_model, list_models, save_token
from preread.models.placement import Options
from preread.models.reading_rate import PAGE_TOKENS, TYPICAL_TOKENS, guessed_rate, rate_setting
from preread.ui.state.pace import Pace
from preread.ui.state.speed import Speed
from preread.ui.state.worker import Worker
from preread.units import format_bytes


class ModelDownloads(QObject):
    changed = Signal()  # the state, the offer or a download
    models_listed = Signal()  # `listed` is new
    noticed = Signal(str)
    failed = Signal(str)
    token_needed = Signal()  # `offer_problem` says why

    def __init__(self, library: Library, overrides: dict[str, Any], parent: QObject) -> None:
        super().__init__(parent)
        self._settings, self._prepared = library.settings, library.directory.prepared
        self.options = saved_options(library.settings, **local_overrides(overrides))
        self.hardware: Hardware | None = None
        self.offers: list[str] = []  # for the first run: the first is on offer, the others stand behind it
        self.offer_problem = ""
        self.download: Downloading | None = None
        self.download_seconds_left: float | None = None  # with the helpers that follow it
        self.listed: list[Listed] = []  # as `look_for_models` last found them
        self.listed_companion_bytes = 0  # `companion_bytes` at that time
        self._pace = Pace()
        self._following: dict[str | None, int] = {}  # the bytes of each helper whose download has not begun
        self.downloader = Worker(library.folder, self)
        self._backend: AnyBackend | None = None  # the worker's; this thread only reads what it knows already
        self._gated: tuple[str, Callable[[], None]] | None = None

    @property
    def has_model(self) -> bool:
        return self._backend is not None

    def look_for_models(self) -> None:
        """The hub's cache may be large, or on a slow disk, so it is not walked in this thread."""
        others = [*other_models(self._settings), *filter(None, [self.options.model])]

        def ended(ending: Ending) -> None:
            if ending.finished:
                self.listed, self.listed_companion_bytes = ending.result
                self.models_listed.emit()
            elif ending.error is not None:
                self._report(ending.error)

        self.downloader.submit(lambda facade: (list_models(others, self._prepared), self.companion_bytes), ended)

    def speed_of(self, model: str) -> Speed | None:
        """Give None for a model whose size is not known, which is one outside the catalogue that is not in use."""
        if isinstance(self._backend, LocalBackend) and (profile := self._backend.profile).folder.name == model:
            token_flops = profile.shape.prefill_flops(0, TYPICAL_TOKENS) / TYPICAL_TOKENS
            timed, rate = profile.timed_rate(self._settings), profile.prefill_rate(self._settings)
        elif (entry := entry_for(model)) is not None and (hardware := self.hardware) is not None:
            options, token_flops = self.options, entry.token_gflop * 1e9
            tried = automatic_weights(hardware) if options.weights == "auto" else (options.weights,)
            rates = (self._settings.get(rate_setting(hardware, model, each, options.kv_bits)) for each in tried)
            timed = next(filter(None, rates), None)
            rate = timed or guessed_rate(hardware, tried[0], token_flops)
        else:
            return None
        return Speed(60 * rate / (token_flops * PAGE_TOKENS), timed is not None)

    def options_for(self, model: str) -> Options:
        if model == self.options.model:
            return self.options
        return replace(self.options, model=model, context=None, reserve=None)

    def fetch(self, model: str, then: Callable[[], None] = lambda: None) -> None:
        hardware, options = self.hardware, self.options_for(model)
        if hardware is None or self.download is not None:
            self.failed.emit(self.tr("Another download or the start is still under way. Try again when it has ended."))
            return

        def work(facade: Facade) -> Work[None]:
            yield from fetch_model(options, model, hardware, True, facade.library)
            yield from companions.fetch_beside(model, facade.library.settings)

        def ended(ending: Ending) -> None:
            self.download = None
            if ending.finished:
                remember_model(self._settings, model)
                then()
            elif ending.error is not None:
                if isinstance(ending.exception, hub.ModelUnavailable | hub.GatedModel) and self.offers[:1] == [model]:
                    self.offers = self.offers[1:] or [entry.id for entry in recommendations(hardware)]
                self._report(ending.error)
                if isinstance(ending.exception, hub.GatedModel):
                    self._gated = model, then
                    self.token_needed.emit()
            self.look_for_models()
            self.changed.emit()

        self.offer_problem = ""
        self.look_for_models()  # a later look would wait for the download's end
        self._begin_download(model, work, ended)

    def _begin_download(
        self, model: str, work: Callable[[Facade], Work[None]], ended: Callable[[Ending], None]
    ) -> None:
        self.download, self.download_seconds_left = Downloading(model, 0, 0), None
        self._following = {companion.name(): companion.download_bytes for companion in companions.missing()}
        self._pace.forget()
        self.downloader.submit(work, ended, self._progressed)
        self.changed.emit()

    @property
    def misses_companions(self) -> bool:
        return bool(companions.missing())

    @property
    def companion_bytes(self) -> int:
        """Give what the next model's download brings with it."""
        return sum(companion.download_bytes for companion in companions.missing())

    def fetch_companions(self) -> None:
        def ended(ending: Ending) -> None:
            self.download = None
            if ending.error is not None:
                self.failed.emit(ending.error)
            self.look_for_models()
            self.changed.emit()

        if self.download is None and (missing := companions.missing()):
            self._begin_download(missing[0].name() or "", lambda facade: companions.fetch_missing(), ended)

    def _progressed(self, event: Downloading | Notice) -> None:
        if isinstance(event, Notice):
            self.noticed.emit(event.text)
            return
        before, self.download = self.download, event
        self._following.pop(event.model, None)
        total = event.total_bytes + sum(self._following.values())
        self.download_seconds_left = self._pace.seconds_left(event.model, event.done_bytes, total)
        if before is None or _shown(before) != _shown(event):
            self.changed.emit()

    def give_token(self, token: str) -> None:
        """Save it, and go on with the download that asked for it."""
        if (gated := self._gated) is not None:
            self.downloader.submit(lambda facade: save_token(token), self._then(lambda: self.fetch(*gated)))

    def delete(self, model: str) -> None:
        self.downloader.submit(lambda facade: delete_model(model, self._prepared), self._then(self.look_for_models))

    def _offer_companions(self) -> None:
        if self.misses_companions:
            text = self.tr("Answers are found and checked best with {} more of models. The Model menu has them.")
            self.noticed.emit(text.format(format_bytes(self.companion_bytes)))

    def _then(self, action: Callable[[], None]) -> Callable[[Ending], None]:
        def ended(ending: Ending) -> None:
            if ending.error is not None:
                self._report(ending.error)
            elif ending.finished:
                action()

        return ended

    def _report(self, error: str) -> None:
        self.offer_problem = error
        if self.has_model:
            self.failed.emit(error)
        self.changed.emit()


def _shown(download: Downloading) -> tuple[int, int, bool]:
    """Give what a card shows of a download, which changes far less often than its bytes."""
    return download.done_bytes >> 20, download.total_bytes, download.done_bytes == download.total_bytes
