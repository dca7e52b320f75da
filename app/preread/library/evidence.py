"""An answer rests on evidence. It is kept with the turn, so a chat keeps its citations when a document goes."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum

POSSIBLY = "possibly"  # begins a caveat that the page gives, and the figure's own table does not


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
    """A claim is a sentence of an answer."""

    start: int  # in the answer's text
    end: int
    verdict: Verdict
    citations: tuple[Citation, ...] = ()
    missing: tuple[str, ...] = ()  # its numbers and quotations that stand nowhere in the documents
    contradicted_by: tuple[Citation, ...] = ()  # the passages that say otherwise
    caveat: str = ""  # what its source adds and it leaves out, such as "in thousands"
    is_checked: bool = True  # false where the answer was stopped before its turn came

    @property
    def passages(self) -> tuple[Citation, ...]:
        return self.citations + self.contradicted_by


@dataclass(frozen=True)
class Calculation:
    """The model wrote the expression, and code worked it out."""

    expression: str
    value: float | str  # a date is written as in ISO 8601
    unit: str = ""  # with its scale, such as "$ million"


@dataclass(frozen=True)
class PageRun:
    file: str
    first: int
    last: int
    unit: str
    digest: str


@dataclass(frozen=True)
class Evidence:
    pages_read: int
    pages_total: int
    claims: tuple[Claim, ...] = ()
    warnings: tuple[str, ...] = ()  # of documents that were no longer what their files are
    read: tuple[PageRun, ...] = ()
    volumes_read: int = 1
    volumes_total: int = 1
    is_subset: bool = False  # only some of the collection's documents were asked, and the totals are theirs
    is_pertinent: bool = True  # what it cites bears on the question; judged for a table's cells alone
    last_volume: str = ""  # identifies the volume or the quotes that the model wrote the answer from
    last_start: int = 0  # formats 1 to 3 joined the replies of volumes, and the last one starts here
    inherited: tuple[str, ...] | None = None  # the contents behind the earlier turns that it saw; None: all of theirs
    unread_files: tuple[str, ...] = ()  # of watched folders
    calculations: tuple[Calculation, ...] = ()
    thinking: str = ""
    scope: tuple[str, ...] = ()  # the documents, chapters or pages that the question was narrowed to
    understood: str = ""  # the question as it would be put without the chat, where that differs
    asked_all: bool = False
    was_widened: bool = False

    @property
    def is_stated(self) -> bool:
        """Say whether it does not open by saying that the documents hold no answer."""
        return not self.claims or self.claims[0].verdict is not Verdict.DECLINED

    @property
    def is_partial(self) -> bool:
        return self.volumes_read < self.volumes_total

    @property
    def citations(self) -> list[Citation]:
        """Give each citation once, in the order of the answer. Those that contradict it are among them."""
        return list(dict.fromkeys(citation for claim in self.claims for citation in claim.passages))

    @property
    def support(self) -> list[Citation]:
        return list(dict.fromkeys(citation for claim in self.claims for citation in claim.citations))

    @property
    def sources(self) -> set[str]:
        """Give the contents that its words may come from: those cited, or all those consulted if a part cites none."""
        is_traced = bool(self.claims) and all(claim.verdict is not Verdict.UNSUPPORTED for claim in self.claims)
        is_traced &= not (self.thinking or self.scope)  # a scope has the words of headings
        return {citation.digest for citation in self.citations} | {run.digest for run in self.read if not is_traced}

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Evidence":
        saved = json.loads(text)
        claims = (
            Claim(
                start=claim["start"],
                end=claim["end"],
                verdict=Verdict(claim["verdict"]),
                citations=tuple(Citation(**citation) for citation in claim["citations"]),
                missing=tuple(claim["missing"]),
                contradicted_by=tuple(Citation(**citation) for citation in claim.get("contradicted_by", ())),
                caveat=claim.get("caveat", ""),
                is_checked=claim.get("is_checked", True),
            )
            for claim in saved["claims"]
        )
        read = tuple(PageRun(**run) for run in saved["read"])
        lists = {name: tuple(value) for name, value in saved.items() if isinstance(value, list)}
        calculations = tuple(Calculation(**each) for each in saved.get("calculations", ()))
        return cls(**saved | lists | {"claims": tuple(claims), "read": read, "calculations": calculations})


@dataclass(frozen=True)
class Checked:
    """A text of the user's own has been verified. Its claims' spans lie in `answer`, as a turn's do."""

    answer: str
    evidence: Evidence
