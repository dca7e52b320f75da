"""Compare a quotation with a text that spaces, hyphenates and spells its punctuation otherwise."""

import re
import unicodedata


def letters(text: str) -> str:
    """Give the letters and digits alone, without case, accents or ligatures."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def wording(text: str) -> str:
    """Give the `letters`, with a mark for what parts digits: 1.5 is not 15."""
    return "-".join(map(letters, re.split(r"(?<=\d)[.,](?=\d)", text)))
