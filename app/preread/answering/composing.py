"""One answer is written over the gathered quotes, in rounds where they overflow."""

import hashlib
from dataclasses import replace

from preread.answering.disagreement import with_disagreement
from preread.answering.findings import Finding
from preread.answering.intent import Kind, Length, Reach
from preread.answering.lengths import SENTENCE_TOKENS, tokens_for, within
from preread.answering.quotes import MOST_TOKENS, Quotes, as_quotation
from preread.answering.reply import Reply, Source
from preread.answering.request import Request
from preread.answering.session import Session
from preread.answering.writing import Draft, Show, Writer
from preread.backends.primers import phrase
from preread.backends.protocol import Message
from preread.events import Composing, Work
from preread.library.chats import Finish
from preread.library.collections import DEFAULT_INSTRUCTIONS
from preread.library.summaries import Note
from preread.text.languages import language_of
from preread.text.sentences import has_ended
from preread.text.terms import terms

_TOLD = {
    Reach.EVERY: "Give everything in the context that answers it, as a list, and name the document of each item.",
    Reach.COMPARE: "Give both sides: for each point, one short sentence on each document, by name. Add no conclusion.",
    Reach.SUMMARY: "Write one summary of the whole context, in {length} and in the language of the question. "
    "Use short sentences of one fact each, close to its words. Begin with the first fact, and do not speak of "
    "the document, the chapter or what they discuss.",
}
_SHRINKING = 3  # a round of a summary leaves a third


class Composer:
    def __init__(self, session: Session, writer: Writer, request: Request) -> None:
        self._session, self._writer, self._reach = session, writer, request.intent.reach
        sizing = session.backend.sizing
        if request.max_tokens is None and self._reach in _TOLD:
            wanted = tokens_for(request.length) if request.length else sizing.reserve
            request = replace(request, max_tokens=min(wanted, sizing.context // 3))
        self._request = request
        plain = session.backend.count_message(Message(request.text + self._told(request.length)))
        answer = min(request.max_tokens or sizing.reserve // 4, sizing.context // 3)
        chat = sizing.reserve // 2 if request.earlier else 0
        left = sizing.context - sizing.system_tokens - plain - answer - chat - SENTENCE_TOKENS
        self.room = max(SENTENCE_TOKENS, min(MOST_TOKENS, left))

    def compose(self, quotes: Quotes, show: Show, all_differ: bool = False) -> Work[None]:
        """Rounds end when the quotes fit. Where all matter, as in a long list, the rounds' answers are joined."""
        backend = self._session.backend
        while len(batches := list(quotes.batches(backend, self.room))) > 1:
            findings = []
            for number, batch in enumerate(batches, start=1):
                yield Composing(number, len(batches))
                findings.append((yield from self._round(batch)))
            kept = [note for pair in zip(batches, findings, strict=True) for note in self._kept(*pair)]
            if not kept or len(list(quotes.of(kept).batches(backend, self.room))) >= len(batches):
                self._writer.draft = Draft(_joined([each for each in findings if not each.is_empty] or findings[:1]))
                return
            quotes = quotes.of(kept)
        yield Composing(1, 1)
        draft = yield from self._write(self._request, quotes, show)
        if draft.finding.finish is Finish.COMPLETE:
            finding = self._with_the_rest(draft.finding, quotes) if all_differ else draft.finding
            self._writer.draft = draft.with_finding(self._completed(finding, quotes))

    def _round(self, batch: Quotes) -> Work[Finding]:
        request = replace(self._request, earlier=(), dropped=0, continued=None, think=False)
        request = replace(
            request, message=Message(request.intent.alone), intent=replace(request.intent, kind=Kind.FIND)
        )
        if self._reach is Reach.SUMMARY:
            length = Length(max(1, self.room // _SHRINKING // SENTENCE_TOKENS), "sentence")
            request = replace(request, length=length, max_tokens=self.room // _SHRINKING)
        try:
            return (yield from self._write(request, batch, Show.NEVER)).finding
        finally:
            self._writer.draft = None

    def _kept(self, batch: Quotes, finding: Finding) -> list[Note]:
        """A summary goes on with its supported sentences, and any other answer with the pages that it has cited."""
        if self._reach is Reach.SUMMARY:
            return finding.notes or batch.notes[:1]
        cited = {(each.digest, each.page) for claim in finding.claims for each in claim.passages}
        return [note for note in batch.notes if (note.citations[0].digest, note.citations[0].page) in cited]

    def _write(self, request: Request, quotes: Quotes, show: Show) -> Work[Draft]:
        backend = self._session.backend
        identity = "quotes:" + hashlib.sha256(quotes.context.encode()).hexdigest()[:16]
        source = Source(identity, quotes.documents, backend.sizing.system_tokens, quotes.context)
        if request.length is not None:
            request = replace(request, length=within(request.length, [note.text for note in quotes.notes]))
        if request.intent.kind in (Kind.FIND, Kind.SUMMARY):
            request = replace(request, instructions=self._told(request.length))
        reply = Reply(self._session, request, source)
        with (yield from backend.open_bare()) as opened:
            return (yield from self._writer.write(reply, opened, quotes.index, None, show))

    def _told(self, length: Length | None) -> str:
        own = self._request.instructions
        if self._reach not in _TOLD:
            return DEFAULT_INSTRUCTIONS if own is None else own
        return f"{own or ''} {_TOLD[self._reach].format(length=length)}".strip()

    def _with_the_rest(self, finding: Finding, quotes: Quotes) -> Finding:
        """Every quote is a difference, so those that the model has passed over are listed. Headings are none."""
        cited = {citation for claim in finding.claims for citation in claim.citations}
        rest = [
            as_quotation(note) for note in quotes.notes if has_ended(note.text) and cited.isdisjoint(note.citations)
        ]
        return finding.followed_by(phrase("also", language_of(self._request.text)), rest) if rest else finding

    def _completed(self, finding: Finding, quotes: Quotes) -> Finding:
        """Add the document that says otherwise, or the side of a comparison that the model has left out."""
        intent = self._request.intent
        if self._reach is Reach.FACT:
            return with_disagreement(self._session.judge, finding, quotes, intent.alone)
        if self._reach is not Reach.COMPARE or not intent.scope:
            return finding
        cited = {citation.digest for claim in finding.claims for citation in claim.citations}
        scores = quotes.index.word_scores(terms(intent.topic))
        best = {passage.parts[0].text: score for passage, score in zip(quotes.index.passages, scores, strict=True)}
        ranked = sorted(quotes.notes, key=lambda note: (best.get(note.citations[0].quote, 0), len(note.text)))
        left_out = {note.citations[0].digest: note for note in ranked if note.citations[0].digest not in cited}
        return finding.followed_by("", [as_quotation(note) for note in left_out.values()])


def _joined(findings: list[Finding]) -> Finding:
    text, claims = "", []
    for finding in findings:
        text += "\n" * bool(text)
        claims += [replace(c, start=c.start + len(text), end=c.end + len(text)) for c in finding.claims]
        text += finding.text
    is_cut = any(finding.finish is Finish.LENGTH for finding in findings)
    return Finding(text, tuple(claims), finish=Finish.LENGTH if is_cut else Finish.COMPLETE)
