"""Find the whole dates of a text, however they are written."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from dateutil import parser

MONTH = rf"(?:{'|'.join(name for names in parser.parserinfo.MONTHS for name in reversed(names))})\.?"
_NAMES = parser.parserinfo()
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
DATE = (
    rf"(?i:\b(?:\d{{4}}-\d\d-\d\d|\d{{1,2}}/\d{{1,2}}/\d{{4}}|\d{{1,2}}\.\d{{1,2}}\.\d{{4}}"
    rf"|{_DAY}\s+(?:(?:day\s+)?of\s+)?{MONTH},?\s+\d{{4}}|{MONTH}\s+{_DAY},?\s+\d{{4}})\b)"
)


@dataclass(frozen=True)
class Date:
    written: str
    values: frozenset[date]  # 3/4/2021 has two


def dates(text: str) -> list[Date]:
    return [Date(written, values) for written in re.findall(DATE, text) if (values := _readings(written))]


def months_in(text: str) -> set[int]:
    """Give the months that it names in English, or else in a date of digits such as 2025-03."""
    words = (word for word in re.findall(r"[^\W\d_]+", text) if word.istitle() or len(word) > 3)  # not "may"
    named = {month for word in words if (month := _NAMES.month(word))}
    written = {int(month) for month in re.findall(r"(?<!\d)\d{4}[-_](0[1-9]|1[0-2])(?!\d)", text)}
    return named or written or {value.month for found in dates(text) for value in found.values}


def _readings(written: str) -> frozenset[date]:
    found = set()
    for dayfirst in (True, False) if "/" in written else ("-" not in written,):
        with suppress(ValueError):
            found.add(parser.parse(written, dayfirst=dayfirst, fuzzy=True).date())
    return frozenset(found)
