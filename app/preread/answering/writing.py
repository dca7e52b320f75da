"""A reply is streamed and verified, behind a volume or over quotes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from preread.answering.findings import Finding
from preread.answering.ledger import Ledger
from preread.answering.reply import Reply
from preread.answering.review import Review
from preread.answering.session import Session
from preread.backends.protocol import OpenVolume
from preread.citations.judge import Judge
from preread.events import Exchange, Paused, TextArrived, TextReplaced, ThoughtArrived, Work
from preread.retrieval.index import PassageIndex
from preread.retrieval.routing import Stop
from preread.text.sentences import has_ended


class Show(Enum):
    AT_ONCE = auto()
    IF_SUPPORTED = auto()  # its first sentence waits until its words have been found: it may report absence from a part
    NEVER = auto()  # it is a step towards the answer


_NO_EXCHANGE = Exchange((), ())


@dataclass(frozen=True)
class Draft:
    finding: Finding
    exchange: Exchange = _NO_EXCHANGE
    reply: Reply | None = None  # none where code has written it
    source: str = ""  # identifies the volume or the quotes that the model wrote it from, so that it can be written on

    def with_finding(self, finding: Finding) -> "Draft":
        return replace(self, finding=finding)


class Writer:
    """`draft` is the answer so far, and `shown` what the user has seen of it."""

    def __init__(self, session: Session, ledger: Ledger, shown: str) -> None:
        self._session, self._ledger, self.shown = session, ledger, shown
        self.draft: Draft | None = None
        self.has_shown = False

    def write(
        self, reply: Reply, opened: OpenVolume, index: PassageIndex, stop: Stop | None, show: Show
    ) -> Work[Draft]:
        judge, review = self._session.judge, None
        if show is not Show.NEVER and self.shown != reply.request.message.begun:
            self.shown = ""
            yield TextReplaced("")
        try:
            yield from self._relay(reply, opened, index, show)
            review = Review(judge, reply, opened, index)
            yield from review.run()
        finally:  # Ctrl+C comes at any moment, and what was said is then kept, checked or not
            if reply.times:
                is_written, review = review is not None, review or Review(judge, reply, opened, index)
                try:
                    if not is_written:
                        review.run_briefly()
                finally:
                    self._ledger.note_reply(reply, review.generation, stop)
                    exchange = review.generation.exchange
                    exchange = replace(exchange, answer_ids=exchange.answer_ids[:-1]) if reply.surplus else exchange
                    self.draft = Draft(review.finding(), exchange, reply, reply.source.identity)
        assert self.draft is not None
        return self.draft

    def _relay(
        self, reply: Reply, opened: OpenVolume, index: PassageIndex, show: Show
    ) -> Iterator[TextArrived | ThoughtArrived | Paused]:
        is_sure, is_judged, waiting = show is Show.AT_ONCE, show is Show.NEVER, ""
        for event in reply.write(opened, index):
            if isinstance(event, Paused):
                with self._ledger.waiting():
                    yield event
                continue
            if isinstance(event, ThoughtArrived):
                yield event
                continue
            if not is_sure and not is_judged and event.text[0].isspace() and has_ended(waiting):
                # No model is asked, so that the first token waits for none.
                is_sure, is_judged = Review(Judge(), reply, opened, index, waiting).run_briefly().is_supported, True
            waiting += event.text
            if is_sure:
                yield self._arrived(waiting)
                waiting = ""

    def catch_up(self) -> Iterator[TextArrived | TextReplaced]:
        """Make what has been shown the draft."""
        text = self.draft.finding.text if self.draft else ""
        if not text.startswith(self.shown.rstrip()):
            self.shown, self.has_shown = text, True
            yield TextReplaced(text)
        elif unseen := text[len(self.shown) :]:
            yield self._arrived(unseen)

    def _arrived(self, text: str) -> TextArrived:
        self._ledger.note_text()
        self.shown, self.has_shown = self.shown + text, True
        return TextArrived(text)
