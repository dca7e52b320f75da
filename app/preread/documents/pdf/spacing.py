"""Pieces that a page shows as one word are joined: spaced letters, and a raised figure that is drawn apart."""

import re
from collections import defaultdict
from itertools import groupby, pairwise
from statistics import median_low

from preread.documents.layout.geometry import Word

_LEAST_LETTERS = 4
SPACED = re.compile(r"(?<!\S)(?:\S\S? +){3}\S(?!\S)")
_LETTERS = re.compile(r"[A-ZÀ-ÞА-Я]{3}|[a-zß-ÿа-я]{5}|[A-Z][a-z]{3}")
_PIECE = re.compile(r"[0-9A-ZÀ-ÞА-Я.,:$€£%/-]{1,2}|[a-zß-ÿа-я][.,:]?")  # kerning may close the gap in a pair
_MARK = re.compile(r"[-−–+]?\d{1,3}(?:[,–]\d{1,3})*|\((?:\d\d?|[a-z])\)")


def without_letter_spacing(words: list[Word], is_kerned: bool) -> list[Word]:
    """Join spaced letters. Digits alone are joined only where the line `is_kerned`, and has no spaces of its own."""
    joined: list[Word] = []
    for is_piece, run in groupby(words, lambda word: bool(_PIECE.fullmatch(word.text)) and not word.is_struck):
        pieces = list(run)
        joined += _closed(pieces, is_kerned) if is_piece else pieces
    return joined


def _closed(pieces: list[Word], is_kerned: bool) -> list[Word]:
    """Close the gaps that are of the usual width, if letters stand evenly on one line. A wider gap parts words."""
    if sum(len(piece.text) == 1 for piece in pieces) < max(_LEAST_LETTERS, 0.7 * len(pieces)):
        return pieces
    height, gaps = pieces[0].bottom - pieces[0].top, [after.left - before.right for before, after in pairwise(pieces)]
    usual, letters = median_low(gaps), "".join(piece.text for piece in pieces)
    is_level = all(abs(piece.bottom - pieces[0].bottom) < 0.1 * height for piece in pieces)
    is_series = sum(ord(after) == ord(before) + 1 for before, after in pairwise(letters)) > 0.6 * len(gaps)  # A B C D
    if not (is_level and 0 < usual < 0.7 * height and (is_kerned or _LETTERS.search(letters))) or is_series:
        return pieces
    words = [pieces[0]]
    for piece, gap in zip(pieces[1:], gaps, strict=True):
        if -0.1 * height < gap < usual + 0.12 * height:
            words[-1] = words[-1]._replace(text=words[-1].text + piece.text, right=piece.right)
        else:
            words.append(piece)
    return [word._replace(right=word.right + usual) for word in words]  # the last letter is spaced too


def with_raised_marks(lines: list[list[Word]]) -> list[list[Word]]:
    """Put each raised figure behind the word that it touches, whenever the file draws it."""
    heights = [median_low([word.bottom - word.top for word in line[:5]]) for line in lines]
    usual = median_low(heights or [0])
    marks = [
        (number, at)
        for number, line in enumerate(lines)
        for at, (text, _, top, _, bottom, _) in enumerate(line)
        if bottom - top < 0.85 * max(usual, heights[number]) and _MARK.fullmatch(text)
    ]
    ends: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for number, line in enumerate(lines if marks else ()):
        for at, word in enumerate(line):
            ends[int(word.right // 4)].append((number, at))
    taken = set()
    for number, at in marks:
        mark = lines[number][at]
        near = (place for step in (0, -1, 1) for place in ends.get(int(mark.left // 4) + step, ()))
        if base := next((p for p in near if p not in taken and _is_raised(mark, lines[p[0]][p[1]])), None):
            line, word = lines[base[0]], lines[base[0]][base[1]]
            line[base[1]] = word = word._replace(text=f"{word.text}^{mark.text}", right=mark.right)
            taken.add((number, at))
            for after in line[base[1] + 1 : base[1] + 2]:  # as a bracket that closes behind the mark
                if after is not mark and abs(after.left - mark.right) < 0.1 * (word.bottom - word.top):
                    line[base[1]] = word._replace(text=word.text + after.text, right=after.right)
                    taken.add((base[0], base[1] + 1))
    if not taken:
        return lines
    kept = ([word for at, word in enumerate(line) if (n, at) not in taken] for n, line in enumerate(lines))
    return [line for line in kept if line]


def _is_raised(mark: Word, word: Word) -> bool:
    """Say whether it is raised behind a figure or a word. Behind a single letter it is a formula's, and stays."""
    height = word.bottom - word.top
    return (
        -0.1 * height < mark.left - word.right < 0.3 * height
        and 0.45 * height < mark.bottom - mark.top < 0.85 * height
        and word.top + 0.2 * height < mark.bottom < word.bottom - 0.2 * height
        and mark.top < word.top + 0.12 * height
        and mark.is_struck == word.is_struck
        and re.search(r"(?:\d|[^\W\d_]{2})[.,;:)%\"”’]{0,2}$", word.text) is not None
    )
