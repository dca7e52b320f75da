"""The volumes of a route are consulted in order, each in the way that the question needs. A server works ahead."""

import threading
from collections.abc import Sequence
from contextlib import closing
from itertools import starmap

from preread.answering.abreast import abreast
from preread.answering.gathering import Gatherer, notes_of, passages_in
from preread.answering.ledger import Ledger
from preread.answering.request import Request
from preread.answering.session import Session
from preread.answering.summarising import Summariser, part_key
from preread.answering.totalling import Tally
from preread.events import Consulting, Paused, Quoted, Work
from preread.export.markers import page_runs
from preread.library.summaries import Note
from preread.retrieval import focus
from preread.retrieval.routing import Stop
from preread.text.quotes import wording
from preread.volumes.passages import text_of

_PIECE_LETTERS = 20  # fewer may stand in another sentence by chance; and "$95" is the beginning of "$950"


class Consultation:
    """Once `enough` is set it ends at its next event, with what it has."""

    def __init__(self, session: Session, ledger: Ledger, request: Request, enough: threading.Event) -> None:
        self._session, self._ledger, self._request, self._enough = session, ledger, request, enough
        self.notes: list[Note] = []
        self.giving: list[Stop] = []  # those that have given something new
        self.tally = Tally(session.backend, request.intent.alone)
        self.drew_attention = self.was_ended = self._is_found = False

    def gather(self, stops: Sequence[Stop], summarises: bool = False) -> Work[None]:
        def visit(number: int, stop: Stop) -> Work[None]:
            yield Consulting(number, len(stops), page_runs([part.page_run for part in stop.parts]))
            yield from self._summarise(stop) if summarises else self._quote(stop)

        visits = starmap(visit, enumerate(stops, start=1))
        with closing(abreast(visits, self._session.backend.volumes_at_once)) as events:
            while not self._enough.is_set() and (event := next(events, None)) is not None:
                if not isinstance(event, Paused):  # it is no answer's pause
                    yield event
        if self._enough.is_set():
            self.was_ended = any(each.volume.signature not in self._ledger.consulted for each in stops)

    def _quote(self, stop: Stop) -> Work[None]:
        opened, index = yield from self._ledger.open(stop.volume)
        with opened:
            opened.recall([])
            gatherer = Gatherer(self._session, self._request, stop, opened, index)
            if gatherer.send_ahead():
                yield Paused()
            if self._request.intent.reach.adds_up:
                parts = filter(None, map(gatherer.within, stop.parts))
                notes = [note for ranked in parts for note in self.tally.take(index, stop.volume.documents, ranked)]
            else:
                notes = gatherer.quotes(self._is_found)
                self._is_found |= gatherer.has_words
            self.drew_attention |= focus.draws_attention(gatherer.attention)
            self._ledger.note_gathering(stop, opened.generation(), gatherer.attention.cost_tokens)
        yield from self._take(stop, notes)

    def _summarise(self, stop: Stop) -> Work[None]:
        session, summaries = self._session, self._session.library.summaries
        kept = {part: summaries.get(part.document, part_key(session, part)) for part in stop.parts}
        generation = None
        if None in kept.values():
            opened, index = yield from self._ledger.open(stop.volume)
            with opened:
                opened.recall([])
                left = {part: Summariser(session, stop, part, opened, index) for part in kept if kept[part] is None}
                if sum(summariser.send_ahead() for summariser in left.values()):
                    yield Paused()
                for part, summariser in left.items():
                    kept[part] = made = yield from summariser.notes()
                    summaries.save(part.document, part_key(session, part), made)
                generation = opened.generation()
        self._ledger.note_gathering(stop, generation)
        yield from self._take(stop, [note for notes in kept.values() for note in notes or ()])

    def set_side_by_side(self, stops: Sequence[Stop], room: int) -> Work[bool]:
        """Take all the passages in which the scope's extents differ, if those fit. That needs no cache."""
        session, sides = self._session, dict[tuple[int, str], list[Note]]()
        for stop in stops:
            index = session.indexes.of(text_of(session.library, stop.volume))
            for part in stop.parts:
                passages = [at for at in passages_in(index, stop, part) if not index.is_table_header(at)]
                sides.setdefault((part.document.id, part.title), []).extend(notes_of(index, stop, passages))
        notes = _unshared(list(sides.values()))
        if not notes or sum(session.backend.sizing.count_tokens(note.text) for note in notes) > room:
            return False
        for stop in stops:
            self._ledger.note_gathering(stop)
        yield from self._take(stops[0], notes)
        return True

    def _take(self, stop: Stop, notes: list[Note]) -> Work[None]:
        if notes:
            if not {wording(note.text) for note in notes} <= {wording(note.text) for note in self.notes}:
                self.giving.append(stop)
            self.notes += notes
            yield Quoted(tuple(notes))


def _unshared(sides: Sequence[Sequence[Note]]) -> list[Note]:
    """A long sentence is cut at other places in a PDF than in a Word file, so a piece is sought in the running text."""
    wordings = [[wording(note.text) for note in side] for side in sides]
    whole, running = set.intersection(*map(set, wordings)) if sides else set(), ["".join(each) for each in wordings]

    def is_shared(said: str) -> bool:
        is_piece = len(said) >= _PIECE_LETTERS and not said[-1].isdecimal() and all(said in text for text in running)
        return len(sides) > 1 and (said in whole or is_piece)

    return [note for side in sides for note in side if not is_shared(wording(note.text))]
