"""Citations and doubts are written into an answer, for the window, the clipboard, the terminal and export."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Protocol

from preread.citations.claims import CODE_BLOCK
from preread.export.markdown import inert
from preread.library.cells import Cell
from preread.library.chats import Finish, Turn
from preread.library.evidence import Checked, Citation, Claim, Evidence, PageRun, Verdict
from preread.units import format_count, format_ranges

NOT_STATED = "not stated"
_MOST_FILES = 3  # that one line names


def marked(turn: Turn | Checked, marker: Callable[[Claim], str]) -> str:
    """Give the answer with each claim's marker behind it."""
    text = turn.answer
    for claim in reversed(turn.evidence.claims):
        if mark := marker(claim):
            fence = re.search(r"\n([ \t]*)(?:```+|~~~+)$", text[: claim.end])
            gap = f"\n\n{fence[1]}" if fence else " "  # a fence stands alone on its line
            text = f"{text[: claim.end]}{gap}{mark}{text[claim.end :]}"
    return text


def doubt(claim: Claim) -> str:
    """Say why the claim has no support, or nothing if it has or needs none. Contradicting passages are to follow."""
    if claim.verdict is not Verdict.UNSUPPORTED:
        return ""
    if claim.contradicted_by or not claim.is_checked:
        return "contradicted by" if claim.contradicted_by else "not checked"
    return f"not in the documents: {', '.join(claim.missing)}" if claim.missing else "no support found"


def tally(evidence: Evidence) -> str:
    """Count the sentences by what was found of them."""
    supported = sum(claim.verdict is Verdict.CITED for claim in evidence.claims)
    contradicted = sum(bool(claim.contradicted_by) for claim in evidence.claims)
    others = len(evidence.claims) - supported - contradicted
    return f"{supported:,} supported, {contradicted:,} contradicted, {others:,} not found"


def doubts(turn: Turn) -> list[str]:
    """Give a line for each sentence that is doubted or needs a caveat."""
    lines, citations = [], turn.evidence.citations
    for claim in turn.evidence.claims:
        against = "".join(f" [{_prefix(turn)}{citations.index(citation) + 1}]" for citation in claim.contradicted_by)
        if note := doubt(claim) or claim.caveat:
            lines.append(f"[{note}{against}] {turn.answer[claim.start : claim.end]}")
    return lines


class Placed(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def page(self) -> int: ...
    @property
    def label(self) -> str: ...
    @property
    def unit(self) -> str: ...


def place(citation: Placed) -> str:
    label = f"numbered {citation.label}" if citation.unit == "page" else citation.label
    printed = "" if citation.label == str(citation.page) else f" ({label})"
    return f"{citation.file}, {citation.unit} {citation.page}{printed}"


def quoted(citation: Citation) -> str:
    return f"{place(citation)}:\n“{' '.join(citation.quote.split())}”"


def coverage(evidence: Evidence, most_files: int | None = _MOST_FILES) -> str:
    """Say how many pages were read, and which, unless they are all."""
    is_part = evidence.is_partial or evidence.is_subset or evidence.scope
    which = f" ({page_runs(evidence.read, most_files)})" if is_part else ""
    unread = f"; {format_count(len(evidence.unread_files), 'watched file')} not read" if evidence.unread_files else ""
    read = f"Read {evidence.pages_read:,} of {format_count(evidence.pages_total, 'page')}{which}{unread}"
    return (
        f"Asked of {'; '.join(evidence.scope[:_MOST_FILES])}{_more(evidence.scope)}. {read}" if evidence.scope else read
    )


def _more(names: Sequence[str]) -> str:
    return f" and {len(names) - _MOST_FILES:,} more" if len(names) > _MOST_FILES else ""


def page_runs(runs: Sequence[PageRun], most_files: int | None = _MOST_FILES) -> str:
    """Name the pages, as in "manual.pdf, pages 3-9, 40-52; notes.pdf, page 1"."""
    files = []
    for (file, unit), file_runs in groupby(runs, lambda run: (run.file, run.unit)):
        numbers = sorted({number for run in file_runs for number in range(run.first, run.last + 1)})
        files.append(f"{file}, {unit}{'s' * (len(numbers) > 1)} {format_ranges(numbers)}")
    more = files[most_files:] if most_files is not None and len(files) > most_files + 1 else []
    return "; ".join(files[: len(files) - len(more)]) + (f"; and {len(more):,} more documents" if more else "")


def cell_text(cell: Cell) -> str:
    """Give the answer with its pages behind each claim, or say that the document does not state it."""
    evidence = cell.turn.evidence
    if not cell.is_stated:
        unread = evidence.pages_total - evidence.pages_read
        return NOT_STATED + (f" ({format_count(unread, cell.document.unit)} had no text to read)" if unread else "")

    def marker(claim: Claim) -> str:
        places = dict.fromkeys(place(citation).removeprefix(f"{citation.file}, ") for citation in claim.passages)
        text = " ".join(filter(None, [doubt(claim), "; ".join(places)]))
        return "".join(f"[{part}]" for part in (claim.caveat, text) if part)

    return marked(cell.turn, marker)


def cell_note(cell: Cell) -> str:
    """Give its quotes, or else the model's words, which may yet be right in other words than the document's."""
    said = f"Nothing in the document bears this out as an answer: “{cell.turn.answer}”"
    return "\n".join([*(sources(cell.turn) if cell.is_stated else [said]), *cell.turn.evidence.warnings])


def sources(turn: Turn | Checked, escape: Callable[[str], str] = str) -> list[str]:
    return [
        f"[{_prefix(turn)}{number}] {escape(place(citation))}: “{escape(' '.join(citation.quote.split()))}”"
        for number, citation in enumerate(turn.evidence.citations, start=1)
    ]


def with_sources(turn: Turn | Checked, as_markdown: bool = False) -> str:
    """Give the answer with numbered markers, and below it each one's file, page and quote."""
    citations = turn.evidence.citations

    def marker(claim: Claim) -> str:
        numbers = "".join(f"[{_prefix(turn)}{citations.index(citation) + 1}]" for citation in claim.passages)
        note = doubt(claim) or claim.caveat
        return f"[{note} {numbers}]" if claim.contradicted_by else f"[{note}]{numbers}" if note else numbers

    answer = _closed(marked(turn, marker))
    return "\n\n".join([inert(answer), *sources(turn, literal)] if as_markdown else [answer, *sources(turn)])


def chat_markdown(title: str, turns: Sequence[Turn]) -> str:
    blocks = [f"# {literal(title)}"]
    for turn in turns:
        ending = "" if turn.finish is Finish.COMPLETE else " The answer is unfinished."
        ending += "".join(f" {literal(warning)}" for warning in turn.evidence.warnings)
        blocks += [
            f"## {literal(turn.question)}",
            with_sources(turn, as_markdown=True),
            f"*{literal(coverage(turn.evidence, None))}.{ending}*",
        ]
    return "\n\n".join(blocks) + "\n"


def _prefix(turn: Turn | Checked) -> str:
    """Give what sets markers apart from a paper's own references, such as [2]."""
    return "S" if re.search(r"\[\d", turn.answer) else ""


def literal(text: str) -> str:
    """Give one line that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]<>#~&|]", r"\\\g<0>", " ".join(text.split()))


def _closed(markdown: str) -> str:
    """Close a code block that the answer stops inside, which would take all that follows into it."""
    blocks = list(re.finditer(CODE_BLOCK, markdown, re.MULTILINE | re.DOTALL))
    if not blocks or blocks[-1]["closed"]:
        return markdown
    return f"{markdown}\n{' ' * (blocks[-1].start('fence') - blocks[-1].start())}{blocks[-1]['fence']}"
