"""Tell which of a slide's shapes are shown, and what their text stands on."""

from typing import Any

from preread.documents.flowing.looks import WHITE
from preread.documents.flowing.packages import attribute, parse_xml
from preread.documents.text import Box

_THEME = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/theme"


def colour_in(settings: Any, paper: str | None = None) -> str | None:
    """Give the colour of a plain opaque fill, where it is given in digits or is the theme's `paper`."""
    colour = None if settings is None else settings.find("{*}solidFill/*")
    if colour is None or len(colour):  # its children tint it, or let the ground through
        return None
    return paper if colour.get("val") == "bg1" else colour.get("val")


class SlideSight:
    def __init__(self, slide: Any, width: int | None, height: int | None) -> None:
        self._size = (width, height) if width and height else None
        layers = slide.slide_layout.slide_master, slide.slide_layout, slide
        shown = [shape for shape in slide.shapes if not _is_hidden(shape)]
        self._orders = {shape.element: order for order, shape in enumerate(shown)}
        self._covers = [(order, _box(shape)) for order, shape in enumerate(shown) if _is_opaque(shape)]
        self._paints = [(-1, _box(shape)) for layer in layers[:2] for shape in layer.shapes if _is_filled(shape)]
        self._paints += [(order, _box(shape)) for order, shape in enumerate(shown) if _is_filled(shape)]
        self._is_animated = slide.element.find("{*}timing//{*}spTgt") is not None  # a cover may come and go
        self._paper = _paper(layers[0])
        grounds = [ground for layer in layers if (ground := layer.element.find("{*}cSld/{*}bg")) is not None]
        is_paper = not grounds or attribute(grounds[-1].find("{*}bgRef[@idx='1001']/*"), "val") == "bg1"
        self._ground = self._paper if is_paper else colour_in(grounds[-1].find("{*}bgPr"), self._paper)

    def shows(self, shape: Any) -> bool:
        if _is_hidden(shape):
            return False
        order = self._orders.get(shape.element)  # one in a group has none, and the group's scale
        if order is None or (box := _box(shape)) is None or self._is_animated:
            return True
        if self._size and not _meet(box, (0, 0, *self._size)):
            return False
        return not any(later > order and _holds(cover, box) for later, cover in self._covers)

    def ground_of(self, shape: Any) -> str | None:
        """Give the colour behind the shape's text, if it is certain."""
        if _is_filled(shape):
            return colour_in(shape.element.find("{*}spPr"), self._paper)
        if (order := self._orders.get(shape.element)) is None or (box := _box(shape)) is None:
            return None
        is_plain = not any(earlier < order and _meet(paint or box, box) for earlier, paint in self._paints)
        return self._ground if is_plain else None


def _paper(master: Any) -> str | None:
    name = attribute(master.element.find("{*}clrMap"), "bg1", "lt1")
    colour = parse_xml(master.part.part_related_by(_THEME).blob).find(f".//{{*}}clrScheme/{{*}}{name}/*")
    return attribute(colour, "lastClr") or attribute(colour, "val").replace("window", WHITE)


def _is_hidden(shape: Any) -> bool:
    return attribute(shape.element.find("*/{*}cNvPr"), "hidden") in ("1", "true")


def _is_filled(shape: Any) -> bool:
    settings = shape.element.find("{*}spPr")
    if not shape.element.tag.endswith("}sp") or settings is None:
        return True
    is_styled = attribute(shape.element.find("{*}style/{*}fillRef"), "idx", "0") != "0"
    fills = [each.tag for each in settings if each.tag.endswith("Fill")]
    return not fills[0].endswith("noFill") if fills else is_styled


def _is_opaque(shape: Any) -> bool:
    settings = shape.element.find("{*}spPr")
    is_rectangle = shape.element.tag.endswith("}sp") and attribute(settings.find("{*}prstGeom"), "prst") == "rect"
    return is_rectangle and settings.find("{*}solidFill") is not None and settings.find(".//{*}alpha") is None


def _box(shape: Any) -> Box | None:
    if None in (shape.left, shape.top) or not shape.width or not shape.height or getattr(shape, "rotation", None):
        return None
    return shape.left, shape.top, shape.left + shape.width, shape.top + shape.height


def _meet(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _holds(outer: Box | None, inner: Box) -> bool:
    return outer is not None and all(outer[at] <= inner[at] and inner[at + 2] <= outer[at + 2] for at in (0, 1))
