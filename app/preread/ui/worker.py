"""A thread that runs use cases one after another, and reports to the window's thread."""

import threading
from bisect import insort_left, insort_right
from collections.abc import Callable, Generator
from contextlib import ExitStack
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QThread, Signal

from preread.errors import Cancelled, describe, details_of
from preread.library.library import Library


@dataclass(frozen=True)
class Ending:
    """How a job ended: finished, failed or cancelled."""

    result: Any = None
    error: str | None = None
    error_type: type[BaseException] | None = None
    cancelled: bool = False

    @property
    def finished(self) -> bool:
        return self.error is None and not self.cancelled


class Rank(IntEnum):
    """At its next event a job gives way to one of an earlier rank, and is started again afterwards."""

    AWAITED = 0
    TABLE = 1
    AHEAD = 2


class _GaveWay(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Job:
    work: Callable[[Library], Any]  # runs in the worker, with the worker's library; it may be a generator
    on_end: Callable[[Ending], None]  # this and the next run in the window's thread
    on_event: Callable[[Any], None] = lambda event: None
    rank: Rank = Rank.AWAITED


class Worker(QThread):
    broke = Signal(str)  # the details of an unexpected error
    _happened = Signal(object, object)
    _ended = Signal(object, object)

    def __init__(self, data_dir: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.stop = threading.Event()  # set while the running job is cancelled; a queued slot would wait for its end
        self._data_dir = data_dir
        self._changed = threading.Condition()
        self._queue: list[Job] = []
        self._running: Job | None = None
        self._closing = False
        self._happened.connect(self._deliver_event, Qt.ConnectionType.QueuedConnection)
        self._ended.connect(self._deliver_ending, Qt.ConnectionType.QueuedConnection)

    def submit(self, job: Job) -> Job:
        with self._changed:
            insort_right(self._queue, job, key=attrgetter("rank"))
            self._changed.notify()
        if not self.isRunning() and not self._closing:
            self.start()
        return job

    def cancel(self, job: Job) -> None:
        with self._changed:
            if job is self._running:
                self.stop.set()
            elif job in self._queue:
                self._queue.remove(job)
                self._ended.emit(job, Ending(cancelled=True))

    def cancel_all(self) -> None:
        with self._changed:
            for job in [*self._queue, *filter(None, [self._running])]:
                self.cancel(job)

    def is_idle(self) -> bool:
        with self._changed:
            return self._running is None and not self._queue

    def is_waiting(self, job: Job) -> bool:
        with self._changed:
            return job in self._queue

    def close(self) -> None:
        """Cancel everything and deliver nothing more. Call `wait` next: dropping a running QThread aborts."""
        with self._changed:
            self._closing = True
            self.stop.set()
            self._changed.notify()

    def run(self) -> None:
        with ExitStack() as stack:
            library = None
            while (job := self._next()) is not None:
                try:
                    library = library or stack.enter_context(Library(self._data_dir, is_first=False, stop=self.stop))
                    ending = Ending(self._perform(job, library))
                except _GaveWay:
                    if self._put_back(job):
                        continue
                    ending = Ending(cancelled=True)
                except Cancelled:
                    ending = Ending(cancelled=True)
                except BaseException as error:  # whatever a job raises, the jobs behind it still run
                    if details := details_of(error):
                        self.broke.emit(details)
                    ending = Ending(error=describe(error), error_type=type(error))
                with self._changed:
                    self._running = None
                self._ended.emit(job, ending)
                del job, ending

    def _put_back(self, job: Job) -> bool:
        """Unless it has been cancelled meanwhile."""
        with self._changed:
            if not self.stop.is_set():
                insort_left(self._queue, job, key=attrgetter("rank"))
                self._running = None
            return self._running is None

    def _is_overtaken(self, job: Job) -> bool:
        with self._changed:
            return bool(self._queue) and self._queue[0].rank < job.rank

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            if not self._closing:
                self.stop.clear()
                self._running = self._queue.pop(0)
            return self._running

    def _perform(self, job: Job, library: Library) -> Any:
        work = job.work(library)
        if not isinstance(work, Generator):
            return work
        try:
            while True:
                # Thrown in, not closed: an answer that is stopped still reports what it has kept.
                event = work.throw(Cancelled()) if self.stop.is_set() else next(work)
                self._happened.emit(job, event)
                if self._is_overtaken(job):
                    work.close()
                    raise _GaveWay
        except StopIteration as end:
            return end.value

    def _deliver_event(self, job: Job, event: object) -> None:
        if not self._closing:
            job.on_event(event)

    def _deliver_ending(self, job: Job, ending: Ending) -> None:
        if not self._closing:
            job.on_end(ending)
