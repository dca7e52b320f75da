"""Text becomes terms that compare alike whatever their case, accents, endings, ligatures and way of writing numbers."""

import threading
import unicodedata
from functools import cache, lru_cache

import regex
import Stemmer

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul
_UNSPACED = "\u0e00-\u0eff\u1000-\u103f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"[^\W\d_\p{{M}}{_UNSPACED}][^\W\d_{_UNSPACED}]*"  # in Indic scripts a vowel is a mark, and no letter
_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?"
_TOKEN = regex.compile(rf"(?P<number>{_NUMBER})(?:st|nd|rd|th)?|(?P<unspaced>[{_UNSPACED}]+)|{_WORD}")
_ACCENTS = regex.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u00ad\u200c\u200d\ufe00-\ufe0f]")
_MARKED = regex.compile("[\\p{M}\u0e80-\u0eff\u1000-\u103f\u1780-\u17d3\u200c\u200d]")
_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
CARDINALS = {word: n for n, word in enumerate(f"zero {_UNITS} eighteen nineteen".split())}
CARDINALS |= {word: 10 * n for n, word in enumerate(_TENS.split(), start=2)}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), start=1)}
_NUMBER_WORDS = {word: str(n) for word, n in (CARDINALS | ORDINALS).items()}
_FRAMING = (
    "according answer article based context describes document following given information mentions passage "
    "page provided question relevant says said source specifically states suggests text yes however therefore"
)

_stemming = threading.Lock()  # a stemmer has state
_stemmer = Stemmer.Stemmer("english")


def terms(text: str) -> list[str]:
    """Give the terms, without words that say nothing of the subject. Unspaced scripts give pairs of characters."""
    found, empty = [], _empty_words()
    for match in _TOKEN.finditer(_plain(text)):
        if number := match["number"]:
            found.append(_value(number))
        elif run := match["unspaced"]:
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
        elif match[0] not in empty:
            found.append(_NUMBER_WORDS.get(match[0]) or _stem(match[0]))
    return found


def has_marks(text: str) -> bool:
    """Say whether library formats 1 to 3 may have split its words."""
    return not text.isascii() and _MARKED.search(text) is not None


def subject_terms(text: str) -> set[str]:
    return set(terms(text)) - _framing_terms()


@cache
def _framing_terms() -> frozenset[str]:
    return frozenset(terms(_FRAMING))


@cache
def _empty_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS  # it imports Numba, which the window's start must not wait for

    return frozenset(STOPWORDS_EN_PLUS) | {"many", "much", "also", "would", "could", "whose"}


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _value(number: str) -> str:
    """Spell the number in one way: 1,200.50 and 1200.5 are the same, in any script's digits."""
    whole, _, fraction = "".join(str(unicodedata.digit(c, c)) for c in number if c != ",").partition(".")
    return f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".") if fraction else whole.lstrip("0") or "0"


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))
