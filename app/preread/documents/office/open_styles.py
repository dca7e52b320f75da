"""Text in an OpenDocument file takes its look from the styles of all that holds it."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from lxml import etree

from preread.documents.flowing.looks import LEAST_POINTS, WHITE, Look, are_alike, as_comment
from preread.documents.flowing.packages import Package, attribute
from preread.documents.text import UnreadableFile

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Settings = dict[str, str]
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "frame": "graphic"}


def content_of(package: Package) -> Any:
    manifest = package.xml("META-INF/manifest.xml")
    if manifest is not None and manifest.find(".//{*}encryption-data") is not None:
        raise UnreadableFile("it is a password-protected OpenDocument file; save it without its password")
    if (content := package.xml("content.xml")) is None:
        raise UnreadableFile("it is damaged: its content is missing")
    return content


class OpenStyles:
    def __init__(self, *parts: Any) -> None:
        found = [each for part in parts if part is not None for each in part.iter("{*}style", "{*}font-face")]
        self._styles = {(attribute(each, "family"), attribute(each, "name")): each for each in found}
        pages = [each for part in parts if part is not None for each in part.iter("{*}page-layout-properties")]
        is_plain = not any(attribute(page, "background-color", "transparent") != "transparent" for page in pages)
        self.page: Settings = {"background-color": f"#{WHITE}" if is_plain else ""}
        self.named = cache(self._named)

    def _named(self, family: str, name: str) -> Settings:
        settings: Settings = {}
        chain: list[Any] = []
        while (style := self._styles.get((family, name))) is not None and style not in chain:
            chain.append(style)
            name = attribute(style, "parent-style-name")
        for properties in (each for style in reversed(chain) for each in style):
            settings |= {etree.QName(key).localname: value for key, value in properties.attrib.items()}
        if face := settings.get("font-name"):
            settings["font-family"] = attribute(self._styles.get(("", face)), "font-family", face)
        if family == "graphic" or any(style.find("{*}map") is not None for style in chain):
            settings["background-color"] = ""  # not known
        return {key: value for key, value in settings.items() if value != "transparent"}

    def within(self, element: Any, outer: Settings) -> Settings:
        name = etree.QName(element).localname
        family = "graphic" if "drawing" in element.tag else _FAMILIES.get(name, name)
        style = attribute(element, "style-name")
        return outer | self.named(family, style) if style or family == "graphic" else outer

    def runs(self, element: Any, outer: Settings) -> Iterator[tuple[str, Look]]:
        """Give a paragraph's text."""
        look = look_of(settings := self.within(element, outer))
        yield element.text or " " * (element.tag in (f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break")), look
        for child in element.iterchildren(etree.Element):
            yield from self.runs(child, settings)
            yield child.tail or "", look


def look_of(settings: Settings) -> Look:
    size, position = settings.get("font-size", ""), settings.get("text-position", "0").split()[0]
    is_tiny = size.endswith("pt") and float(size[:-2]) < LEAST_POINTS
    colour = "" if settings.get("use-window-font-color") == "true" else settings.get("color", "")
    is_faint = are_alike(colour[1:], settings.get("background-color", "")[1:])
    return Look(
        is_hidden=settings.get("display") == "none" or is_tiny or is_faint,
        is_struck=any(settings.get(f"text-line-through-{name}", "none") != "none" for name in ("style", "type")),
        is_raised=position == "super" or position.lstrip("0")[:1].isdigit(),
        font=settings.get("font-family", ""),
    )


def comment_in(annotation: Any) -> str:
    text = " ".join("".join(paragraph.itertext()) for paragraph in annotation.iter(f"{TEXT}p"))
    return as_comment(annotation.findtext("{*}creator"), text)
