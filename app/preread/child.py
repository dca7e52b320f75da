"""A child process does the work that may crash, hang or spoil its process."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import psutil

from preread.errors import Cancelled, IsCancelled, PrereadError, describe, never
from preread.programs import NO_CONSOLE
from preread.units import format_bytes

T = TypeVar("T")

_POLL_S = 0.05
# multiprocessing would run a user's script again in the child, and a fork would copy Qt's and torch's threads.
_START = "import sys; sys.path[:] = sys.argv[1:]; from preread.child import serve; serve()"


class ChildLost(PrereadError):
    """The child crashed, hung or took too much memory. The message is a predicate: "crashed"."""


def run_out(work: Generator[Any, None, T], listen: Callable[[Any], object] = lambda event: None) -> T:
    """Run the work to its end, or close it where `listen` raises, and give its result."""
    try:
        with closing(work):
            while True:
                listen(next(work))
    except StopIteration as end:
        result: T = end.value
        return result


class Child:
    """It is started at the first call, and anew after `close` or a loss."""

    def __init__(self, timeout_s: float, is_cancelled: IsCancelled = never, most_bytes: int | None = None) -> None:
        self._timeout_s, self._is_cancelled, self._most_bytes = timeout_s, is_cancelled, most_bytes
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        return run_out(self.follow(function, *arguments, beats=False))

    def follow(self, function: Callable[..., Any], *arguments: object, beats: bool = True) -> Generator[Any, None, Any]:
        """The function gets one more argument to call. That puts the timeout off, and what it is given is yielded."""
        process = self._process or self._start()
        try:
            _send(process.stdin, pickle.dumps((function, arguments, beats)))
            while len(reply := self._receive(process)) == 1:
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
        process, self._process = self._process, None
        if process is not None and process.stdin is not None:
            process.kill()
            process.wait()
            with suppress(OSError):  # a request that the child never took
                process.stdin.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        home = str(Path(__file__).parents[1])  # a notebook's path holds the current folder, whose files must not run
        folders = [str(folder) for folder in sys.path if Path(folder).is_absolute()]
        # On Windows a virtual environment's own program only starts this one, whose memory could then not be watched.
        python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
        command = [python, "-I" if sys.flags.isolated else "-P", "-c", _START, *folders, home]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=NO_CONSOLE)
        self._process, self._replies = process, queue.SimpleQueue()
        threading.Thread(target=_listen, args=(process.stdout, self._replies), daemon=True).start()
        return process

    def _receive(self, process: "subprocess.Popen[bytes]") -> Any:
        deadline = time.monotonic() + self._timeout_s
        while not self._is_cancelled():
            with suppress(psutil.Error):  # it has just ended
                if self._most_bytes is not None and psutil.Process(process.pid).memory_info().rss > self._most_bytes:
                    raise ChildLost(f"took more than {format_bytes(self._most_bytes)} of memory")
            with suppress(queue.Empty):
                if (reply := self._replies.get(timeout=_POLL_S)) is None:
                    raise EOFError
                return reply
            if time.monotonic() > deadline:
                raise ChildLost(f"made no progress for {self._timeout_s:g} seconds")
        raise Cancelled


def _send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(pipe: IO[bytes], replies: "queue.SimpleQueue[Any]") -> None:
    with pipe, suppress(Exception):  # a child that dies may leave half a reply
        while True:
            replies.put(pickle.load(pipe))
    replies.put(None)


def serve() -> None:
    """Answer the parent's requests until it has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):  # what a library prints, or a program reads, must not meet the messages
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    with suppress(EOFError, OSError):
        while True:
            request = pickle.load(requests)
            reply: tuple[object, PrereadError | None]
            try:
                function, arguments, beats = pickle.loads(request)  # from the parent alone; it imports the function
                reply = function(*arguments, *([lambda beat: _send(replies, (beat,))] if beats else [])), None
            except Exception as error:
                reply = None, error if isinstance(error, PrereadError) else PrereadError(describe(error))
            _send(replies, reply)
    os._exit(0)  # a flush would complain of the broken pipe
