"""A format that Preread does not read is refused by its name, with what to save it as."""

import re
from collections.abc import Iterable

from preread.documents.text import UnreadableFile

_AS_DOCUMENT, _AS_SLIDES, _AS_SHEET = "save it as DOCX or PDF", "save it as PPTX or PDF", "save it as XLSX"
_AS_PDF, _AS_PICTURE, _UNPACK = "export or print it as PDF", "save it as PNG or JPEG", "unpack it and add its files"
_MESSAGES = "save its messages as EML or MSG"

_BY_START = {
    rb"GIF8[79]a": f"a GIF picture; {_AS_PICTURE}",
    rb"RIFF....WEBP": f"a WebP picture; {_AS_PICTURE}",
    rb"BM....\0\0\0\0": f"a BMP picture; {_AS_PICTURE}",
    rb"\0...ftyp(?:hei|mif|avi)": f"a HEIC or AVIF picture; {_AS_PICTURE}",
    rb"\0...ftyp|ID3[\2-\4]|RIFF....(?:WAVE|AVI )|OggS\0": "a recording; add a transcript of it",
    rb"AT&TFORM": f"a DjVu document; {_AS_PDF}",
    rb"%!PS": f"a PostScript document; {_AS_PDF}",
    rb".{60}BOOKMOBI": "a Kindle book; convert it to EPUB",
    rb"\xffWPC": f"a WordPerfect document; {_AS_DOCUMENT}",
    rb"\xe4\x52\x5c\x7b": f"a OneNote section; {_AS_PDF}",
    rb"!BDN": f"an Outlook mailbox (PST); {_MESSAGES}",
    rb"From \S+ +\w{3} \w{3} [^\n]*\n[\w-]+: ": f"a mailbox (mbox); {_MESSAGES}",
    rb"x\x9f>\x22": "Outlook's winmail.dat; ask the sender for a message in HTML",
    rb"7z\xbc\xaf|Rar!\x1a|\x1f\x8b\x08|\xfd7zXZ|.{257}ustar[\0 ]": f"an archive; {_UNPACK}",
    rb"\W*<\?xml.{0,300}urn:schemas-microsoft-com:office:spreadsheet": f"an Excel 2003 XML workbook; {_AS_SHEET}",
    rb"\W*<\?xml.{0,200}progid=.Word\.Document": f"a Word XML document; {_AS_DOCUMENT}",
    rb"\W*<\?xml[^>]*>\s*<office:document ": "a flat OpenDocument file; save it as ODT, ODS or PDF",
}
_BY_PART = {
    "EncryptedPackage": "a password-protected Office file; save it without its password",
    "WordDocument": f"a Word 97-2003 document (DOC); {_AS_DOCUMENT}",
    "PowerPoint Document": f"a PowerPoint 97-2003 presentation (PPT); {_AS_SLIDES}",
    "VisioDocument|visio/.*": f"a Visio drawing; {_AS_PDF}",
    r"xl/workbook\.bin": f"a binary Excel workbook (XLSB); {_AS_SHEET}",
    r".*opendocument\.presentation.*": f"an OpenDocument presentation (ODP); {_AS_SLIDES}",
    r".*opendocument\..*": f"an OpenDocument drawing, formula or database; {_AS_PDF}",
    r"Index/Document\.iwa": "an Apple Pages, Numbers or Keynote file; export it as DOCX, XLSX, PPTX or PDF",
    r".*\.fdseq": f"an XPS document; {_AS_PDF}",
}
ARCHIVE = f"it is a ZIP archive; {_UNPACK}"
OLD_OFFICE = "it is an older Office file, or a damaged one; save it as DOCX, XLSX, PPTX or PDF"


def refuse_by_start(start: bytes) -> None:
    for pattern, cause in _BY_START.items():
        if re.match(pattern, start, re.DOTALL):
            raise UnreadableFile(f"it is {cause}")


def refuse_by_parts(names: Iterable[str]) -> None:
    """Refuse a container by the names of its parts, or by its media type."""
    listed = list(names)
    for pattern, cause in _BY_PART.items():
        if any(re.fullmatch(pattern, name) for name in listed):
            raise UnreadableFile(f"it is {cause}")
