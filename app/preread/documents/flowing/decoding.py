"""Turn a text file's bytes into its text."""

from charset_normalizer import CharsetMatch, from_bytes

from preread.documents.cleaning import clean
from preread.documents.text import UnreadableFile

_CERTAIN = ["ascii", "utf_8", "utf_16", "utf_32"]
# Windows-1250 and Windows-1257 are left out: Western text would often be taken for them.
_GUESSED = ["cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r", "cp866"]
_GUESSED += ["cp932", "euc_jp", "gb18030", "big5", "cp949", "utf_16_le", "utf_16_be"]
_SAMPLES = 100  # with the usual five, one table or drawing can make sound UTF-8 look like noise


def best_decoding(content: bytes) -> CharsetMatch | None:
    return from_bytes(content, steps=_SAMPLES, cp_isolation=_CERTAIN + _GUESSED).best()


def decode(content: bytes) -> tuple[str, list[str]]:
    """Give the cleaned text, and a warning if its encoding is a guess."""
    if (best := best_decoding(content)) is None:
        raise UnreadableFile("its encoding is unknown, or its text is damaged; save it as UTF-8")
    guess = f"Its encoding was guessed to be {best.encoding}. If letters look wrong, save it as UTF-8."
    return clean(str(best).replace("\f", "\n").replace("\r\r\n", "\n")), [guess] if best.encoding in _GUESSED else []
