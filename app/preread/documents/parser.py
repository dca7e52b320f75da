"""Runs the readers in a child process, so that a file that crashes or hangs one fails alone."""

import logging
import multiprocessing
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from preread.documents.text import DocumentText, UnreadableFile
from preread.errors import Cancelled, describe

PAGE_TIMEOUT_S = 120.0
_POLL_S = 0.05


class Parser:
    """One child for many files: starting it costs more than reading a short PDF."""

    def __init__(self, stop: threading.Event | None = None, page_timeout_s: float = PAGE_TIMEOUT_S) -> None:
        self._stop = stop or threading.Event()
        self._page_timeout_s = page_timeout_s
        self._child: tuple[BaseProcess, Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def parse(self, path: Path, password: str | None = None) -> DocumentText:
        pipe = self._pipe()
        try:
            pipe.send((path, password))
            while (reply := self._receive(pipe)) is None:  # None says that one more page is done
                pass
        except (EOFError, OSError):
            self.close()
            raise UnreadableFile("the PDF reader crashed on it; the file is probably damaged") from None
        except BaseException:
            self.close()
            raise
        if isinstance(reply, UnreadableFile):
            raise reply
        return reply

    def close(self) -> None:
        if self._child is not None:
            process, pipe = self._child
            self._child = None
            process.kill()
            process.join()
            pipe.close()

    def _pipe(self) -> Connection:
        if self._child is None:
            context = multiprocessing.get_context("spawn")  # a fork would copy Qt's and torch's threads mid-flight
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), name="preread-parser", daemon=True)
            process.start()
            theirs.close()
            self._child = process, ours
        return self._child[1]

    def _receive(self, pipe: Connection) -> DocumentText | UnreadableFile | None:
        deadline = time.monotonic() + self._page_timeout_s
        while not self._stop.is_set():
            if pipe.poll(_POLL_S):
                reply: DocumentText | UnreadableFile | None = pipe.recv()
                return reply
            if time.monotonic() > deadline:
                raise UnreadableFile(f"the PDF reader made no progress on it for {self._page_timeout_s:g} seconds")
        raise Cancelled


def _serve(pipe: Connection) -> None:
    """The child's whole life."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    logging.disable()  # pypdf logs every oddity that it works around
    from preread.documents.pdf import read_pdf

    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            path, password = pipe.recv()
            reply: DocumentText | UnreadableFile
            try:
                reply = read_pdf(path, password, on_page=lambda: pipe.send(None))
            except UnreadableFile as error:
                reply = error
            except Exception as error:
                reply = UnreadableFile(f"the PDF cannot be read ({describe(error)})")
            pipe.send(reply)
