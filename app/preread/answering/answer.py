"""An answer comes from the volumes that its question needs, one after another."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from preread.answering.findings import Finding, Gathering, gathering_for, has_something_to_say, moved
from preread.answering.loops import LOOP_NOTE
from preread.answering.reply import Reply
from preread.answering.request import Request
from preread.answering.review import Review
from preread.answering.session import Session
from preread.backends.protocol import OpenVolume
from preread.citations.judge import Judge
from preread.errors import PrereadError
from preread.events import Consulting, Exchange, Notice, Prepared, TextArrived, TextReplaced, ThoughtArrived, Work
from preread.export.markers import page_runs
from preread.library.chats import Finish, Stats, Turn
from preread.library.evidence import Claim, Evidence, Verdict
from preread.library.segments import Scope
from preread.retrieval.index import PassageIndex
from preread.retrieval.routing import route
from preread.text.sentences import has_ended
from preread.units import format_count
from preread.volumes.planning import Plan, Volume

NOT_FOUND_IN_PART = "The pages that were read hold no answer. The others may: read them all to be sure."
CUT_SHORT = "(That part was cut at its length limit.)"


@dataclass(frozen=True)
class _Consulted:
    reply: Reply
    finding: Finding
    prepared: Prepared
    prompt_tokens: int
    prefilled_tokens: int  # of those, the volume's among them
    exchange: Exchange  # empty for a reply that cannot be used


class Answer:
    def __init__(
        self,
        session: Session,
        plan: Plan,
        request: Request,
        *,
        everything: bool,  # consult every volume, whatever the question
        afresh: bool,  # prefill the documents, whatever is saved
        until_found: bool = False,  # go past the likeliest volumes, for as long as none has had anything to say
        continued: Turn | None = None,  # its last finding is written on, in the volume that it came from
    ) -> None:
        self._session, self._plan, self._request = session, plan, request
        self._afresh, self._until_found, self._continued = afresh, until_found, continued
        self._began = time.perf_counter()
        self._text, self._last_start = "", 0
        self._claims: list[Claim] = []
        if continued is not None:
            self._volumes: Sequence[Volume] = [_continued_volume(plan, continued.evidence)]
            self._needed, self._gathering = 1, Gathering.ONE
            self._text = continued.answer[: continued.evidence.last_start]
            self._claims = [claim for claim in continued.evidence.claims if claim.end <= len(self._text)]
        else:
            found = route(session.library.words, plan, request.text, request.earlier[-1] if request.earlier else None)
            self._volumes, self._needed = found.ranked, len(found.ranked) if everything else found.count
            self._gathering = gathering_for(request.text, len(plan.volumes))
        self._consulted: list[_Consulted] = []
        self._taken: list[_Consulted] = []
        self._first_token_s: float | None = None
        self._is_whole = False
        self._shown = continued.answer if continued else ""

    @property
    def has_begun(self) -> bool:
        """Say whether the user has been shown any of it."""
        return bool(self._taken)

    @property
    def _is_found(self) -> bool:
        return any(each.finding.is_pertinent for each in self._taken)

    def write(self) -> Work[None]:
        request = self._request
        for number, volume in enumerate(self._volumes):
            if number >= self._needed and (self._is_found or not self._until_found):
                break
            reply = Reply(self._session.backend, request, volume)
            if reply.dropped > request.dropped:
                request = replace(request, dropped=reply.dropped)
                yield Notice(
                    f"This chat has outgrown its room, so the model no longer sees its first "
                    f"{format_count(reply.dropped, 'turn')}. It still sees the documents whole."
                )
            yield from self._consult(reply, number)
        self._is_whole = True
        if not self._taken:
            self.fall_back()
            yield from self._catch_up()

    def _consult(self, reply: Reply, number: int) -> Work[None]:
        """Ask one volume. Its cache is let go with this frame, before the next is restored."""
        backend, indexes, waiting = self._session.backend, self._session.indexes, time.perf_counter()
        yield from backend.load()
        if len(self._plan.volumes) > 1:
            count = self._needed if number < self._needed else len(self._volumes)
            yield Consulting(number + 1, count, page_runs(reply.volume.page_runs))
        loaded, shown_before = time.perf_counter(), self._shown
        with (yield from backend.open(reply.volume, self._afresh)) as opened:
            prepared, indexing, is_new = opened.prepared, time.perf_counter(), opened.text not in indexes
            index, ready = indexes.of(opened.text), time.perf_counter()
            if is_new and prepared.saved_s:  # otherwise it is part of a prefill
                prepared = replace(prepared, restore_s=prepared.restore_s + ready - indexing)
            self._began += (loaded if self._afresh else ready) - waiting
            review = None
            try:
                yield from self._relay(reply, opened, index)
                review = Review(self._session.judge, reply, opened, index)
                yield from review.run()
            finally:  # Ctrl+C comes at any moment, and what was said is then kept, checked or not
                if reply.times:
                    is_written, review = review is not None, review or Review(self._session.judge, reply, opened, index)
                    try:
                        if not is_written:
                            review.run_briefly()
                    finally:
                        self._record(reply, review, prepared, is_shown=self._shown != shown_before)
        if reply.has_looped and self._taken and self._taken[-1].reply is reply:
            yield Notice(LOOP_NOTE)
        yield from self._catch_up()

    def _relay(self, reply: Reply, opened: OpenVolume, index: PassageIndex) -> Iterator[TextArrived | ThoughtArrived]:
        """Where a reply may yet be passed over, its first sentence is held back until its words have been found."""
        is_sure = self._gathering in (Gathering.ONE, Gathering.SUMMARY)
        waiting, lead, is_judged = "", self._lead(reply.volume), bool(self._taken)
        for event in reply.write(opened, index):
            if isinstance(event, ThoughtArrived):
                yield event
                continue
            if not is_sure and not is_judged and event.text[0].isspace() and has_ended(waiting):
                # No model is asked, so that the first token waits for none.
                is_sure, is_judged = (
                    self._would_take(Review(Judge(), reply, opened, index, waiting).run_briefly()),
                    True,
                )
            waiting += event.text
            if is_sure:
                yield self._arrived(lead + waiting)
                waiting = lead = ""

    def _catch_up(self) -> Iterator[TextArrived | TextReplaced]:
        """Make what has been shown the answer so far."""
        if not self._text.startswith(self._shown.rstrip()):
            self._shown = self._text
            yield TextReplaced(self._text)
        elif unseen := self._text[len(self._shown) :]:
            yield self._arrived(unseen)

    def _arrived(self, text: str) -> TextArrived:
        if self._first_token_s is None:
            self._first_token_s = time.perf_counter() - self._began
        self._shown += text
        return TextArrived(text)

    def _lead(self, volume: Volume) -> str:
        """Give what stands between the answer so far and this volume's finding."""
        lead = "\n\n" if self._taken else ""
        if self._taken and self._taken[-1].finding.finish is Finish.LENGTH:
            lead = f"…\n\n{CUT_SHORT}\n\n"
        if self._gathering is Gathering.SUMMARY:
            lead += f"**{page_runs(volume.page_runs)}:**\n\n"
        return lead

    def _would_take(self, finding: Finding) -> bool:
        if self._until_found and not finding.is_pertinent:
            return False
        taken = [each.finding for each in self._taken]
        return has_something_to_say(self._gathering, finding, taken, is_likeliest=not self._consulted)

    def _record(self, reply: Reply, review: Review, prepared: Prepared, is_shown: bool) -> None:
        """What has been shown stays, unless it turns out to report absence from one volume of several."""
        finding, exchange = review.finding(), review.generation.exchange
        is_taken = self._gathering is Gathering.ONE or (
            is_shown and (self._gathering is Gathering.SUMMARY or not finding.declines)
        )
        is_taken = is_taken or (reply.finish is not Finish.STOPPED and self._would_take(finding))
        consulted = _Consulted(
            reply=reply,
            finding=finding,
            prepared=prepared,
            prompt_tokens=len(exchange.prompt_ids)
            + (reply.volume.tokens if reply.worked and reply.worked.calculations else 0),
            prefilled_tokens=prepared.prefilled_tokens + review.generation.prefilled_tokens,
            exchange=exchange if is_taken or not self._consulted else Exchange((), ()),
        )
        self._consulted.append(consulted)
        if is_taken:
            self._take(consulted)

    def _take(self, consulted: _Consulted) -> None:
        self._text += self._lead(consulted.reply.volume)
        self._last_start = len(self._text)
        self._text += consulted.finding.text
        self._claims += moved(consulted.finding.claims, self._last_start)
        self._taken.append(consulted)

    def fall_back(self) -> None:
        """If no volume had anything to say, the likeliest one's reply stands, but not to report absence from a part."""
        if self._taken or not self._consulted:
            return
        first = self._consulted[0]
        finding, is_over = first.finding, self._is_whole and first.finding.finish is Finish.COMPLETE
        is_empty = (
            finding.declines or not finding.text or (is_over and not finding.is_supported and not finding.shares_words)
        )
        if is_empty and len(self._consulted) < len(self._volumes):
            claims = (Claim(0, len(NOT_FOUND_IN_PART), Verdict.DECLINED),)
            first = replace(first, finding=Finding(NOT_FOUND_IN_PART, claims, 0.0, False, Finish.COMPLETE))
        self._take(first)

    def exchanges(self) -> tuple[Exchange, ...]:
        return tuple(each.exchange for each in self._taken)

    def turn(self, warnings: Sequence[str], unread_files: Sequence[str] = ()) -> Turn:
        last = self._taken[-1]
        is_cut = last.finding.finish is Finish.LENGTH
        earlier_thought = self._continued.evidence.thinking if self._continued else ""
        return Turn(
            question=self._request.text,
            answer=self._text,
            finish=Finish.STOPPED if not self._is_whole else Finish.LENGTH if is_cut else Finish.COMPLETE,
            dropped_turns=max(each.reply.dropped for each in self._consulted),
            fingerprint=self._session.backend.fingerprint,
            answer_ids=last.exchange.answer_ids,
            stats=_stats(self._consulted, self._first_token_s or self._consulted[-1].reply.times[0] - self._began),
            evidence=replace(
                self._coverage(),
                claims=tuple(self._claims),
                warnings=(*warnings, *[LOOP_NOTE][: any(each.reply.has_looped for each in self._taken)]),
                calculations=tuple(
                    c for each in self._taken if each.reply.worked for c in each.reply.worked.calculations
                ),
                thinking="\n\n".join(
                    filter(None, [earlier_thought, *(each.reply.thought.strip() for each in self._taken)])
                ),
                unread_files=tuple(unread_files),
                inherited=self._request.inherited,
                is_pertinent=not self._until_found or self._is_found,
                last_volume=last.reply.volume.signature,
                last_start=self._last_start,
            ),
        )

    def _coverage(self) -> Evidence:
        plan = self._plan
        if self._continued is not None and len(plan.volumes) > 1:
            return self._continued.evidence
        pages, runs = plan.pages_in(each.reply.volume for each in self._consulted)
        return Evidence(
            pages_read=pages,
            pages_total=sum(document.page_count for document in plan.documents),
            read=runs,
            volumes_read=len(self._consulted),
            volumes_total=len(plan.volumes),
            is_subset=plan.volumes[0].scope is not Scope.COLLECTION,
        )


def _continued_volume(plan: Plan, evidence: Evidence) -> Volume:
    first, *others = plan.volumes
    if not others and {run.digest for run in evidence.read} <= {document.digest for document in first.documents}:
        return first
    if found := next((volume for volume in plan.volumes if volume.signature == evidence.last_volume), None):
        return found
    raise PrereadError("This answer cannot be continued, because its pages are read otherwise now. Ask again.")


def _stats(consulted: Sequence[_Consulted], first_token_s: float) -> Stats:
    replies, prefilled = [each.reply for each in consulted], sum(each.prefilled_tokens for each in consulted)
    decoding_s = sum(reply.times[-1] - reply.times[0] for reply in replies)
    return Stats(
        cached_tokens=sum(each.prompt_tokens for each in consulted) - prefilled,
        prefilled_tokens=prefilled + sum(reply.probed_tokens for reply in replies),
        generated_tokens=sum(reply.generated_tokens for reply in replies),
        restore_s=sum(each.prepared.restore_s for each in consulted),
        first_token_s=first_token_s,
        decode_tokens_per_s=sum(len(reply.times) - 1 for reply in replies) / decoding_s if decoding_s else 0.0,
        saved_s=sum(each.prepared.saved_s for each in consulted),
        focus_s=sum(reply.focus_s for reply in replies),
        focus_tokens=sum(reply.focus_tokens for reply in replies),
    )
