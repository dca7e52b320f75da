"""These pass between a PDF's renderer and whoever shows it. Importing them does not load PDFium."""

import io
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preread.documents.text import Box

Size = tuple[float, float]
"""A size gives a page's width and height as it is shown, in points."""


@dataclass(frozen=True)
class Tile:
    """A tile is a rectangle of a page that is drawn `page_width` by `page_height` pixels large."""

    index: int
    page_width: int
    page_height: int
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Destination:
    index: int
    x: float | None = None  # in the PDF's coordinates
    y: float | None = None


@dataclass(frozen=True)
class Link:
    box: Box  # in shares of the page as it is shown
    target: Destination | str  # an address is empty where the link would start a program or open another file


@dataclass(frozen=True)
class Comment:
    box: Box
    text: str


@dataclass(frozen=True)
class Overlay:
    links: tuple[Link, ...] = ()
    comments: tuple[Comment, ...] = ()


class SharedFile(io.RawIOBase):
    """One thread reads it, and another may close it at any time, without waiting for a page. It then reads as empty."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._file: io.BufferedIOBase | None = None

    def _opened(self) -> io.BufferedIOBase:
        self._file = self._file or self._path.open("rb")
        return self._file

    def seek(self, offset: int, whence: int = 0) -> int:
        with self._lock:
            return self._opened().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            return self._opened().readinto(buffer)

    def close(self) -> None:
        with self._lock:
            if self._file is not None:
                self._file.close()
            self._file = io.BytesIO()
