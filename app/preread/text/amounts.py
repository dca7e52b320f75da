"""Read a text's figures as amounts, each with its sign, scale and unit. Years, dates and references are none."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile, zip_longest

from preread.text.dates import DATE, MONTH
from preread.text.numbers import Number, numbers
from preread.text.terms import CARDINALS


def _table(rows: str) -> dict[str, str]:
    """Map each spelling of a row, in lower case, to the row's first."""
    return {
        each.lower(): row.split(",")[0].strip() for row in rows.split(";") for each in map(str.strip, row.split(","))
    }


def _any_of(spellings: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


_CURRENCIES = _table(
    "$, US$, U.S.$, USD, dollar, dollars, US dollars, U.S. dollars; €, EUR, euro, euros; £, GBP, pounds sterling; ¥;"
    "JPY, yen; CNY, RMB, yuan; CHF, Swiss francs; CAD, C$, CA$, Cdn$, Canadian dollars; AUD, A$, AU$,"
    "Australian dollars; NZD, NZ$; HKD, HK$, Hong Kong dollars; SGD, S$, Singapore dollars; TWD, NT$; BRL, R$; MXN,"
    "MX$, Mex$; INR, ₹; Rs, Rs., rupees; KRW, ₩; RUB, ₽; ILS, ₪, NIS; ₺; kr, kr.; SEK; NOK; DKK; PLN, zł; CZK; HUF;"
    "ZAR; AED; SAR"
)
_MEASURES = _table(
    "%, percent, per cent, Prozent; points, percentage points, percentage point, pp; basis points, bps; cents, cent,"
    "¢; seconds, second; minutes, minute; hours, hour; days, day, calendar days, Tage, jours, días, giorni, dias,"
    "dagen, дн.; business days, business day, working days, working day; weeks, week; months, month, calendar months;"
    "years, year; mg; g, grams; kg, kilograms; tonnes, tonne; tons, ton; pounds, lb, lbs; mm; cm; metres, meters; km,"
    "kilometres, kilometers; inches; feet, ft; miles; m², square metres, square meters; square feet, sq ft; ml;"
    "litres, liters; °C; °F"
)
_EXPONENTS = _table(
    "3, thousand, thousands, Tsd, Tsd., Tausend; 5, lakh, lakhs; 7, crore, crores, cr, cr.; 12, trillion, trillions,"
    "tn; 6, million, millions, mill., mn, mln, Mio, Mio., Millionen, millones, milioni, milhões, miljoen, млн; 9,"
    "billion, billions, bil., bln, bn, Mrd, Mrd., Milliarde, Milliarden, milliard, milliards, miliardi, miljard,"
    "mil millones, млрд"
)
_SCALES = {word: int(exponent) for word, exponent in _EXPONENTS.items() if word != exponent}
_SCALES_OF_MONEY = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}  # elsewhere 5 m are metres
_PERIODS = _table(
    "year, annum, annual, annually, yearly, p.a.; quarter, quarterly; month, monthly; week, weekly; day, daily; hour,"
    "hourly"
)
PERIODS = frozenset(_MEASURES[word] for word in ("day", "business day", "week", "month", "year"))
CURRENCIES = frozenset(_CURRENCIES.values())

_YEAR = r"(?:19|20)\d\d(?![.,]?\d)"
_MONTH = rf"(?-i:(?=[A-Z])){MONTH}"  # not "may"
_ANY_UNIT = rf"(?:{_any_of(_CURRENCIES | _MEASURES)})(?!\w)"
_REFERENCE = (
    r"\b(?:sections?|clauses?|articles?|paragraphs?|notes?|items?|schedules?|exhibits?|annex|appendix|chapters?|parts?"
    r"|tables?|figure|form|rule|version|level|tier|phase|sheet|row|ifrs|ias|asc|iso|nr\.|no\.|art\.|sec\.)|§+"
)
_NO_AMOUNT = re.compile(
    rf"{DATE}|\b{_MONTH}\s+(?:{_YEAR}|\d\d?\b(?![.,]\d))(?!\s?{_ANY_UNIT})|\b\d\d?\s+{_MONTH}(?!\w)"
    rf"|(?:\b(?:in|for|during|since|until|years?|fiscal|ended|fy|[qh]\d|(?:quarter|half|end|start|as) of)\s?{_YEAR}"
    rf"|\b(?:from|between)\s{_YEAR}(?=\s?(?:to|and|[-–])\s?{_YEAR}))(?:\s?(?:to|and|,|[-–/])\s?{_YEAR}|[-–/]\d\d\b)*"
    rf"(?!\s?(?:{_ANY_UNIT}|{_any_of(_SCALES)}))"
    rf"|(?:{_REFERENCE})\s?\d+(?:\.\d+)*(?![.,]?\d)(?:\(\w+\))*(?!\s?{_ANY_UNIT})"
    r"|\b\d+(?:st|nd|rd|th)\b|\b\d\d?:\d\d\b|\b\d+-(?-i:[A-Z])\b|(?<=[a-z])\(\d\)|\(\d\d?\)(?=\s(?-i:[A-Z]))|\^\d+"
    r"|(?:^|(?<=[“\"]))\d\d?(?:\.\d\d?)+\.?(?=\s(?-i:[A-Z][a-z]))(?!\s(?:"  # a clause's number, where it is quoted
    rf"{_ANY_UNIT}|{_any_of(_SCALES)}))",
    re.IGNORECASE,
)
_SPELT_TWICE = re.compile(
    rf"\b(?:{'|'.join(CARDINALS)}|hundred|thousand|million)(?:\s{_ANY_UNIT})?\s\($", re.IGNORECASE
)
_LONE_ONE = re.compile(rf"\bone(?=[ -]{_ANY_UNIT})", re.IGNORECASE)
_BEFORE = re.compile(
    rf"(?P<opening>\(\s?)?(?P<minus>(?<![\w%)])[-−–]|\b(?:minus|negative)\s)?"
    rf"(?:(?P<currency>(?<![a-z])(?:{_any_of(_CURRENCIES)})|(?<![a-z])[a-z]{{1,3}}\$|[₠-₿])\s?(?P<inner>[(−–-])?)?$",
    re.IGNORECASE,
)
_BEHIND = re.compile(
    rf"(?P<closing>\s?\))?(?:[\s-]?(?P<scale>{_any_of(_SCALES)})(?!\w))?"
    rf"(?:[\s-]?(?:(?:de|of)\s)?(?P<unit>{_any_of(_CURRENCIES | _MEASURES)})(?!\w))?(?P<late>\s?\))?",
    re.IGNORECASE,
)
_SHORT_SCALE = re.compile(rf"\s?({_any_of(_SCALES_OF_MONEY)})(?!\w)", re.IGNORECASE)
_JOINING_WORDS = (
    "a an the and or but as at by for from in into of on to with per each every during since according based compared "
    "is are was were has have had which that when while if plus more less total"
)
_NO_UNIT = frozenset(_JOINING_WORDS.split())
_WORDS = re.compile(r"(?:[\s-]?[^\W\d_]+[²³]?){1,3}")
_MODIFIERS = re.compile(r" [a-z]+-[a-z]+ (?:and|or) [a-z]+-[a-z]+")  # "full-time and part-time"
_RATE = re.compile(
    rf"(?:\s(?:per\s|(?:an?|each|every)\s(?=(?:{_any_of(_PERIODS)})\b))|\s?/\s?)((?:square\s)?[^\W\d_]+[²³]?)"
)
_OFTEN = re.compile(
    r"\b(?:(annual(?!\s(?:report|general))|annually|(?:year|quarter|month|week|dai|hour)ly)"
    rf"|(?:per|each|every)\s({_any_of(_PERIODS)}))\b",
    re.IGNORECASE,
)
_BOUNDS = {
    "at most": r"at most|up to|(?:no|not) (?:more|later) than|not (?:to )?exceed(?:ing)?|a maximum of",
    "at least": r"at least|(?:no|not) (?:less|fewer) than|a minimum of",
    "more than": r"more than|greater than|in excess of|exceed(?:s|ed|ing)?|over|above|>",
    "less than": r"less than|fewer than|under|below|<",
    "about": r"about|approximately|approx\.|around|roughly|nearly|almost|[~≈]",
}
_BOUND = re.compile(rf"(?<!\w)(?:{'|'.join(f'({words})' for words in _BOUNDS.values())})\s?$", re.IGNORECASE)
_STATING = re.compile(r"(?:\b(?:was|were|is|are|of|to|at)|[:|])\s*$")
_FRACTION = re.compile(
    r"[¼-¾⅐-⅞]|\d\s?[/:×]\s?\d|\d\s?[eE][-+]?\d"
    r"|\b(?:a half|half an?|(?:half|quarter) of an?|dozen|thirds?|quarters)\b(?! part)"
)
_SCALED_CURRENCY = re.compile(r"\b[TKkMm](?:EUR|USD|CHF|GBP|SEK|NOK|DKK|[€$£])")
_ONE_OF_TWO = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_POINT = re.compile(r"\d,\d{3},\d{3}|\d,\d{3}\.\d")
_DECIMAL_COMMA = re.compile(r"\d\.\d{3}\.\d{3}|\d[. \u00a0\u202f]\d{3},\d|\d,\d\d?\s?(?:[%€£$]|EUR|Mio|Mrd)")
_LOOSE_COMMA = re.compile(r"\d,\d\d?(?![\d,])")  # in English it may part the items of a list
_NOT_ENGLISH = re.compile(
    r"\b(?:der|das|und|ist|sind|von|für|beträgt|betrug|le|la|les|est|sont|du|el|los|las|es|il|di|è|é|het|een|bedraagt)\b|[а-я]"
)


@dataclass(frozen=True)
class Amount:
    digits: Decimal  # with their sign
    exponent: int = 0  # of its scale: 6 for millions
    unit: str = ""  # a currency, %, a measure, or the word behind it
    rate: str = ""  # "month" in "€900 a month"
    bound: str = ""  # such as "at least" or "about"
    unclear: str = ""  # why it could be another amount; it completes "The figure"

    @property
    def value(self) -> Decimal:
        return self.digits.scaleb(self.exponent)


def amounts(text: str, question: str = "", source: str = "") -> list[Amount]:
    """Give the text's amounts. What the `question` counts is no unit, and the `source` shows how digits are grouped."""
    plain = _NO_AMOUNT.sub(lambda match: "_" * len(match[0]), _LONE_ONE.sub("1", text))
    return list(_amounts(plain, _stems(question), f"{text} {source}", has_fraction=bool(_FRACTION.search(plain))))


def period_in(text: str) -> str:
    """Give the period for which a text's amounts are meant: "month" for "the monthly rent". Instalments say nothing."""
    text = re.sub(r"(?i)\b(?:payable|paid|due|billed|invoiced) in\b.*|\w+ instal?lments", "", text)
    return _PERIODS.get(found[found.lastindex or 0].lower(), "") if (found := _OFTEN.search(text)) else ""


def unit_and_exponent(written: str) -> tuple[str, int]:
    """Read a calculation's unit, such as "$ million"."""
    unit, _, last = written.rpartition(" ")
    unit, exponent = (unit, _SCALES[last]) if last in _SCALES else (written, 0)
    return _unit(unit), exponent


def _unit(written: str) -> str:
    return (_CURRENCIES | _MEASURES).get(written.lower(), written)


def _amounts(text: str, counted: set[str], context: str, has_fraction: bool) -> Iterator[Amount]:
    found, end = numbers(text), 0
    for number, following in zip_longest(found, found[1:]):
        if number.start < end:
            continue  # the scale in "$(5) million"
        lead, end = text[max(0, number.start - 60) : number.start], number.start + len(number.written)
        before, behind = _BEFORE.search(lead), _BEHIND.match(text, end)
        if before is None or behind is None or (not before["currency"] and re.search(r"[A-Za-z]-?$", lead)):
            continue  # it is part of a name, such as B12
        is_repeated = following and following.values & number.values and not number.in_digits
        if following and is_repeated and _SPELT_TWICE.search(text[number.start : following.start].rstrip("$€£")):
            continue  # "thirty (30) days"
        lead, end = lead[: before.start()], behind.end()
        exponent = len(str(number.scale)) - 1 + _SCALES.get((behind["scale"] or "").lower(), 0)
        unit, stated = _unit(before["currency"] or ""), _unit(behind["unit"] or "")
        if unit and not exponent and (short := _SHORT_SCALE.match(text, behind.start() + len(behind["closing"] or ""))):
            exponent, stated, end = _SCALES_OF_MONEY[short[1].lower()], "", short.end()
        unit = stated if stated and unit in ("", "$", "¥") else unit
        if not unit and (word := _word_behind(text, end, counted)):
            unit, end = word, text.index(word, end) + len(word)
        rate = per[1].lower() if (per := _RATE.match(text, end)) else ""
        digits, unclear = _digits(number, unit, context)
        is_bracketed = bool(behind["closing"] or behind["late"]) and not _SPELT_TWICE.search(f"{lead}(")
        is_bracketed &= unit not in PERIODS  # "a notice of (30) days"
        if before["minus"] or (before["inner"] and (before["inner"] != "(" or is_bracketed)):
            digits = -digits
        elif before["opening"] and is_bracketed:
            digits = -digits
            unclear = unclear if _STATING.search(lead) else "stands in brackets, which may or may not mean a minus"
        if has_fraction:
            unclear = "stands with a fraction or a ratio"
        elif re.fullmatch(_YEAR, number.written) and unit not in CURRENCIES | {*_MEASURES.values()}:
            unclear = "could be a year"
        elif not exponent and _is_in_a_name(lead, unit) and not _NOT_ENGLISH.search(context):
            unclear = "could be part of a name"
        elif re.match(r"\s?(?:billionen|billones|bilhões|mil)\b", text[end - len(unit) :], re.IGNORECASE):
            unclear = "has a scale that differs from language to language"
        elif _SCALED_CURRENCY.search(f"{lead[-6:]} {text[behind.start() :][:6]}"):
            unclear = "has a scale in the name of its currency"
        bound = [*_BOUNDS][(limit.lastindex or 1) - 1] if (limit := _BOUND.search(lead)) else ""
        yield Amount(digits, exponent, unit, _PERIODS.get(rate, rate), bound, unclear)


def _word_behind(text: str, end: int, counted: set[str]) -> str:
    """Give the word that may be a unit of another kind, unless it leads to what the question counts."""
    end = found.end() if (found := _MODIFIERS.match(text, end)) else end
    words = re.findall(r"[^\s-]+", found[0]) if (found := _WORDS.match(text, end)) else []
    words = list(takewhile(lambda word: word.lower() not in _NO_UNIT and not _OFTEN.fullmatch(word), words))
    return words[0] if words and not counted & _stems(" ".join(words)) else ""


def _is_in_a_name(lead: str, unit: str) -> bool:
    """Say whether it stands as in "Party 2" or "12 Gough Square". A unit such as GB has capitals too, but is short."""
    return unit[0].isupper() and len(unit) > 3 if unit else re.search(r"\b[A-Z][a-z]{3,} $", lead) is not None


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in re.findall(r"[^\W\d_]{3,}", text.lower())}


def _digits(number: Number, unit: str, context: str) -> tuple[Decimal, str]:
    """Choose between the readings of 1,250 or 1.250 by how the context writes its figures, or else by its language."""
    readings = sorted(value / number.scale for value in number.values)
    written = re.sub(r"[^\d.,]+$", "", number.written)
    if len(readings) == 1 or not _ONE_OF_TWO.fullmatch(written):
        is_odd = len(re.findall(r"[.,]", written)) > 1 and not re.search(r"[.,]\d{3}", written)
        return readings[0], "is not written as an amount" if is_odd else ""
    has_point, has_comma = bool(_DECIMAL_POINT.search(context)), bool(_DECIMAL_COMMA.search(context))
    is_foreign, is_dotted = bool(_NOT_ENGLISH.search(context)), "." in written
    has_comma |= is_foreign and bool(_LOOSE_COMMA.search(context))
    if has_point != has_comma:
        is_decimal = is_dotted == has_point
    elif unit == "%" and is_dotted != is_foreign:
        is_decimal = True
    elif unit != "%" and is_dotted == is_foreign:
        is_decimal = False
    else:
        return readings[0], f"{written} can be read as {readings[0]:f} or as {readings[1]:,f}"
    return readings[0 if is_decimal else 1], ""
