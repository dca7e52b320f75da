"""A run in Word takes its look from itself, its style and its paragraph's style."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from preread.documents.flowing.looks import HIDDEN_MARK, LEAST_POINTS, WHITE, are_alike
from preread.documents.flowing.numbering import W
from preread.documents.symbols import symbols_shown

_OFF = ("0", "false", "off")
_BLACK = "000000"
_BACKDROP_PARAGRAPHS = 30  # about a page: white text may stand on a shape that is anchored so far before it


class Styles:
    def __init__(self, styles: Any) -> None:
        self._styles = {} if styles is None else {each.get(f"{W}styleId"): each for each in styles.iter(f"{W}style")}

    def chain(self, reference: Any) -> Iterator[Any]:
        """Give the style that this element names, and those that it is based on."""
        seen = set()
        while reference is not None and (name := reference.get(f"{W}val")) in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            reference = self._styles[name].find(f"{W}basedOn")


def new_run(text: str) -> Any:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    return run


def apply_looks(part: Any, styles: Styles) -> None:
    """Empty the hidden runs, put in the symbols, and write a strike or a raise as mammoth knows it."""
    page = part.find(f"{W}background")
    ground, backdrop = WHITE if page is None else page.get(f"{W}color"), -_BACKDROP_PARAGRAPHS - 1
    for number, paragraph in enumerate(part.iter(f"{W}p")):
        if paragraph.find(".//{*}anchor[@behindDoc='1']") is not None or paragraph.find(f".//{W}pict") is not None:
            backdrop = number
        inherited = list(styles.chain(paragraph.find(f"{W}pPr/{W}pStyle")))
        for run in [each for each in paragraph.iter(f"{W}r") if next(each.iterancestors(f"{W}p")) is paragraph]:
            holders = [run, *styles.chain(run.find(f"{W}rPr/{W}rStyle")), *inherited]
            look = {
                each.tag[len(W) :]: each for holder in reversed(holders) for each in holder.iterfind(f"{W}rPr/{W}*")
            }
            if not look:
                continue
            below = None if number - backdrop <= _BACKDROP_PARAGRAPHS else ground
            if _is_hidden(look) or _is_like_its_ground(look, [paragraph, *inherited], styles, below):
                has_text = any((text.text or "").strip() for text in run.iter(f"{W}t"))
                etree.strip_elements(run, f"{W}t", f"{W}sym", f"{W}drawing", f"{W}pict", with_tail=False)
                etree.SubElement(run, f"{W}t").text = HIDDEN_MARK if has_text else " "
            else:
                _restate(run, look)


def _value(look: dict[str, Any], name: str, default: str = "") -> str:
    return str(look[name].get(f"{W}val", "1")) if name in look else default


def _is_on(look: dict[str, Any], name: str) -> bool:
    return _value(look, name, "0") not in _OFF


def _is_hidden(look: dict[str, Any]) -> bool:
    size = _value(look, "sz")
    return _is_on(look, "vanish") or (size.isdecimal() and int(size) < 2 * LEAST_POINTS)


def _is_like_its_ground(look: dict[str, Any], paragraph: list[Any], styles: Styles, page: str | None) -> bool:
    """`paragraph` is the paragraph and its styles. `page` is the colour below all shading, if that is known."""
    colour = _value(look, "color", "auto")
    if (highlight := _value(look, "highlight", "none")) != "none":
        return are_alike(_BLACK if colour == "auto" else colour, {"black": _BLACK, "white": WHITE}.get(highlight))
    if colour == "auto":  # Word picks one that shows
        return False
    shades = [look.get("shd"), *(each.find(f"{W}pPr/{W}shd") for each in paragraph)]
    for holder in paragraph[0].iterancestors(f"{W}tc", f"{W}tbl", f"{W}txbxContent"):
        shades.append(holder.find(f"{W}*/{W}shd"))
        is_shaded = any(s.find(f".//{W}shd") is not None for s in styles.chain(holder.find(f"{W}tblPr/{W}tblStyle")))
        page = None if is_shaded or holder.tag == f"{W}txbxContent" else page
    for shade in (each for each in shades if each is not None):
        if shade.get(f"{W}val", "clear") not in ("clear", "nil"):
            return False
        if (fill := shade.get(f"{W}fill", "auto")) != "auto":
            return are_alike(colour, fill)
    return are_alike(colour, page)


def _restate(run: Any, look: dict[str, Any]) -> None:
    font = look["rFonts"].get(f"{W}ascii") or look["rFonts"].get(f"{W}hAnsi", "") if "rFonts" in look else ""
    for text in run.iterchildren(f"{W}t"):
        text.text = symbols_shown(text.text or "", font)
    position = _value(look, "position")
    is_raised = _value(look, "vertAlign") == "superscript" or (position.isdecimal() and int(position) > 4)
    is_struck = _is_on(look, "strike") or _is_on(look, "dstrike")
    # Runs that differ in nothing else become one, and so does their mark.
    for old in run.findall(f"{W}rPr"):
        run.remove(old)
    run.insert(0, settings := etree.Element(f"{W}rPr"))
    if is_raised:
        etree.SubElement(settings, f"{W}vertAlign").set(f"{W}val", "superscript")
    if is_struck:
        etree.SubElement(settings, f"{W}strike")
