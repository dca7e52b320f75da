"""Filled form fields and comments lie over a page, and are no part of its text layer."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pypdfium2
from pypdfium2 import raw

from preread.documents.cleaning import one_line
from preread.documents.text import Box

_SILENT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_FILLED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_MADE_UP_NAME = re.compile(r".*[\[_]\d.*|(?i:text|field|untitled|dropdown|list|combo)\W*(?i:box|field)?\W*\d*|.{0,2}")


@dataclass(frozen=True)
class Note:
    text: str
    box: Box  # in the PDF's coordinates
    is_field: bool  # its text goes where it stands; a comment's goes behind the page's


def notes_of(page: pypdfium2.PdfPage) -> Iterator[Note]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind in _SILENT or raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                continue
            is_field = kind == raw.FPDF_ANNOT_WIDGET
            if text := _field(page.formenv, annotation) if is_field else _comment(annotation):
                raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
                yield Note(text, (box.left, box.bottom, box.right, box.top), is_field)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _comment(annotation: Any) -> str:
    text, author = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"Contents", b"T"))
    return text and f"[Comment{f' by {author}' if author else ''}: {text}]"


def _field(form: Any, annotation: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if kind in _TICKED:
        return "[x]" if raw.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
    if kind in _FILLED:
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))  # a list's value may be a code
        chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, at))
        value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, at) for at in chosen)
        value = value or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
        name = _string(raw.FPDFAnnot_GetFormFieldName, form, annotation).rpartition(".")[2]
    else:  # a field that the form's own list has lost
        value, name = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"V", b"T"))
    return value and (f"[{value}]" if _MADE_UP_NAME.fullmatch(name) else f"[{name}: {value}]")


def _string(function: Any, *arguments: object) -> str:
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace"))
