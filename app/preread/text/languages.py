"""Tell a text's language by its commonest words."""

import re
from functools import cache

ENGLISH, UNKNOWN = "en", ""
_LISTS = {"en": "EN_PLUS", "de": "GERMAN", "fr": "FRENCH", "es": "SPANISH", "ru": "RUSSIAN"}
_LISTS |= {"it": "ITALIAN", "pt": "PORTUGUESE", "nl": "DUTCH"}
NAMES = {"en": "English", "de": "German", "fr": "French", "es": "Spanish", "ru": "Russian"}
NAMES |= {"it": "Italian", "pt": "Portuguese", "nl": "Dutch"}
_LATIN_END = "\u024f"


def language_of(text: str) -> str:
    """Give its ISO 639-1 code. Names and figures alone count as English, and another script as `UNKNOWN`."""
    words, common = re.findall(r"[^\W\d_]+", text[:4000].lower()), _common_words()
    counts = {code: sum(word in listed for word in words) for code, listed in common.items()}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    return UNKNOWN if 2 * sum(word[0] > _LATIN_END for word in words) > len(words) else ENGLISH


@cache
def _common_words() -> dict[str, frozenset[str]]:
    from bm25s import stopwords  # it imports Numba, which the window's start must not wait for

    return {code: frozenset(getattr(stopwords, f"STOPWORDS_{name}")) for code, name in _LISTS.items()}
