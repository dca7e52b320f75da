"""Find the numbers of a text by value, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from preread.text.terms import CARDINALS, ORDINALS

SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_IDEOGRAPHS = "一二三四五六七八九十百千万萬億亿"
_SCALE = rf"\s?(?:{'|'.join(SCALES)})s?\b|[百千万萬億亿]"
_WORD = rf"\b(?:{'|'.join([*CARDINALS, *SCALES])})\b"
_NUMBER = re.compile(
    r"(?P<digits>\d{1,3}(?:[ '’\u00a0\u2009\u202f]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    rf"(?P<scale>{_SCALE})?|{_WORD}(?:(?:[\s-]|(?<=hundred) and ){_WORD})*|[{_IDEOGRAPHS}]+",
    re.IGNORECASE,
)
_SPELLINGS = {"$": "usd dollar", "€": "eur euro", "£": "gbp", "¥": "jpy yen", "%": "percent prozent"}
_MEASURES = "minute hour day week month year μg mg kg tonne mm cm km ml"
_SIGNS = {spelling: sign for sign, words in _SPELLINGS.items() for spelling in (sign, *words.split())}
_UNITS = _SIGNS | {measure: measure for measure in _MEASURES.split()}
_UNIT_BEFORE = re.compile(rf"(?!%|p)({'|'.join(map(re.escape, _SIGNS))})\s?[(−-]?$", re.IGNORECASE)
_UNIT_BEHIND = re.compile(rf"\)?[\s-]?({'|'.join(map(re.escape, _UNITS))})(?:(?<=%)|s?(?!\w| ?\(?\d))", re.IGNORECASE)
_SHORT_RANGE = re.compile(r"\b(\d\d)\d\d\s?[-–/]\s?(\d\d)\b")


@dataclass(frozen=True)
class Number:
    written: str
    values: frozenset[Decimal]  # 1.250 has two: it is another number in German
    scale: int = 1  # that `written` names behind its digits, and that `values` are multiplied by
    unit: str = ""  # a currency's sign, %, or a measure such as day or kg
    start: int = 0

    @property
    def in_digits(self) -> bool:
        return any(map(str.isdecimal, self.written))


def numbers(text: str) -> list[Number]:
    """Give the numbers that a sentence asserts. A lone "one" is mostly no number."""
    return [number for number in _numbers(text) if number.written.lower() not in ("one", "一")]


def values_in(text: str) -> set[Decimal]:
    """Give all the values that a sentence can be said to hold: in doubt, both a number and its parts."""
    spread = "".join(f" {unicodedata.normalize('NFKD', c)}" if c in "¼½¾" else c for c in text)
    words = re.findall(r"[a-z]+", text.lower())
    values = {value for number in _numbers(spread) for value in number.values}
    values |= {Decimal(part) for pattern in (r"\d+", r"\d+(?:\.\d+)?") for part in _in_groups(pattern, spread)}
    values |= {Decimal("".join(match.groups())) for match in _SHORT_RANGE.finditer(text)}
    values |= {Decimal(ORDINALS[word]) for word in words if word in ORDINALS}
    bare = {value for match in _NUMBER.finditer(text) if match["digits"] for value in _possible_values(match["digits"])}
    scales = [SCALES[word] for word in (word.removesuffix("s") for word in words) if word in SCALES]
    return values | bare | {value * scale for value in bare for scale in scales}  # as in "5 to 6 million"


def currencies_in(text: str) -> set[str]:
    """Give the signs of those that it names, by sign, code or word."""
    words = (word.removesuffix("s") for word in re.findall(r"[a-z]+|\S", text.casefold()))
    return {_SIGNS[word] for word in words if word in _SIGNS} - {"%"}


def _in_groups(pattern: str, text: str) -> Iterator[str]:
    """Give the parts: a table's row looks like one long number, and a date or a section's number like a fraction."""
    for match in _NUMBER.finditer(text):
        if (digits := match["digits"]) and (re.search(r"\s", digits) or digits.count(".") > 1):
            yield from re.findall(pattern, digits)


def _numbers(text: str) -> Iterator[Number]:
    for match in _NUMBER.finditer(text):
        if digits := match["digits"]:
            scale = _spelt(match["scale"].lower().removesuffix("s")) if match["scale"] else 1
            values = frozenset(value * scale for value in _possible_values(digits))
        else:
            scale, values = 1, frozenset([Decimal(_spelt(match[0].lower()))])
        unit = _UNIT_BEHIND.match(text, match.end()) or _UNIT_BEFORE.search(text[: match.start()][-6:])
        yield Number(match[0], values, scale, _UNITS.get(unit[1].casefold(), "") if unit else "", match.start())


def _possible_values(digits: str) -> set[Decimal]:
    compact, found = re.sub(r"[^\d.,]", "", digits), set()
    for group, point in (",.", ".,"):
        if re.fullmatch(rf"(?:\d{{1,3}}(?:[{group}]\d{{2}})*(?:[{group}]\d{{3}})+|\d*)(?:[{point}]\d+)?", compact):
            found.add(Decimal(compact.replace(group, "").replace(point, ".")))
    return found or {Decimal(re.sub(r"\D", "", compact))}


def _spelt(text: str) -> int:
    """Add up English words or Chinese numerals. In both, a scale multiplies the smaller amounts before it."""
    amounts: list[int] = []
    for word in re.findall(rf"[{_IDEOGRAPHS}]|(?!and\b)\b[a-z]+", text):
        amount = int(unicodedata.numeric(word)) if word in _IDEOGRAPHS else SCALES.get(word) or CARDINALS[word]
        smaller = 0
        while (word in SCALES or word in _IDEOGRAPHS[9:]) and amounts and amounts[-1] < amount:
            smaller += amounts.pop()
        amounts.append(amount * (smaller or 1))
    return sum(amounts)
