"""An answer's Markdown is split into the sentences that could be checked, and into what each asserts."""

import re
from collections.abc import Iterator

from preread.text.sentences import has_ended, sentence_spans
from preread.text.terms import subject_terms

_ITEM = r"(?:(?:[-*+•]|\d{1,3}[.)])[ \t]+)?"
CODE_BLOCK = rf"^[ \t]*{_ITEM}(?P<fence>```+|~~~+)[^`\n]*$.*?(?:(?P<closed>^[ \t]*(?P=fence))|\Z)"
_LINE = rf"^[ \t>|]*{_ITEM}(?P<line>[^\n]*[^\s|])"  # without a list's or a table's marks
_PIECE = re.compile(f"{CODE_BLOCK}|{_LINE}", re.MULTILINE | re.DOTALL)
_RULE = re.compile(r"[-:|\s*_=]*")
_TABLE_RULE = re.compile(r"[ \t|]*\n[ \t|:]*-[ \t:-]*\|")
_LEADS_IN = re.compile(r"#{1,6}\s.*|\*\*[^*.]*\*\*|.*:\**")
_PAGE_WORDS = r"pages?|slides?|pp?\.|numbered|seiten?|p[aá]ginas?|стр\.|страниц\w+"
_PLACE = re.compile(
    rf"\b(?:{_PAGE_WORDS})\s*\d+(?:\s*(?:[-–,]|,? ?and|to)\s*\d{{1,4}}\b(?![.,]\d))*"
    r"|\[section \d+\]|\[\d[\d,\s-]*\]|\d+\s?(?:页|ページ)",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r"""(?<!\w)"([^"]+)"|“([^”]+)”|„([^“”]+)[“”]|«([^»]+)»|「([^」]+)」|(?<!\S)['‘]([^'‘’\s]+ [^'‘’]+)['’](?!\w)"""
)
_TELLING = r"(?:say|said|mention|specif|discuss)\w*"
_HOLDING = r"(?:contain|provid|stat|includ|give|f[io]u?nd|answer|know|have|availab|determin|address)\w*"
_NOT = r"(?:\bnot|n['’]t|\bcannot|\bunable to)\s+(?:\w+\s+){0,2}"
_SOURCE = r"\b(?:documents?|texts?|passages?|context)\b"
_DECLINING = re.compile(
    rf"{_NOT}{_TELLING}|(?:{_SOURCE}|(?:^|, |but )I\b).{{0,40}}?{_NOT}{_HOLDING}|{_NOT}{_HOLDING}.{{0,60}}{_SOURCE}"
    r"|\b(?:is|have|gives?|provides?) no (?:\w+ )?(?:information|mention|answer)\b",
    re.IGNORECASE,
)
_BUT = re.compile(r"[,;]\s+(?=(?:but|however|although|though)\b)")


def claim_spans(answer: str) -> Iterator[tuple[int, int]]:
    """Give the claims' spans. A code block is one; headings and lead-ins are none, unless they give a figure."""
    for piece in _PIECE.finditer(answer):
        line, first = piece["line"], piece.start("line")
        if piece["closed"]:
            yield piece.start("fence"), piece.end()
        elif line and not _RULE.fullmatch(line) and not _TABLE_RULE.match(answer, piece.end()):
            for start, end in ((first + start, first + end) for start, end in sentence_spans(line)):
                text = answer[start:end]
                has_sequel = end < len(answer) or text.endswith(":")
                if has_sequel and _LEADS_IN.fullmatch(text) and not re.search(r"\d\d", without_places(text)):
                    continue
                if declines(text) and (turn := _BUT.search(answer, start, end)):  # the other half may assert something
                    yield start, turn.start()
                    start = turn.end()
                yield start, end


def without_stump(claim: str) -> str:
    """Drop the word that may be cut from an unfinished answer's last sentence; give nothing if too little is left."""
    if has_ended(claim):
        return claim
    whole = re.sub(r"\S{1,24}$", "", claim)
    return whole if len(subject_terms(whole)) > 1 else ""


def without_places(claim: str) -> str:
    """Drop the pages that the model names: they are never taken on its word, and are no numbers of the documents."""
    return _PLACE.sub(" ", claim)


def quotations(claim: str) -> list[str]:
    """Give what the claim quotes. An ellipsis parts one quotation into two."""
    quoted = (match[match.lastindex or 0] for match in _QUOTATION.finditer(claim))
    return [part.strip(" .,;") for text in quoted for part in re.split(r"\[?(?:\.\.\.|…)\]?", text) if part.strip()]


def declines(claim: str) -> bool:
    """Tell whether it says, in English, that the documents do not hold the answer."""
    return _DECLINING.search(claim) is not None
