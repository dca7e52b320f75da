"""The use cases tell the window and the command line these things as they go."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from preread.library.backups.writing import Copying
from preread.library.cells import Cell
from preread.library.chats import Turn
from preread.library.documents import Document
from preread.library.storage import Moving
from preread.library.summaries import Note
from preread.models.downloading import Downloading
from preread.units import format_bytes, format_count, format_duration, format_wait

LONG_JOB_S = 180


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Parsing:
    name: str
    number: int
    count: int
    pages: tuple[int, int] | None = None  # of a slow file: how many have been parsed, of how many


@dataclass(frozen=True)
class Added:
    document: Document
    already_there: bool
    replaced: bool = False  # an older version has gone
    was_locked: bool = False
    mended: bool = False  # it was there, and damaged


@dataclass(frozen=True)
class Refused:
    path: Path
    name: str
    reason: str
    needs_password: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}."


@dataclass(frozen=True)
class Embedding:
    """Pages are being indexed by their meaning."""

    done_pages: int
    total_pages: int
    seconds_left: float  # 0 until it can be told


@dataclass(frozen=True)
class Loading:
    model: str
    prepared_share: float | None = None  # 0 to 1, while its weights are prepared, which happens once


@dataclass(frozen=True)
class Stage:
    """A stage says where one volume stands in the prefill of several."""

    done_tokens: int = 0  # before it
    later_tokens: int = 0
    later_s: float = 0.0
    volume: tuple[int, int] | None = None  # its number, and how many the collection has


@dataclass(frozen=True)
class Prefilling:
    collection: int
    document: Document
    document_share: float  # how much is prefilled of what the volume holds of that document, 0 to 1
    done_tokens: int
    total_tokens: int  # of those that this call must prefill
    seconds_left: float  # 0 where it cannot be told
    volume: tuple[int, int] | None = None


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
    prefilled_tokens: int = 0
    restore_s: float = 0.0
    saved_s: float = 0.0  # what prefilling the restored tokens once took
    measured: Measured | None = None
    prefill_s: float = 0.0
    write_s: float = 0.0


@dataclass(frozen=True)
class TextArrived:
    text: str


@dataclass(frozen=True)
class TextReplaced:
    """This stands in place of all the answer's text so far."""

    text: str


@dataclass(frozen=True)
class ThoughtArrived:
    text: str


@dataclass(frozen=True)
class Checking:
    """This sentence is being verified."""

    number: int
    count: int


@dataclass(frozen=True)
class Consulting:
    """One of several volumes is being consulted."""

    number: int
    count: int
    pages: str


@dataclass(frozen=True)
class Quoted:
    """A volume has given these, towards one answer."""

    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Composing:
    """The answer is being written over the quotes, or over one of several batches of them."""

    number: int
    count: int


@dataclass(frozen=True)
class Overview:
    """This is what there is so far of a collection's overview."""

    notes: tuple[Note, ...] = ()  # on its first documents, in their order
    questions: tuple[Note, ...] = ()  # each with the citations of the answer that it got


@dataclass(frozen=True)
class LongJob:
    """This comes before the work. Closing the generator declines it."""

    pages: int
    seconds: float

    def __str__(self) -> str:
        return f"This reads {format_count(self.pages, 'page')}, and takes {format_wait(self.seconds)}."


@dataclass(frozen=True)
class Exchange:
    """These tokens were given to the model for one reply, and these it wrote."""

    prompt_ids: tuple[int, ...]
    answer_ids: tuple[int, ...]


@dataclass(frozen=True)
class Answered:
    chat: str
    turn: Turn
    exchanges: tuple[Exchange, ...]


@dataclass(frozen=True)
class Paused:
    """A work has begun, and shown nothing yet. While it waits, a server or the others' steps carry it on."""


@dataclass(frozen=True)
class Asking:
    """The events up to the next such one are those of this question."""

    question: str


@dataclass(frozen=True)
class QuestionFailed:
    question: str
    reason: str


@dataclass(frozen=True)
class CellAnswered:
    cell: Cell
    exchanges: tuple[Exchange, ...]


@dataclass(frozen=True)
class CellFailed:
    document: Document
    question: str
    reason: str

    def __str__(self) -> str:
        return f'{self.document.name}, "{self.question[:60]}": {self.reason}'


Writing = TextArrived | TextReplaced | ThoughtArrived
_Listed = Paused | Asking | QuestionFailed | CellAnswered | CellFailed
Event = (Notice | Parsing | Added | Refused | Downloading | Loading | Prefilling | Prepared | Moving | Copying) | (
    Embedding | LongJob | Consulting | Quoted | Composing | Writing | Checking | Answered | Overview | _Listed
)

Result = TypeVar("Result")
Work = Generator[Event, None, Result]


def progress_line(event: Event) -> str | None:
    """Say in one line what is being done, if the event tells of that."""
    match event:
        case Loading(model, float(share)):
            return f"Preparing {model} for quick starts, once: {share:.0%}"
        case Loading(model):
            return f"Loading {model}"
        case Parsing(name, number, count, pages):
            return f"Opening {name} ({number} of {count})" + (", page {:,} of {:,}".format(*pages) if pages else "")
        case Downloading(model, done, total):
            return f"Downloading {model}: {format_bytes(done)} of {format_bytes(total)}"
        case Embedding(done, total, seconds):
            left = f", {format_duration(seconds)} left" if seconds else ""
            return f"Indexing by meaning: {done:,} of {total:,} pages{left}"
        case Moving(done, total):
            return f"Moving the caches: {format_bytes(done)} of {format_bytes(total)}"
        case Copying(name, number, count):
            return f"Copying {name} ({number:,} of {count:,})"
        case Consulting(number, count, pages):
            return f"Consulting {pages} ({number:,} of {count:,})"
        case Quoted(notes):
            return f"Found in {notes[0].citations[0].file}: {max((note.text for note in notes), key=len)}"
        case Composing(number, count) if count > 1:
            return f"Weighing the quotes, part {number:,} of {count:,}"
        case Checking(number, count):
            return f"Checking sentence {number:,} of {count:,}"
        case ThoughtArrived():
            return "Thinking"
        case Prefilling():
            volume = " (volume {:,} of {:,})".format(*event.volume) if event.volume else ""
            tokens = f"{event.done_tokens:,} of {event.total_tokens:,} tokens"
            left = f", {format_duration(event.seconds_left)} left" if event.seconds_left else ""
            return f"Reading {event.document.name}{volume}: {tokens}{left}"
    return None
