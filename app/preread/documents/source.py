"""A source is what a parser is given: a file, or an attachment, which never touches the disk."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO

from preread.documents.text import DocumentText


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    password: str | None = None
    encoding: str | None = None  # of a text file, where the user has named it

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def read(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)


ParseInner = Callable[[str, bytes], DocumentText]
"""It parses a file that another holds, given its name and content."""
