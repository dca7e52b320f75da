"""A page's measured words are parted into fragments, by the direction in which they run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import groupby

from pypdfium2 import raw

from preread.documents.layout.fragments import Fragment, fragments_of, rows_of
from preread.documents.layout.geometry import Frame, Word
from preread.documents.pdf.fractions import with_fractions
from preread.documents.pdf.layer import Layer
from preread.documents.pdf.lines import RIGHT, Placed, has_backward, spelled
from preread.documents.pdf.spacing import SPACED, with_raised_marks, without_letter_spacing
from preread.documents.text import Box

_SPACE, _WORD_SPACE = re.compile(" "), re.compile(r"(?<=\w\w) (?=\w\w)")
_SIGN_TURNED = re.compile(r"^([%٪])([\d.,]+)$|^(\d+)(\+)$")  # as Arabic shows 25% and +971


def frames_of(layer: Layer, upright: Frame) -> list[Frame]:
    """Give the frame with most text first. `upright` is for a page whose words are too short to tell."""
    weights: dict[Frame, int] = defaultdict(int, {upright: 0})
    for frame, words in layer.lines:
        if frame is not None:
            weights[frame] += len(words) + len(words[0][0])
    return sorted(weights, key=lambda frame: -weights[frame])


def fragments_by_frame(
    layer: Layer, frames: list[Frame], struck: Set[int], strokes: Sequence[Box]
) -> dict[Frame, list[Fragment]]:
    lines: dict[Frame, list[list[Word]]] = {frame: [] for frame in frames}
    for direction, placed in layer.lines:
        frame = direction or frames[0]
        if struck:
            turned = [piece for word in placed for piece in _by_strike(layer, word, struck, frame)]
        elif frame is RIGHT:
            turned = [Word(word, left, -top, right, -bottom) for word, left, bottom, right, top, _, _ in placed]
        else:
            turned = [Word(word[0], *frame.box(*word[1:5])) for word in placed]
        spaced = SPACED.search(layer.text, placed[0][5], placed[-1][6])
        lines[frame].append(without_letter_spacing(turned, _is_kerned(layer, *spaced.span())) if spaced else turned)
    lines[frames[0]] = with_fractions(lines[frames[0]], [frames[0].box(*stroke) for stroke in strokes])
    return {frame: _fragments(with_raised_marks(words), has_backward(layer.text)) for frame, words in lines.items()}


def _is_kerned(layer: Layer, start: int, end: int) -> bool:
    """Say whether PDFium has put in the spaces of these digits, though the page, unlike TeX's, has its own."""

    def is_put_in(space: re.Match[str]) -> bool:
        return bool(raw.FPDFText_IsGenerated(layer.handle, space.start()) == 1)

    if not layer.text[start].isdigit() or not all(map(is_put_in, _SPACE.finditer(layer.text, start, end))):
        return False
    between_words = [is_put_in(space) for space in _WORD_SPACE.finditer(layer.text)]
    return layer.addresses[start] == layer.addresses[end - 1] and 2 * sum(between_words) < len(between_words)


def _fragments(lines: list[list[Word]], is_backward: bool) -> list[Fragment]:
    found: list[Fragment] = []
    for number, words in enumerate(lines):
        if is_backward:  # PDFium's order of such words, and its lines, cannot be trusted
            for row in rows_of(Fragment([word]) for word in words):
                signed = [each.words[0]._replace(text=_SIGN_TURNED.sub(r"\2\1\4\3", each.text)) for each in row]
                found += fragments_of(signed)
        else:
            found += fragments_of(words, number, len(found))
    return found


def _by_strike(layer: Layer, word: Placed, struck: Set[int], frame: Frame) -> Iterator[Word]:
    """Part a word where a strike begins or ends: a redline sets the new figure right behind the old."""
    pieces = [(is_struck, list(run)) for is_struck, run in groupby(range(*word[5:]), struck.__contains__)]
    _, top, _, bottom = box = frame.box(*word[1:5])
    if len(pieces) == 1:
        yield Word(word[0], *box, is_struck=pieces[0][0])
        return
    for is_struck, indices in pieces:
        first, last = (frame.box(*layer.box(index, loose=True)) for index in (indices[0], indices[-1]))
        if text := spelled(layer.text[indices[0] : indices[-1] + 1]):
            yield Word(text, min(first[0], last[0]), top, max(first[2], last[2]), bottom, is_struck)
