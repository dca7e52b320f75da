"""A question is understood and routed. One volume answers it from its cache; several give quotes for one answer."""

from collections.abc import Sequence
from dataclasses import replace

from preread.answering.calculating import MOST_DOCUMENTS
from preread.answering.composing import Composer
from preread.answering.consulting import Consultation
from preread.answering.disagreement import rivals_in, with_disagreement
from preread.answering.findings import Finding
from preread.answering.gathering import notes_of
from preread.answering.intent import Kind, Reach
from preread.answering.ledger import Ledger, page_count
from preread.answering.lengths import DEFAULT_LENGTH
from preread.answering.loops import LOOP_NOTE
from preread.answering.question import Question
from preread.answering.quotes import Quotes, as_quotation
from preread.answering.reply import Reply, Source
from preread.answering.request import Request
from preread.answering.session import Session
from preread.answering.summarising import part_key
from preread.answering.totalling import adding_up
from preread.answering.understanding import Understanding
from preread.answering.writing import Draft, Show, Writer
from preread.errors import Cancelled
from preread.events import LONG_JOB_S, Consulting, Exchange, LongJob, Notice, Work
from preread.export.markers import page_runs
from preread.library.chats import Finish, Turn
from preread.library.evidence import Claim, Verdict
from preread.retrieval.routing import Router, Stop, stops_in
from preread.retrieval.scope import Atlas, Extent
from preread.units import format_count
from preread.volumes.planning import Plan

STOPPED_EARLY = "This is what had been found when the answer was stopped."
MOST_LISTED = 30  # of those quotes
_STEP_TOKENS = {Reach.SUMMARY: (500, 120), Reach.EVERY: (150, 40)}  # prefilled and written for a part; by experience
_OTHER_STEP_TOKENS = 60, 0


def not_found(read: int, total: int) -> str:
    pages = "The 1 page that was read holds" if read == 1 else f"The {read:,} pages that were read hold"
    return f"{pages} no answer. The other {max(1, total - read):,} may: read them all to be sure."


class Answer:
    def __init__(
        self,
        session: Session,
        plan: Plan,
        request: Request,
        question: Question,
        until_found: bool = False,  # go past the likeliest volumes if those have nothing to say
    ) -> None:
        self._session, self._plan, self._request, self._question = session, plan, request, question
        self._until_found = until_found
        self._ledger = Ledger(session, plan, question.afresh, question.keeps_prompts)
        self._writer = Writer(session, self._ledger, request.continued.answer if request.continued else "")
        self._router = Router(session.library, session.retriever, plan.documents)
        self._consultation: Consultation | None = None
        self._warnings: list[str] = []
        self._is_whole = False

    @property
    def has_begun(self) -> bool:
        """Say whether the user has been shown any of it."""
        return self._writer.draft is not None and self._writer.has_shown

    def write(self) -> Work[None]:
        session, question = self._session, self._question
        with self._ledger.waiting():
            yield from session.backend.load()
        yield from self._understand()
        stops = yield from self._route(stops_in(self._plan, self._request.intent.scope))
        is_choosy = self._request.intent.reach in (Reach.FACT, Reach.COMPARE) and not question.everything
        chosen = [stop for stop in stops if stop.is_likely or not is_choosy]
        intent = self._request.intent
        may_add_up = intent.kind is Kind.CALCULATE and intent.reach is Reach.FACT
        may_add_up &= len(self._plan.documents) > MOST_DOCUMENTS
        yield from self._answer(chosen, is_final=not (may_add_up or (self._until_found and len(chosen) < len(stops))))
        if may_add_up and (reach := adding_up(self._draft.finding)):
            self._request, self._writer.draft = replace(self._request, intent=replace(intent, reach=reach)), None
            yield from self._answer(stops, is_final=True)
        if self._until_found and len(chosen) < len(stops) and not self._is_pertinent:
            yield from self._answer([replace(stop, is_likely=False, leads=()) for stop in stops], is_final=True)
        self._is_whole = self._consultation is None or not self._consultation.was_ended
        self._own_up()
        yield from self._writer.catch_up()
        self._writer.has_shown = True
        if self._draft.reply is not None and self._draft.reply.has_looped:
            yield from self._warn([LOOP_NOTE])

    def _understand(self) -> Work[None]:
        session, plan, request = self._session, self._plan, self._request
        atlas = Atlas(session.library.documents, plan.documents)
        is_narrowed = not (self._question.everything or self._question.widened)
        understanding = Understanding(session.backend, atlas, len(plan.volumes), request.takes_steps, is_narrowed)
        intent = understanding.of(request.text, request.said_before[request.dropped :])
        self._request = request = replace(request, intent=intent, is_thorough=self._question.everything)
        if intent.reach is Reach.SUMMARY and (len(plan.volumes) > 1 or intent.scope):
            self._request = replace(request, length=understanding.length(request.text) or DEFAULT_LENGTH)
        yield from self._warn(intent.warnings)

    def _route(self, stops: list[Stop]) -> Work[list[Stop]]:
        intent, request = self._request.intent, self._request
        if len(stops) == 1 or intent.reach is Reach.SUMMARY or self._is_open:
            return [replace(stop, is_likely=True) for stop in stops]
        with self._ledger.waiting():
            yield from self._warn((yield from self._session.embed(self._plan.documents)))
        if intent.reach is not Reach.COMPARE or not intent.scope:
            return self._router.rank(stops, request.text, intent.alone, request.said_before)
        topic = intent.topic
        sides = (self._router.rank(stops_in(self._plan, [each]), topic, topic, ()) for each in intent.scope)
        likely = {stop.volume.signature for side in sides for stop in side if stop.is_likely}
        return [replace(stop, is_likely=stop.volume.signature in likely) for stop in stops]

    @property
    def _is_open(self) -> bool:
        """Say whether it compares named documents in all respects."""
        intent = self._request.intent
        return intent.reach is Reach.COMPARE and bool(intent.scope) and not intent.topic

    def _answer(self, stops: Sequence[Stop], is_final: bool) -> Work[None]:
        session, request, reach = self._session, self._request, self._request.intent.reach
        if len(stops) == 1 and stops[0].is_whole and not reach.adds_up and not self._is_open:
            yield from self._announce(stops)
            yield from self._reply_in(stops[0], is_final)
            return
        self._consultation = consultation = Consultation(session, self._ledger, request, self._question.enough)
        composer = Composer(session, self._writer, request)
        is_side_by_side = self._is_open and (yield from consultation.set_side_by_side(stops, composer.room // 2))
        if not is_side_by_side:
            yield from self._announce(stops)
            yield from consultation.gather(stops, summarises=reach is Reach.SUMMARY or self._is_open)
        if consultation.was_ended and not consultation.notes:
            raise Cancelled
        if reach.adds_up:
            yield from self._add_up(consultation, is_final)
            return
        giving = consultation.giving or stops[:1]
        if not consultation.notes or (reach is Reach.FACT and len(giving) == 1 and giving[0].is_whole):
            yield from self._reply_in(giving[0], is_final)
        else:
            quotes = Quotes(session.library.documents, self._plan.documents, consultation.notes)
            yield from composer.compose(quotes, self._show(is_final), is_side_by_side)

    def _add_up(self, consultation: Consultation, is_final: bool) -> Work[None]:
        """With fewer than two figures there is nothing to add up, and it is a question about one fact."""
        intent, generation = self._request.intent, consultation.tally.generation
        consultation.tally.drop_strays()
        consultation.tally.limit()
        if (worked := consultation.tally.finding(intent.reach, not consultation.was_ended)) and generation:
            self._writer.draft = Draft(worked[0], generation.exchange)
            yield from self._warn(worked[1])
        elif consultation.was_ended:
            self.fall_back()
        else:
            digests = {operand.digest for operand in consultation.tally.operands}
            scope = tuple(Extent.whole(each) for each in self._plan.documents if each.digest in digests)
            scope = intent.scope or (scope if len(self._plan.documents) > 1 else ())
            kind = Kind.FIND if consultation.tally.is_one_line else intent.kind
            self._request = replace(self._request, intent=replace(intent, kind=kind, reach=Reach.FACT, scope=scope))
            stops = yield from self._route(stops_in(self._plan, scope))
            yield from self._answer([stop for stop in stops if stop.is_likely], is_final)

    def _reply_in(self, stop: Stop, is_final: bool) -> Work[None]:
        """The volume's cache is let go with this frame, before another is restored."""
        request, volume = self._request, stop.volume
        reply = Reply(self._session, request, Source(volume.signature, volume.documents, volume.tokens))
        if reply.dropped > request.dropped:
            yield Notice(
                f"This chat has outgrown its room, so the model no longer sees its first "
                f"{format_count(reply.dropped, 'turn')}. It still sees the documents whole."
            )
        if len(self._plan.volumes) > 1 and volume.signature not in self._ledger.consulted:
            yield Consulting(1, 1, page_runs(volume.page_runs))
        opened, index = yield from self._ledger.open(volume)
        with opened:
            draft = yield from self._writer.write(reply, opened, index, stop, self._show(is_final, stop))
        is_fact = request.intent.reach is Reach.FACT or len(draft.finding.claims) == 1  # whatever it was taken for
        if is_fact and len(volume.documents) > 1:
            notes = notes_of(index, stop, rivals_in(index, volume.documents, draft.finding))
            quotes = Quotes(self._session.library.documents, volume.documents, notes)
            finding = with_disagreement(self._session.judge, draft.finding, quotes, request.intent.alone)
            self._writer.draft = draft.with_finding(finding)

    def _show(self, is_final: bool, *more: Stop) -> Show:
        consulted = {*self._ledger.consulted, *(stop.volume.signature for stop in more)}
        is_sure = len(consulted) == len(self._plan.volumes) or self._request.intent.reach is not Reach.FACT
        is_sure &= not (self._request.intent.scope and self._request.intent.reach is Reach.FACT)
        is_sure |= self._request.continued is not None
        return Show.NEVER if not is_final else Show.AT_ONCE if is_sure else Show.IF_SUPPORTED

    def _announce(self, stops: Sequence[Stop]) -> Work[None]:
        """Say what a long job will take. A caller that cannot answer at once asks again when the user has agreed."""
        session, reach = self._session, self._request.intent.reach
        if len(self._plan.volumes) == 1 or self._until_found:
            return
        if reach is Reach.SUMMARY or self._is_open:
            kept, reach = session.library.summaries.get, Reach.SUMMARY
            stops = [s for s in stops if any(kept(part.document, part_key(session, part)) is None for part in s.parts)]
        steps = sum(len(stop.parts) if reach is Reach.SUMMARY or reach.adds_up else 1 for stop in stops)
        prefilled, written = _STEP_TOKENS.get(Reach.EVERY if self._question.everything else reach, _OTHER_STEP_TOKENS)
        volumes = [stop.volume for stop in stops]
        seconds = session.backend.seconds(volumes, self._question.afresh, steps * prefilled, steps * written)
        if seconds >= LONG_JOB_S:
            with self._ledger.waiting():
                yield LongJob(page_count(stops), seconds)
            if self._question.asks_first:
                raise Cancelled

    def _warn(self, warnings: Sequence[str]) -> Work[None]:
        new = [warning for warning in warnings if warning not in self._warnings]
        self._warnings += new
        yield from map(Notice, new)

    def _own_up(self) -> None:
        """Absence is never reported from a part as if from the whole, and an answer from a stopped search says so."""
        coverage, finding, intent = self._ledger.coverage(), self._draft.finding, self._request.intent
        is_part = coverage.is_partial or bool(intent.scope and coverage.pages_read < coverage.pages_total)
        is_absent = finding.declines if intent.scope or intent.reach is not Reach.FACT else finding.is_empty
        if is_part and is_absent and not self._until_found and (finding.declines or not self._writer.has_shown):
            text = not_found(coverage.pages_read, coverage.pages_total)
            declined = Finding(text, (Claim(0, len(text), Verdict.DECLINED),), 0.0, finish=Finish.COMPLETE)
            self._writer.draft = replace(self._draft, finding=declined, source="")
        if not self._is_whole:
            self._warnings.append(f"It was stopped after {coverage.pages_read:,} pages, and rests on those alone.")

    def fall_back(self) -> None:
        """Keep what there is, without the model: a reply that was held back, or else the quotes."""
        notes = list(dict.fromkeys(self._consultation.notes if self._consultation else ()))
        if notes and (self._writer.draft is None or not self._writer.has_shown):
            listed = Finding().followed_by(STOPPED_EARLY, [as_quotation(note) for note in notes[:MOST_LISTED]])
            more = f"And {len(notes) - MOST_LISTED:,} more." * (len(notes) > MOST_LISTED)
            self._writer.draft = Draft(listed.followed_by(more, []))
        self._writer.has_shown = self._writer.draft is not None

    @property
    def has_quotes(self) -> bool:
        return self._consultation is not None and bool(self._consultation.notes)

    @property
    def _draft(self) -> Draft:
        assert self._writer.draft is not None
        return self._writer.draft

    @property
    def _is_pertinent(self) -> bool:
        finding = self._draft.finding
        if self._consultation is not None and self._consultation.drew_attention:
            finding = replace(finding, drew_attention=True)
        return finding.is_supported and finding.is_pertinent

    def exchanges(self) -> tuple[Exchange, ...]:
        """Give the answer's own, and then each consulted volume's if the question keeps them. One may be the first."""
        return self._draft.exchange, *self._ledger.exchanges.values()

    def turn(self, warnings: Sequence[str], unread_files: Sequence[str] = ()) -> Turn:
        request, draft, reply = self._request, self._draft, self._draft.reply
        earlier_thought = request.continued.evidence.thinking if request.continued else ""
        return Turn(
            question=request.text,
            answer=draft.finding.text,
            finish=draft.finding.finish if self._is_whole else Finish.STOPPED,
            dropped_turns=reply.dropped if reply else request.dropped,
            fingerprint=self._session.backend.fingerprint,
            answer_ids=draft.exchange.answer_ids,
            stats=self._ledger.stats(),
            evidence=replace(
                self._ledger.coverage(),
                claims=draft.finding.claims,
                warnings=(*warnings, *self._warnings),
                calculations=draft.finding.calculations,
                thinking="\n\n".join(filter(None, [earlier_thought, reply.thought.strip() if reply else ""])),
                unread_files=tuple(unread_files),
                inherited=request.inherited,
                is_pertinent=not self._until_found or self._is_pertinent,
                last_volume=draft.source,
                scope=tuple(extent.name for extent in request.intent.scope),
                understood=request.intent.alone if request.intent.alone != request.text else "",
                asked_all=self._question.everything,
                was_widened=self._question.widened,
            ),
        )
