"""Tell a file's format by its content, and set the limits on what is parsed."""

import re
import zipfile
import zlib
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import olefile

from preread.documents import unsupported
from preread.documents.decoding import best_decoding
from preread.documents.source import Source
from preread.documents.text import UnreadableFile
from preread.units import format_bytes

MOST_FILE_BYTES = 2 << 30
MOST_UNPACKED_BYTES = 2 << 30
MOST_MARKUP_BYTES = 256 << 20  # of one part that is parsed as a whole: its tree takes ten times that
MOST_PAGES = 50_000
MOST_PIXELS = 200_000_000

_SNIFFED_BYTES = 4096
_PDF_HEADER_BYTES = 1024  # PDF readers accept the header anywhere in the first kibibyte


class Format(StrEnum):
    PDF = "PDF"
    IMAGE = "image"
    DOCX = "Word"
    PPTX = "PowerPoint"
    ODT = "ODT"
    RTF = "RTF"
    XLSX = "Excel"
    XLS = "Excel 97-2003"
    ODS = "ODS"
    MAIL = "e-mail"
    MSG = "Outlook"
    EPUB = "EPUB"
    HTML = "HTML"
    CSV = "CSV"
    TEXT = "text"


SUFFIXES = {
    Format.PDF: (".pdf",),
    Format.IMAGE: (".png", ".jpg", ".jpeg", ".tif", ".tiff"),
    Format.DOCX: (".docx",),
    Format.PPTX: (".pptx",),
    Format.ODT: (".odt",),
    Format.RTF: (".rtf",),
    Format.XLSX: (".xlsx", ".xlsm"),
    Format.XLS: (".xls",),
    Format.ODS: (".ods",),
    Format.MAIL: (".eml", ".mht", ".mhtml"),
    Format.MSG: (".msg",),
    Format.EPUB: (".epub",),
    Format.HTML: (".html", ".htm", ".xhtml"),
    Format.CSV: (".csv", ".tsv"),
    Format.TEXT: (".txt", ".text", ".md", ".markdown", ".rst"),
}
TEXTUAL = (Format.HTML, Format.CSV, Format.TEXT, Format.MAIL)
_KNOWN = "Preread reads PDF, Word, Excel, PowerPoint, ODT, ODS, RTF, e-mail, EPUB, HTML, text, CSV, PNG, JPEG and TIFF"
_READ_WHOLE = (Format.RTF, Format.XLS, Format.MAIL, Format.MSG)
_MARKS = {  # how the name of a part, or an OpenDocument's media type, begins
    "word/document": Format.DOCX,
    "ppt/presentation.xml": Format.PPTX,
    "xl/workbook.xml": Format.XLSX,
    "META-INF/container.xml": Format.EPUB,
    "application/vnd.oasis.opendocument.text": Format.ODT,
    "application/vnd.oasis.opendocument.spreadsheet": Format.ODS,
}
_MIME = re.compile(rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?:mime-version|received|return-path|message-id):")
_IMAGES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HTML = re.compile(rb"(?is)\W*(?:<\?xml.*?\?>\s*|<!--.*?-->\s*)*<(?:!doctype\s+html|html|head|body)\b")
_BINARY = re.compile(b"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def named_format(path: Path) -> Format | None:
    return next((kind for kind, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), None)


def format_of(path: Path, encoding: str | None = None) -> Format:
    """Give the file's format, or raise with the cause."""
    return format_in(replace(source_at(path), encoding=encoding))


def format_in(source: Source) -> Format:
    """The name decides only between kinds of text."""
    if not (start := source.read(_SNIFFED_BYTES)):
        raise UnreadableFile("the file is empty")
    check_size(source.size, MOST_FILE_BYTES)
    kind = _by_content(source, start, named_format(Path(f"a{source.suffix}")))
    if kind in _READ_WHOLE:
        check_size(source.size, MOST_MARKUP_BYTES)
    return kind


def _by_content(source: Source, start: bytes, named: Format | None) -> Format:
    if start.startswith(b"PK"):
        return _archive_format(source, named)
    if start.startswith(_IMAGES):
        return Format.IMAGE
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound_format(source)
    if (bare := start.removeprefix(b"\xef\xbb\xbf").lstrip()).startswith(b"{\\rtf"):
        return Format.RTF
    if named is not Format.MAIL or not start.startswith(b"From "):  # one message may open like a mailbox
        unsupported.refuse_by_start(start)
    if _MIME.match(bare) and named in (None, Format.MAIL, Format.XLS, Format.MSG):
        return Format.MAIL
    if b"%PDF-" in start[: 8 if named in TEXTUAL else _PDF_HEADER_BYTES]:
        return Format.PDF
    plain = start.replace(b"\0", b"")
    if named is Format.XLS and re.search(rb"(?i)<table|office:excel|^[^<]*\t", plain):  # as banks and shops export
        return Format.HTML if plain.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").startswith(b"<") else Format.CSV
    if named is not None and named not in TEXTUAL:  # as when a download has saved an error page
        raise UnreadableFile(f"it is not {_a(named)} file, though its name says so")
    # UTF-16 and UTF-32 look binary until they are decoded.
    is_binary = _is_binary(start) and not source.encoding
    if is_binary and ((text := best_decoding(start)) is None or _is_binary(text.output())):
        raise UnreadableFile(f"its format is unknown; {_KNOWN}")
    return Format.HTML if _HTML.match(plain) else named or Format.TEXT


def check_page_count(count: int) -> None:
    if count > MOST_PAGES:
        raise UnreadableFile(f"it has {count:,} pages or sections, and the limit is {MOST_PAGES:,}; split it")


def check_size(size: int, limit: int, what: str = "it is") -> None:
    if size > limit:
        raise UnreadableFile(f"{what} {format_bytes(size)}, and the limit is {format_bytes(limit)}")


def _is_binary(content: bytes) -> bool:
    return len(_BINARY.findall(content)) > max(2, 0.01 * len(content))


def _a(kind: Format) -> str:
    return f"{'an' if kind[0].lower() in 'eio' or kind is Format.RTF else 'a'} {kind}"


def source_at(path: Path) -> Source:
    """Give the file as a source, or raise with the cause if it cannot be opened."""
    try:
        if path.is_dir():
            next(path.iterdir(), None)  # raises where the folder may not be listed
            raise UnreadableFile("the folder holds no documents")
        path.stat()
        if not path.is_file():
            raise UnreadableFile("it is a device or a pipe, not a file")
        (source := Source(path.name, path)).read(1)
    except FileNotFoundError:
        raise UnreadableFile("the file does not exist") from None
    except OSError as error:
        raise UnreadableFile(f"it cannot be opened ({error.strerror})") from error
    return source


def _archive_format(source: Source, named: Format | None) -> Format:
    """Give the zip file's format, and check the sizes that it declares: it unpacks to no more than those."""
    try:
        with source.open() as file, zipfile.ZipFile(file) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
            media_type = archive.read("mimetype").decode("latin-1") if 0 < sizes.get("mimetype", 0) < 200 else ""
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError, RuntimeError, zlib.error, EOFError):
        if named in TEXTUAL:  # its first word begins with PK
            return named or Format.TEXT
        cause = "damaged or cut off" if named is not Format.PDF else "not a PDF file, though its name says so"
        raise UnreadableFile(f"it is {cause}") from None
    names = [media_type, *sizes]
    if not (found := [kind for mark, kind in _MARKS.items() if any(name.startswith(mark) for name in names)]):
        unsupported.refuse_by_parts(names)
        raise UnreadableFile(unsupported.ARCHIVE)
    check_size(sum(sizes.values()), MOST_UNPACKED_BYTES, "it unpacks to")
    markup = (size for name, size in sizes.items() if name.lower().endswith(("ml", ".htm", ".opf", ".rels")))
    check_size(max(markup, default=0), MOST_MARKUP_BYTES, "a part of it unpacks to")
    return found[0]


def _compound_format(source: Source) -> Format:
    """Give the format of a file in the container that Office used before 2007."""
    try:
        with source.open() as file, olefile.OleFileIO(file) as container:
            names = {path[0] for path in container.listdir()}
    except Exception:  # olefile raises every kind of error on a damaged file
        names = set()
    if "__properties_version1.0" in names:
        return Format.MSG
    unsupported.refuse_by_parts(names)
    if not names & {"Workbook", "Book"}:
        raise UnreadableFile(unsupported.OLD_OFFICE)
    return Format.XLS
