"""Finding a quotation in a text that spaces, hyphenates and spells its punctuation otherwise."""

import re
import unicodedata


def letters(text: str) -> str:
    """Letters and digits alone, without case, accents or ligatures."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def wording(text: str) -> str:
    """As `letters`, with a mark for what parts digits: 1.5 is not 15."""
    return "-".join(map(letters, re.split(r"(?<=\d)[.,](?=\d)", text)))


def occurrences(text: str, quote: str) -> list[tuple[int, int]]:
    """The spans of `text` that have the letters of `quote`."""
    wanted, spans = letters(quote), []
    each = [letters(character) for character in text]
    origins = [index for index, own in enumerate(each) for _ in own]
    held, start = "".join(each), -1
    while wanted and (start := held.find(wanted, start + 1)) >= 0:
        spans.append((origins[start], origins[start + len(wanted) - 1] + 1))
    return spans
