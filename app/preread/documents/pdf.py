"""The PDF reader: text from PDFium; labels, outline and metadata from pypdf, which also stands in for PDFium."""

import mmap
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import pypdf
import pypdfium2

from preread.documents.discovery import check_pdf
from preread.documents.text import DocumentText, Heading, Page, PasswordNeeded, UnreadableFile
from preread.unicode import well_formed
from preread.units import format_ranges

T = TypeVar("T")

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_LINE_END_HYPHEN = re.compile("(?<=(.))[\x02\ufffe](?=(.))")  # PDFium's mark for a hyphen at which it joined two lines
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")


def read_pdf(path: Path, password: str | None = None, on_page: Callable[[], None] = lambda: None) -> DocumentText:
    check_pdf(path)
    if _is_cut_off(path):
        raise UnreadableFile("the file is cut off before its end; download or copy it again")
    with ExitStack() as stack:
        pdfium = _open_pdfium(path, password, stack)
        second = _open_pypdf(path, password, stack)
        count = len(pdfium) if pdfium is not None else _from_pypdf(second, lambda pdf: len(pdf.pages))
        if not count:
            raise UnreadableFile("the PDF is damaged: no page of it can be opened")
        texts = []
        for index in range(count):
            texts.append(_page_text(pdfium, second, index))
            on_page()
        labels = _from_pypdf(second, lambda pdf: pdf.page_labels) or []
        if len(labels) != count:
            labels = [""] * count
        return DocumentText(
            pages=tuple(
                Page(number, _clean(label) or str(number), text or "")
                for number, (label, text) in enumerate(zip(labels, texts, strict=True), start=1)
            ),
            title=_metadata(second, "title"),
            author=_metadata(second, "author"),
            outline=_from_pypdf(second, lambda pdf: tuple(_headings(pdf, pdf.outline, 0))) or (),
            warnings=tuple(_warnings(texts)),
        )


def _is_cut_off(path: Path) -> bool:
    """Both readers salvage the pages before a cut without a word, so look for the cut first."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = max(data.rfind(b"%%EOF"), data.rfind(b"startxref"))
        # Updated and web-optimised files hold earlier end marks: an object behind the last one was cut off.
        return end < 0 or re.search(rb"\s\d{1,10}\s+\d{1,5}\s+obj\b", data[end : end + 65536]) is not None


def _open_pdfium(path: Path, password: str | None, stack: ExitStack) -> pypdfium2.PdfDocument | None:
    # One password serves a whole drop, and must not lock out the files that need none.
    for attempt in dict.fromkeys([None, password]):
        try:
            return stack.enter_context(closing(pypdfium2.PdfDocument(path, password=attempt)))
        except pypdfium2.PdfiumError as error:
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                return None
    raise PasswordNeeded("the password is wrong" if password else "the file needs a password")


def _open_pypdf(path: Path, password: str | None, stack: ExitStack) -> pypdf.PdfReader | None:
    file = stack.enter_context(path.open("rb"))
    try:
        pdf = pypdf.PdfReader(file)
        opened = not pdf.is_encrypted or pdf.decrypt("") or pdf.decrypt(password or "")
    except Exception:  # pypdf raises every kind of error on a damaged file
        return None
    return pdf if opened else None


def _from_pypdf(pdf: pypdf.PdfReader | None, read: Callable[[pypdf.PdfReader], T]) -> T | None:
    try:
        return None if pdf is None else read(pdf)
    except Exception:  # a damaged outline must not cost the file its text
        return None


def _page_text(pdfium: pypdfium2.PdfDocument | None, second: pypdf.PdfReader | None, index: int) -> str | None:
    """None where neither reader can open the page."""
    text = None
    if pdfium is not None:
        with (
            suppress(pypdfium2.PdfiumError),
            closing(pdfium[index]) as page,
            closing(page.get_textpage()) as characters,
        ):
            text = _clean(characters.get_text_range())
    return text or _from_pypdf(second, lambda pdf: _clean(pdf.pages[index].extract_text())) or text


def _clean(text: str) -> str:
    text = well_formed(text).replace("\r\n", "\n").replace("\r", "\n")
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _LINE_END_HYPHEN.sub(lambda match: "" if match[1].isalpha() and match[2].islower() else "-", text)
    return "\n".join(line.rstrip() for line in _CONTROL.sub(" ", text).split("\n")).strip()


def _metadata(pdf: pypdf.PdfReader | None, field: str) -> str:
    return _from_pypdf(pdf, lambda opened: _clean(getattr(opened.metadata, field))) or ""


def _headings(pdf: pypdf.PdfReader, items: list[Any], depth: int) -> Iterator[Heading]:
    for item in items:
        if isinstance(item, list):
            yield from _headings(pdf, item, depth + 1)
        elif (index := pdf.get_destination_page_number(item)) is not None:
            yield Heading(_clean(item.title or ""), index + 1, depth)


def _warnings(texts: list[str | None]) -> Iterator[str]:
    for missing, cause in (("", "no text found (blank, or a scan or picture)"), (None, "damaged, and not read")):
        if numbers := [number for number, text in enumerate(texts, start=1) if text == missing]:
            yield f"{'Page' if len(numbers) == 1 else 'Pages'} {format_ranges(numbers)}: {cause}."
