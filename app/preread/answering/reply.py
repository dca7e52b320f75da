"""What one volume says to a question: its prompt, its tokens and their citations."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

from preread.answering import focus
from preread.answering.citing import cite
from preread.answering.claims import subject_terms
from preread.answering.heads import Gazed, by_passage
from preread.answering.history import share_room
from preread.answering.lexical import Scores, weighed
from preread.answering.planning import Volume
from preread.answering.profile import Profile
from preread.answering.session import Held
from preread.library.chats import Finish, Turn
from preread.library.grounds import Claim

if TYPE_CHECKING:
    from preread.engine.engine import Engine

_LOOKING_TOKENS = 96  # of a longer question, its end


@dataclass(frozen=True)
class Request:
    """What every volume is asked."""

    text: str
    instructions: str | None
    earlier: Sequence[Turn]
    dropped: int  # of those, how many the model no longer sees
    said: Sequence[int]  # the answer so far, to write on from
    max_tokens: int | None
    focus: bool
    inherited: tuple[str, ...] = ()  # the contents whose words the earlier turns may hold


class Reply:
    """It keeps no cache: whoever holds that passes it in."""

    def __init__(self, profile: Profile, request: Request, volume: Volume) -> None:
        self.volume, self._request, self._prompter = volume, request, profile.prompter
        turns = [self._prompter.turn_ids(turn.question, turn.answer) for turn in request.earlier[request.dropped :]]
        self._opening: list[int] = self._prompter.opening
        placement, lengths, own = profile.placement, [len(ids) for ids in turns], len(self._prompt(""))
        room = share_room(placement, volume.tokens, lengths, own, request.max_tokens)
        wanted = focus.MOST_TOKENS if request.focus and not focus.is_about_the_whole(request.text) else 0
        # The focus never shortens the answer, and takes little from the earlier turns.
        spare = placement.context - volume.tokens - own - room.answer_tokens
        if claimed := min(wanted, spare, placement.reserve // 8):
            room = share_room(placement, volume.tokens, lengths, own + claimed, room.answer_tokens)
        self._focus_room = min(wanted, spare - sum(lengths[room.dropped :]))
        self._turns = turns[room.dropped :]
        if self._turns:
            self._turns[0], self._opening = [*self._opening, *self._turns[0]], []
        self._last = self._prompt("")
        self._limit, self.dropped = room.answer_tokens, request.dropped + room.dropped
        self.finish = Finish.STOPPED
        self._gazed: Gazed | None = None
        self.prefilled = self.looked = self.focus_tokens = 0
        self.focus_s = 0.0
        self.times: list[float] = []  # by the clock: of each new token, or of an end that came before any
        self.ids = list(request.said)
        self._ends: list[int] = []  # for each token, the length of the text up to it

    def _prompt(self, said_again: str) -> list[int]:
        """What follows the earlier turns."""
        asked = self._prompter.question_ids(self._request.instructions, self._request.text, said_again)
        return [*self._opening, *asked, *self._request.said]

    @property
    def chat_ids(self) -> list[int]:
        """The prompt behind the documents."""
        return list(chain(*self._turns, self._last))

    @property
    def text(self) -> str:
        return self._prompter.vocabulary.decode(self.ids).strip()

    def write(self, engine: "Engine", held: Held) -> Iterator[str]:
        """The new text, in pieces. The caller rewinds the cache."""
        cache, said = held.cache, self._request.said
        engine.make_room(cache, sum(map(len, self._turns)) + len(self._last) + self._focus_room + self._limit)
        if held.turns != self._turns[: len(held.turns)]:  # another chat, or this one without its oldest turns
            held.turns, held.turns_end = [], held.documents_end
            cache.rewind(held.turns_end)
        for ids in self._turns[len(held.turns) :]:  # each in steps of its own, as it was when the chat was live
            engine.feed(cache, ids)
            held.turns, held.turns_end = [*held.turns, ids], cache.mark()
            self.prefilled += len(ids)
        if self._focus_room:
            self._find_focus(engine, held)
        self.prefilled += len(self._last)
        stream, shown = self._prompter.vocabulary.stream(), ""
        tokens = engine.decode(cache, self._last, self._prompter.end_ids, source=held.chain.ids)
        for token in chain(said, islice(tokens, self._limit)):
            piece = stream.add(token) if shown else stream.add(token).lstrip()
            shown += piece
            self._ends.append(len(shown))
            if len(self._ends) > len(said):
                self.times.append(time.perf_counter())
                self.ids.append(token)
                if piece:
                    yield piece
        self.times = self.times or [time.perf_counter()]
        self.finish = Finish.LENGTH if len(self.ids) - len(said) == self._limit else Finish.COMPLETE

    def _find_focus(self, engine: "Engine", held: Held) -> None:
        began, passages, plain, text = time.perf_counter(), held.passages, len(self._last), self._request.text
        seeing = self._prompter.vocabulary.text_ids(text)[-_LOOKING_TOKENS:]
        self._gazed = Gazed(by_passage(passages, engine.look(held.cache, self._opening, seeing)), held.resting)
        chosen = focus.choose(passages, text, self._relevance(held), self._gazed)
        prompts = (self._prompt(focus.said_again(passages, chosen[:count])) for count in range(len(chosen), -1, -1))
        self._last = next(ids for ids in prompts if len(ids) <= plain + self._focus_room)
        self.looked = len(self._opening) + len(seeing) if held.cache.watched else 0
        self.focus_tokens, self.focus_s = self.looked + len(self._last) - plain, time.perf_counter() - began

    def _relevance(self, held: Held) -> Scores:
        earlier = self._request.earlier
        return focus.relevance(held.passages, self._request.text, earlier[-1].question if earlier else "", self._gazed)

    @property
    def drew_attention(self) -> bool:
        return self._gazed is not None and focus.draws_attention(self._gazed)

    def closeness(self, held: Held, claims: Sequence[Claim]) -> float:
        """The share of the question's words that stand at the best of the cited passages."""
        passages, words, documents = held.passages, sorted(subject_terms(self._request.text)), self.volume.documents
        quoted = {(citation.digest, citation.page, citation.start) for claim in claims for citation in claim.citations}
        shares = weighed(passages.presence(words, 1), passages.weights(words)) if words else [1.0] * len(passages.all)
        return max(
            (
                float(share)
                for passage, share in zip(passages.all, shares, strict=True)
                for part in passage.parts
                if (documents[passage.document].digest, part.page.number, part.page.offset + part.start) in quoted
            ),
            default=0.0,
        )

    def claims(self, held: Held, answer: str) -> list[Claim]:
        """`answer` is the text, or its beginning."""
        # A token is chosen from the place before it. The heads' queries outlast the rewind.
        before = len(self.chat_ids) - len(self._request.said) - 1

        def attention(start: int, end: int) -> Gazed:
            last = min(bisect_left(self._ends, end), len(self._ends) - 1)
            rows = range(before + min(bisect_right(self._ends, start), last), before + last + 1)
            try:
                return Gazed(by_passage(held.passages, held.cache.attention(rows)), held.resting)
            except RuntimeError:  # the device that failed mid-answer must not cost the user what was said
                if self.finish is not Finish.STOPPED:
                    raise
                return Gazed(held.resting, held.resting)

        documents, is_finished, relevance = self.volume.documents, self.finish is Finish.COMPLETE, self._relevance(held)
        return list(cite(held.passages, documents, self._request.text, answer, is_finished, relevance, attention))
