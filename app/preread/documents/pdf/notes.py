"""Filled form fields, comments, strikes and stamps lie over a page, and are no part of its text layer."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import raw

from preread.documents.attachments import Attachment
from preread.documents.layout.geometry import Frame
from preread.documents.pdf.calls import string_from
from preread.documents.pdf.drawings import Cover
from preread.documents.pdf.ticks import TICKED, UNTICKED
from preread.documents.text import Box

_SILENT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_UNSHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_STROKES = (raw.FPDF_ANNOT_LINE, raw.FPDF_ANNOT_INK)
_PAINTED = (
    *_STROKES,
    raw.FPDF_ANNOT_SQUARE,
    raw.FPDF_ANNOT_CIRCLE,
    raw.FPDF_ANNOT_POLYGON,
    raw.FPDF_ANNOT_FREETEXT,
    raw.FPDF_ANNOT_STAMP,
    raw.FPDF_ANNOT_HIGHLIGHT,
    raw.FPDF_ANNOT_REDACT,
)
_FLAT = 12  # points
_BUTTONS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_FILLED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_MADE_UP_NAME = re.compile(r".*[\[_]\d.*|(?i:text|field|untitled|dropdown|list|combo)\W*(?i:box|field)?\W*\d*|.{0,2}")


@dataclass(frozen=True)
class Note:
    text: str
    box: Box


@dataclass
class Annotations:
    """The boxes are in the PDF's coordinates."""

    fields: list[Note] = field(default_factory=list)
    comments: list[Note] = field(default_factory=list)
    struck: list[Box] = field(default_factory=list)
    strokes: list[Box] = field(default_factory=list)  # which may strike a word too
    covers: list[Cover] = field(default_factory=list)
    files: list[Attachment] = field(default_factory=list)


def annotations_of(page: pypdfium2.PdfPage) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind not in _SILENT and not raw.FPDFAnnot_GetFlags(annotation) & _UNSHOWN:
                _add(found, page, annotation, kind)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return found


def _add(found: Annotations, page: pypdfium2.PdfPage, annotation: Any, kind: int) -> None:
    raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
    left, bottom, right, top = box = Frame().box(rect.left, rect.bottom, rect.right, rect.top)
    is_field = kind == raw.FPDF_ANNOT_WIDGET
    if text := _field(page.formenv, annotation) if is_field else _comment(annotation, kind):
        (found.fields if is_field else found.comments).append(Note(text, box))
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.struck += list(_areas(annotation)) or [box]
    elif kind in _STROKES and top - bottom < _FLAT:
        found.strokes.append((left, (top + bottom) / 2, right, (top + bottom) / 2))
    elif kind == raw.FPDF_ANNOT_FILEATTACHMENT and (file := raw.FPDFAnnot_GetFileAttachment(annotation)):
        found.files.append(attachment_of(pypdfium2.PdfAttachment(file, page.pdf)))
    if kind in _PAINTED:
        found.covers.append(Cover(box, sys.maxsize, None))


def attachment_of(file: pypdfium2.PdfAttachment) -> Attachment:
    name = re.sub(r"^<\d+>", "", string_from(raw.FPDFAttachment_GetName, file))  # the number of a portfolio's folder
    try:
        return Attachment(name, bytes(file.get_data()))
    except pypdfium2.PdfiumError:
        return Attachment(name, None)


def _areas(annotation: Any) -> Iterator[Box]:
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF())
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield min(xs), min(ys), max(xs), max(ys)


def _comment(annotation: Any, kind: int) -> str:
    text, author = (string_from(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"Contents", b"T"))
    name = {raw.FPDF_ANNOT_CARET: "Insertion", raw.FPDF_ANNOT_STRIKEOUT: "Comment on a deletion"}.get(kind, "Comment")
    return text and f"[{name}{f' by {author}' if author else ''}: {text}]"


def _field(form: Any, annotation: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if kind in _BUTTONS:
        return TICKED if raw.FPDFAnnot_IsChecked(form, annotation) else UNTICKED
    if kind in _FILLED:
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))  # a list's value may be a code
        chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, at))
        value = ", ".join(string_from(raw.FPDFAnnot_GetOptionLabel, form, annotation, at) for at in chosen)
        value = value or string_from(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
        name = string_from(raw.FPDFAnnot_GetFormFieldName, form, annotation).rpartition(".")[2]
    else:  # a field that the form's own list has lost
        value, name = (string_from(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"V", b"T"))
    return value and (f"[{value}]" if _MADE_UP_NAME.fullmatch(name) else f"[{name}: {value}]")
