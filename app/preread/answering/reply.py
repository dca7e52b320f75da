"""A reply is what one volume says to a question, with its citations."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from preread.answering.findings import Finding
from preread.answering.history import share_room
from preread.backends.protocol import Attention, Backend, Message, OpenVolume
from preread.citations.citing import cite
from preread.library.chats import Finish, Turn
from preread.library.collections import DEFAULT_INSTRUCTIONS
from preread.library.evidence import Claim
from preread.retrieval import focus
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores, weighed
from preread.retrieval.question_kinds import is_about_the_whole
from preread.text.terms import subject_terms
from preread.volumes.planning import Volume


@dataclass(frozen=True)
class Request:
    """Every volume is asked the same."""

    message: Message  # its text is the bare question
    instructions: str | None
    earlier: Sequence[Turn]
    dropped: int  # of those, how many the model no longer sees
    max_tokens: int | None
    focus: bool
    inherited: tuple[str, ...] = ()  # the contents whose words the earlier turns may hold

    @property
    def text(self) -> str:
        return self.message.text


def message_text(question: str, instructions: str | None = None, restated: str = "") -> str:
    """Put the instructions last, since small models follow best what they read last."""
    told = DEFAULT_INSTRUCTIONS if instructions is None else instructions
    parts = [restated and f"Context: {restated}", f"Question: {question}" if restated or told else question, told]
    return "\n\n".join(filter(None, parts))


class Reply:
    """It does not keep the open volume, whose cache may have to leave memory."""

    def __init__(self, backend: Backend, request: Request, volume: Volume) -> None:
        self.volume, self._backend, self._request = volume, backend, request
        sizing, turns = backend.sizing, [(turn.question, turn.answer) for turn in request.earlier[request.dropped :]]
        lengths = [backend.count_turn(*turn) for turn in turns]
        self._plain_tokens = plain = backend.count_message(self._message(""))
        room = share_room(sizing, volume.tokens, lengths, plain, request.max_tokens)
        wanted = focus.MOST_TOKENS if request.focus and not is_about_the_whole(request.text) else 0
        # The focus never shortens the answer, and takes little from the earlier turns.
        spare = sizing.context - volume.tokens - plain - room.answer_tokens
        if claimed := min(wanted, spare, sizing.reserve // 8):
            room = share_room(sizing, volume.tokens, lengths, plain + claimed, room.answer_tokens)
        self._focus_room = min(wanted, spare - sum(lengths[room.dropped :]))
        self._turns, self._limit = turns[room.dropped :], room.answer_tokens
        self._attention: Attention | None = None
        self.dropped = request.dropped + room.dropped
        self.finish = Finish.STOPPED
        self.generated_tokens = self.probed_tokens = self.focus_tokens = 0
        self.focus_s = 0.0
        self.times: list[float] = []  # by the clock: of each new token, or of an end that came before any

    def _message(self, restated: str) -> Message:
        request = self._request
        return replace(request.message, text=message_text(request.text, request.instructions, restated))

    def write(self, opened: OpenVolume, index: PassageIndex) -> Iterator[str]:
        """Yield the new text in pieces."""
        opened.recall(self._turns)
        message = self._focused(opened, index) if self._focus_room else self._message("")
        for piece in opened.generate(message, self._limit):
            self.times.append(time.perf_counter())
            self.generated_tokens += 1
            if piece:
                yield piece
        self.times = self.times or [time.perf_counter()]
        self.finish = Finish.LENGTH if self.generated_tokens == self._limit else Finish.COMPLETE

    def _focused(self, opened: OpenVolume, index: PassageIndex) -> Message:
        """Give the message with as many of the key sentences restated as there is room for."""
        began, question = time.perf_counter(), self._request.text
        self._attention = attention = opened.question_attention(question, index.passages)
        chosen = focus.choose(index, question, self._relevance(index), attention)
        for count in range(len(chosen), -1, -1):
            message = self._message(focus.restated(index, chosen[:count]))
            if (added := self._backend.count_message(message) - self._plain_tokens) <= self._focus_room:
                break
        self.probed_tokens, self.focus_tokens = attention.cost_tokens, attention.cost_tokens + added
        self.focus_s = time.perf_counter() - began
        return message

    def _relevance(self, index: PassageIndex) -> Scores:
        earlier = self._request.earlier
        return focus.relevance(index, self._request.text, earlier[-1].question if earlier else "", self._attention)

    def finding(self, opened: OpenVolume, index: PassageIndex, text: str) -> Finding:
        """Cite the reply's text, or its beginning, and say how close it comes to the question."""

        def attention(start: int, end: int) -> Attention:
            return opened.answer_attention(start, end, index.passages)

        question, documents, is_finished = self._request.text, self.volume.documents, self.finish is Finish.COMPLETE
        claims = tuple(cite(index, documents, question, text, is_finished, self._relevance(index), attention))
        closeness = 1.0 if is_about_the_whole(question) else self._closeness(index, claims)
        drew_attention = self._attention is not None and focus.draws_attention(self._attention)
        return Finding(text, claims, closeness, drew_attention, self.finish)

    def _closeness(self, index: PassageIndex, claims: Sequence[Claim]) -> float:
        """Give the share of the question's words that stand at the best of the cited passages."""
        words, documents = sorted(subject_terms(self._request.text)), self.volume.documents
        quoted = {(citation.digest, citation.page, citation.start) for claim in claims for citation in claim.citations}
        shares = weighed(index.presence(words, 1), index.weights(words)) if words else [1.0] * len(index.passages)
        return max(
            (
                float(share)
                for passage, share in zip(index.passages, shares, strict=True)
                for part in passage.parts
                if (documents[passage.document].digest, part.page.number, part.page.offset + part.start) in quoted
            ),
            default=0.0,
        )
