"""What an answer rests on. It is kept with the turn, so a chat keeps its citations when a document goes."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum


class Verdict(StrEnum):
    CITED = "cited"
    UNSUPPORTED = "unsupported"
    DECLINED = "declined"  # it says that the documents do not hold the answer


@dataclass(frozen=True)
class Citation:
    digest: str  # of the document's content
    file: str
    page: int
    label: str
    quote: str  # exactly as the page's text has it
    start: int  # where it stands in that text
    unit: str = "page"  # or "slide" or "section"


@dataclass(frozen=True)
class Claim:
    """A sentence of an answer."""

    start: int  # in the answer's text
    end: int
    verdict: Verdict
    citations: tuple[Citation, ...] = ()
    missing: tuple[str, ...] = ()  # its numbers and quotations that stand nowhere in the documents


@dataclass(frozen=True)
class Grounds:
    pages_read: int
    pages_total: int
    claims: tuple[Claim, ...] = ()
    warnings: tuple[str, ...] = ()  # of documents that were no longer what their files are

    @property
    def citations(self) -> list[Citation]:
        """Each once, in the order of the answer."""
        return list(dict.fromkeys(citation for claim in self.claims for citation in claim.citations))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Grounds":
        saved = json.loads(text)
        claims = (
            Claim(
                claim["start"],
                claim["end"],
                Verdict(claim["verdict"]),
                tuple(Citation(**citation) for citation in claim["citations"]),
                tuple(claim["missing"]),
            )
            for claim in saved["claims"]
        )
        return cls(saved["pages_read"], saved["pages_total"], tuple(claims), tuple(saved["warnings"]))
