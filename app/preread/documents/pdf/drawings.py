"""Besides text, a page draws rules, which may be a table's, and pictures, which may hold text."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import raw

from preread.documents.layout.geometry import Frame
from preread.documents.text import Box

_THIN = 3.0  # points
_MOST_SEGMENTS = 20_000  # on a page; more are a drawing
_DEEPEST = 8


@dataclass
class Drawings:
    """The boxes are in the PDF's coordinates."""

    rules: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    segments: int = 0


def drawings_of(page: pypdfium2.PdfPage) -> Drawings:
    found = Drawings()
    _collect(found, page.raw, raw.FPDFPage_CountObjects(page), raw.FPDFPage_GetObject, Frame(), 0)
    if found.segments > _MOST_SEGMENTS:
        found.rules.clear()
    return found


def _collect(found: Drawings, holder: Any, count: int, get: Any, frame: Frame, depth: int) -> None:
    for index in range(count):
        item = get(holder, index)
        if (kind := raw.FPDFPageObj_GetType(item)) == raw.FPDF_PAGEOBJ_TEXT:
            continue
        raw.FPDFPageObj_GetMatrix(item, matrix := raw.FS_MATRIX())
        item_frame = Frame(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f).then(frame)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.pictures.append(item_frame.box(0, 0, 1, 1))
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST:
            _collect(found, item, raw.FPDFFormObj_CountObjects(item), raw.FPDFFormObj_GetObject, item_frame, depth + 1)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            found.segments += (segments := raw.FPDFPath_CountSegments(item))
            if found.segments <= _MOST_SEGMENTS:
                found.rules += _rules(item, segments, item_frame)


def _rules(path: Any, count: int, frame: Frame) -> Iterator[Box]:
    """Give a stroked path's straight sides, or a filled one's thin shapes."""
    fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, fill, stroke)
    shapes: list[list[tuple[float, float]]] = []
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        if (kind := raw.FPDFPathSegment_GetType(segment)) == raw.FPDF_SEGMENT_BEZIERTO:
            return
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if kind == raw.FPDF_SEGMENT_MOVETO or not shapes:
            shapes.append([])
        shapes[-1].append(frame.point(x.value, y.value))
    for shape in shapes:
        for points in (shape[at : at + 2] for at in range(len(shape) - 1)) if stroke.value else [shape]:
            xs, ys = zip(*points, strict=True)
            if min(max(xs) - min(xs), max(ys) - min(ys)) < _THIN:
                yield min(xs), min(ys), max(xs), max(ys)
