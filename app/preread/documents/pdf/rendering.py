"""PDFium draws a PDF's pages, with their form fields and comments, and finds their links."""

import ctypes
import weakref
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdfium2
from pypdfium2 import raw

from preread.documents.pdf.notes import annotations_of
from preread.documents.pdf.shown import Comment, Destination, Link, Overlay, SharedFile, Size, Tile
from preread.documents.text import Box, PasswordNeeded, UnreadableFile

_OPEN_PAGES = 3
_LETTER = 612.0, 792.0
_GRID = 100_000  # PDFium maps a point to whole pixels
_WHITE = 255, 255, 255, 255


class Renderer:
    """PDFium is not thread-safe: one thread makes a renderer, uses it and drops it, which closes it."""

    def __init__(self, content: SharedFile | bytes, password: str | None) -> None:
        try:
            self._pdf = pypdfium2.PdfDocument(content, password=password)
            weakref.finalize(self, self._pdf.close)
            self._pdf.init_forms(raw.FPDF_FORMFILLINFO(version=2, xfa_disabled=True))  # no platform for JavaScript
        except pypdfium2.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise PasswordNeeded("the file needs its password") from error
            raise UnreadableFile("the file is damaged") from error
        except OSError as error:
            raise UnreadableFile("the file cannot be opened") from error
        self._pages: dict[int, pypdfium2.PdfPage] = {}

    def sizes(self) -> list[Size]:
        return [self._size(index) for index in range(len(self._pdf))]

    def _size(self, index: int) -> Size:
        try:
            width, height = self._pdf.get_page_size(index)
        except pypdfium2.PdfiumError:  # drawing it will fail too, and say so
            return _LETTER
        return max(width, 1), max(height, 1)

    def _page(self, index: int) -> pypdfium2.PdfPage:
        try:
            page = self._pages[index] = self._pages.pop(index, None) or self._pdf[index]
        except pypdfium2.PdfiumError as error:
            raise UnreadableFile("the page is damaged") from error
        if len(self._pages) > _OPEN_PAGES:
            self._pages.pop(next(iter(self._pages))).close()
        return page

    def pixels(self, tile: Tile) -> bytes:
        """Give the tile's rows, with the bytes blue, green, red and 255 for each pixel."""
        page = self._page(tile.index)
        with closing(pypdfium2.PdfBitmap.new_native(tile.width, tile.height, raw.FPDFBitmap_BGRx)) as bitmap:
            bitmap.fill_rect(_WHITE, 0, 0, tile.width, tile.height)
            placed = bitmap, page, -tile.left, -tile.top, tile.page_width, tile.page_height, 0, raw.FPDF_ANNOT
            raw.FPDF_RenderPageBitmap(*placed)
            if self._pdf.formenv:
                raw.FPDF_FFLDraw(self._pdf.formenv, *placed)
            return bytes(bitmap.buffer)

    def overlay(self, index: int) -> Overlay:
        page = self._page(index)
        comments = (Comment(_shares(page, note.box), note.text[1:-1]) for note in annotations_of(page).comments)
        return Overlay(tuple(self._links(page)), tuple(comments))

    def depth_of(self, destination: Destination) -> float:
        """Give how far down its page the destination lies, as a share."""
        page = self._page(destination.index)
        along = destination.x if page.get_rotation() % 180 else destination.y
        return 0 if along is None else min(max(_share(page, destination.x or 0, destination.y or 0)[1], 0), 1)

    def _links(self, page: pypdfium2.PdfPage) -> Iterator[Link]:
        at, link, rect = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
        while raw.FPDFLink_Enumerate(page, at, link):
            if raw.FPDFLink_GetAnnotRect(link, rect) and (target := self._target(link)) is not None:
                yield Link(_shares(page, (rect.left, rect.bottom, rect.right, rect.top)), target)

    def _target(self, link: Any) -> Destination | str | None:
        action = raw.FPDFLink_GetAction(link)
        kind = raw.FPDFAction_GetType(action) if action else raw.PDFACTION_GOTO
        if kind == raw.PDFACTION_URI:
            buffer = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(self._pdf, action, None, 0))
            raw.FPDFAction_GetURIPath(self._pdf, action, buffer, len(buffer))
            return buffer.value.decode("utf-8", "replace")
        if kind != raw.PDFACTION_GOTO:
            return ""
        found = raw.FPDFLink_GetDest(self._pdf, link)
        index = raw.FPDFDest_GetDestPageIndex(self._pdf, found) if found else -1
        return _destination(index, found) if 0 <= index < len(self._pdf) else None


def _destination(index: int, found: Any) -> Destination:
    has_x, has_y, has_zoom = (raw.FPDF_BOOL() for _ in range(3))
    x, y, zoom = (raw.FS_FLOAT() for _ in range(3))
    if raw.FPDFDest_GetLocationInPage(found, has_x, has_y, has_zoom, x, y, zoom):
        return Destination(index, x.value if has_x.value else None, y.value if has_y.value else None)
    count, numbers = ctypes.c_ulong(), (raw.FS_FLOAT * 4)()
    view = raw.FPDFDest_GetView(found, count, numbers)
    if view in (raw.PDFDEST_VIEW_FITH, raw.PDFDEST_VIEW_FITBH) and numbers[0]:
        return Destination(index, None, numbers[0])
    return Destination(index, numbers[0], numbers[3]) if view == raw.PDFDEST_VIEW_FITR else Destination(index)


def _share(page: pypdfium2.PdfPage, x: float, y: float) -> tuple[float, float]:
    across, down = ctypes.c_int(), ctypes.c_int()
    raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, x, y, across, down)
    return across.value / _GRID, down.value / _GRID


def _shares(page: pypdfium2.PdfPage, box: Box) -> Box:
    xs, ys = zip(_share(page, *box[:2]), _share(page, *box[2:]), strict=True)
    return min(xs), min(ys), max(xs), max(ys)
