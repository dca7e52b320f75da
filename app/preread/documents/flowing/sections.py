"""Group Markdown blocks into sections, which stand in for pages where a format has none."""

import re
from collections.abc import Iterable, Iterator, Sequence

from markdown_it import MarkdownIt

from preread.documents.cleaning import one_line
from preread.documents.flowing.looks import without_marks
from preread.documents.formats import check_page_count
from preread.documents.text import DocumentText, Heading, Page, Unit, page_warnings
from preread.text.deletions import masked
from preread.text.tables import scale_note

SECTION_CHARACTERS = 3000  # about a page
_LABEL_CHARACTERS = 80
_HEADINGS = MarkdownIt("zero").enable(["code", "heading", "lheading"]).disable("inline")


def in_sections(blocks: Iterable[str], title: str = "", author: str = "", warnings: Sequence[str] = ()) -> DocumentText:
    """Start a section at each heading that follows text, and wherever one has grown to a page's length."""
    sections: list[tuple[str, list[str]]] = []
    outline: list[Heading] = []
    label, length, has_text = "", 0, False
    problems: list[tuple[int, str]] = []
    for block, causes in _marked_pieces(blocks):
        if not block:
            problems += [(max(len(sections), 1), cause) for cause in causes]
            continue
        tokens = _HEADINGS.parse(block) if block.count("\n") < 2 else []  # a rule under a paragraph makes no heading
        heading = len(tokens) == 3 and tokens[0].type == "heading_open" and tokens[1].content
        if not sections or (has_text and (heading or length + len(block) > SECTION_CHARACTERS)):
            sections.append((label, []))
            length, has_text = 0, False
        if heading:
            label = one_line(heading).strip("*_ ")[:_LABEL_CHARACTERS]
            outline.append(Heading(label, len(sections), int(tokens[0].tag[1]) - 1))
        sections[-1] = label, [*sections[-1][1], block]
        length, has_text = length + len(block), has_text or not heading
        problems += [(len(sections), cause) for cause in causes]
    check_page_count(len(sections))
    pages = (Page(n, name or str(n), "\n\n".join(text), Unit.SECTION) for n, (name, text) in enumerate(sections, 1))
    left_out = page_warnings(dict.fromkeys(problems), Unit.SECTION)
    return DocumentText(tuple(pages), title, author, tuple(outline), (*warnings, *left_out))


def _marked_pieces(blocks: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Give each piece with what was left out of it. A table's later pieces get the scale that its caption names."""
    caption = ""
    for block in filter(str.strip, blocks):
        for number, piece in enumerate(_pieces(block)):
            text, causes = without_marks(piece)
            is_cut = number or len(caption) + len(text) > SECTION_CHARACTERS
            scale = scale_note(caption) if text.startswith("|") and is_cut else ""
            yield f"{scale}\n\n{text}" if scale else text, causes
        caption = block


def _pieces(block: str) -> Iterator[str]:
    """Part a long block at a line's end, or else a sentence's. Each piece of a table repeats its header."""
    header = match[0] if (match := re.match(r"\|.{0,1500}\n\|[-:| ]+\n", block)) else ""
    start, cuttable = len(header), masked(block)
    while len(block) - start > SECTION_CHARACTERS:
        window = cuttable[start : start + SECTION_CHARACTERS]
        marks = ["\n"] if header else ["\n", ". ", "。", " "]
        cut = next((at + 1 for mark in marks if (at := window.rfind(mark)) > len(window) // 3), 0)
        cut = cut or (block.find("\n", start) + 1 or len(block)) - start if header else cut or len(window)
        yield header + block[start : start + cut].rstrip()
        start += cut
    if start < len(block) or not start:
        yield header + block[start:]


def running_lines(lines: Iterable[str]) -> list[str]:
    """Give the lines of a document's headers and footers, each once and without those that only number the page."""
    return [line for line in dict.fromkeys(lines) if not re.fullmatch(r"(?i:page)?[\W\d]*(of[\W\d]*)?", line)]
