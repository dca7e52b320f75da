"""What files spell in many ways gets one spelling."""

import re
import unicodedata

from preread.unicode import well_formed

_PRESENTATION_FORM = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2e80-\u2fdf]")  # ligatures, shaped Arabic, radicals
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_INVISIBLE = re.compile("\x1b\\[[\\d;]*m|[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # a log's colours too


def clean(text: str) -> str:
    """End lines in a line feed alone, open ligatures, and remove what is invisible."""
    if text.isascii() and text.isprintable():
        return text
    text = _INVISIBLE.sub("", re.sub("\r\n?|[\u2028\u2029]", "\n", well_formed(text)))
    text = _PRESENTATION_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", _CONTROL.sub(" ", text))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())
