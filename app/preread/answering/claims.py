"""An answer's Markdown as the sentences that could be checked, and what each of them asserts."""

import re
from collections.abc import Iterator

from preread.documents.sentences import has_ended, sentence_spans
from preread.documents.terms import terms

_CODE_BLOCK = r"^[ \t]*(?P<fence>```+|~~~+).*?(?:(?P<closed>^[ \t]*(?P=fence))|\Z)"
_LINE = r"^[ \t>|]*(?:(?:[-*+•]|\d{1,3}[.)])[ \t]+)?(?P<line>[^\n]*[^\s|])"  # without a list's or a table's marks
_PIECE = re.compile(f"{_CODE_BLOCK}|{_LINE}", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"#{1,6}\s.*|\*\*[^*.]*\*\*|[-:|\s*_=]*")
_TABLE_RULE = re.compile(r"[ \t|]*\n[ \t|:]*-{3,}[ \t:-]*\|")
_PLACE = re.compile(r"\b(?:pages?|pp?\.)\s*\d+(?:\s*(?:-|–|and|to)\s*\d+)?|\[\d+\]", re.IGNORECASE)
_QUOTATION = re.compile(r'"([^"]+)"|“([^”]+)”|„([^“”]+)[“”]|«([^»]+)»|「([^」]+)」')
_SOURCE = r"documents?|texts?|passages?|context|information|articles?|pages?|sources?|I"
_DENIAL = (
    r"(?:\bnot|n['’]t|\bcannot|\bunable to)\s+(?:\w+\s+){0,2}"
    r"(?:say|mention|contain|provid|specif|stat|includ|give|f[io]u?nd|answer|know|have|availab|determin|discuss|address)"
    r"|\bno (?:\w+ )?(?:information|mention|answer|details?)\b"
)
_FRAMING = frozenset(
    terms(
        "according answer article based context describes document following given information mentions passage "
        "page provided question relevant says said source specifically states suggests text yes however therefore"
    )
)


def claim_spans(answer: str) -> Iterator[tuple[int, int]]:
    """Headings and lead-ins assert nothing. A code block is one claim."""
    for piece in _PIECE.finditer(answer):
        line, first = piece["line"], piece.start("line")
        if piece["closed"]:
            yield piece.span()
        elif line and not _HEADING.fullmatch(line) and not _TABLE_RULE.match(answer, piece.end()):
            for start, end in sentence_spans(line):
                if not line[start:end].rstrip("*").endswith(":"):
                    yield first + start, first + end


def without_stump(claim: str) -> str:
    """The last sentence of an unfinished answer, less the word that may be cut; nothing if too little is left."""
    if has_ended(claim):
        return claim
    whole = re.sub(r"\S{1,24}$", "", claim)
    return whole if len(subject_terms(whole)) > 1 else ""


def without_places(claim: str) -> str:
    """A page that the model names is never taken on its word, and is no number of the documents."""
    return _PLACE.sub(" ", claim)


def subject_terms(text: str) -> set[str]:
    return set(terms(text)) - _FRAMING


def quotations(claim: str) -> list[str]:
    """An ellipsis parts one into two."""
    quoted = (match[match.lastindex or 0] for match in _QUOTATION.finditer(claim))
    return [part.strip(" .,;") for text in quoted for part in re.split(r"\[?(?:\.\.\.|…)\]?", text) if part.strip()]


def declines(claim: str) -> bool:
    """Whether it says, in English, that the documents do not hold the answer."""
    return all(re.search(pattern, claim, re.IGNORECASE) for pattern in (rf"\b(?:{_SOURCE})\b", _DENIAL))
