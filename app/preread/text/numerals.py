"""A chapter's number may be written in digits, in Roman numerals or as a letter."""

import re

_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50}


def numeral_value(written: str) -> str:
    """Give one spelling for VII, vii, 7 and 07. A letter that is no small Roman numeral stays a letter."""
    upper = written.upper().strip(". ")
    if re.fullmatch(r"[IVX]|[IVXL]{2,}", upper):
        values = [_ROMAN[letter] for letter in upper]
        return str(sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True)))
    return ".".join(str(int(part)) if part.isdecimal() else part for part in upper.split("."))
