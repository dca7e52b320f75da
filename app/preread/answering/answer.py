"""One answer, from the volumes that its question needs, one after another."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from preread.answering.events import Consulting, Notice, Prepared, Prompt, TextArrived, Work
from preread.answering.findings import Finding, Gathering, has_something_to_say, moved
from preread.answering.focus import is_about_the_whole
from preread.answering.markers import page_runs
from preread.answering.planning import Plan, Volume
from preread.answering.reply import Reply, Request
from preread.answering.routing import needs_every_volume, route
from preread.answering.session import Held, Session
from preread.documents.sentences import has_ended
from preread.errors import PrereadError
from preread.library.chats import Finish, Stats, Turn
from preread.library.grounds import Claim, Grounds, Verdict
from preread.library.segments import Scope
from preread.units import format_count

if TYPE_CHECKING:
    from preread.engine.engine import Engine

NOT_FOUND_IN_PART = "The pages that were read hold no answer. The others may: read them all to be sure."
CUT_SHORT = "(That part was cut at its length limit.)"


@dataclass(frozen=True)
class Reach:
    """How far to read."""

    everything: bool = False  # every volume, whatever the question
    until_found: bool = False  # past the likeliest volumes, for as long as none has had anything to say
    afresh: bool = False  # prefill the documents, whatever is saved


@dataclass(frozen=True)
class _Heard:
    reply: Reply
    finding: Finding
    prepared: Prepared
    source: Sequence[int]  # the volume's tokens; none are kept of a reply that is not used


class Answer:
    """With `continued`, the request's `said` is that turn's last finding, which is written on in its own volume."""

    def __init__(self, session: Session, plan: Plan, request: Request, reach: Reach, continued: Turn | None = None):
        self._session, self._plan, self._request, self._reach = session, plan, request, reach
        self._continued, self._began = continued, time.perf_counter()
        self._text, self._last_start, self._shown_up_to = "", 0, 0
        self._claims: list[Claim] = []
        if continued is not None:
            self._volumes: Sequence[Volume] = [self._continued_volume(continued.grounds)]
            self._needed, self._gathering = 1, Gathering.ONE
            self._text = continued.answer[: continued.grounds.last_start]
            self._claims = [claim for claim in continued.grounds.claims if claim.end <= len(self._text)]
        else:
            found = route(session.library.words, plan, request.text, request.earlier[-1] if request.earlier else None)
            self._volumes, self._needed = found.ranked, len(found.ranked) if reach.everything else found.count
            self._gathering = _gathering(plan, request.text)
        self._heard: list[_Heard] = []
        self._taken: list[_Heard] = []
        self._first_token_s: float | None = None
        self._is_whole = False

    def _continued_volume(self, grounds: Grounds) -> Volume:
        volumes = self._plan.volumes
        is_alike = len(volumes) == 1 and {run.digest for run in grounds.read} <= {
            d.digest for d in volumes[0].documents
        }
        own = volumes if is_alike else [v for v in volumes if v.signature == grounds.last_volume]
        if not own:
            raise PrereadError("This answer cannot be continued, because its pages are read otherwise now. Ask again.")
        return own[0]

    @property
    def has_begun(self) -> bool:
        """Whether the user has been shown any of it."""
        return bool(self._taken)

    @property
    def _is_found(self) -> bool:
        return any(each.finding.is_pertinent for each in self._taken)

    def write(self) -> Work[None]:
        session, request = self._session, self._request
        for number, volume in enumerate(self._volumes):
            if number >= self._needed and (self._is_found or not self._reach.until_found):
                break
            reply = Reply(session.profile, request, volume)
            if reply.dropped > request.dropped:
                request = replace(request, dropped=reply.dropped)
                yield Notice(
                    f"This chat has outgrown its room, so the model no longer sees its first "
                    f"{format_count(reply.dropped, 'turn')}. It still sees the documents whole."
                )
            yield from self._consult(reply, number)
        self._is_whole = True
        if not self._taken:
            self.make_do()
            if self._text:
                yield self._arrived(self._text)

    def _consult(self, reply: Reply, number: int) -> Work[None]:
        """Its own frame, so that a volume's cache is let go before the next is restored."""
        session, waiting = self._session, time.perf_counter()
        engine = yield from session.load()
        if len(self._plan.volumes) > 1:
            count = self._needed if number < self._needed else len(self._volumes)
            yield Consulting(number + 1, count, page_runs(self._plan.pages_in([reply.volume])[1]))
        loaded = time.perf_counter()
        held, prepared = yield from session.prepare(reply.volume, self._reach.afresh)
        self._began += (loaded if self._reach.afresh else time.perf_counter()) - waiting
        shown: list[str] = []
        try:
            yield from self._relay(reply, engine, held, shown)
        finally:
            held.cache.rewind(held.turns_end)
            if reply.times:
                self._judge(reply, held, prepared, is_shown=bool(shown))
        if not shown and self._taken and self._taken[-1].reply is reply and (news := self._news()):
            yield self._arrived(news)

    def _relay(self, reply: Reply, engine: "Engine", held: Held, shown: list[str]) -> Iterator[TextArrived]:
        """Where a reply may yet be passed over, its first sentence is held back until that has a citation."""
        is_sure = self._gathering in (Gathering.ONE, Gathering.SUMMARY)
        waiting, is_judged = "", bool(self._taken)
        for piece in reply.write(engine, held):
            if not is_sure and not is_judged and piece[0].isspace() and has_ended(waiting):
                is_sure, is_judged = self._would_take(self._finding(reply, held, waiting)), True
            waiting += piece
            if is_sure:
                shown.append(waiting if shown else self._lead(reply.volume) + waiting)
                waiting = ""
                yield self._arrived(shown[-1])

    def _arrived(self, text: str) -> TextArrived:
        if self._first_token_s is None:
            self._first_token_s = time.perf_counter() - self._began
        return TextArrived(text)

    def _lead(self, volume: Volume) -> str:
        """What stands between the answer so far and this volume's finding."""
        lead = "\n\n" if self._taken else ""
        if self._taken and self._taken[-1].finding.finish is Finish.LENGTH:
            lead = f"…\n\n{CUT_SHORT}\n\n"
        if self._gathering is Gathering.SUMMARY:
            lead += f"**{page_runs(self._plan.pages_in([volume])[1])}:**\n\n"
        return lead

    def _finding(self, reply: Reply, held: Held, text: str) -> Finding:
        claims = reply.claims(held, text)
        closeness = 1.0 if is_about_the_whole(self._request.text) else reply.closeness(held, claims)
        return Finding(text, tuple(claims), closeness, reply.drew_attention, reply.finish)

    def _would_take(self, finding: Finding) -> bool:
        if self._reach.until_found and not finding.is_pertinent:
            return False
        return has_something_to_say(self._gathering, finding, [each.finding for each in self._taken], not self._heard)

    def _judge(self, reply: Reply, held: Held, prepared: Prepared, is_shown: bool) -> None:
        is_wanted, text = is_shown or self._gathering is Gathering.ONE, reply.text
        try:
            finding = self._finding(reply, held, text)
        except BaseException:  # Ctrl+C comes at any moment, and what was said is then kept without citations
            unchecked = Finding(text, (Claim(0, len(text), Verdict.UNSUPPORTED),) if text else (), 0.0, False)
            self._heard.append(_Heard(reply, unchecked, prepared, held.chain.ids))
            if is_wanted:
                self._take(self._heard[-1])
            raise
        is_taken = is_wanted or (reply.finish is not Finish.STOPPED and self._would_take(finding))
        self._heard.append(_Heard(reply, finding, prepared, held.chain.ids if is_taken or not self._heard else ()))
        if is_taken:
            self._take(self._heard[-1])

    def _take(self, heard: _Heard) -> None:
        self._shown_up_to = len(self._text)
        self._text += self._lead(heard.reply.volume)
        self._last_start = len(self._text)
        self._text += heard.finding.text
        self._claims += moved(heard.finding.claims, self._last_start)
        self._taken.append(heard)

    def _news(self) -> str:
        """The last finding, which has not streamed."""
        return "" if self._continued is not None else self._text[self._shown_up_to :]

    def make_do(self) -> None:
        """If no volume had anything to say, the likeliest one's reply stands, but not to report absence from a part."""
        if self._taken or not self._heard:
            return
        heard = self._heard[0]
        if len(self._heard) < len(self._volumes) and (heard.finding.denies or not heard.finding.text):
            claims = (Claim(0, len(NOT_FOUND_IN_PART), Verdict.DECLINED),)
            heard = replace(heard, finding=Finding(NOT_FOUND_IN_PART, claims, 0.0, False, Finish.COMPLETE))
        self._take(heard)

    def prompts(self) -> tuple[Prompt, ...]:
        """Of each finding."""
        return tuple(Prompt((*each.source, *each.reply.chat_ids), tuple(each.reply.ids)) for each in self._taken)

    def turn(self, warnings: Sequence[str], unread_files: Sequence[str] = ()) -> Turn:
        last, plan = self._taken[-1], self._plan
        if self._continued is not None and len(plan.volumes) > 1:
            grounds = self._continued.grounds
        else:
            read = [each.reply.volume for each in self._heard]
            pages, runs = plan.pages_in(read)
            total = sum(document.page_count for document in plan.documents)
            is_subset = plan.volumes[0].scope is not Scope.COLLECTION
            grounds = Grounds(pages, total, (), (), runs, len(read), len(plan.volumes), is_subset)
        grounds = replace(
            grounds,
            claims=tuple(self._claims),
            warnings=tuple(warnings),
            unread_files=tuple(unread_files),
            inherited=self._request.inherited,
            is_pertinent=not self._reach.until_found or self._is_found,
            last_volume=last.reply.volume.signature,
            last_start=self._last_start,
        )
        is_cut = last.finding.finish is Finish.LENGTH
        finish = Finish.STOPPED if not self._is_whole else Finish.LENGTH if is_cut else Finish.COMPLETE
        dropped, ids = max(each.reply.dropped for each in self._heard), tuple(last.reply.ids)
        stats = self._stats()
        return Turn(self._request.text, self._text, finish, dropped, self._session.fingerprint, ids, stats, grounds)

    def _stats(self) -> Stats:
        replies, prepared = [each.reply for each in self._heard], [each.prepared for each in self._heard]
        prefilled = sum(each.prefilled_tokens for each in prepared) + sum(reply.prefilled for reply in replies)
        decoding_s = sum(reply.times[-1] - reply.times[0] for reply in replies)
        first = self._first_token_s
        return Stats(
            cached_tokens=sum(reply.volume.tokens + len(reply.chat_ids) for reply in replies) - prefilled,
            prefilled_tokens=prefilled + sum(reply.looked for reply in replies),
            generated_tokens=sum(len(reply.ids) - len(self._request.said) for reply in replies),
            restore_s=sum(each.restore_s for each in prepared),
            first_token_s=replies[-1].times[0] - self._began if first is None else first,
            decode_tokens_per_s=sum(len(reply.times) - 1 for reply in replies) / decoding_s if decoding_s else 0.0,
            saved_s=sum(each.saved_s for each in prepared),
            focus_s=sum(reply.focus_s for reply in replies),
            focus_tokens=sum(reply.focus_tokens for reply in replies),
        )


def _gathering(plan: Plan, question: str) -> Gathering:
    if len(plan.volumes) == 1:
        return Gathering.ONE
    if is_about_the_whole(question):
        return Gathering.SUMMARY
    return Gathering.EVERY if needs_every_volume(question) else Gathering.FACT
