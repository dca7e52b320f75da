"""PDFium is called here more plainly than pypdfium2 does it: by addresses, where a call comes for every word."""

import ctypes
from collections.abc import Callable
from ctypes import c_int, c_void_p
from typing import Any

from pypdfium2 import raw

from preread.documents.cleaning import one_line


def address_of(pointer: Any) -> int:
    return ctypes.cast(pointer, c_void_p).value or 0


def as_object(address: int) -> Any:
    """Give the page object at this address, as pypdfium2's own functions take it."""
    return ctypes.cast(address, raw.FPDF_PAGEOBJECT)


def string_from(function: Any, *arguments: object) -> str:
    """Give the text that the function writes. pypdfium2's own calls raise on half a character."""
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace"))


def _plain(function: Any, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, c_void_p, *arguments)(address_of(function))


page_object = _plain(raw.FPDFPage_GetObject, c_void_p, c_int)
form_object = _plain(raw.FPDFFormObj_GetObject, c_void_p, ctypes.c_ulong)
object_kind = _plain(raw.FPDFPageObj_GetType, c_int)
fill_colour = _plain(raw.FPDFPageObj_GetFillColor, c_int, *[c_void_p] * 4)
stroke_colour = _plain(raw.FPDFPageObj_GetStrokeColor, c_int, *[c_void_p] * 4)
clip_path = _plain(raw.FPDFPageObj_GetClipPath, c_void_p)
count_clips = _plain(raw.FPDFClipPath_CountPaths, c_int)
render_mode = _plain(raw.FPDFTextObj_GetTextRenderMode, c_int)
object_font = _plain(raw.FPDFTextObj_GetFont, c_void_p)
text_object = _plain(raw.FPDFText_GetTextObject, c_void_p, c_int)
loose_box = _plain(raw.FPDFText_GetLooseCharBox, c_int, c_int, c_void_p)
