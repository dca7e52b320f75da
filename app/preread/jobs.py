"""The scheduler runs jobs one after another in a thread of its own. It needs no Qt."""

import threading
import traceback
from bisect import insort_left, insort_right
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from preread.errors import Cancelled, IsCancelled, describe

Context = TypeVar("Context")


@dataclass(frozen=True)
class Ending:
    """A job ends exactly once: finished, failed or cancelled."""

    result: Any = None
    exception: BaseException | None = None
    cancelled: bool = False

    @property
    def finished(self) -> bool:
        return self.exception is None and not self.cancelled

    @property
    def error(self) -> str | None:
        return None if self.exception is None else describe(self.exception)


class Rank(IntEnum):
    """At its next event a job gives way to one of an earlier rank, and is started again afterwards."""

    AWAITED = 0
    TABLE = 1
    AHEAD = 2
    IDLE = 3


@dataclass(frozen=True, eq=False)
class Job(Generic[Context]):
    work: Callable[[Context], Any]  # runs in the scheduler's thread; it may be a generator of events
    on_end: Callable[[Ending], object]
    on_event: Callable[[Any], object] = lambda event: None
    rank: Rank = Rank.AWAITED
    cancel_token: threading.Event = field(default_factory=threading.Event)


class Scheduler(Generic[Context]):
    """Any thread may call it. The context is opened, used and closed in the scheduler's thread alone."""

    def __init__(
        self,
        open_context: Callable[[IsCancelled], AbstractContextManager[Context]],
        deliver: Callable[[Callable[[], object]], object] = lambda call: call(),  # to the thread that should hear
    ) -> None:
        self._open_context, self._deliver = open_context, deliver
        self._changed = threading.Condition()
        self._queue: list[Job[Context]] = []
        self._running: Job[Context] | None = None
        self.is_closed = False
        self._thread = threading.Thread(target=self._serve, name="preread", daemon=True)

    def submit(self, job: Job[Context]) -> Job[Context]:
        with self._changed:
            insort_right(self._queue, job, key=attrgetter("rank"))
            self._changed.notify()
            if self.is_closed:
                self.cancel(job)
            elif self._thread.ident is None:
                self._thread.start()
        return job

    def cancel(self, job: Job[Context]) -> None:
        with self._changed:
            job.cancel_token.set()
            if job in self._queue:
                self._queue.remove(job)
                self._deliver(partial(job.on_end, Ending(cancelled=True)))

    def cancel_all(self) -> None:
        with self._changed:
            for job in [*self._queue, *filter(None, [self._running])]:
                self.cancel(job)

    def is_idle(self) -> bool:
        with self._changed:
            return self._running is None and not self._queue

    def is_waiting(self, job: Job[Context]) -> bool:
        with self._changed:
            return job in self._queue

    def close(self) -> None:
        """Cancel every job, now and from now on. `wait` then waits until the context is closed."""
        with self._changed:
            self.is_closed = True
            self.cancel_all()
            self._changed.notify()

    def wait(self) -> None:
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    def _is_cancelled(self) -> bool:
        job = self._running
        return job is not None and job.cancel_token.is_set()

    def _serve(self) -> None:
        with ExitStack() as stack:
            context = None
            while (job := self._next()) is not None:
                try:
                    context = context or stack.enter_context(self._open_context(self._is_cancelled))
                    ending = self._perform(job, context)
                except Cancelled:
                    ending = Ending(cancelled=True)
                except BaseException as error:  # whatever a job raises, the jobs behind it still run
                    traceback.clear_frames(error.__traceback__)  # they may hold a whole cache
                    ending = Ending(exception=error)
                self._end(job, ending)
                del job, ending

    def _next(self) -> Job[Context] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self.is_closed)
            self._running = None if self.is_closed else self._queue.pop(0)
            return self._running

    def _perform(self, job: Job[Context], context: Context) -> Ending | None:
        """Run the job to its end, or give None where it has given way."""
        work = job.work(context)
        if not isinstance(work, Generator):
            return Ending(work)
        try:
            while True:
                # Thrown in, not closed: an answer that is stopped still reports what it has kept.
                event = work.throw(Cancelled()) if job.cancel_token.is_set() else next(work)
                self._deliver(partial(job.on_event, event))
                with self._changed:
                    is_overtaken = bool(self._queue) and self._queue[0].rank < job.rank
                if is_overtaken:
                    work.close()
                    return None
        except StopIteration as end:
            return Ending(end.value)

    def _end(self, job: Job[Context], ending: Ending | None) -> None:
        with self._changed:
            self._running = None
            if ending is None and not job.cancel_token.is_set():
                insort_left(self._queue, job, key=attrgetter("rank"))
            else:
                self._deliver(partial(job.on_end, ending or Ending(cancelled=True)))
