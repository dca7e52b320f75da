"""Results have the fields of the commands' JSON, which is made from them. docs/commands.md says what each means."""

from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Literal

from preread.export.markers import NOT_STATED
from preread.export.values import value_of
from preread.library.cells import Cell
from preread.library.chats import Stats as Stats
from preread.library.chats import Turn
from preread.library.documents import Document
from preread.library.evidence import Checked, Evidence
from preread.library.evidence import Citation as CitedPassage
from preread.text.columns import ColumnType


@dataclass(frozen=True)
class Citation:
    file: str
    page: int
    label: str
    unit: str
    quote: str


@dataclass(frozen=True)
class Claim:
    text: str
    start: int
    end: int
    verdict: Literal["cited", "unsupported", "declined"]
    citations: list[int]
    missing: list[str]
    contradicted_by: list[int] = field(default_factory=list)
    caveat: str = ""
    checked: bool = True


@dataclass(frozen=True)
class Calculation:
    expression: str
    value: float | str
    unit: str


@dataclass(frozen=True)
class Coverage:
    pages_read: int
    pages_total: int


@dataclass(frozen=True)
class VolumeCount:
    read: int
    total: int


@dataclass(frozen=True)
class PageRun:
    file: str
    first: int
    last: int


@dataclass(frozen=True)
class _Said:
    question: str
    answer: str
    finish: Literal["complete", "length", "stopped"]
    dropped_turns: int
    citations: list[Citation]
    claims: list[Claim]
    coverage: Coverage
    volumes: VolumeCount
    read: list[PageRun]
    warnings: list[str]
    unread_files: list[str]
    stats: Stats
    calculations: list[Calculation] = field(default_factory=list, kw_only=True)
    thinking: str = field(default="", kw_only=True)
    scope: list[str] = field(default_factory=list, kw_only=True)
    understood_as: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Answer(_Said):
    chat: str
    stated: bool = True


@dataclass(frozen=True)
class CheckResult:
    text: str
    claims: list[Claim]
    citations: list[Citation]
    coverage: Coverage
    warnings: list[str]


@dataclass(frozen=True)
class SearchResult:
    query: str
    hits: list[Citation]
    warnings: list[str]


@dataclass(frozen=True)
class Row(_Said):
    """A row is one document's answer to one question."""

    file: str
    stated: bool
    unsupported_answer: str | None = None  # the model's words, where the answer is "not stated"
    chat: None = None
    type: str = "text"
    value: float | str | bool | None = None  # a date is written as in ISO 8601
    unit: str = ""
    bound: str = ""
    no_value_because: str = ""


@dataclass(frozen=True)
class FailedRow:
    file: str
    question: str
    error: str


@dataclass(frozen=True)
class DocumentInfo:
    file: str
    pages: int
    unit: str
    warnings: list[str]
    older_reader: bool = False


@dataclass(frozen=True)
class FailedFile:
    file: str
    reason: str


@dataclass(frozen=True)
class AddResult:
    collection: str
    documents: list[DocumentInfo]
    failed: list[FailedFile]
    tokens: int
    volumes: int
    prefilled_tokens: int
    cache_bytes: int


@dataclass(frozen=True)
class ChatInfo:
    id: str
    title: str
    turns: int


@dataclass(frozen=True)
class CollectionInfo:
    name: str
    documents: list[DocumentInfo]
    chats: list[ChatInfo]
    watched: list[str]
    cache_bytes: int


@dataclass(frozen=True)
class RereadResult:
    collection: str
    changed: list[str]
    unchanged: list[str]
    failed: list[FailedFile]
    seconds: float


@dataclass(frozen=True)
class RemoveResult:
    collection: str
    removed: list[str]
    quoting_chats: list[str]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Export:
    collection: str
    chat: str
    turns: list[Answer]
    output: str | None
    markdown: str


@dataclass(frozen=True)
class Text:
    """This is the next piece of an answer, or with `replaces` a corrected answer in place of all pieces so far."""

    text: str
    replaces: bool = False


@dataclass(frozen=True)
class Notice:
    """The user should know this, such as that a file was refused or a cache is made again."""

    message: str


@dataclass(frozen=True)
class Progress:
    """This says what is being done, in one line that the next replaces."""

    message: str


def answer_of(turn: Turn, chat: str) -> Answer:
    return Answer(**vars(_said(turn)), chat=chat, stated=bool(turn.answer) and turn.evidence.is_stated)


def result_of(checked: Checked) -> CheckResult:
    evidence = checked.evidence
    return CheckResult(
        text=checked.answer,
        claims=_claims(checked.answer, evidence),
        citations=_citations(evidence),
        coverage=Coverage(evidence.pages_read, evidence.pages_total),
        warnings=list(evidence.warnings),
    )


def row_of(cell: Cell, column_type: ColumnType) -> Row:
    taken = value_of(cell, column_type)
    plain = taken.value.isoformat() if isinstance(taken.value, date) else taken.value
    row = Row(
        **vars(_said(cell.turn)),
        file=cell.document.name,
        stated=cell.is_stated,
        type=column_type.value,
        value=float(plain) if isinstance(plain, Decimal) else plain,
        unit=taken.full_unit,
        bound=taken.bound,
        no_value_because=taken.reason,
    )
    return (
        row if row.stated else replace(row, answer=NOT_STATED, citations=[], claims=[], unsupported_answer=row.answer)
    )


def citation_of(cited: CitedPassage) -> Citation:
    return Citation(cited.file, cited.page, cited.label, cited.unit, cited.quote)


def info_of(document: Document) -> DocumentInfo:
    warnings = list(document.warnings)
    return DocumentInfo(document.name, document.page_count, document.unit.value, warnings, document.has_older_reader)


def _said(turn: Turn) -> _Said:
    evidence = turn.evidence
    return _Said(
        question=turn.question,
        answer=turn.answer,
        finish=turn.finish.value,
        dropped_turns=turn.dropped_turns,
        citations=_citations(evidence),
        claims=_claims(turn.answer, evidence),
        coverage=Coverage(evidence.pages_read, evidence.pages_total),
        volumes=VolumeCount(evidence.volumes_read, evidence.volumes_total),
        read=[PageRun(run.file, run.first, run.last) for run in evidence.read],
        warnings=list(evidence.warnings),
        unread_files=list(evidence.unread_files),
        stats=turn.stats,
        calculations=[Calculation(**vars(each)) for each in evidence.calculations],
        thinking=evidence.thinking,
        scope=list(evidence.scope),
        understood_as=evidence.understood or turn.question,
    )


def _citations(evidence: Evidence) -> list[Citation]:
    return list(map(citation_of, evidence.citations))


def _claims(text: str, evidence: Evidence) -> list[Claim]:
    citations = evidence.citations
    return [
        Claim(
            text=text[claim.start : claim.end],
            start=claim.start,
            end=claim.end,
            verdict=claim.verdict.value,
            citations=[citations.index(citation) for citation in claim.citations],
            missing=list(claim.missing),
            contradicted_by=[citations.index(citation) for citation in claim.contradicted_by],
            caveat=claim.caveat,
            checked=claim.is_checked,
        )
        for claim in evidence.claims
    ]
