"""A citation outlives its document's text when that is read again, and is then found by its words."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from preread.documents.text import Page, Unit
from preread.library.evidence import Citation

_WORD = re.compile(r"\w+(?:[.,]\d+)*")
_LEAST_SHARE = 0.6  # of the quote's words
_MOST_SECTIONS = 5

Place = tuple[int, tuple[int, int]]
"""A place is a page's number, and a span of its text."""


def place_of(citation: Citation, pages: Sequence[Page]) -> Place | None:
    """Give where the quote stands now. A page keeps its number, but sections may have been parted otherwise."""
    own, span = pages[citation.page - 1 : citation.page], (citation.start, citation.start + len(citation.quote))
    if own and own[0].text[slice(*span)] == citation.quote:
        return citation.page, span
    wanted = _WORD.findall(citation.quote)
    if citation.unit == Unit.SECTION:
        words = set(wanted)
        ranked = sorted(pages, key=lambda p: (-len(words & set(_WORD.findall(p.text))), abs(p.number - citation.page)))
        own = ranked[:_MOST_SECTIONS]
    found = ((*_best_span(wanted, page.text, citation.start), page.number) for page in own)
    share, span, number = max(found, key=lambda each: each[0], default=(0, span, 0))
    return (number, span) if share >= _LEAST_SHARE else None


def _best_span(wanted: Sequence[str], text: str, near: int) -> tuple[float, tuple[int, int]]:
    """Give the share of the words that stand together in their order, and their span. Of equals the nearest wins."""
    words = list(_WORD.finditer(text))
    texts, openers, best = [word[0] for word in words], set(wanted[: len(wanted) // 2 + 1]), (0.0, 0, 0, (0, 0))
    for first in (at for at, word in enumerate(texts) if word in openers):
        matcher = SequenceMatcher(None, wanted, texts[first : first + 2 * len(wanted) + 4], autojunk=False)
        *blocks, _ = matcher.get_matching_blocks()
        start, last = first + blocks[0].b, first + blocks[-1].b + blocks[-1].size - 1
        share, span = sum(block.size for block in blocks) / len(wanted), (words[start].start(), words[last].end())
        best = max(best, (share, start - last, -abs(span[0] - near), span))
    return best[0], best[3]
