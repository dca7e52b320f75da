"""A model's start is timed, so that the next one can say how long it will take."""

import time
from contextlib import suppress

from PySide6.QtCore import QObject

from preread.errors import PrereadError
from preread.events import Loading, Notice
from preread.library.settings import Settings
from preread.ui.state.model_control import ModelControl, State


class StartClock(QObject):
    """A first start prepares and checks the model, so its time says nothing of a later one and is not kept."""

    def __init__(self, settings: Settings, model: ModelControl, parent: QObject) -> None:
        super().__init__(parent)
        self._settings, self._model = settings, model
        self._began: float | None = None
        self.is_first = False
        self.has_prepared = False  # weights, in this start
        model.changed.connect(self._follow_state)  # before any widget, which then finds the clock running
        model.happened.connect(self._follow_event)

    @property
    def seconds_left(self) -> float | None:
        """Give what is left of the last start's time, which is below 0 once this start has taken longer."""
        if self._began is None or self.is_first or (last := self._settings.get(self._setting)) is None:
            return None
        return float(last) - (time.monotonic() - self._began)

    @property
    def _setting(self) -> str:
        return f"start seconds:{self._model.fingerprint}"

    def _follow_state(self) -> None:
        model, profile = self._model, self._model.profile
        if model.state is State.READY:
            self._stop()
        elif model.state is not State.LOADING or profile is None:
            self._began = None
        else:
            if self._began is None:
                self._began, self.has_prepared = time.monotonic(), False
                self.is_first = profile.timed_rate(self._settings) is None
            if model.prepared_share is not None:
                self.is_first = self.has_prepared = True

    def _follow_event(self, event: object) -> None:
        if not isinstance(event, Loading | Notice):
            self._stop()

    def _stop(self) -> None:
        began, self._began = self._began, None
        if began is not None and not self.is_first:
            with suppress(PrereadError):  # a full disk costs only the next start's forecast
                self._settings.set(self._setting, time.monotonic() - began)
