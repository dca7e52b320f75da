"""An answer with its citations and doubts written in, for the window, the clipboard, the terminal and export."""

import re
from collections.abc import Callable, Sequence

from preread.library.chats import Finish, Turn
from preread.library.grounds import Citation, Claim, Grounds, Verdict
from preread.units import format_count


def marked(turn: Turn, marker: Callable[[Claim], str]) -> str:
    """The answer with each claim's marker behind it."""
    text = turn.answer
    for claim in reversed(turn.grounds.claims):
        if mark := marker(claim):
            gap = "\n\n" if text[: claim.end].endswith(("```", "~~~")) else " "  # a fence stands alone on its line
            text = f"{text[: claim.end]}{gap}{mark}{text[claim.end :]}"
    return text


def doubt(claim: Claim) -> str:
    """Why the claim has no citation; empty if it has one or needs none."""
    if claim.verdict is not Verdict.UNSUPPORTED:
        return ""
    return f"not in the documents: {', '.join(claim.missing)}" if claim.missing else "no support found"


def place(citation: Citation) -> str:
    printed = "" if citation.label == str(citation.page) else f" (numbered {citation.label})"
    return f"{citation.file}, page {citation.page}{printed}"


def coverage(grounds: Grounds) -> str:
    return f"Read {grounds.pages_read:,} of {format_count(grounds.pages_total, 'page')}"


def sources(turn: Turn, escape: Callable[[str], str] = str) -> list[str]:
    return [
        f"[{number}] {escape(place(citation))}: “{escape(' '.join(citation.quote.split()))}”"
        for number, citation in enumerate(turn.grounds.citations, start=1)
    ]


def with_sources(turn: Turn, escape: Callable[[str], str] = str) -> str:
    """Numbered markers in the answer, and below it each one's file, page and quote."""
    citations = turn.grounds.citations

    def marker(claim: Claim) -> str:
        numbers = "".join(f"[{citations.index(citation) + 1}]" for citation in claim.citations)
        return f"[{escape(doubt(claim))}]" if doubt(claim) else numbers

    return "\n\n".join([_closed(marked(turn, marker)), *sources(turn, escape)])


def chat_markdown(title: str, turns: Sequence[Turn]) -> str:
    blocks = [f"# {_literal(title)}"]
    for turn in turns:
        ending = "" if turn.finish is Finish.COMPLETE else " The answer is unfinished."
        blocks += [
            f"## {_literal(turn.question)}",
            with_sources(turn, _literal),
            f"*{coverage(turn.grounds)}.{ending}*",
        ]
    return "\n\n".join(blocks) + "\n"


def _literal(text: str) -> str:
    """One line that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]<>#~&|]", r"\\\g<0>", " ".join(text.split()))


def _closed(markdown: str) -> str:
    """An answer that stops inside a code block would take all that follows into it."""
    fences = re.findall(r"^[ \t]*(```+|~~~+)", markdown, re.MULTILINE)
    return f"{markdown}\n{fences[-1]}" if len(fences) % 2 else markdown
