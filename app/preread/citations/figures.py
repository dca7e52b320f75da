"""Code compares a claim's figures with those of its passages: value, unit, scale, row and column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import permutations

from preread.library.evidence import POSSIBLY
from preread.retrieval.index import PassageIndex
from preread.text.dates import dates
from preread.text.languages import ENGLISH
from preread.text.numbers import SCALES, Number, currencies_in, numbers, values_in
from preread.text.tables import Cell, Row, page_scale, scale_in
from preread.text.terms import subject_terms, terms

SCALE_NAMES = {factor: name for name, factor in SCALES.items()}
_DIGITS = re.compile(r"[\d.,]+")


@dataclass(frozen=True)
class Figure:
    """A figure is a number where the documents have it."""

    passage: int
    number: Number
    scale: int  # its own, or its table's
    cell: Cell | None = None
    currency: str = ""  # its table's, where it has no unit of its own

    @property
    def digits(self) -> set[Decimal]:
        return _digits(self.number)


@dataclass(frozen=True)
class Comparison:
    is_complete: bool  # every figure of the claim stands in the passages, or follows from those that do
    conflict: int | None = None  # a passage that has one in another unit, scale, row or column
    caveat: str = ""


def figures_in(index: PassageIndex, at: int) -> Iterator[Figure]:
    is_english = index.languages[index.passages[at].document] == ENGLISH
    table, row = index.rows.get(at, (None, None))
    parts = [
        (index.passages[at].standing_text if row is None else row.label, None),
        *((c.text, c) for c in (row.cells if row else ())),
    ]
    for text, cell in parts:
        for number in numbers(text):
            scale = SCALES.get(cell.scale, 1) if cell and number.scale == 1 else number.scale
            if is_english and len(number.values) > 1:  # 1,250 and 1.250 could each be either
                number = replace(number, values=frozenset([(max if "," in number.written else min)(number.values)]))
            currency = table.currency(row, cell) if table and row and cell and not number.unit else ""
            yield Figure(at, number, scale, cell, currency)


def absent_numbers(index: PassageIndex, near: Sequence[int], claim: str, excused: str) -> list[str]:
    """Give the numbers that stand neither in the documents nor in `excused`. One may be rounded from those `near`."""
    text, sources = _without_shared_dates(index, near, claim), [f for at in near for f in figures_in(index, at)]
    said, given = numbers(text), values_in(excused) | index.all_values
    return list(
        dict.fromkeys(
            number.written
            for number in said
            if number.in_digits and not (number.values | _digits(number)) & given
            if not any(_equals(number, figure) for figure in sources) and not _follows(number, said)
        )
    )


def compare(index: PassageIndex, chosen: Sequence[int], claim: str, subject: str) -> Comparison:
    """`subject` is the text that names rows and columns: the claim, with its question if it cannot stand alone."""
    text, sources = _without_shared_dates(index, chosen, claim), [f for at in chosen for f in figures_in(index, at)]
    is_complete, caveat = not (dates(text) and dates(index.statement(chosen))), ""
    said, around = numbers(text), _values_around(index, chosen)
    for number in said:
        alike = [figure for figure in sources if _equals(number, figure) or figure.digits & _digits(number)]
        if not alike:
            is_complete &= bool(number.values & around) or _follows(number, said) or not number.in_digits
            continue
        conflicts = {figure: _conflict(index, number, figure, subject) for figure in alike}
        if not (sound := [figure for figure, conflict in conflicts.items() if conflict is None]):
            return Comparison(is_complete=False, conflict=conflicts[alike[0]])
        if equal := [figure for figure in sound if _equals(number, figure)]:
            scales = [_scale_elsewhere(index, figure) for figure in equal]
            if all(scales) and not scale_in(claim):
                caveat = caveat or f"{POSSIBLY} in {scales[0]}s"
            continue
        if number.scale > 1:  # the figure has no scale beside it, but its page may name one
            page = index.passages[sound[0].passage].parts[0].page.text
            is_complete &= bool(number.values & around) or scale_in(page) == SCALE_NAMES.get(number.scale)
        elif scale_in(claim) != (name := SCALE_NAMES.get(sound[0].scale)):
            caveat = f"in {name}s"
    return Comparison(is_complete, caveat=caveat)


def as_written(index: PassageIndex, chosen: Sequence[int], claim: str) -> str:
    """Write the claim's dates and amounts as its passages do, so that a judge has nothing to convert."""
    for own in dates(claim):
        same = (found.written for found in dates(index.statement(chosen)) if found.values & own.values)
        claim = claim.replace(own.written, next(same, own.written))
    sources = [figure for at in chosen for figure in figures_in(index, at)]
    for number in reversed(numbers(claim)):
        same_value = [figure for figure in sources if _equals(number, figure) and figure.number.in_digits]
        if same_value and number.in_digits and not any(f.number.written == number.written for f in same_value):
            figure = same_value[0]
            scale = SCALE_NAMES.get(figure.scale // figure.number.scale, "")
            written = f"{figure.number.written} {scale}".strip()
            claim = claim[: number.start] + written + claim[number.start + len(number.written) :]
        if number.unit and any(figure.currency == number.unit for figure in same_value):  # the row does not repeat it
            claim = claim[: number.start].removesuffix(number.unit) + claim[number.start :]
    return claim


def named_columns(row: Row, text: str) -> set[str]:
    """Give the headers that the text names by all that sets them apart from the others."""
    words, headers = set(terms(text)), {cell.header: set(terms(cell.header)) for cell in row.cells if cell.text}
    shared = set.intersection(*headers.values()) if headers else set()
    return {header for header, own in headers.items() if own - shared and own - shared <= words}


def _conflict(index: PassageIndex, number: Number, figure: Figure, subject: str) -> int | None:
    """Give the passage which shows that the figure is not what the claim takes it for."""
    if number.unit and figure.number.unit and number.unit != figure.number.unit:
        return figure.passage
    if figure.currency and currencies_in(number.unit) - {figure.currency}:
        return figure.passage
    if number.scale > 1 and figure.scale > 1 and not _equals(number, figure):
        return figure.passage
    if figure.cell is None:
        return None
    if (named := named_columns(index.rows[figure.passage][1], subject)) and figure.cell.header not in named:
        return figure.passage
    words = subject_terms(subject)
    labels = {at: subject_terms(index.rows[at][1].label) for at in index.rows_beside(figure.passage)}
    if labels[figure.passage] and not labels[figure.passage] & words:
        others = (at for at, label in labels.items() if label and label <= words)
        return max(others, key=lambda at: len(labels[at]), default=None)
    return None


def _scale_elsewhere(index: PassageIndex, figure: Figure) -> str:
    """Give the scale that the page names, for a cell whose own table names none."""
    if figure.cell is None or figure.scale > 1:
        return ""
    table, row = index.rows[figure.passage]
    is_bare = table.may_lack_scale(row, figure.cell)
    return page_scale(index.passages[figure.passage].parts[0].page.text) if is_bare else ""


def _digits(number: Number) -> set[Decimal]:
    return {value / number.scale for value in number.values}


def _equals(number: Number, figure: Figure) -> bool:
    if number.in_digits and _DIGITS.findall(number.written) == _DIGITS.findall(figure.number.written):
        return number.scale == figure.scale  # however the digits are to be read
    return any(_rounds_to(digits * figure.scale, number) for digits in figure.digits)


def _rounds_to(exact: Decimal, number: Number) -> bool:
    """Say whether the number is that value, or that rounded to two digits or more, as in 6.4 million or 12.5%."""
    if exact in number.values:
        return True
    if len(re.findall(r"\d", number.written)) < 2:
        return False
    for digits in _digits(number):
        step = Decimal(10) ** min(0, int(digits.as_tuple().exponent))
        if (step < 1 or number.scale > 1 or number.unit == "%") and 2 * abs(exact / number.scale - digits) <= step:
            return True
    return False


def _follows(number: Number, said: Sequence[Number]) -> bool:
    """Say whether it is the sum, the difference or a percentage of two other numbers of its sentence."""
    others = [max(other.values) for other in said if other is not number and other.unit != "%"]
    for first, second in permutations(others[:8], 2):
        results = [abs(first - second)] if min(first, second) > max(number.values) else [first + second]
        if number.unit == "%" and second:
            results = [100 * first / second, 100 * abs(first - second) / second]
        if any(_rounds_to(result, number) for result in results):
            return True
    return False


def _values_around(index: PassageIndex, chosen: Sequence[int]) -> set[Decimal]:
    """Give what says which year or item is meant: the passages' own values, their tables' headers, and file names."""
    tables = [index.rows[at] for at in chosen if at in index.rows]
    context = [*index.names, *(f"{table.caption} {table.header} {row.section}" for table, row in tables)]
    return values_in(" ; ".join(context)).union(*(index.values[at] for at in chosen))


def _without_shared_dates(index: PassageIndex, chosen: Sequence[int], claim: str) -> str:
    given = {day for found in dates(index.statement(chosen)) for day in found.values}
    for found in dates(claim):
        claim = claim.replace(found.written, " ") if found.values & given else claim
    return claim
