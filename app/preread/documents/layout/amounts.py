"""A row of a table is parted into its label and its amounts, each with its own signs, wherever they are set."""

import re
from functools import lru_cache
from itertools import groupby

from preread.documents.layout.fragments import Fragment, Row
from preread.documents.layout.geometry import Word
from preread.text.cells import is_amount, is_closing_sign, is_currency, is_value, is_year

_DOTS = re.compile(r"[.…·_]+")
_LEADER = re.compile(r"(?:\.{4,}|…{2,})$")
_NOTE = re.compile(r"\^?\(\w\)|\*+")
_CELL_GAP, _LABEL_GAP = 0.36, 0.55  # line heights: wider than a space, and than a stretched one


def cells_of(row: Row) -> Row:
    """Give the row's cells. A currency sign and the next figure are one word, however far apart."""
    if not any(_ends_like_a_value(each.words[-1].text) for each in row) or any(each.block for each in row):
        return row
    runs = _with_signs([run for fragment in row for run in _parted(fragment)])
    return [Fragment(run, row[0].line) for run in runs] or row


def has_amounts(cells: Row) -> bool:
    """Say whether the row has an amount behind its first cell. Years alone are a head's."""
    values = [cell.text for cell in cells[1:] if is_value(cell.text)]
    return any(not is_year(text) for text in values)


@lru_cache(maxsize=4096)
def _ends_like_a_value(text: str) -> bool:
    return not text.isalpha() and (is_value(text) or is_currency(text) or is_closing_sign(text))


def _parted(fragment: Fragment) -> list[list[Word]]:
    """Part the values at the fragment's end from each other, and from the words before them."""
    words = _without_leaders(fragment.words)
    first = len(words)
    while first and _ends_like_a_value(words[first - 1].text):
        first -= 1
    runs = [words[: max(first, 1)]] if words else []
    for at in range(max(first, 1), len(words)):
        before, word = words[at - 1], words[at]
        gap, is_in_label = (word.left - before.right) / fragment.height, first > 0 and len(runs) == 1
        is_sign = is_currency(word.text) or is_currency(before.text)
        is_next = before.text[-1] in ")%" and is_amount(word.text) and word.text[0] in "($€£"
        if gap > (_LABEL_GAP if is_in_label else _CELL_GAP) or is_sign or (is_next and not is_in_label):
            runs.append([])
        runs[-1].append(word)
    return runs


def _without_leaders(words: list[Word]) -> list[Word]:
    kept: list[Word] = []
    for is_dots, group in groupby(words, lambda word: _DOTS.fullmatch(word.text) is not None):
        run = list(group)
        if not is_dots or sum(len(word.text) for word in run) < 3:
            kept += run
    for at, word in enumerate(kept):
        if leader := _LEADER.search(word.text):  # a dot is about half as wide as a letter
            share = 2 * leader.start() / (leader.start() + len(word.text))
            kept[at] = word._replace(
                text=word.text[: leader.start()], right=word.left + share * (word.right - word.left)
            )
    return kept


def _with_signs(runs: list[list[Word]]) -> list[list[Word]]:
    cells: list[list[Word]] = []
    sign: Word | None = None
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        word, last = run[0], cells[-1][-1] if cells else None
        gap = (word.left - last.right) / (word.bottom - word.top) if last and is_value(last.text) else float("inf")
        if sign is not None:
            cells.append([word._replace(text=sign.text + word.text, left=sign.left), *run[1:]])
            sign = None
        elif len(run) > 1:
            cells.append(run)
        elif is_currency(word.text) and following and is_value(following[0].text) and not _trails(word, gap, following):
            sign = word
        elif gap < 1.2 and (is_closing_sign(word.text) or is_currency(word.text) or _is_note(word, last)):
            cells[-1].append(word)
        else:
            cells.append(run)
    return [_closed(cell) for cell in cells]


def _trails(sign: Word, gap_before: float, following: list[Word]) -> bool:
    """Say whether the sign belongs to the figure before it, as in 950 €."""
    gap_after = (following[0].left - sign.right) / (sign.bottom - sign.top)
    return sign.text != "$" and gap_before < min(_CELL_GAP, gap_after)


def _is_note(word: Word, before: Word | None) -> bool:
    is_small = before is not None and word.bottom - word.top < 0.85 * (before.bottom - before.top)
    return is_small and _NOTE.fullmatch(word.text) is not None


def _closed(cell: list[Word]) -> list[Word]:
    """Join a closing bracket or a percent sign to its figure, and mark a note's number as raised."""
    words = cell[:1]
    for word in cell[1:]:
        is_note = _is_note(word, words[-1])
        if is_value(words[-1].text) and (is_closing_sign(word.text) or is_note):
            text = words[-1].text + "^" * (is_note and word.text[0] == "(") + word.text
            words[-1] = words[-1]._replace(text=text, right=word.right)
        else:
            words.append(word)
    return words
