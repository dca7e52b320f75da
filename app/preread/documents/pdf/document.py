"""PDFium gives a PDF's pages and outline. pypdf gives its labels and metadata, and stands in where PDFium fails."""

import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

import pypdf
import pypdfium2

from preread.documents.attachments import Attachment, with_attachments
from preread.documents.cleaning import clean, one_line
from preread.documents.formats import check_page_count
from preread.documents.layout.margins import LAYOUT_FAILED, Draft
from preread.documents.layout.running_heads import draft_warnings, finish_pages
from preread.documents.layout.sheet import Sheet
from preread.documents.pdf.calls import string_from
from preread.documents.pdf.garbage import may_be_garbage
from preread.documents.pdf.notes import attachment_of
from preread.documents.pdf.page import PageParser
from preread.documents.source import ParseInner, Source
from preread.documents.text import DocumentText, Heading, OnPage, PasswordNeeded, UnreadableFile
from preread.errors import describe

_XFA = "It is an XFA form, whose content is not read. Print it to PDF from Adobe Reader, and add that."

T = TypeVar("T")
Parse = Callable[[pypdfium2.PdfPage], Draft]


def parse_pdf(source: Source, on_page: OnPage, parse_inner: ParseInner) -> DocumentText:
    if _is_cut_off(source):
        raise UnreadableFile("the file is cut off before its end; download or copy it again")
    with ExitStack() as stack:
        pdfium, was_locked = _open_pdfium(source, stack)
        second = _open_pypdf(source, stack)
        count = len(pdfium) if pdfium is not None else _from_pypdf(second, lambda pdf: len(pdf.pages))
        if not count:
            raise UnreadableFile("the PDF is damaged: no page of it can be opened")
        check_page_count(count)
        drafts, compounds = [], set[str]()
        has_layers = bool(_from_pypdf(second, lambda pdf: "/OCProperties" in pdf.root_object))
        for index in range(count):
            drafts.append(_draft(pdfium, second, index, lambda page: PageParser(page, compounds, has_layers).parse()))
            on_page(index + 1, count)
        labels = _from_pypdf(second, _labels) or []
        pages = finish_pages(drafts, labels if len(labels) == count else ())
        text = DocumentText(
            pages=pages,
            was_locked=was_locked,
            title=_metadata(second, "title"),
            author=_metadata(second, "author"),
            outline=() if pdfium is None else tuple(_headings(pdfium)),
            warnings=(*draft_warnings(drafts, pages), *[_XFA] * bool(_from_pypdf(second, _is_only_xfa))),
        )
        return with_attachments(
            text, [*_attachments(pdfium), *(file for draft in drafts for file in draft.files)], parse_inner
        )


def _attachments(pdfium: pypdfium2.PdfDocument | None) -> Iterator[Attachment]:
    """Give the files of a portfolio, and those attached to the document as a whole."""
    if pdfium is not None:
        yield from (attachment_of(pdfium.get_attachment(index)) for index in range(pdfium.count_attachments()))


def _is_only_xfa(pdf: pypdf.PdfReader) -> bool:
    return bool(getattr(pdf.root_object.get("/NeedsRendering"), "value", False))


def _is_cut_off(source: Source) -> bool:
    """Look for a cut, since both libraries salvage the pages before one without a word."""
    with ExitStack() as stack:
        data: bytes | mmap.mmap
        if isinstance(source.content, bytes):
            data = source.content
        else:
            data = stack.enter_context(
                mmap.mmap(stack.enter_context(source.open()).fileno(), 0, access=mmap.ACCESS_READ)
            )
        end = max(data.rfind(b"%%EOF"), data.rfind(b"startxref"))
        # Updated and web-optimised files hold earlier end marks: an object behind the last one was cut off.
        return end < 0 or re.search(rb"\s\d{1,10}\s+\d{1,5}\s+obj\b", data[end : end + 65536]) is not None


def _open_pdfium(source: Source, stack: ExitStack) -> tuple[pypdfium2.PdfDocument | None, bool]:
    """Give the PDF, and whether the password was needed."""
    # One password serves a whole drop, and must not lock out the files that need none.
    for attempt in dict.fromkeys([None, source.password]):
        try:
            pdf = stack.enter_context(closing(pypdfium2.PdfDocument(source.content, password=attempt)))
            pdf.init_forms()
            return pdf, attempt is not None
        except pypdfium2.PdfiumError as error:
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                return None, False
    raise PasswordNeeded("the password is wrong" if source.password else "the file needs a password")


def _open_pypdf(source: Source, stack: ExitStack) -> pypdf.PdfReader | None:
    file = stack.enter_context(source.open())
    try:
        pdf = pypdf.PdfReader(file)
        opened = not pdf.is_encrypted or pdf.decrypt("") or pdf.decrypt(source.password or "")
    except Exception:  # pypdf raises every kind of error on a damaged file
        return None
    return pdf if opened else None


def _from_pypdf(pdf: pypdf.PdfReader | None, read: Callable[[pypdf.PdfReader], T]) -> T | None:
    try:
        return None if pdf is None else read(pdf)
    except Exception:  # damaged metadata must not cost the file its text
        return None


def _draft(pdfium: pypdfium2.PdfDocument | None, second: pypdf.PdfReader | None, index: int, parse: Parse) -> Draft:
    draft = Draft(Sheet(), problems=["damaged, and not read"])
    if pdfium is not None:
        with suppress(pypdfium2.PdfiumError), closing(pdfium[index]) as page:
            draft = _page_draft(page, parse)
            if draft.body or draft.head or draft.foot or draft.problems:
                return draft
    text = _from_pypdf(second, lambda pdf: clean(pdf.pages[index].extract_text()).strip())
    if text and not may_be_garbage(text, 0):
        draft = Draft(Sheet())
        draft.body.write(text)
    return draft


def _page_draft(page: pypdfium2.PdfPage, parse: Parse) -> Draft:
    try:
        return parse(page)
    except pypdfium2.PdfiumError:
        raise
    except Exception as error:  # whichever of our steps failed, the text layer is still there as it is drawn
        with closing(page.get_textpage()) as layer:
            text = clean(layer.get_text_range()).strip()
        if not text or may_be_garbage(text, 0):
            return Draft(Sheet(), problems=[f"not read, through a fault of Preread's ({describe(error)})"])
        (body := Sheet()).write(text)
        return Draft(body, problems=[LAYOUT_FAILED])


def _labels(pdf: pypdf.PdfReader) -> list[str]:
    """Give no labels where they only count the pages: the printed numbers may then differ."""
    labels = [one_line(label) for label in pdf.page_labels] if "/PageLabels" in pdf.root_object else []
    return labels if any(label != str(number) for number, label in enumerate(labels, start=1)) else []


def _metadata(pdf: pypdf.PdfReader | None, field: str) -> str:
    return _from_pypdf(pdf, lambda opened: one_line(getattr(opened.metadata, field))) or ""


def _headings(pdf: pypdfium2.PdfDocument) -> Iterator[Heading]:
    for mark in pdf.get_toc():
        if (place := mark.get_dest()) is not None and (index := place.get_index()) is not None:
            yield Heading(string_from(pypdfium2.raw.FPDFBookmark_GetTitle, mark), index + 1, mark.level)
