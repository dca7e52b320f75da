"""Turn HTML into Markdown blocks with turbohtml. Nothing that a page refers to is fetched."""

import re
from collections import Counter
from collections.abc import Sequence

import turbohtml
from lxml import etree
from turbohtml import Axis, Document, Element, Markdown, Text

from preread.documents.cleaning import clean, one_line
from preread.documents.flowing.formulas import linear
from preread.documents.flowing.grids import Cell, table_of, texts_of
from preread.documents.flowing.looks import OBJECT_MARK, PICTURE_MARK, TRACKED_MARK, as_raised
from preread.documents.flowing.numbering import written
from preread.documents.flowing.plain import text_of
from preread.documents.flowing.sections import in_sections
from preread.documents.flowing.styling import apply_styles, leave_out
from preread.documents.source import Source
from preread.documents.text import DocumentText
from preread.text.deletions import as_deleted

_UNSEEN = "head, title, template, noscript, rt, rp, annotation, datalist"
_BUTTONS = "button:not([aria-expanded])"  # the others head a folded section
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_BLOCKS = ["p", "div", "section", "article", "main", "aside", "header", "footer", "nav", "blockquote", "figure", "hr"]
_BLOCKS += ["figcaption", "caption", "dl", "dt", "dd", "address", "details", "summary", "form", "fieldset", "center"]
_BLOCKS += ["tr", "td", "th"]
_CLUTTER_ROLES = {"navigation", "banner", "search", "menu", "menubar", "dialog", "toolbar"}
_CLUTTER_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|editsection|jump-link|skip-link|noprint|"
    r"dropdown|catlinks|sidebar)(?:$|[\s_-])",
    re.IGNORECASE,
)
_BANNER = re.compile(r"(?:cookie|consent)s?[_-]?(?:banner|notice|bar|consent|popup)", re.IGNORECASE)
_SILENT_INPUTS = ("hidden", "password", "submit", "button", "reset", "image", "file")
_ICON_PIXELS = 64
_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_LAYOUT_CELL = 1500  # characters: a table with so much in one cell only lays out its page
_MOST_SPAN = 100
_TOO_DEEP = "/*" * 200  # an XPath; pages that close their tags stay far above it
_PILE = 10  # open elements of one tag
_BREAK, _BLANK_LINE = "\r", "\0"  # they stand in until the blocks are parted; no parsed text holds either


def parse_html(source: Source) -> DocumentText:
    return html_text(*text_of(source))


def html_text(html: str, warnings: Sequence[str]) -> DocumentText:
    page = parse(html)
    title = one_line(found.text) if (found := page.select_one("title")) else ""
    _remove_clutter(page)
    return in_sections(blocks_of(page), title, warnings=warnings)


def parse(html: str, closed: frozenset[str] = frozenset()) -> Document:
    """Give the page without its scripts. A tag that piles up unclosed ends where its next begins."""
    html = re.sub(r"<(?!br\b)([a-z][\w:-]*+)([^<>]*)/>", r"<\1\2></\1>", html)  # XHTML closes any tag in one
    page = turbohtml.parse(html, positions=False, scripting=True)
    # Like a browser, turbohtml nests nothing below level 512. Hidden text would show there, and tables dissolve.
    if isinstance(deep := page.xpath_one(_TOO_DEEP), Element):
        counts = Counter(each.tag for each in deep.ancestors if isinstance(each, Element))
        if piled := {tag for tag, count in counts.items() if count > _PILE} - closed:
            html = re.sub(rf"(?i)<({'|'.join(map(re.escape, piled))})(?=[\s>])", r"</\1><\1", html)
            return parse(html, closed | piled)
    return page.remove("script")


def _remove_clutter(page: Document) -> None:
    """Remove what says that it is navigation. A name alone is believed only of what is largely links."""
    whole = _length(page) - sum(map(_length, page.select("style")))
    for element in page.select("nav, header, footer, aside, [role], [class], [id]"):
        names = f"{element.attr('class', '')} {element.attr('id', '')}"
        is_marked = element.tag == "nav" or element.attr("role") in _CLUTTER_ROLES or _BANNER.search(names)
        is_frame = element.matches(":is(header, footer, aside):not(:is(main, article, section, [role=main]) *)")
        is_frame |= element.attr("role") == "contentinfo"
        if (is_marked or is_frame or _CLUTTER_NAME.search(names)) and not element.select_one("h1, main, article"):
            length, linked = _length(element), sum(map(_length, element.iter_elements("a", include_self=True)))
            is_chrome = is_marked or linked > 0.3 * length
            if is_chrome and (length < 0.5 * whole or 2 * linked > length):
                element.extract()


def _length(node: Document | Element) -> int:
    return len("".join(node.text.split()))


def blocks_of(page: Document, with_markers: bool = True) -> list[str]:
    """Give the visible text, changing the page. `with_markers` gives list items their bullets and numbers."""
    apply_styles(page)
    buttons = [each for each in page.select(_BUTTONS) if len(each.text.split()) < 4]
    for element in page.select(_UNSEEN) + buttons:
        element.extract()
    for element in page.select("del"):
        leave_out(element, TRACKED_MARK)
    for element in page.select("math, input, select, textarea, img, svg, canvas, iframe, object, embed"):
        if element.parent is not None:
            element.replace_with(Text(_standing_for(element)))
    for element in page.select("pre"):
        code = re.sub("\n(?=\n)", f"\n{_BLANK_LINE}", clean(element.text).strip("\n"))
        _replace(element, f"```\n{code}\n```")
    for text in (node for node in page.descendants if isinstance(node, Text)):
        text.data = re.sub(r"[^\S \n]", " ", clean(text.data))
    for element in page.select("ol, ul") if with_markers else []:
        _mark_items(element)
    for element in page.select("table:not(:has(table table))"):
        if element.parent is not None and (grid := _grid(element)):
            element.insert_before(*element.select("caption"))
            _replace(element, table_of(grid))
    return [_lines(block).replace(_BLANK_LINE, "") for block in page.to_markdown(_MARKDOWN).split("\n\n")]


def _standing_for(element: Element) -> str:
    """Give the text of a formula or a form's field, or the mark for what has none."""
    kind = (element.attr("type") or "").lower()
    match element.tag:
        case "math":
            return linear(etree.fromstring(element.html.replace("&nbsp;", " "), etree.XMLParser(recover=True)))
        case "input" if kind in ("checkbox", "radio"):
            return "[ ] " if element.attr("checked") is None else "[x] "
        case "input" | "textarea":
            value = "" if kind in _SILENT_INPUTS else element.attr("value") or element.text
        case "select":
            chosen = element.select("option[selected]") or element.select("option")[: element.attr("multiple") is None]
            value = ", ".join(option.text for option in chosen)
        case _:
            is_icon = min(_number(element, side, _ICON_PIXELS) for side in ("width", "height")) < _ICON_PIXELS
            return "" if is_icon else PICTURE_MARK if element.tag in ("img", "svg") else OBJECT_MARK
    return f" [{one_line(value)}] " if value.strip() else ""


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


def _grid(table: Element) -> list[list[Cell]]:
    """Give the table's cells, or nothing if it only lays out its page. A small table in a cell becomes its text."""
    rows = [row for row in table.select("tr") if row.closest("table") == table]
    cells = [cell for row in rows for cell in row.find_all(["td", "th"], axis=Axis.CHILDREN)]
    holders = [cell for cell in cells if cell.select_one("table")]
    is_frame = len(rows) < 2 or 3 * len(holders) > len(cells) or table.attr("role") == "presentation"
    is_wide = len(cells) > len(rows) and _length(table) > 0
    if (holders and is_frame) or any(_length(cell) >= _LAYOUT_CELL for cell in cells) or not is_wide:
        return []
    for inner in table.select("table"):
        lines = (", ".join(filter(None, texts_of(row))) for row in _grid(inner))
        inner.replace_with(Text(f" {'; '.join(filter(None, lines)) or inner.text} "))
    for heading in table.select(", ".join(_HEADINGS)):
        heading.tag = "p"
    found = {}
    for place, cell in enumerate(cells):
        content = Element("div", {}, [child.extract() for child in list(cell.children)])
        text = content.to_markdown(_MARKDOWN)
        found[str(place)] = Cell(one_line(text))
        cell.text = str(place)  # so that the grid tells a span from two equal cells
        cell.attrs["colspan"] = str(min(_number(cell, "colspan", 1), _MOST_SPAN))
    return [[found.get(place) or Cell() for place in row] for row in table.rows()]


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
        **dict.fromkeys(("s", "strike"), lambda _, text: as_deleted(text)),
        "li": _item,
        "br": lambda *_: _BREAK,
        "pre": lambda block, _: f"\n\n{block.attr('markdown')}\n\n",
        "sup": lambda _, text: as_raised(text),
    },
)
