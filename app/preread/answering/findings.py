"""A finding is a reply that has been verified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from preread.backends.protocol import Generation
from preread.library.chats import Finish
from preread.library.evidence import Calculation, Claim, Verdict
from preread.library.summaries import Note

LEAST_CLOSENESS = 0.5  # the share of the question's words that must stand at a quote for it to bear on the question


@dataclass(frozen=True)
class Worked:
    """Code has put this reply together from what the model chose, and has cited it."""

    text: str
    claims: tuple[Claim, ...]
    generation: Generation
    calculations: tuple[Calculation, ...] = ()


@dataclass(frozen=True)
class Finding:
    text: str = ""
    claims: tuple[Claim, ...] = ()
    closeness: float = 1.0
    drew_attention: bool = False
    finish: Finish = Finish.STOPPED
    shares_words: bool = False  # with a passage, whatever the verifier has made of it
    calculations: tuple[Calculation, ...] = ()

    @property
    def is_supported(self) -> bool:
        return any(claim.citations for claim in self.claims)

    @property
    def is_pertinent(self) -> bool:
        return self.closeness >= LEAST_CLOSENESS or (self.drew_attention and self.closeness > 0)

    @property
    def declines(self) -> bool:
        return not self.is_supported and any(claim.verdict is Verdict.DECLINED for claim in self.claims)

    @property
    def is_empty(self) -> bool:
        """Say whether it tells nothing from the documents."""
        is_idle = self.finish is Finish.COMPLETE and not self.is_supported and not self.shares_words
        return self.declines or not self.text or is_idle

    @property
    def notes(self) -> list[Note]:
        return [Note(self.text[c.start : c.end], c.citations) for c in self.claims if c.citations]

    def followed_by(self, lead: str, notes: Sequence[Note]) -> "Finding":
        """Add a paragraph of Preread's own, and under it a list of these notes, each with its citations."""
        text, claims = "\n\n".join(filter(None, [self.text, lead])), list(self.claims)
        text += "\n" * bool(text and notes)
        for note in notes:
            text += f"{chr(10) * bool(text)}- {note.text}"
            claims.append(Claim(len(text) - len(note.text), len(text), Verdict.CITED, note.citations))
        return replace(self, text=text, claims=tuple(claims))
