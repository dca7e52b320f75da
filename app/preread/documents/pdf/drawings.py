"""Besides text, a page draws shapes, rules, which may be a table's, and pictures, which may hold text."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from preread.documents.layout.geometry import Frame
from preread.documents.pdf import calls
from preread.documents.text import Box

Colour = tuple[int, int, int, int]
"""A colour gives its red, green, blue and opacity, each to 255."""
Outline = list[tuple[float, float]]

THIN = 3.0  # points
_MOST_SEGMENTS = 20_000  # on a page; more are a drawing
_DEEPEST = 8
_CHANNELS = ctypes.c_uint * 4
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


@dataclass
class Drawings:
    """The boxes are in the PDF's coordinates."""

    rules: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    orders: dict[int, int] = field(default_factory=dict)  # of the text objects, by their addresses
    masked: set[int] = field(default_factory=set)  # those in a form that has a clip, or lets the page through
    frames: dict[int, Frame] = field(default_factory=dict)  # of the form, for those that are in one
    segments: int = 0
    count: int = 0  # of objects


def drawings_of(page: pypdfium2.PdfPage) -> Drawings:
    found = Drawings()
    _collect(found, page.raw, Frame(), 0, False)
    if found.segments <= _MOST_SEGMENTS:
        grounds = {shape.fill for shape in found.shapes if not is_thin(shape.box) and is_pale(shape.fill)}
        # A banded row is often painted cell by cell, and its narrowest cells are no rules.
        inked = (shape for shape in found.shapes if shape.is_stroked or shape.fill not in grounds)
        found.rules = [rule for shape in inked for rule in _rules(shape)]
    return found


def is_pale(colour: Colour | None) -> bool:
    return colour is not None and (min(colour[:3]) > _PALE or colour[3] < 255 - _PALE)


def colour_of(address: int, get: Any = calls.fill_colour) -> Colour:
    """Give the colour, or black for a pattern."""
    at = ctypes.addressof(colour := _CHANNELS(0, 0, 0, 255))
    get(address, at, at + 4, at + 8, at + 12)
    return colour[0], colour[1], colour[2], colour[3]


def frame_of(item: Any) -> Frame:
    raw.FPDFPageObj_GetMatrix(item, matrix := raw.FS_MATRIX())
    return Frame(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)


def is_clipped(address: int) -> bool:
    """Say whether a clip may cut the object. PDFium drops a rectangle that holds all of it."""
    return bool(calls.count_clips(calls.clip_path(address)) > 0)


def _collect(found: Drawings, holder: Any, frame: Frame, depth: int, is_masked: bool) -> None:
    get, owner = calls.form_object if depth else calls.page_object, calls.address_of(holder)
    for index in range((raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects)(holder)):
        address = get(owner, index)
        found.count += 1
        if (kind := calls.object_kind(address)) == raw.FPDF_PAGEOBJ_TEXT:
            found.orders[address] = found.count
            if depth:
                found.frames[address] = frame
                found.masked.update([address] if is_masked else [])
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(found, address, frame)
        elif kind != raw.FPDF_PAGEOBJ_FORM:
            found.covers.append(Cover(box := _bounds(calls.as_object(address), frame), found.count, None))
            found.pictures += [box] if kind == raw.FPDF_PAGEOBJ_IMAGE else []
        elif depth < _DEEPEST:
            form, masks = calls.as_object(address), is_clipped(address) or colour_of(address)[3] < 255
            _collect(found, form, frame_of(form).then(frame), depth + 1, is_masked or masks)


def _bounds(item: Any, frame: Frame) -> Box:
    left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
    return frame.box(left.value, bottom.value, right.value, top.value)


def _add_path(found: Drawings, address: int, frame: Frame) -> None:
    path = calls.as_object(address)
    raw.FPDFPath_GetDrawMode(path, is_filled := ctypes.c_int(), is_stroked := ctypes.c_int())
    if is_stroked and min(colour_of(address, calls.stroke_colour)[:3]) == 255 and not found.covers:
        is_stroked.value = 0  # white on the white page
    fill, bounds = colour_of(address) if is_filled else None, _bounds(path, frame)
    raw.FPDFPageObj_GetStrokeWidth(path, width := ctypes.c_float())
    if not is_thin(bounds) and (fill or width.value > THIN):
        found.covers.append(Cover(bounds, found.count, fill))
    found.segments += (count := raw.FPDFPath_CountSegments(path))
    if found.segments > _MOST_SEGMENTS or not (fill or is_stroked):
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


def is_thin(box: Box) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) < THIN


def _rules(shape: Shape) -> Iterator[Box]:
    """Give a stroked shape's level and upright sides, or a filled one if it is thin."""
    if not shape.is_stroked:
        yield from [shape.box] if shape.outline and is_thin(shape.box) else []
        return
    for (x, y), (next_x, next_y) in zip(shape.outline, shape.outline[1:], strict=False):
        if is_thin(side := (min(x, next_x), min(y, next_y), max(x, next_x), max(y, next_y))):
            yield side
