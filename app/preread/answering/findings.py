"""The volumes' replies that have something to say make one answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from preread.backends.protocol import Generation
from preread.library.chats import Finish
from preread.library.evidence import Calculation, Claim, Verdict
from preread.retrieval.question_kinds import is_about_the_whole, needs_every_volume
from preread.text.terms import subject_terms

LEAST_CLOSENESS = 0.5  # the share of the question's words that must stand at a further finding's quote
MOST_BEHIND = 0.05  # how much less of them than at the closest one so far


class Gathering(Enum):
    ONE = auto()  # there is one volume, and its reply is the answer
    FACT = auto()  # the first supported reply, and any that is as close to the question
    EVERY = auto()  # each supported reply that bears on the question
    SUMMARY = auto()  # each reply, under the name of what it sums up


@dataclass(frozen=True)
class Worked:
    """Code has put this reply together from what the model chose, and has cited it."""

    text: str
    claims: tuple[Claim, ...]
    generation: Generation
    calculations: tuple[Calculation, ...] = ()


@dataclass(frozen=True)
class Finding:
    text: str
    claims: tuple[Claim, ...]
    closeness: float
    drew_attention: bool
    finish: Finish = Finish.STOPPED
    shares_words: bool = False  # with a passage, whatever the verifier has made of it

    @property
    def is_supported(self) -> bool:
        return any(claim.citations for claim in self.claims)

    @property
    def is_pertinent(self) -> bool:
        return self.closeness >= LEAST_CLOSENESS or (self.drew_attention and self.closeness > 0)

    @property
    def declines(self) -> bool:
        return not self.is_supported and any(claim.verdict is Verdict.DECLINED for claim in self.claims)


def gathering_for(question: str, volume_count: int) -> Gathering:
    if volume_count == 1:
        return Gathering.ONE
    if is_about_the_whole(question):
        return Gathering.SUMMARY
    return Gathering.EVERY if needs_every_volume(question) else Gathering.FACT


def has_something_to_say(gathering: Gathering, found: Finding, taken: Sequence[Finding], is_likeliest: bool) -> bool:
    """A small model quotes something from any text, so a citation alone counts only in the likeliest volume."""
    if gathering in (Gathering.ONE, Gathering.SUMMARY):
        return gathering is Gathering.ONE or bool(found.text)
    if not found.is_supported or any(_repeats(found, earlier, gathering) for earlier in taken):
        return False
    if gathering is Gathering.FACT and taken:
        return found.closeness >= max(LEAST_CLOSENESS, max(each.closeness for each in taken) - MOST_BEHIND)
    return is_likeliest or found.closeness >= LEAST_CLOSENESS or (found.drew_attention and not taken)


def _repeats(found: Finding, earlier: Finding, gathering: Gathering) -> bool:
    """Overlapping volumes hold the same page. Asked for every place, another document's like words are news."""

    def pages(finding: Finding) -> set[tuple[str, int]]:
        return {(citation.digest, citation.page) for claim in finding.claims for citation in claim.citations}

    if not subject_terms(found.text) <= subject_terms(earlier.text):
        return False
    return gathering is Gathering.FACT or pages(found) <= pages(earlier)


def moved(claims: Sequence[Claim], by: int) -> list[Claim]:
    return [replace(claim, start=claim.start + by, end=claim.end + by) for claim in claims]
