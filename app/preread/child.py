"""A child process for work that may crash, hang or spoil its process."""

import multiprocessing
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self, TypeVar

import psutil

from preread.errors import Cancelled, PrereadError, describe
from preread.units import format_bytes

T = TypeVar("T")

_POLL_S = 0.05


class ChildLost(PrereadError):
    """The child crashed, hung or took too much memory. The message is a predicate: "crashed"."""


def run_out(work: Generator[Any, None, T]) -> T:
    """The result of work whose progress nobody watches."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: T = end.value
        return result


class Child:
    """Started at the first call, and anew after `close` or a loss."""

    def __init__(self, timeout_s: float, stop: threading.Event | None = None, most_bytes: int | None = None) -> None:
        self._timeout_s, self._stop, self._most_bytes = timeout_s, stop or threading.Event(), most_bytes
        self._running: tuple[BaseProcess, Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        return run_out(self.follow(function, *arguments, beats=False))

    def follow(self, function: Callable[..., Any], *arguments: object, beats: bool = True) -> Generator[Any, None, Any]:
        """The function gets one more argument to call. That puts the timeout off, and what it is given is yielded."""
        pipe = self._pipe()
        try:
            pipe.send((function, arguments, beats))
            while len(reply := self._receive(pipe)) == 1:
                yield reply[0]
        except (EOFError, OSError):
            self.close()
            raise ChildLost("crashed") from None
        except BaseException:
            self.close()
            raise
        result, error = reply
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        if self._running is not None:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join()
            pipe.close()

    def _pipe(self) -> Connection:
        if self._running is None:
            context = multiprocessing.get_context("spawn")  # a fork would copy Qt's and torch's threads mid-flight
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
        return self._running[1]

    def _receive(self, pipe: Connection) -> Any:
        deadline = time.monotonic() + self._timeout_s
        while not self._stop.is_set():
            self._check_memory()
            if pipe.poll(_POLL_S):
                return pipe.recv()
            if time.monotonic() > deadline:
                raise ChildLost(f"made no progress for {self._timeout_s:g} seconds")
        raise Cancelled

    def _check_memory(self) -> None:
        if self._most_bytes is not None and self._running is not None:
            with suppress(psutil.Error):  # it has just ended
                if psutil.Process(self._running[0].pid).memory_info().rss > self._most_bytes:
                    raise ChildLost(f"took more than {format_bytes(self._most_bytes)} of memory")


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            request = pipe.recv_bytes()
            reply: tuple[object, PrereadError | None]
            try:
                function, arguments, beats = pickle.loads(request)  # from the parent alone; it imports the function
                reply = function(*arguments, *([lambda beat: pipe.send((beat,))] if beats else [])), None
            except Exception as error:
                reply = None, error if isinstance(error, PrereadError) else PrereadError(describe(error))
            pipe.send(reply)
