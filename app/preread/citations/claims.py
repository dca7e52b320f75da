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
_JOINT = re.compile(r"[;；]\s*|,\s+(?:and|but|while|whereas|although|und|aber|et|mais|y|pero|ma|mas|maar|но)\s+")
_EMPHASIS = re.compile(r"\*+|`+|(?<!\w)_+|_+(?!\w)")
_LEAST_FACT_TERMS = 2


def claim_spans(answer: str, with_headings: bool = False) -> Iterator[tuple[int, int]]:
    """Give the claims' spans. A code block is one; headings and lead-ins are none, unless they give a figure.

    A model's heading repeats its question, but a person's may assert something: `with_headings` takes the longer ones.
    """
    for piece in _PIECE.finditer(answer):
        line, first = piece["line"], piece.start("line")
        if piece["closed"]:
            yield piece.start("fence"), piece.end()
        elif line and not _RULE.fullmatch(line) and not _TABLE_RULE.match(answer, piece.end()):
            for start, end in ((first + start, first + end) for start, end in sentence_spans(line)):
                text = answer[start:end]
                has_sequel = end < len(answer) or text.endswith(":")
                asserts = re.search(r"\d\d", without_places(text)) or (with_headings and len(subject_terms(text)) > 3)
                if asserts or not (has_sequel and _LEADS_IN.fullmatch(text)):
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


def fact_spans(claim: str) -> list[tuple[int, int]]:
    """Part a sentence into the clauses that it joins. A list's items and a quotation stay together."""
    spans, start = [], 0
    quoted = [range(*match.span()) for match in _QUOTATION.finditer(claim)]
    for joint in _JOINT.finditer(claim):
        sides = claim[start : joint.start()].rpartition(",")[2], claim[joint.end() :]
        is_quoted = any(joint.start() in span for span in quoted)
        if not is_quoted and all(len(subject_terms(side)) >= _LEAST_FACT_TERMS for side in sides):
            spans.append((start, joint.start()))
            start = joint.end()
    return [*spans, (start, len(claim))]


def asserted(claim: str) -> str:
    """Give the claim's words, without Markdown's emphasis and without the pages that it names."""
    return " ".join(_EMPHASIS.sub("", without_places(claim)).split())
