"""Answering a question from a collection's cache."""

import time
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

from preread.answering.events import Answered, Notice, Prepared, TextArrived, Work
from preread.answering.history import share_room
from preread.answering.session import Held, Session
from preread.answering.volume import Volume
from preread.errors import Cancelled, PrereadError
from preread.library.chats import Finish, Stats, Turn
from preread.unicode import well_formed
from preread.units import format_count

if TYPE_CHECKING:
    from preread.engine.engine import Engine


@dataclass(frozen=True)
class Question:
    collection: int
    text: str
    chat: str | None = None  # None starts one
    replaces: int | None = None  # the position of a turn to ask again; an earlier one than the last starts a branch
    continues: bool = False  # write on from where that turn's answer stopped
    max_tokens: int | None = None
    afresh: bool = False  # prefill the documents, whatever is saved


def ask(session: Session, question: Question) -> Work[Answered]:
    """Whatever has been said when the answer ends, is stopped or fails is kept in the chat."""
    if not question.text.strip():
        raise PrereadError("The question is empty.")
    volume = session.plan(question.collection)
    answer = _Answer(session, question, volume)
    if answer.newly_dropped:
        yield Notice(
            f"This chat has outgrown its room, so the model no longer sees its first "
            f"{format_count(answer.dropped, 'turn')}. It still sees the documents whole."
        )
    engine = yield from session.load()
    began = time.perf_counter()
    held, prepared = yield from session.prepare(volume, question.afresh)
    try:
        yield from answer.write(engine, held, began if question.afresh else time.perf_counter())
    except BaseException as error:
        if not answer.times:
            raise
        if not isinstance(error, Cancelled):
            answer.keep(prepared)
            raise
    finally:
        held.cache.rewind(held.turns_end)
    answered = answer.keep(prepared)
    yield answered
    return answered


class _Answer:
    """One turn, from its prompt to its place in the chat."""

    def __init__(self, session: Session, question: Question, volume: Volume) -> None:
        self._session, self._question, self._volume = session, question, volume
        library, prompter = session.library, session.profile.prompter
        self._text = well_formed(question.text.strip())
        self._chat = (
            library.chats.turns(library.chats.get(question.collection, question.chat).id) if question.chat else []
        )
        self._earlier = self._chat[: question.replaces]
        self._said: list[int] = []
        already = self._earlier[-1].dropped_turns if self._earlier else 0
        if question.continues:
            turn = self._chat[len(self._earlier)]
            same_model = turn.fingerprint == session.fingerprint
            self._said = list(turn.answer_ids) if same_model else prompter.vocabulary.text_ids(turn.answer)
            already = turn.dropped_turns
        turns = [prompter.turn_ids(turn.question, turn.answer) for turn in self._earlier[already:]]
        last = [
            *prompter.question_ids(library.collections.get(question.collection).instructions, self._text),
            *self._said,
        ]
        room = share_room(
            session.profile.placement,
            volume.tokens,
            [len(ids) for ids in turns],
            len(prompter.opening) + len(last),
            question.max_tokens,
        )
        first, *rest = [*turns[room.dropped :], last]
        *self._turns, self._last = [[*prompter.opening, *first], *rest]
        self._limit, self.newly_dropped, self.dropped = room.answer_tokens, room.dropped, already + room.dropped
        self._finish, self._prefilled = Finish.STOPPED, 0
        self.times: list[float] = []  # since the question: of each token, or of an end that came before any
        self._ids: list[int] = []

    def write(self, engine: "Engine", held: Held, began: float) -> Work[None]:
        prompter, cache = self._session.profile.prompter, held.cache
        engine.make_room(cache, sum(map(len, self._turns)) + len(self._last) + self._limit)
        if held.turns != self._turns[: len(held.turns)]:  # another chat, or this one without its oldest turns
            held.turns, held.turns_end = [], held.documents_end
            cache.rewind(held.turns_end)
        for ids in self._turns[len(held.turns) :]:  # each in steps of its own, as it was when the chat was live
            for _ in engine.prefill(cache, ids):
                pass
            held.turns, held.turns_end = [*held.turns, ids], cache.mark()
            self._prefilled += len(ids)
        self._prefilled += len(self._last)
        stream = prompter.vocabulary.stream()
        shown = "".join(map(stream.add, self._said))
        for token in islice(engine.decode(cache, self._last, prompter.end_ids), self._limit):
            self.times.append(time.perf_counter() - began)
            self._ids.append(token)
            piece = stream.add(token)
            if piece := piece if shown.strip() else piece.lstrip():
                shown += piece
                yield TextArrived(piece)
        self.times = self.times or [time.perf_counter() - began]
        self._finish = Finish.LENGTH if len(self._ids) == self._limit else Finish.COMPLETE

    def keep(self, prepared: Prepared) -> Answered:
        session, question = self._session, self._question
        prompt = tuple(chain(*(piece.ids for piece in self._volume.pieces), *self._turns, self._last))
        prefilled, decoding_s = prepared.prefilled_tokens + self._prefilled, self.times[-1] - self.times[0]
        stats = Stats(
            cached_tokens=len(prompt) - prefilled,
            prefilled_tokens=prefilled,
            generated_tokens=len(self._ids),
            restore_s=prepared.restore_s,
            first_token_s=self.times[0],
            decode_tokens_per_s=(len(self._ids) - 1) / decoding_s if decoding_s else 0.0,
            saved_s=prepared.saved_s,
        )
        ids = (*self._said, *self._ids)
        text = session.profile.prompter.vocabulary.decode(ids).strip()
        turn = Turn(self._text, text, self._finish, self.dropped, session.fingerprint, ids, stats)
        chats = session.library.chats
        session.library.collections.get(question.collection)  # says so if it was removed meanwhile
        if question.chat is None or len(self._earlier) < len(self._chat) - 1:
            chat = chats.create(question.collection, [*self._earlier, turn])
        else:
            chat = chats.get(question.collection, question.chat).id
            chats.save_turn(chat, turn, question.replaces)
        documents = self._volume.documents
        pages_read, pages_total = sum(d.pages_with_text for d in documents), sum(d.page_count for d in documents)
        return Answered(chat, turn, pages_read, pages_total, prompt)
