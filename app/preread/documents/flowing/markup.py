"""HTML as Markdown blocks. Nothing that it refers to is fetched."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lxml.html

from preread.documents.cleaning import clean, one_line
from preread.documents.flowing.plain import text_of
from preread.documents.flowing.sections import in_sections, markdown_table
from preread.documents.text import DocumentText

_NO_TEXT = {
    "head",
    "script",
    "style",
    "template",
    "noscript",
    "svg",
    "select",
    "button",
    "rt",
    "rp",
    "del",
    "annotation",
}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "nav", "blockquote", "figure", "hr"}
_BLOCKS |= {"figcaption", "caption", "dl", "dt", "dd", "ul", "ol", "address", "details", "summary", "form", "fieldset"}
_BLOCKS |= {"body", "tr", "td", "th", "center"}
_CLUTTER_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "toolbar"}
_CLUTTER_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|cookies?|editsection|jump-link|skip-link|noprint|"
    r"dropdown|catlinks|sidebar)(?:$|[\s_-])",
    re.IGNORECASE,
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MOST_SPAN = 100


def parse(html: str) -> Any:
    html = re.sub(r"<(title|script|a|span|div|p)\b([^<>]*)/>", r"<\1\2></\1>", html)  # XHTML closes these in one
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, no_network=True
    )
    return lxml.html.document_fromstring(f"{html}<p></p>".encode(), parser)


def read_html(path: Path) -> DocumentText:
    html, warnings = text_of(path, is_markup=True)
    root = parse(html)
    title = one_line(root.findtext(".//title") or "")
    _remove_clutter(root)
    return in_sections(blocks_of(root), title, warnings=warnings)


def _remove_clutter(root: Any) -> None:
    """What says that it is navigation goes. A name alone is believed only of what is small or mostly links."""
    for element in root.xpath("//script|//style"):
        element.drop_tree()
    whole = _length(root)
    for element in list(root.iter()):
        is_own = element.xpath("boolean(ancestor::main|ancestor::article|ancestor::section|ancestor::*[@role='main'])")
        is_marked = element.tag == "nav" or element.get("role") in _CLUTTER_ROLES
        is_frame = element.tag in ("header", "footer", "aside") and not is_own
        if is_marked or is_frame or _CLUTTER_NAME.search(f"{element.get('class', '')} {element.get('id', '')}"):
            length, linked = _length(element), sum(map(_length, element.iter("a")))
            is_chrome = is_marked or element.tag == "footer" or linked > 0.3 * length or (length < 300 and not is_frame)
            if (
                is_chrome
                and not element.xpath(".//h1|.//main|.//article")
                and (length < 0.5 * whole or 2 * linked > length)
            ):
                element.drop_tree() if element.getparent() is not None else None


def _length(element: Any) -> int:
    return len("".join(element.text_content().split()))


def blocks_of(element: Any, with_markers: bool = True) -> Iterator[str]:
    """`with_markers` gives list items their bullets and numbers."""
    line: list[str] = []

    def flush() -> Iterator[str]:
        lines = (one_line(part) for part in "".join(line).split("\0"))
        if text := "\n".join(filter(None, lines)):
            yield text
        line.clear()

    def walk(node: Any) -> Iterator[str]:
        tag = node.tag
        if tag in _NO_TEXT or node.get("hidden") is not None or _HIDDEN.search(node.get("style", "")):
            return
        if (whole := _whole_block(node, with_markers)) is not None:
            yield from (*flush(), *whole)
            return
        if tag in _BLOCKS:
            yield from flush()
        if tag == "sup" and node.text_content().strip("-−").isdecimal():  # 10<sup>6</sup> is not 106
            line.append("^")
        line.append("\0" if tag == "br" else node.text or "")
        for child in node:
            yield from walk(child)
            line.append(child.tail or "")
        if tag in _BLOCKS:
            yield from flush()

    line.append(element.text or "")
    for child in element:
        yield from walk(child)
        line.append(child.tail or "")
    yield from flush()


def _whole_block(node: Any, with_markers: bool) -> list[str] | None:
    if re.fullmatch("h[1-6]", node.tag):
        text = one_line(" ".join(blocks_of(node)))
        return [f"{'#' * int(node.tag[1])} {text}"] if text else []
    if node.tag == "pre":
        return [f"```\n{clean(node.text_content()).strip(chr(10))}\n```"]
    if node.tag in ("ul", "ol"):
        return list(_items(node, with_markers))
    if node.tag == "li":
        return list(blocks_of(node, with_markers))
    return _table(node) if node.tag == "table" and not node.xpath(".//table|.//h1|.//h2") else None  # else a layout


def _items(node: Any, with_markers: bool) -> Iterator[str]:
    number, lines = _whole(node.get("start")), []
    for child in node:
        own = "\n".join(blocks_of(child, with_markers) if child.tag not in _NO_TEXT else [])
        if child.tag == "li" and with_markers and own:
            number = _whole(child.get("value"), number)
            own = (f"{number}. " if node.tag == "ol" else "- ") + own.replace("\n", "\n  ")
            number += 1
        lines += [own, one_line(child.tail or "")]
    yield "\n".join(filter(None, [one_line(node.text or ""), *lines]))


def _whole(given: str | None, default: int = 1) -> int:
    return int(given) if given and given.strip().isdecimal() else default


def _table(node: Any) -> list[str] | None:
    """A cell that spans rows is repeated in each, so that every row can be read alone."""
    grid: list[dict[int, str]] = [{} for _ in node.iter("tr")]
    for number, row in enumerate(node.iter("tr")):
        column = 0
        for cell in row.xpath("./td|./th"):
            while column in grid[number]:
                column += 1
            text, across = " ".join(blocks_of(cell)), min(max(_whole(cell.get("colspan")), 1), _MOST_SPAN)
            for own in grid[number : number + max(_whole(cell.get("rowspan")), 1)]:
                own |= dict.fromkeys(range(column, column + across), "") | {column: text}
    rows = [[own.get(column, "") for column in range(max(own) + 1)] for own in grid if any(own.values())]
    if max(map(len, rows), default=0) < 2:
        return None
    return [*(text for caption in node.iter("caption") for text in blocks_of(caption)), markdown_table(rows)]
