"""Turn a text file's bytes into its text."""

from charset_normalizer import CharsetMatch, from_bytes

from preread.documents.cleaning import clean
from preread.documents.text import UnreadableFile

_CERTAIN = ["ascii", "utf_8", "utf_16", "utf_32"]
# Of equally good decodings the first in the alphabet wins, so cp1250 and cp1251 would spoil much Western text.
# kz1048 has cp1251's Russian letters.
_GUESSED = ["cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "kz1048", "koi8_r", "cp866"]
_GUESSED += ["cp932", "euc_jp", "gb18030", "big5", "cp949", "utf_16_le", "utf_16_be"]


def best_decoding(content: bytes) -> CharsetMatch | None:
    # With the default steps and threshold, one table or drawing makes sound UTF-8 look like noise.
    return from_bytes(content, steps=100, threshold=0.25, cp_isolation=_CERTAIN + _GUESSED).best()


def decode(content: bytes) -> tuple[str, list[str]]:
    """Give the cleaned text, and a warning if its encoding is a guess."""
    if (best := best_decoding(content)) is None:
        raise UnreadableFile("its encoding is unknown, or its text is damaged; save it as UTF-8")
    guess = f"Its encoding was guessed to be {best.encoding}. If letters look wrong, save it as UTF-8."
    return clean(str(best).replace("\f", "\n").replace("\r\r\n", "\n")), [guess] if best.encoding in _GUESSED else []
