"""A worker is a scheduler whose jobs go through the facade, and report to the window's thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from preread.api.facade import Facade
from preread.errors import details_of
from preread.jobs import Ending, Job, Rank, Scheduler


class Worker(QObject):
    broke = Signal(str)  # the details of an unexpected error
    _called = Signal(object)

    def __init__(self, data_dir: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Scheduler[Facade](partial(Facade, data_dir, is_first=False), self._called.emit)
        self._called.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        work: Callable[[Facade], Any],
        on_end: Callable[[Ending], object],
        on_event: Callable[[Any], object] = lambda event: None,
        rank: Rank = Rank.AWAITED,
    ) -> Job[Facade]:
        def ended(ending: Ending) -> None:
            if ending.exception is not None and (details := details_of(ending.exception)):
                self.broke.emit(details)
            on_end(ending)

        return self.jobs.submit(Job(work, ended, on_event, rank))

    def _call(self, call: Callable[[], object]) -> None:
        if not self.jobs.is_closed:
            call()
