"""A script's calls run as jobs on the thread that owns the facade, and their events come back to the caller."""

import logging
import os
import queue
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import preread.events as events
from preread.api.results import Answer, Notice, Progress, Text
from preread.errors import IsCancelled, PrereadError, describe
from preread.jobs import Ending, Job, Scheduler
from preread.library.database import DamagedDatabase

if TYPE_CHECKING:
    from preread.api.facade import Facade

T = TypeVar("T")

_WAKING_S = 0.2  # on Windows an endless wait cannot be interrupted


class Runner:
    def __init__(
        self, open_facade: "Callable[[IsCancelled], Facade]", on_event: Callable[[Notice | Progress], object] | None
    ) -> None:
        self._on_event, self._process = on_event or _log, os.getpid()
        self.jobs: Scheduler[Facade] = Scheduler(lambda is_cancelled: _unloading(open_facade(is_cancelled)))

    def stream(self, work: "Callable[[Facade], Any]") -> Generator[Text | Notice | Progress | Answer, None, None]:
        with closing(self._follow(work)) as happenings:
            for event in happenings:
                if isinstance(event, Ending):
                    yield event.result
                elif isinstance(event, events.TextArrived | events.TextReplaced):
                    yield Text(event.text, replaces=isinstance(event, events.TextReplaced))
                elif told := self._tell(event):
                    yield told

    def call(self, work: "Callable[[Facade], events.Work[T]]", listen: Callable[[Any], object] = bool) -> T:
        with closing(self._follow(work)) as happenings:
            while not isinstance(event := next(happenings), Ending):
                self._tell(event)
                listen(event)
        result: T = event.result
        return result

    def _follow(self, work: "Callable[[Facade], Any]") -> Generator[events.Event | Ending, None, None]:
        """Yield a job's events, and its ending if it has finished. Closing this cancels the job."""
        if os.getpid() != self._process:  # a fork has no scheduler's thread
            raise PrereadError("This Preread belongs to another process. Open one in each process.")
        happened: queue.SimpleQueue[events.Event | Ending] = queue.SimpleQueue()
        job = self.jobs.submit(Job(partial(_then_snapshot, work), happened.put, happened.put))
        try:
            while not isinstance(event := _take(happened), Ending):
                yield event
        finally:
            self.jobs.cancel(job)
        if isinstance(event.exception, OSError):
            raise PrereadError(describe(event.exception)) from event.exception
        if event.exception is not None:
            raise event.exception
        if event.cancelled:
            raise PrereadError("This Preread has been closed. Open another.")
        yield event

    def _tell(self, event: events.Event) -> Notice | Progress | None:
        told: Notice | Progress
        if isinstance(event, events.Notice):
            told = Notice(event.text)
        elif isinstance(event, events.Refused | events.CellFailed | events.LongJob):
            told = Notice(str(event))
        elif line := events.progress_line(event):
            told = Progress(line)
        else:
            return None
        self._on_event(told)
        return told


def _then_snapshot(work: "Callable[[Facade], events.Work[T]]", facade: "Facade") -> events.Work[T]:
    try:
        result = yield from work(facade)
    except (PrereadError, OSError) as error:
        if not isinstance(error, DamagedDatabase):
            yield from facade.keep_snapshot()
        raise
    yield from facade.keep_snapshot()
    return result


def _take(happened: "queue.SimpleQueue[T]") -> T:
    while True:
        with suppress(queue.Empty):
            return happened.get(timeout=_WAKING_S)


@contextmanager
def _unloading(facade: "Facade") -> Iterator["Facade"]:
    """Free the model at the close: a script's process lives on, unlike a command's."""
    with facade:
        yield facade
        facade.unload()


def shut_down(jobs: "Scheduler[Facade]") -> None:
    jobs.close()
    jobs.wait()


def _log(event: Notice | Progress) -> None:
    logging.getLogger("preread").log(logging.WARNING if isinstance(event, Notice) else logging.INFO, event.message)
