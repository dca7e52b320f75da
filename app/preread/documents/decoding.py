"""Turn a text file's bytes into its text."""

from charset_normalizer import CharsetMatch, from_bytes

from preread.documents.cleaning import clean
from preread.documents.text import UnreadableFile
from preread.errors import PrereadError

_REMEDY = "save it as UTF-8, or name its encoding with --encoding"
_CERTAIN = ["ascii", "utf_8", "utf_16", "utf_32"]
# Of equally good decodings the first in the alphabet wins, so cp1250 and cp1251 would spoil much Western text.
# kz1048 has cp1251's Russian letters.
_GUESSED = ["cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "kz1048", "koi8_r", "cp866"]
_GUESSED += ["cp932", "euc_jp", "gb18030", "big5", "cp949", "utf_16_le", "utf_16_be"]


def best_decoding(content: bytes) -> CharsetMatch | None:
    # With the default steps and threshold, one table or drawing makes sound UTF-8 look like noise.
    return from_bytes(content, steps=100, threshold=0.25, cp_isolation=_CERTAIN + _GUESSED).best()


def decode(content: bytes, encoding: str | None = None, declared: str | None = None) -> tuple[str, list[str]]:
    """Give the cleaned text, and a warning if its encoding is a guess.

    The user's `encoding` must hold. The one that a message has `declared` is passed over where it does not.
    """
    if named := encoding or declared:
        try:
            return _cleaned(content.decode(named)), []
        except (UnicodeError, LookupError) as error:
            if encoding:
                raise UnreadableFile(f"it is not in the encoding {encoding} ({error})") from None
    if (best := best_decoding(content)) is None:
        raise UnreadableFile(f"its encoding is unknown, or its text is damaged; {_REMEDY}")
    guess = f"Its encoding was guessed to be {best.encoding}. If letters look wrong, {_REMEDY}."
    return _cleaned(str(best)), [guess] if best.encoding in _GUESSED else []


def check_encoding(name: str) -> str:
    """Give the name back if it is a text encoding's."""
    try:
        b"a".decode(name, "ignore")
    except (LookupError, ValueError):
        raise PrereadError(
            f'There is no encoding named "{name}". Some names are utf-8, cp1250 and shift_jis.'
        ) from None
    return name


def _cleaned(text: str) -> str:
    return clean(text.replace("\f", "\n").replace("\r\r\n", "\n"))
