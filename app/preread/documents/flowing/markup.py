"""Turn HTML into Markdown blocks with turbohtml. Nothing that a page refers to is fetched."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import turbohtml
from turbohtml import Axis, Document, Element, Markdown, Text

from preread.documents.cleaning import clean, one_line
from preread.documents.flowing.numbering import written
from preread.documents.flowing.plain import text_of
from preread.documents.flowing.sections import in_sections, markdown_table
from preread.documents.text import DocumentText

_UNSEEN = "head, title, template, noscript, svg, select, rt, rp, del, annotation, [hidden]"
_HIDDEN, _BLANK = re.compile(r"(?i)display\s*:\s*none"), re.compile(r"(?i)visibility\s*:\s*hidden")
_BUTTONS = "button:not([aria-expanded])"  # the others head a folded section
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_BLOCKS = ["p", "div", "section", "article", "main", "aside", "header", "footer", "nav", "blockquote", "figure", "hr"]
_BLOCKS += ["figcaption", "caption", "dl", "dt", "dd", "address", "details", "summary", "form", "fieldset", "center"]
_BLOCKS += ["tr", "td", "th"]
_CLUTTER_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "toolbar"}
_CLUTTER_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|editsection|jump-link|skip-link|noprint|"
    r"dropdown|catlinks|sidebar)(?:$|[\s_-])",
    re.IGNORECASE,
)
_BANNER = re.compile(r"(?:cookie|consent)s?[_-]?(?:banner|notice|bar|consent|popup)", re.IGNORECASE)
_SIGNS_BEFORE = {  # by CSS selector
    "mfrac > :nth-child(2)": "/",
    "msup > :nth-child(2)": "^",
    "msub > :nth-child(2)": "_",
    "input:is([type=checkbox], [type=radio])[checked]": "[x] ",
    "input:is([type=checkbox], [type=radio]):not([checked])": "[ ] ",
}
_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_LAYOUT_CELL = 1500  # characters: a table with so much in one cell only lays out its page
_MOST_SPAN = 100
_TOO_DEEP = "/*" * 200  # an XPath; pages that close their tags stay far above it
_PILE = 10  # open elements of one tag
_BREAK, _BLANK_LINE = "\r", "\0"  # they stand in until the blocks are parted; no parsed text holds either


def parse_html(path: Path) -> DocumentText:
    html, warnings = text_of(path)
    page = parse(html)
    title = one_line(found.text) if (found := page.select_one("title")) else ""
    _remove_clutter(page)
    return in_sections(blocks_of(page), title, warnings=warnings)


def parse(html: str, closed: frozenset[str] = frozenset()) -> Document:
    """Give the page without its scripts and styles. A tag that piles up unclosed ends where its next begins."""
    html = re.sub(r"<(?!br\b)([a-z][\w:-]*+)([^<>]*)/>", r"<\1\2></\1>", html)  # XHTML closes any tag in one
    page = turbohtml.parse(html, positions=False, scripting=True)
    # Like a browser, turbohtml nests nothing below level 512. Hidden text would show there, and tables dissolve.
    if isinstance(deep := page.xpath_one(_TOO_DEEP), Element):
        counts = Counter(each.tag for each in deep.ancestors if isinstance(each, Element))
        if piled := {tag for tag, count in counts.items() if count > _PILE} - closed:
            html = re.sub(rf"(?i)<({'|'.join(map(re.escape, piled))})(?=[\s>])", r"</\1><\1", html)
            return parse(html, closed | piled)
    return page.remove("script, style")


def _remove_clutter(page: Document) -> None:
    """Remove what says that it is navigation. A name alone is believed only of what is largely links."""
    whole = _length(page)
    for element in page.select("nav, header, footer, aside, [role], [class], [id]"):
        names = f"{element.attr('class', '')} {element.attr('id', '')}"
        is_marked = element.tag == "nav" or element.attr("role") in _CLUTTER_ROLES or _BANNER.search(names)
        is_frame = element.matches(":is(header, footer, aside):not(:is(main, article, section, [role=main]) *)")
        if (is_marked or is_frame or _CLUTTER_NAME.search(names)) and not element.select_one("h1, main, article"):
            length, linked = _length(element), sum(map(_length, element.iter_elements("a", include_self=True)))
            is_chrome = is_marked or (is_frame and element.tag == "footer") or linked > 0.3 * length
            if is_chrome and (length < 0.5 * whole or 2 * linked > length):
                element.extract()


def _length(node: Document | Element) -> int:
    return len("".join(node.text.split()))


def blocks_of(page: Document, with_markers: bool = True) -> list[str]:
    """Give the visible text, changing the page. `with_markers` gives list items their bullets and numbers."""
    buttons = [each for each in page.select(_BUTTONS) if len(each.text.split()) < 4]
    for element in page.select(_UNSEEN) + page.find_all(style=_HIDDEN) + buttons:
        element.extract()
    for element in page.find_all(style=_BLANK):
        element.clear()  # such a cell keeps its place in the row
    for element in page.select("pre"):
        code = re.sub("\n(?=\n)", f"\n{_BLANK_LINE}", clean(element.text).strip("\n"))
        _replace(element, f"```\n{code}\n```")
    for selector, sign in _SIGNS_BEFORE.items():
        for element in page.select(selector):
            element.insert_before(Text(sign))
    for text in (node for node in page.descendants if isinstance(node, Text)):
        text.data = re.sub(r"[^\S \n]", " ", clean(text.data))
    for element in page.select("ol, ul") if with_markers else []:
        _mark_items(element)
    for element in page.select("table:not(:has(table))"):
        _replace_table(element)
    return [_lines(block).replace(_BLANK_LINE, "") for block in page.to_markdown(_MARKDOWN).split("\n\n")]


def _replace(element: Element, markdown: str) -> None:
    element.replace_with(Element("pre", {"markdown": markdown}, [Text(markdown)]))


def _mark_items(listing: Element) -> None:
    number, form = _number(listing, "start", 1), _FORMS.get(listing.attr("type") or "", "")
    for item in listing.find_all("li", axis=Axis.CHILDREN):
        if _length(item):
            number = _number(item, "value", number)
            item.attrs["marker"] = f"{written(number, form)}. " if listing.tag == "ol" else "- "
            number += 1


def _number(element: Element, name: str, default: int) -> int:
    return int(given) if (given := element.attr(name) or "").strip().isdecimal() else default


def _replace_table(table: Element) -> None:
    """Write the table as Markdown, unless it only lays out its page. A cell that spans rows is repeated in each."""
    cells = table.select("td, th")
    for cell in table.select("[colspan]"):
        cell.attrs["colspan"] = str(min(_number(cell, "colspan", 1), _MOST_SPAN))
    if any(_length(cell) >= _LAYOUT_CELL for cell in cells) or not any(row[1:] and any(row) for row in table.rows()):
        return
    for heading in table.select(", ".join(_HEADINGS)):
        heading.tag = "p"
    texts = {"": ""}
    for place, cell in enumerate(cells):
        texts[str(place)] = cell.to_markdown(_MARKDOWN)
        cell.text = str(place)  # so that the grid tells a span from two equal cells
    rows = ([texts[here] if here != left else "" for left, here in pairwise(["", *row])] for row in table.rows())
    table.insert_before(*table.select("caption"))
    _replace(table, markdown_table([row for row in rows if any(map(str.strip, row))] or [[""]]))


def _lines(text: str) -> str:
    return re.sub(rf"\s*{_BREAK}\s*|\n+", "\n", text.strip())


def _heading(heading: Element, text: str) -> str:
    return f"\n\n{'#' * int(heading.tag[1])} {one_line(text)}\n\n" if text.strip() else ""


def _item(item: Element, text: str) -> str:
    marker = item.attr("marker")
    return marker + _lines(text).replace("\n", "\n  ") if marker else text


_MARKDOWN = Markdown(
    convert=(),  # links, emphasis and pictures add no signs
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    converters={
        **dict.fromkeys(_BLOCKS, lambda _, text: f"\n\n{text}\n\n"),
        **dict.fromkeys(_HEADINGS, _heading),
        **dict.fromkeys(("ul", "ol"), lambda _, text: f"\n\n{_lines(text)}\n\n"),
        **dict.fromkeys(("s", "strike"), lambda _, text: f"~~{text}~~"),
        "li": _item,
        "br": lambda *_: _BREAK,
        "pre": lambda block, _: f"\n\n{block.attr('markdown')}\n\n",
        "sup": lambda _, text: f"^{text}" if text.strip("-−").isdecimal() else text,  # 10<sup>6</sup> is not 106
    },
)
