"""Results go to stdout; progress, notices and errors go to stderr."""

import io
import json
import re
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from preread.child import run_out
from preread.errors import PrereadError
from preread.events import (
    CellFailed,
    Checking,
    Embedding,
    Event,
    Loading,
    LongJob,
    Notice,
    Parsing,
    Prefilling,
    Refused,
    Result,
    Work,
    progress_line,
)
from preread.library.storage import Moving
from preread.models.downloading import Downloading

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOGGED_PROGRESS_S = 10.0  # without a terminal each update is a line, so they are rare


def _inert(text: str) -> str:
    """Escape control characters: a document or a file name must not steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def _is_under_way(event: Event) -> bool:
    """Say whether it is of work that is mostly over at once, and this time is not."""
    if isinstance(event, Loading):
        return bool(event.prepared_share)
    return bool((isinstance(event, Parsing) and event.pages) or (isinstance(event, Embedding) and event.done_pages))


class Console:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._progress_width = 0
        self._is_mid_line = False  # an answer is streaming, and a line of progress would overwrite it
        self._last_progress: tuple[type, float] = (type(None), 0.0)
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A file or a pipe gets UTF-8, which holds every script; a terminal keeps what it can show.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")

    def result(self, data: Any, text: str) -> None:
        self.write((json.dumps(data, default=vars) if self.as_json else text) + "\n")

    def write(self, text: str) -> None:
        self.clear_progress()
        print(_inert(text), end="", flush=True)
        self._is_mid_line = not text.endswith("\n") if text else self._is_mid_line

    def notice(self, text: str) -> None:
        self.clear_progress()
        print(_inert(text), file=sys.stderr, flush=True)

    def error(self, text: str) -> None:
        self.notice("preread: " + text.replace("\n", "\\n"))

    def confirm(self, question: str) -> bool | None:
        """Ask for yes or no. Give None where there is no terminal to ask on."""
        if sys.stdin is None or not (sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        print(_inert(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def follow(self, work: Work[Result], listen: Callable[[Event], object] = lambda event: None) -> Result:
        """Run `work` to its end, showing its progress."""
        return run_out(work, partial(self._show, listen))

    def _show(self, listen: Callable[[Event], object], event: Event) -> None:
        if isinstance(event, Notice):
            self.notice(event.text)
        elif isinstance(event, LongJob):
            self.notice(str(event))
            if self.confirm("Go on?") is False:
                raise PrereadError("It was not started. A volume is read when a question first needs it.")
        elif isinstance(event, Refused | CellFailed):
            self.error(str(event))
        elif line := progress_line(event):
            self._progress(event, line)
        listen(event)

    def _progress(self, event: Event, text: str) -> None:
        kind, last = self._last_progress
        terminal = sys.stderr is not None and sys.stderr.isatty()
        if kind is type(event) and time.monotonic() - last < (0.1 if terminal else _LOGGED_PROGRESS_S):
            return
        self._last_progress = type(event), time.monotonic()
        if terminal:
            if self._is_mid_line and isinstance(event, Checking) and sys.stdout.isatty():
                return  # the answer's line is still open
            self.clear_progress()
            if self._is_mid_line and sys.stdout.isatty():
                self.write("\n")
            line = _inert(text).replace("\n", " ")[: shutil.get_terminal_size().columns - 1]
            self._progress_width = len(line)
            print(line, end="", file=sys.stderr, flush=True)
        elif isinstance(event, Downloading | Prefilling | Moving) or _is_under_way(event):
            self.notice(text)

    def clear_progress(self) -> None:
        if self._progress_width:
            print("\r" + " " * self._progress_width, end="\r", file=sys.stderr, flush=True)
            self._progress_width = 0
