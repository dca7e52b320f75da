"""Find where a page's sentences start and end. Headings, list items and table rows count as sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sentencex import get_sentence_boundaries

from preread.text.deletions import masked
from preread.text.languages import ENGLISH, language_of

MOST_CHARACTERS = 480
_FULL_LINE = 0.7  # of the page's usual width: a shorter line was ended on purpose
_ITEM = re.compile(r"[-–•▪◦*|]\s|\(?(\d{1,3}(\.\d+)*|[a-z]|[ivx]+)[.)]\s")
_ENDED = re.compile(r"[.!?:;。！？؟][\"'”’)\]]*$")
_PAUSES = (r"[;；]\s*", r"\n", r"[,，、:]\s*", r"\s+")
_GOES_ON = re.compile(r"(?i:\b(?:approx|art|ca|eq|figs?|nos?|para|sec|vol))\.\s+\d|[.]\s+[a-zа-я]")
_FIELD = re.compile(r"[^\W\da-z][^:.,]{0,30}:\s+\S.{0,38}")  # a short line such as "Total due: $12.50"
_SHORTEST = 16  # a shorter piece ("4.2", "Term.") opens the next sentence


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Give the spans in order, without the white space around them. Together they hold every other character."""
    spans: list[tuple[int, int]] = []
    language, text = language_of(text) or ENGLISH, masked(text)
    for first, last in pairwise(_block_edges(text)):
        block = text[first:last].replace("\n", " ")
        edges, inside = [0], {match.end() - 1 for match in _GOES_ON.finditer(block)}
        # The language settles abbreviations and dates; the rules for other scripts hold in every one.
        for end in (boundary["end_index"] for boundary in get_sentence_boundaries(language, block)[:-1]):
            if end not in inside and len(block[edges[-1] : end].strip().encode()) >= _SHORTEST:
                edges.append(end)
        for start, end in pairwise([*edges, len(block)]):
            spans += _bounded(text, first + start, first + end)
    return spans


def has_ended(text: str) -> bool:
    return _ENDED.search(text) is not None


def is_item(text: str) -> bool:
    """Say whether it is an item of a list, and not a table's row or a numbered clause."""
    return _ITEM.match(text) is not None and not re.match(r"\||\d+\.\d", text)


def runs_on(before: str, after: str) -> bool:
    """Say whether the sentence that ends one page goes on at the top of the next."""
    return not has_ended(before) and (after[:1].islower() or before[-1:] in ",-")


def _block_edges(text: str) -> list[int]:
    lines = text.split("\n")
    usual = sorted(map(len, lines))[len(lines) * 4 // 5]
    edges, position = [0], 0
    for line, following in pairwise(lines):
        position += len(line) + 1
        is_short = len(line) < _FULL_LINE * usual and not following[:1].islower()
        is_field = _FIELD.fullmatch(following) or (_FIELD.fullmatch(line) and not following[:1].islower())
        if not line.strip() or is_short or is_field or _ITEM.match(following) or _is_row(line) or _is_row(following):
            edges.append(position)
    return [*edges, len(text)]


def _is_row(line: str) -> bool:
    cells = line.split()
    return len(cells) > 3 and sum(cell.lstrip("$€£(-")[:1].isdigit() for cell in cells) > 0.6 * len(cells)


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut a long sentence at its strongest pause near the middle."""
    piece = text[start:end]
    start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
    if end - start > MOST_CHARACTERS:
        middle, reach = (start + end) // 2, min((end - start) // 4, MOST_CHARACTERS)
        cuts = ([m.end() for m in re.compile(p).finditer(text, middle - reach, middle + reach)] for p in _PAUSES)
        cut = min(next(filter(None, cuts), [middle]), key=lambda place: abs(place - middle))
        yield from _bounded(text, start, cut)
        yield from _bounded(text, cut, end)
    elif start < end:
        yield start, end
