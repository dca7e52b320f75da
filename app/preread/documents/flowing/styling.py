"""What a page's styles hide is taken out of it, and what they strike or raise gets the tag for that."""

import re
from collections import Counter
from contextlib import suppress

from PIL import ImageColor
from turbohtml import Document, Element, Text

from preread.documents.flowing.looks import HIDDEN_MARK, WHITE, are_alike
from preread.documents.symbols import symbols_shown

_GONE = re.compile(r"display: ?none|(?:left|top|text-indent): ?-\d{4}|opacity: ?0?\.?0+ ?(?:[;!]|$)")
_TINY = re.compile(r"font-size: ?(?:0\.?0*[a-z%]*|[01](?:\.\d+)?p[xt]) ?(?:[;!]|$)")
_BLANK = re.compile(r"visibility: ?hidden")
_COLOUR = re.compile(r"(?<![\w-])color: ?([^;!]+)")
_GROUND = re.compile(r"background(?:-color|-image)?: ?([^;!]+)")
_FONT = re.compile(r"font-family: ?([^;,!]+)")
_RULE = re.compile(r"([^{}]+)\{([^{}]*)\}")
_CONDITIONAL = re.compile(r"/\*.*?\*/|@[^{};]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*([.#][A-Za-z_][\w-]*)")


def apply_styles(page: Document) -> None:
    sheets = " ".join(sheet.text for sheet in page.select("style"))
    _inline(page, sheets)
    has_other_grounds = "background" in sheets or page.select_one("link[rel=stylesheet]") is not None
    for element in page.select("[style], [hidden], font"):
        style = _style(element)
        if element.attr("hidden") is not None or _GONE.search(style):
            leave_out(element, HIDDEN_MARK)
        elif _BLANK.search(style):
            element.text = HIDDEN_MARK * bool(element.text.strip())  # such a cell keeps its place in the row
        elif _TINY.search(style) or _is_like_its_ground(element, has_other_grounds):
            for text in _own_texts(element, "font-size" if _TINY.search(style) else "color"):
                text.data = HIDDEN_MARK if text.data.strip() else text.data
        else:
            _retag(element, style)
    page.remove("style")


def leave_out(element: Element, mark: str) -> None:
    """Take it out. If it had text, the mark stands for it, outside any list or table."""
    if element.text.strip() and element.parent is not None:
        holder = element.closest("table, ol, ul") if element.tag in ("li", "tr", "td", "th", "tbody") else None
        if (place := holder or element).parent is not None:
            place.insert_before(Text(mark))
    element.extract()


def _inline(page: Document, sheets: str) -> None:
    """Give elements the plain rules for their class or id. A name with several rules may be shown by a script."""
    mentions = Counter(re.findall(r"[.#][A-Za-z_][\w-]*(?=[^{}]*\{)", sheets))
    for selectors, rule in _RULE.findall(_CONDITIONAL.sub("", sheets)):
        for found in filter(None, (_SIMPLE_SELECTOR.fullmatch(each.strip()) for each in selectors.split(","))):
            for element in page.select(found[0]) if mentions[found[1]] == 1 else ():
                element.attrs["style"] = f"{rule};{element.attr('style', '')}"


def _style(element: Element) -> str:
    style = re.sub(r"\s*:\s*", ":", element.attr("style") or "").lower()
    old = {"color": element.attr("color"), "font-family": element.attr("face"), "background": element.attr("bgcolor")}
    return ";".join([*(f"{name}:{value.lower()}" for name, value in old.items() if value), style])


def _own_texts(element: Element, name: str) -> list[Text]:
    """Give its texts, but for those of the descendants that set this property, or a ground, themselves."""
    texts = []
    for child in element.children:
        if isinstance(child, Text):
            texts.append(child)
        elif isinstance(child, Element) and not re.search(f"{name}:|background", _style(child)):
            texts += _own_texts(child, name)
    return texts


def _is_like_its_ground(element: Element, has_other_grounds: bool) -> bool:
    if not (colours := _COLOUR.findall(_style(element))):
        return False
    holders = [element, *(each for each in element.ancestors if isinstance(each, Element))]
    grounds = [found[-1] for each in holders if (found := _GROUND.findall(_style(each)))]
    if not grounds and (has_other_grounds or any(each.attr("background") for each in holders)):
        return False
    return colours[-1].strip() == "transparent" or are_alike(
        _digits(colours[-1]), _digits(grounds[0]) if grounds else WHITE
    )


def _digits(colour: str) -> str | None:
    with suppress(ValueError):
        return bytes(ImageColor.getrgb(colour.strip())[:3]).hex()
    return None


def _retag(element: Element, style: str) -> None:
    for font in _FONT.findall(style)[-1:]:
        for text in _own_texts(element, "font-family"):
            text.data = symbols_shown(text.data, font)
    for tag, sign in (("s", "line-through"), ("sup", "vertical-align:super")):
        for holder in (
            (element.select("td, th") if element.tag in ("tr", "table") else [element]) if sign in style else ()
        ):
            holder.append(Element(tag, {}, [child.extract() for child in list(holder.children)]))
