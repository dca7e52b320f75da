"""Tell what a table's cell holds: an amount, a year, a sign that belongs to its neighbour, or words."""

import re

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₪₺]|CHF|EUR|USD|GBP|Rs\.?|kr\.?)"
_DIGITS = r"(?:\d{1,3}(?:[ '’\u00a0\u202f]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
_NOTE = r"(?:\^\S+|\*+| ?\(\w\))?"
_OPENING = rf"[(+\-−–<>~]? ?(?:{_CURRENCY} ?)?[(\-−–]? ?"
_RANGE = rf"(?:{_DIGITS}%? ?[-–] ?(?={_DIGITS} ?%))?"  # of percentages
_UNIT = rf"(?:{_CURRENCY}|[x¢pkmKM-]|E[-+]\d+|bn|bps|pts?|pp)?"
_AMOUNT = re.compile(rf"{_OPENING}{_RANGE}{_DIGITS}[ %)]{{0,4}}{_UNIT}\)?{_NOTE}")
_NONE = re.compile(rf"(?:{_CURRENCY} ?)?(?:[-–—−]{{1,3}} ?%?|(?i:n[./]a\.?|n[./]?m\.?|nil))")
_YEAR = re.compile(rf"(?:FY ?)?(?:19|20)\d\d(?: ?[-–/] ?\d{{1,4}})?{_NOTE}|FY ?\d\d|\d\d?[./]\d\d?[./]\d{{2,4}}")
_SCALE = re.compile(r"\D*000\D*")  # as in £'000
_CURRENCY_ALONE = re.compile(rf"\(?{_CURRENCY}\(?")
_CLOSING = re.compile(r"[)%] ?[)%]?")


def is_amount(text: str) -> bool:
    return _AMOUNT.fullmatch(text) is not None and not _SCALE.fullmatch(text)


def is_value(text: str) -> bool:
    """Say whether it is an amount, or what stands where there is none."""
    return is_amount(text) or _NONE.fullmatch(text) is not None


def is_year(text: str) -> bool:
    """Say whether it is a year or a date, which heads a column as often as it fills one."""
    return _YEAR.fullmatch(text) is not None


def is_figure(text: str) -> bool:
    """Say whether it is an amount that could not be a year, and so is no head."""
    return is_amount(text) and not is_year(text)


def is_currency(text: str) -> bool:
    return _CURRENCY_ALONE.fullmatch(text) is not None


def is_closing_sign(text: str) -> bool:
    return _CLOSING.fullmatch(text) is not None
