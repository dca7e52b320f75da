"""Tell a file's format by its content, and set the limits on what is parsed."""

import re
import zipfile
from enum import StrEnum
from pathlib import Path

from preread.documents.decoding import best_decoding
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
    EPUB = "EPUB"
    HTML = "HTML"
    CSV = "CSV"
    TEXT = "text"


SUFFIXES = {
    Format.PDF: (".pdf",),
    Format.IMAGE: (".png", ".jpg", ".jpeg", ".tif", ".tiff"),
    Format.DOCX: (".docx",),
    Format.PPTX: (".pptx",),
    Format.EPUB: (".epub",),
    Format.HTML: (".html", ".htm", ".xhtml"),
    Format.CSV: (".csv", ".tsv"),
    Format.TEXT: (".txt", ".text", ".md", ".markdown", ".rst"),
}
TEXTUAL = (Format.HTML, Format.CSV, Format.TEXT)
_KNOWN = "Preread reads PDF, DOCX, PPTX, EPUB, HTML, Markdown, text, CSV, PNG, JPEG and TIFF"
_IMAGES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HTML = re.compile(rb"(?is)\W*(?:<\?xml.*?\?>\s*|<!--.*?-->\s*)*<(?:!doctype\s+html|html|head|body)\b")
_BINARY = re.compile(b"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def named_format(path: Path) -> Format | None:
    return next((kind for kind, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), None)


def format_of(path: Path) -> Format:
    """Give the file's format, or raise with the cause. The name decides only between kinds of text."""
    start, named = _start_of(path), named_format(path)
    if start.startswith(b"PK"):
        return _archive_format(path, named)
    if start.startswith(_IMAGES):
        return Format.IMAGE
    if b"%PDF-" in start[: 8 if named in TEXTUAL else _PDF_HEADER_BYTES]:
        return Format.PDF
    if start.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise UnreadableFile("it is an older or password-protected Office file; save it as DOCX, PPTX or PDF first")
    if named is not None and named not in TEXTUAL:  # as when a download has saved an error page
        raise UnreadableFile(f"it is not {_a(named)} file, though its name says so")
    # UTF-16 and UTF-32 look binary until they are decoded.
    if _is_binary(start) and ((text := best_decoding(start)) is None or _is_binary(text.output())):
        raise UnreadableFile(f"its format is unknown; {_KNOWN}")
    return Format.HTML if _HTML.match(start.replace(b"\0", b"")) else named or Format.TEXT


def check_page_count(count: int) -> None:
    if count > MOST_PAGES:
        raise UnreadableFile(f"it has {count:,} pages or sections, and the limit is {MOST_PAGES:,}; split it")


def check_size(size: int, limit: int, what: str = "it is") -> None:
    if size > limit:
        raise UnreadableFile(f"{what} {format_bytes(size)}, and the limit is {format_bytes(limit)}")


def _is_binary(content: bytes) -> bool:
    return len(_BINARY.findall(content)) > max(2, 0.01 * len(content))


def _a(kind: Format) -> str:
    return f"{'an' if kind in (Format.IMAGE, Format.EPUB) else 'a'} {kind}"


def _start_of(path: Path) -> bytes:
    try:
        if path.is_dir():
            next(path.iterdir(), None)  # raises where the folder may not be listed
            raise UnreadableFile("the folder holds no documents")
        size = path.stat().st_size
        if not path.is_file():
            raise UnreadableFile("it is a device or a pipe, not a file")
        with path.open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
    except FileNotFoundError:
        raise UnreadableFile("the file does not exist") from None
    except OSError as error:
        raise UnreadableFile(f"it cannot be opened ({error.strerror})") from error
    if not start:
        raise UnreadableFile("the file is empty")
    check_size(size, MOST_FILE_BYTES)
    return start


def _archive_format(path: Path, named: Format | None) -> Format:
    """Give the zip file's format, and check the sizes that it declares: it unpacks to no more than those."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        if named in TEXTUAL:  # its first word begins with PK
            return named or Format.TEXT
        cause = "damaged or cut off" if named is not Format.PDF else "not a PDF file, though its name says so"
        raise UnreadableFile(f"it is {cause}") from None
    marks = {"word/document": Format.DOCX, "ppt/presentation.xml": Format.PPTX, "META-INF/container.xml": Format.EPUB}
    if not (found := [kind for mark, kind in marks.items() if any(name.startswith(mark) for name in sizes)]):
        what = "a spreadsheet; save it as CSV" if "xl/workbook.xml" in sizes else f"an archive; {_KNOWN}"
        raise UnreadableFile(f"it is {what}")
    check_size(sum(sizes.values()), MOST_UNPACKED_BYTES, "it unpacks to")
    markup = (size for name, size in sizes.items() if name.lower().endswith(("ml", ".htm", ".opf", ".rels")))
    check_size(max(markup, default=0), MOST_MARKUP_BYTES, "a part of it unpacks to")
    return found[0]
