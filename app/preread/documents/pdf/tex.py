"""TeX's symbol fonts often name no Unicode, and PDFium then gives their own codes: a prime would come out as 0."""

import ctypes
import re

import pypdfium2
from pypdfium2 import raw

_HAS_FORMULAS = re.compile("[\u0391-\u03c9\u2190-\u22ff]")
_BRACKETS = dict.fromkeys("\x00\x10\x12", "(") | dict.fromkeys("\x01\x11\x13!", ")")
_BRACKETS |= dict.fromkeys('\x14"h', "[") | dict.fromkeys("\x03\x15#i", "]")
_BRACKETS |= dict.fromkeys("\x08\x1a(n", "{") | dict.fromkeys("\x09\x1b)o", "}")
_CODES = {
    b"CMSY": dict(zip("0467<=hikj", "′△\u0338\u22a2ℜℑ⟨⟩‖|", strict=True)),
    b"CMEX": _BRACKETS
    | dict(zip("PXQYRZS[T\\pqrs\x0c\x1c\x1d", "∑∑∏∏∫∫⋃⋃⋂⋂√√√√∣⟨⟩", strict=True))
    | dict.fromkeys("|{z}", " "),  # the pieces of a horizontal brace
}
_CANDIDATE = re.compile(f"[{re.escape(''.join(code for codes in _CODES.values() for code in codes))}]")
_PAIRS = {"\u0338=": "≠", "\u22a2→": "↦", "/∈": "∉", "∼=": "≅"}


def with_symbols(page: pypdfium2.PdfTextPage, text: str) -> str:
    """Put in the symbols, character for character."""
    name = ctypes.create_string_buffer(128)

    def symbol(match: re.Match[str]) -> str:
        if raw.FPDFText_HasUnicodeMapError(page.raw, match.start()) != 1:
            return match[0]
        raw.FPDFText_GetFontInfo(page.raw, match.start(), name, len(name), None)
        return _CODES.get(name.value.rpartition(b"+")[2][:4], {}).get(match[0], match[0])

    if _HAS_FORMULAS.search(text):
        text = _CANDIDATE.sub(symbol, text)
        for pair, whole in _PAIRS.items():
            text = text.replace(pair, f"\u200b{whole}")
    return text
