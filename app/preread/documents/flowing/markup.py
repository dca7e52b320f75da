"""HTML as Markdown blocks. Nothing that it refers to is fetched."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import lxml.html

from preread.documents.cleaning import clean, one_line
from preread.documents.flowing.nesting import flattened, is_too_deep
from preread.documents.flowing.numbering import written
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
    "rt",
    "rp",
    "del",
    "annotation",
}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "nav", "blockquote", "figure", "hr"}
_BLOCKS |= {"figcaption", "caption", "dl", "dt", "dd", "ul", "ol", "address", "details", "summary", "form", "fieldset"}
_BLOCKS |= {"body", "tr", "td", "th", "center"}
_OTHER_LINES = {"br", "li", "pre", "table", "h1", "h2", "h3", "h4", "h5", "h6"}
_CLUTTER_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "toolbar"}
_CLUTTER_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|editsection|jump-link|skip-link|noprint|"
    r"dropdown|catlinks|sidebar)(?:$|[\s_-])",
    re.IGNORECASE,
)
_BANNER = re.compile(r"(?:cookie|consent)s?[_-]?(?:banner|notice|bar|consent|popup)", re.IGNORECASE)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_JOINS = {"mfrac": "/", "msup": "^", "msub": "_"}  # MathML
_LAYOUT_CELL = 1500  # characters: a table with so much in one cell only lays out its page
_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MOST_SPAN = 100


def parse(html: str) -> Any:
    html = re.sub(r"<(title|script|a|span|div|p)\b([^<>]*)/>", r"<\1\2></\1>", html)  # XHTML closes these in one
    html = re.sub(r"(?i)</(?:body|html)\s*>", "", html)  # a browser shows what follows them
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, no_network=True
    )
    root = lxml.html.document_fromstring(content := f"{html}<p></p>".encode(), parser)
    if is_too_deep(root):
        return lxml.html.document_fromstring(flattened(content, _BLOCKS | _OTHER_LINES, _shows_nothing), parser)
    return root


def read_html(path: Path) -> DocumentText:
    html, warnings = text_of(path)
    root = parse(html)
    title = one_line(root.findtext(".//title") or "")
    _remove_clutter(root)
    return in_sections(blocks_of(root), title, warnings=warnings)


def _remove_clutter(root: Any) -> None:
    """What says that it is navigation goes. A name alone is believed only of what is largely links."""
    for element in root.xpath("//script|//style"):
        element.drop_tree()
    whole = _length(root)
    for element in list(root.iter()):
        is_own = element.xpath("boolean(ancestor::main|ancestor::article|ancestor::section|ancestor::*[@role='main'])")
        is_marked = element.tag == "nav" or element.get("role") in _CLUTTER_ROLES
        is_frame = element.tag in ("header", "footer", "aside") and not is_own
        names = f"{element.get('class', '')} {element.get('id', '')}"
        is_marked = is_marked or _BANNER.search(names) is not None
        if is_marked or is_frame or _CLUTTER_NAME.search(names):
            length, linked = _length(element), sum(map(_length, element.iter("a")))
            is_chrome = is_marked or (is_frame and element.tag == "footer") or linked > 0.3 * length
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
        if _is_unseen(node):
            return
        if (whole := _whole_block(node, with_markers)) is not None:
            yield from (*flush(), *whole)
            return
        if tag in _BLOCKS:
            yield from flush()
        if tag == "sup" and node.text_content().strip("-−").isdecimal():  # 10<sup>6</sup> is not 106
            line.append("^")
        if tag == "input" and node.get("type") in ("checkbox", "radio"):
            line.append("[ ] " if node.get("checked") is None else "[x] ")
        mark = "~~" if tag in ("s", "strike") else ""
        line.append("\0" if tag == "br" else mark + (node.text or ""))
        for number, child in enumerate(node):
            line.append(_JOINS.get(tag, "") if number == 1 else "")
            yield from walk(child)
            line.append(child.tail or "")
        line.append(mark)
        if tag in _BLOCKS:
            yield from flush()

    line.append(element.text or "")
    for child in element:
        yield from walk(child)
        line.append(child.tail or "")
    yield from flush()


def _is_unseen(node: Any) -> bool:
    if node.tag == "button":  # unless it is a folded section's heading
        return node.get("aria-expanded") is None and len(node.text_content().split()) < 4
    return _shows_nothing(node.tag, node.attrib)


def _shows_nothing(tag: str, attributes: Mapping[str, str]) -> bool:
    return tag in _NO_TEXT or "hidden" in attributes or _HIDDEN.search(attributes.get("style", "")) is not None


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
    if node.tag == "table" and not node.xpath(".//table"):
        return _table(node) if all(_length(cell) < _LAYOUT_CELL for cell in node.iter("td")) else None
    return None


def _items(node: Any, with_markers: bool) -> Iterator[str]:
    number, lines = _whole(node.get("start")), []
    for child in node:
        own = "\n".join(blocks_of(child, with_markers) if not _is_unseen(child) else [])
        if child.tag == "li" and with_markers and own:
            number = _whole(child.get("value"), number)
            own = (
                f"{written(number, _FORMS.get(node.get('type'), ''))}. " if node.tag == "ol" else "- "
            ) + own.replace("\n", "\n  ")
            number += 1
        lines += [own, one_line(child.tail or "")]
    yield "\n".join(filter(None, [one_line(node.text or ""), *lines]))


def _whole(given: str | None, default: int = 1) -> int:
    return int(given) if given and given.strip().isdecimal() else default


def _table(node: Any) -> list[str] | None:
    """A cell that spans rows is repeated in each, so that every row can be read alone."""
    grid: list[dict[int, str]] = [{} for _ in node.iter("tr")]
    for number, row in enumerate(row for row in node.iter("tr") if not _is_unseen(row)):
        column = 0
        for cell in row.xpath("./td|./th"):
            while column in grid[number]:
                column += 1
            text, across = (
                " ".join(b.lstrip("# ") if b.startswith("##") else b for b in blocks_of(cell)),
                min(max(_whole(cell.get("colspan")), 1), _MOST_SPAN),
            )
            for own in grid[number : number + max(_whole(cell.get("rowspan")), 1)]:
                own |= dict.fromkeys(range(column, column + across), "") | {column: text}
    rows = [[own.get(column, "") for column in range(max(own) + 1)] for own in grid if any(own.values())]
    if max(map(len, rows), default=0) < 2:
        return None
    return [*(text for caption in node.iter("caption") for text in blocks_of(caption)), markdown_table(rows)]
