"""Symbol and Wingdings draw signs in the places of letters: an m in Symbol is a µ."""

import re
from functools import lru_cache

_FONT = re.compile(r"(?i)(symbol|webdings|wingdings)[ -]?([23]?)(?:mt|[-,]?regular|,.*)?")
_PRIVATE = 0xF000  # where Office puts such a font's codes


@lru_cache(maxsize=256)
def symbol_font(name: str) -> str:
    """Give the font's usual name if it is one of these, and else nothing."""
    return f"{found[1].title()} {found[2]}".strip() if (found := _FONT.fullmatch(name.strip("'\" "))) else ""


def symbols_shown(text: str, font: str) -> str:
    """Give what the text shows in this font, character for character."""
    if not (name := symbol_font(font)):
        return text
    from mammoth.docx.dingbats import dingbats  # slow to import, and few PDFs need it

    codes = (ord(each) - _PRIVATE * (_PRIVATE <= ord(each) < _PRIVATE + 256) for each in text)
    return "".join(chr(dingbats.get((name, code), ord(each))) for code, each in zip(codes, text, strict=True))
