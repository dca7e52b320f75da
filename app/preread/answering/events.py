"""What the use cases tell the window and the command line as they go."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from preread.library.chats import Turn
from preread.library.documents import Document
from preread.models.downloading import Downloading


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Parsing:
    name: str
    number: int
    count: int
    pages: tuple[int, int] | None = None  # of a slow file: how many have been read, of how many


@dataclass(frozen=True)
class Added:
    document: Document
    already_there: bool
    replaced: bool = False  # an older version has gone
    was_locked: bool = False


@dataclass(frozen=True)
class Refused:
    path: Path
    name: str
    reason: str
    needs_password: bool = False


@dataclass(frozen=True)
class Loading:
    model: str


@dataclass(frozen=True)
class Reading:
    collection: int
    document: Document
    document_share: float  # how much of that document is read, 0 to 1
    done_tokens: int
    total_tokens: int  # of those that this call must read
    seconds_left: float


@dataclass(frozen=True)
class Measured:
    weights_bytes: int
    kv_bytes: int
    total_bytes: int  # all that the process holds on the device

    @property
    def working_bytes(self) -> int:
        return max(0, self.total_bytes - self.weights_bytes - self.kv_bytes)


@dataclass(frozen=True)
class Prepared:
    collection: int
    tokens: int
    prefilled_tokens: int
    restore_s: float
    saved_s: float
    measured: Measured


@dataclass(frozen=True)
class TextArrived:
    text: str


@dataclass(frozen=True)
class Answered:
    chat: str
    turn: Turn
    prompt_ids: tuple[int, ...]


Event = Notice | Parsing | Added | Refused | Downloading | Loading | Reading | Prepared | TextArrived | Answered

Result = TypeVar("Result")
Work = Generator[Event, None, Result]
