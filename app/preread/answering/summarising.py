"""Each part of a document is summed up once behind its volume's cache, verified against its own pages, and kept."""

import hashlib
from functools import cached_property

import numpy as np

from preread.answering.gathering import is_short, notes_of, passages_in
from preread.answering.intent import Length
from preread.answering.lengths import SENTENCE_TOKENS, is_full
from preread.answering.loops import looping
from preread.answering.session import Session
from preread.backends.protocol import Message, OpenVolume
from preread.citations.candidates import candidates
from preread.citations.claims import asserted
from preread.citations.verifier import LEAST_SHARE, Verifier, spans_to_check
from preread.events import Checking, Work
from preread.export.markers import page_runs
from preread.library.summaries import Note
from preread.retrieval.index import PassageIndex
from preread.retrieval.routing import Stop
from preread.retrieval.scope import Extent
from preread.text.sentences import has_ended

CHARACTERS_A_SENTENCE = 700  # of a part, for each sentence of its summary
LEAST_SENTENCES, MOST_SENTENCES = 3, 12
_TOLD = (
    "Summarise {pages}, from “{first}” to “{last}”, and nothing else. Write {count} short sentences, each with one "
    "fact, in the words and the language of the text."
)


def kept_key(session: Session, *facts: object) -> str:
    """Name what the model has made from these facts, among a document's summaries."""
    return hashlib.sha256(repr((session.backend.fingerprint, *facts)).encode()).hexdigest()[:24]


def part_key(session: Session, part: Extent) -> str:
    return kept_key(session, _TOLD, part.start, part.end)


def write_sentences(opened: OpenVolume, message: Message, limit: int, count: int) -> str:
    """Let the model write until it has this many sentences, loops or reaches the limit."""
    text = ""
    for piece in opened.generate(message, limit) if limit > 0 else ():
        if is_full(text, piece, Length(count, "sentence")) or looping(text := text + piece):
            break
    return text


class Summariser:
    """It serves one part. A sentence that its pages do not support gives way to the closest passage, or to nothing."""

    def __init__(self, session: Session, stop: Stop, part: Extent, opened: OpenVolume, whole: PassageIndex) -> None:
        self._session, self._stop, self._part, self._opened, self._whole = session, stop, part, opened, whole
        self._own = passages_in(whole, stop, part)
        characters = sum(len(whole.passages[at].text) for at in self._own)
        wanted = max(LEAST_SENTENCES, min(MOST_SENTENCES, round(characters / CHARACTERS_A_SENTENCE)))
        self._count = min(len(self._own), wanted)

    def send_ahead(self) -> bool:
        if is_short(self._whole, self._own):
            return False
        message, limit = self._asking
        return limit > 0 and self._opened.send_ahead(message, limit)

    def notes(self) -> Work[list[Note]]:
        whole, own, stop = self._whole, self._own, self._stop
        if is_short(whole, own):
            return notes_of(whole, stop, [at for at in own if not whole.is_table_header(at)])
        text = write_sentences(self._opened, *self._asking, self._count)
        index = PassageIndex(self._opened.text, [whole.passages[at] for at in own])
        notes = yield from verified(self._session, stop, index, text)
        openings = (at for at in range(len(own)) if has_ended(index.passages[at].text))
        return list(dict.fromkeys(notes)) or notes_of(index, stop, [next(openings, 0)])

    @cached_property
    def _asking(self) -> tuple[Message, int]:
        """Give the message and its limit."""
        backend, passages, pages = self._session.backend, self._whole.passages, page_runs([self._part.page_run])
        first, last = passages[self._own[0]].text.split()[:6], passages[self._own[-1]].text.split()[-6:]
        message = Message(_TOLD.format(pages=pages, first=" ".join(first), last=" ".join(last), count=self._count))
        room = backend.sizing.context - self._stop.volume.tokens - backend.count_message(message)
        return message, min(self._count * SENTENCE_TOKENS, room)


def verified(session: Session, stop: Stop, index: PassageIndex, text: str) -> Work[list[Note]]:
    level, notes = np.zeros(len(index.passages), np.float32), list[Note]()
    verifier = Verifier(session.judge, index, stop.volume.documents, lambda start, end: level)
    for number, span in enumerate(spans := spans_to_check(text, has_ended(text)), start=1):
        yield Checking(number, len(spans))
        [claim], closest = verifier.claims(*span), candidates(index, span[2], "", level)
        if claim.citations and has_ended(text[span[0] : span[1]]):
            said = asserted(span[2])
            notes.append(Note(f"{said.rstrip('.')} ({claim.caveat})." if claim.caveat else said, claim.citations))
        elif closest.share >= LEAST_SHARE:
            notes += notes_of(index, stop, closest.rivals[:1])
    return notes
