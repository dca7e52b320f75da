"""From a text file's bytes to its text."""

import codecs
import re

from preread.documents.cleaning import clean

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_COMMON = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8_r", "cp866"]
_COMMON += ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_DECLARED = re.compile(rb"""<(?:meta|\?xml)[^>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# What another encoding looks like in Windows-1252: long runs of accents, or signs inside words.
_NOT_WESTERN = re.compile("[^\x00-\x7f\xa0]{4}|[a-z][¡-¬¯-³¹-¿][a-z]|[\x81\x8d\x8f\x90\x9d]")
_WESTERN = {code: bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(0x80, 0xA0)}
_FEW_ODD = 4
_SAMPLE_BYTES = 1 << 20


def wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32: by its mark, or by every second byte being zero."""
    if marked := next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None):
        return marked
    even, odd = (start[offset:4096:2].count(0) / (len(start[offset:4096:2]) or 1) for offset in (0, 1))
    return "utf-16-le" if odd > 0.1 and even < odd / 10 else "utf-16-be" if even > 0.1 and odd < even / 10 else None


def decode(content: bytes, is_markup: bool = False) -> tuple[str, list[str]]:
    """Also gives warnings. Form feeds become line ends."""
    encoding, warnings = wide_encoding(content[:4096]), list[str]()
    text = content.decode(encoding or "utf-8-sig", "replace")
    damaged = text.count("\ufffd") - content.count("\ufffd".encode(encoding or "utf-8")[-3:])
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if damaged > 0 and encoding is None and not content.startswith(codecs.BOM_UTF8) and damaged > 0.1 * beyond_ascii:
        text, warnings = _legacy(content, is_markup)
    elif damaged > 0:
        warnings = [f"{damaged:,} of its characters are damaged, and stand as \ufffd."]
    return clean(text.replace("\f", "\n").replace("\r\r\n", "\n")), warnings


def _legacy(content: bytes, is_markup: bool) -> tuple[str, list[str]]:
    from charset_normalizer import from_bytes

    western = content.decode("latin-1").translate(_WESTERN)
    if is_markup and (declared := _DECLARED.search(content[:4096])):
        try:
            name = codecs.lookup(declared[1].decode()).name
            if not name.startswith("utf"):  # a page that was saved again often keeps its old declaration
                return (western if name in ("iso8859-1", "ascii", "cp1252") else content.decode(name)), []
        except (LookupError, UnicodeDecodeError):
            pass
    sample = re.sub("[“”‘’„«»–—…•€°·]", "", western[:_SAMPLE_BYTES])
    odd = sum(map(len, _NOT_WESTERN.findall(sample)))
    if odd <= _FEW_ODD or odd < 0.2 * (len(sample) - len(sample.encode("ascii", "ignore"))):
        return western, []
    if (best := from_bytes(content, cp_isolation=_COMMON).best()) is None:
        return western, ["Its encoding is unknown, and was taken for Windows-1252. Saving it as UTF-8 settles that."]
    return str(best), [f"Its encoding was guessed to be {best.encoding}. Saving it as UTF-8 settles that."]
