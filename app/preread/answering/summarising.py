"""Each part of a document is summed up once behind its volume's cache, verified against its own pages, and kept."""

import hashlib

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


def part_key(session: Session, part: Extent) -> str:
    return hashlib.sha256(repr((session.backend.fingerprint, _TOLD, part.start, part.end)).encode()).hexdigest()[:24]


def summarise_part(
    session: Session, stop: Stop, part: Extent, opened: OpenVolume, whole: PassageIndex
) -> Work[list[Note]]:
    """A sentence that its pages do not support gives way to the passage that comes closest, or else to nothing."""
    if is_short(whole, own := passages_in(whole, stop, part)):
        return notes_of(whole, stop, [at for at in own if not whole.is_table_header(at)])
    index, backend = PassageIndex(opened.text, [whole.passages[at] for at in own]), session.backend
    characters = sum(len(passage.text) for passage in index.passages)
    count = min(len(own), max(LEAST_SENTENCES, min(MOST_SENTENCES, round(characters / CHARACTERS_A_SENTENCE))))
    first, last = " ".join(index.passages[0].text.split()[:6]), " ".join(index.passages[-1].text.split()[-6:])
    message = Message(_TOLD.format(pages=page_runs([part.page_run]), first=first, last=last, count=count))
    limit = min(count * SENTENCE_TOKENS, backend.sizing.context - stop.volume.tokens - backend.count_message(message))
    text = ""
    for piece in opened.generate(message, limit) if limit > 0 else ():
        if is_full(text, piece, Length(count, "sentence")) or looping(text := text + piece):
            break
    notes = yield from _verified(session, stop, index, text)
    openings = (at for at in range(len(own)) if has_ended(index.passages[at].text))
    return list(dict.fromkeys(notes)) or notes_of(index, stop, [next(openings, 0)])


def _verified(session: Session, stop: Stop, index: PassageIndex, text: str) -> Work[list[Note]]:
    level, notes = np.zeros(len(index.passages), np.float32), list[Note]()
    verifier = Verifier(session.judge, index, stop.volume.documents, lambda start, end: level)
    for number, span in enumerate(spans := spans_to_check(text, has_ended(text)), start=1):
        yield Checking(number, len(spans))
        [claim], closest = verifier.claims(*span), candidates(index, span[2], "", level)
        if claim.citations and has_ended(text[span[0] : span[1]]):
            notes.append(Note(asserted(span[2]), claim.citations))
        elif closest.share >= LEAST_SHARE:
            notes += notes_of(index, stop, closest.rivals[:1])
    return notes
