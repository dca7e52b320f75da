"""Besides text, a page draws shapes, rules, which may be a table's, and pictures, which may hold text."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from preread.documents.layout.geometry import Frame
from preread.documents.text import Box

Colour = tuple[int, int, int, int]
"""A colour gives its red, green, blue and opacity, each to 255."""
Outline = list[tuple[float, float]]

THIN = 3.0  # points
_MOST_SEGMENTS = 20_000  # on a page; more are a drawing
_DEEPEST = 8
_PALE = 190  # in each of red, green and blue


class Shape(NamedTuple):
    box: Box
    outline: Outline  # empty where it is curved
    fill: Colour | None
    is_stroked: bool


class Cover(NamedTuple):
    """A cover is paint that may hide the text before it, or be the ground of the text behind it."""

    box: Box
    order: int
    colour: Colour | None


class Drawn(NamedTuple):
    """This is one of PDFium's text objects: a run of characters that are drawn alike."""

    handle: Any
    order: int
    frame: Frame  # of the form that holds it
    may_be_masked: bool  # by that form's clip, opacity or layer


@dataclass
class Drawings:
    """The boxes are in the PDF's coordinates."""

    rules: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    texts: dict[bytes, tuple[Any, int, Frame, bool]] = field(default_factory=dict)  # by address; `Drawn`'s fields
    segments: int = 0
    count: int = 0  # of objects


def drawings_of(page: pypdfium2.PdfPage) -> Drawings:
    found = Drawings()
    _collect(found, page.raw, Frame(), 0, False)
    if found.segments <= _MOST_SEGMENTS:
        grounds = {shape.fill for shape in found.shapes if not _is_thin(shape.box) and is_pale(shape.fill)}
        # A banded row is often painted cell by cell, and its narrowest cells are no rules.
        inked = (shape for shape in found.shapes if shape.is_stroked or shape.fill not in grounds)
        found.rules = [rule for shape in inked for rule in _rules(shape)]
    return found


def is_pale(colour: Colour | None) -> bool:
    return colour is not None and (min(colour[:3]) > _PALE or colour[3] < 255 - _PALE)


def colour_of(item: Any, get: Any = raw.FPDFPageObj_GetFillColor) -> Colour:
    """Give the colour, or black for a pattern."""
    red, green, blue, opacity = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(255)
    get(item, red, green, blue, opacity)
    return red.value, green.value, blue.value, opacity.value


def frame_of(item: Any) -> Frame:
    raw.FPDFPageObj_GetMatrix(item, matrix := raw.FS_MATRIX())
    return Frame(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)


def is_clipped(item: Any) -> bool:
    """Say whether a clip may cut the object. PDFium drops a rectangle that holds all of it."""
    return bool(raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(item)) > 0)


def _collect(found: Drawings, holder: Any, frame: Frame, depth: int, may_be_masked: bool) -> None:
    get = raw.FPDFFormObj_GetObject if depth else raw.FPDFPage_GetObject
    for index in range((raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects)(holder)):
        item = get(holder, index)
        found.count += 1
        if (kind := raw.FPDFPageObj_GetType(item)) == raw.FPDF_PAGEOBJ_TEXT:
            found.texts[bytes(item)] = item, found.count, frame, may_be_masked
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(found, item, frame)
        elif kind != raw.FPDF_PAGEOBJ_FORM:
            found.covers.append(Cover(box := _bounds(item, frame), found.count, None))
            found.pictures += [box] if kind == raw.FPDF_PAGEOBJ_IMAGE else []
        elif depth < _DEEPEST:
            is_masked = may_be_masked or is_clipped(item) or colour_of(item)[3] < 255
            _collect(found, item, frame_of(item).then(frame), depth + 1, is_masked)


def _bounds(item: Any, frame: Frame) -> Box:
    left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
    return frame.box(left.value, bottom.value, right.value, top.value)


def _add_path(found: Drawings, path: Any, frame: Frame) -> None:
    raw.FPDFPath_GetDrawMode(path, is_filled := ctypes.c_int(), is_stroked := ctypes.c_int())
    fill, bounds = colour_of(path) if is_filled else None, _bounds(path, frame)
    raw.FPDFPageObj_GetStrokeWidth(path, width := ctypes.c_float())
    if not _is_thin(bounds) and (fill or width.value > THIN):
        found.covers.append(Cover(bounds, found.count, fill))
    found.segments += (count := raw.FPDFPath_CountSegments(path))
    if found.segments > _MOST_SEGMENTS:
        return
    if not (outlines := _outlines(path, count, frame_of(path).then(frame))):
        found.shapes.append(Shape(bounds, [], fill, bool(is_stroked)))
    for outline in outlines:
        xs, ys = zip(*outline, strict=True)
        found.shapes.append(Shape((min(xs), min(ys), max(xs), max(ys)), outline, fill, bool(is_stroked)))


def _outlines(path: Any, count: int, frame: Frame) -> list[Outline]:
    """Give the corners of each of the path's parts, or nothing if it has a curve."""
    outlines: list[Outline] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        if (kind := raw.FPDFPathSegment_GetType(segment)) == raw.FPDF_SEGMENT_BEZIERTO:
            return []
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        outlines[-1].append(frame.point(x.value, y.value))
    return outlines


def _is_thin(box: Box) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) < THIN


def _rules(shape: Shape) -> Iterator[Box]:
    """Give a stroked shape's level and upright sides, or a filled one if it is thin."""
    if not shape.is_stroked:
        yield from [shape.box] if shape.outline and _is_thin(shape.box) else []
        return
    for (x, y), (next_x, next_y) in zip(shape.outline, shape.outline[1:], strict=False):
        if _is_thin(side := (min(x, next_x), min(y, next_y), max(x, next_x), max(y, next_y))):
            yield side
