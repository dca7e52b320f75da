"""Notice a text layer whose characters are not the ones that the page shows."""

import re

import pypdfium2
from pypdfium2 import raw

_SAMPLE = 1500
_FEW_TOKENS = 24
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")
_HOLE = re.compile(
    r"[^\W\d_]{2}[\x00\x01\x03-\x08\x0b\x0c\x0e-\x1f\ufffd][^\W\d_]|[\u0621-\u064a][\x00\x01\x03-\x08\x0e-\x1f]"
)
_ODD = re.compile(
    r"[a-z][A-Z]|[A-Za-z][\\^_`\[\]{}|@#$%&*+=<>;:?!\d][A-Za-z]|^\d+[A-Z]{2}"  # letters among signs
    r"|[À-ÿ¡-¿]{3}"  # another script's bytes, taken for Latin-1
    r"|^(?:[^aeiouyAEIOUY]*$|.*[qQ][^uU\W]|.*(?i:[b-df-hj-np-tv-xz]{6}))"  # what nobody could pronounce
)
_LATIN_WORD = re.compile(r"(?=\S{4})(?=(?:\S*?[A-Za-zÀ-ÿ]){3})[!-\xff]+(?!\S)")


def may_be_garbage(text: str, unmapped_share: float) -> bool:
    """Judge a sample of the text. Code and formulas can fail too, so such a page is compared with its picture."""
    start = max(0, (len(text) - _SAMPLE) // 2)
    tokens = text[start : start + _SAMPLE].split()
    words = [token for token in tokens if len(token) < 40 and _LATIN_WORD.fullmatch(token)]
    odd = sum(_ODD.search(word) is not None for word in words)
    printed = "".join(tokens)
    unspeakable = sum(_ODD.search(re.sub("(?<=[a-z])[A-Z]", " ", word)) is not None for word in words if len(word) > 5)
    return (
        len(_UNMAPPED.findall(printed)) > 0.25 * len(printed)
        or (len(words) >= max(4, 0.3 * len(tokens)) and odd > (0.25 if unmapped_share > 0.5 else 0.5) * len(words))
        or (len(tokens) < _FEW_TOKENS and 3 * unspeakable >= max(len(words), 1))
        or (unmapped_share > 0.5 and len(printed) > 20 and 2 * sum(map(str.isalnum, printed)) < len(printed))
    )


def unmapped_share(page: pypdfium2.PdfTextPage, text: str) -> float:
    """Give the share of a sample of the characters for which the font names no Unicode."""
    sample = [index for index in range(0, len(text), len(text) // 40 + 1) if not text[index].isspace()]
    return sum(raw.FPDFText_HasUnicodeMapError(page, index) == 1 for index in sample) / (len(sample) or 1)


def lacks_letters(text: str) -> bool:
    """Say whether words have holes, as where a font's ligatures name no Unicode."""
    return len(_HOLE.findall(text)) > 1


def agree(layer: str, seen: str) -> bool:
    in_layer, words = set(re.findall(r"\w{3,}", layer.lower())), re.findall(r"\w{3,}", seen.lower())
    return bool(words) and sum(word in in_layer for word in words) >= 0.4 * len(words)
