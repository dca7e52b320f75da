"""Answering a question from a collection's cache."""

import time
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

from preread.answering import focus
from preread.answering.citing import cite
from preread.answering.events import Answered, Notice, Prepared, TextArrived, Work
from preread.answering.heads import Gazed, by_passage
from preread.answering.history import share_room
from preread.answering.lexical import Scores
from preread.answering.session import Held, Session
from preread.answering.volume import Volume
from preread.answering.watching import outdated
from preread.errors import Cancelled, PrereadError
from preread.library.chats import Finish, Stats, Turn
from preread.library.grounds import Grounds
from preread.unicode import well_formed
from preread.units import format_count

if TYPE_CHECKING:
    from preread.engine.engine import Engine

FOCUS = "focus"  # the name of a setting
_LOOKING_TOKENS = 96  # of a longer question, its end


@dataclass(frozen=True)
class Question:
    collection: int
    text: str
    chat: str | None = None  # None starts one
    replaces: int | None = None  # the position of a turn to ask again; an earlier one than the last starts a branch
    continues: bool = False  # write on from where that turn's answer stopped
    max_tokens: int | None = None
    afresh: bool = False  # prefill the documents, whatever is saved
    focus: bool | None = None  # None: as the setting says


def ask(session: Session, question: Question) -> Work[Answered]:
    """Whatever has been said when the answer ends, is stopped or fails is kept in the chat."""
    if not question.text.strip():
        raise PrereadError("The question is empty.")
    volume = session.plan(question.collection)
    answer = _Answer(session, question, volume)
    yield from map(Notice, answer.warnings)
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
            answer.keep(held, prepared)
            raise
    finally:
        held.cache.rewind(held.turns_end)
    answered = answer.keep(held, prepared)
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
        self.warnings = tuple(outdated(library, question.collection))
        self._earlier = self._chat[: question.replaces]
        self._said: list[int] = []
        already = self._earlier[-1].dropped_turns if self._earlier else 0
        if question.continues:
            turn = self._chat[len(self._earlier)]
            same_model = turn.fingerprint == session.fingerprint
            self._said = list(turn.answer_ids) if same_model else prompter.vocabulary.text_ids(turn.answer)
            already = turn.dropped_turns
        turns = [prompter.turn_ids(turn.question, turn.answer) for turn in self._earlier[already:]]
        self._instructions = library.collections.get(question.collection).instructions
        self._opening: list[int] = prompter.opening
        placement, lengths, own = session.profile.placement, [len(ids) for ids in turns], len(self._prompt(""))
        room = share_room(placement, volume.tokens, lengths, own, question.max_tokens)
        wanted = library.settings.get(FOCUS, True) if question.focus is None else question.focus
        wanted = focus.MOST_TOKENS if wanted and not focus.is_about_the_whole(self._text) else 0
        # The focus never shortens the answer, and takes little from the earlier turns.
        spare = placement.context - volume.tokens - own - room.answer_tokens
        if claimed := min(wanted, spare, placement.reserve // 8):
            room = share_room(placement, volume.tokens, lengths, own + claimed, room.answer_tokens)
        self._focus_room = min(wanted, spare - sum(lengths[room.dropped :]))
        self._turns = turns[room.dropped :]
        if self._turns:
            self._turns[0], self._opening = [*self._opening, *self._turns[0]], []
        self._last = self._prompt("")
        self._limit, self.newly_dropped, self.dropped = room.answer_tokens, room.dropped, already + room.dropped
        self._finish = Finish.STOPPED
        self._gazed: Gazed | None = None
        self._prefilled = self._looked = self._focus_tokens = 0
        self._focus_s = 0.0
        self.times: list[float] = []  # since the question: of each token, or of an end that came before any
        self._ids: list[int] = []
        self._ends: list[int] = []  # for each token of the whole answer, the length of the text up to it

    def _prompt(self, said_again: str) -> list[int]:
        """What follows the earlier turns."""
        asked = self._session.profile.prompter.question_ids(self._instructions, self._text, said_again)
        return [*self._opening, *asked, *self._said]

    def write(self, engine: "Engine", held: Held, began: float) -> Work[None]:
        prompter, cache = self._session.profile.prompter, held.cache
        engine.make_room(cache, sum(map(len, self._turns)) + len(self._last) + self._focus_room + self._limit)
        if held.turns != self._turns[: len(held.turns)]:  # another chat, or this one without its oldest turns
            held.turns, held.turns_end = [], held.documents_end
            cache.rewind(held.turns_end)
        for ids in self._turns[len(held.turns) :]:  # each in steps of its own, as it was when the chat was live
            engine.feed(cache, ids)
            held.turns, held.turns_end = [*held.turns, ids], cache.mark()
            self._prefilled += len(ids)
        if self._focus_room:
            self._find_focus(engine, held)
        self._prefilled += len(self._last)
        stream, shown = prompter.vocabulary.stream(), ""
        tokens = engine.decode(cache, self._last, prompter.end_ids, source=held.volume.ids)
        for token in chain(self._said, islice(tokens, self._limit)):
            piece = stream.add(token) if shown else stream.add(token).lstrip()
            shown += piece
            self._ends.append(len(shown))
            if len(self._ends) > len(self._said):
                self.times.append(time.perf_counter() - began)
                self._ids.append(token)
                if piece:
                    yield TextArrived(piece)
        self.times = self.times or [time.perf_counter() - began]
        self._finish = Finish.LENGTH if len(self._ids) == self._limit else Finish.COMPLETE

    def _find_focus(self, engine: "Engine", held: Held) -> None:
        began, passages, plain = time.perf_counter(), held.passages, len(self._last)
        seeing = self._session.profile.prompter.vocabulary.text_ids(self._text)[-_LOOKING_TOKENS:]
        self._gazed = Gazed(by_passage(passages, engine.look(held.cache, self._opening, seeing)), held.resting)
        chosen = focus.choose(passages, self._text, self._relevance(held), self._gazed)
        prompts = (self._prompt(focus.said_again(passages, chosen[:count])) for count in range(len(chosen), -1, -1))
        self._last = next(ids for ids in prompts if len(ids) <= plain + self._focus_room)
        self._looked = len(self._opening) + len(seeing) if held.cache.watched else 0
        self._focus_tokens, self._focus_s = self._looked + len(self._last) - plain, time.perf_counter() - began

    def _relevance(self, held: Held) -> Scores:
        previous = self._earlier[-1].question if self._earlier else ""
        return focus.relevance(held.passages, self._text, previous, self._gazed)

    def _grounds(self, held: Held, answer: str) -> Grounds:
        # A token is chosen from the place before it. The heads' queries outlast the rewind.
        before = sum(map(len, self._turns)) + len(self._last) - len(self._said) - 1

        def attention(start: int, end: int) -> Gazed:
            last = min(bisect_left(self._ends, end), len(self._ends) - 1)
            rows = range(before + min(bisect_right(self._ends, start), last), before + last + 1)
            try:
                return Gazed(by_passage(held.passages, held.cache.attention(rows)), held.resting)
            except RuntimeError:  # the device that failed mid-answer must not cost the user what was said
                if self._finish is not Finish.STOPPED:
                    raise
                return Gazed(held.resting, held.resting)

        documents = self._volume.documents
        is_finished = self._finish is Finish.COMPLETE
        claims = cite(held.passages, documents, self._text, answer, is_finished, self._relevance(held), attention)
        return Grounds(
            sum(d.pages_with_text for d in documents),
            sum(d.page_count for d in documents),
            tuple(claims),
            self.warnings,
        )

    def keep(self, held: Held, prepared: Prepared) -> Answered:
        session, question = self._session, self._question
        prompt = tuple(chain(*(piece.ids for piece in self._volume.pieces), *self._turns, self._last))
        prefilled, decoding_s = prepared.prefilled_tokens + self._prefilled, self.times[-1] - self.times[0]
        stats = Stats(
            cached_tokens=len(prompt) - prefilled,
            prefilled_tokens=prefilled + self._looked,
            generated_tokens=len(self._ids),
            restore_s=prepared.restore_s,
            first_token_s=self.times[0],
            decode_tokens_per_s=(len(self._ids) - 1) / decoding_s if decoding_s else 0.0,
            saved_s=prepared.saved_s,
            focus_s=self._focus_s,
            focus_tokens=self._focus_tokens,
        )
        ids = (*self._said, *self._ids)
        text = session.profile.prompter.vocabulary.decode(ids).strip()
        turn = Turn(
            self._text, text, self._finish, self.dropped, session.fingerprint, ids, stats, self._grounds(held, text)
        )
        chats = session.library.chats
        session.library.collections.get(question.collection)  # says so if it was removed meanwhile
        if question.chat is None or len(self._earlier) < len(self._chat) - 1:
            chat = chats.create(question.collection, [*self._earlier, turn])
        else:
            chat = chats.get(question.collection, question.chat).id
            chats.save_turn(chat, turn, question.replaces)
        return Answered(chat, turn, prompt)
