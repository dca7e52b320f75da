"""Turns are written as a memo for Word: each question is a heading, and each citation a footnote."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Twips
from docx.text.paragraph import Paragraph
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from preread.export.markers import coverage, doubt, marked, place
from preread.export.word import INDENT, WordFile, element, writable
from preread.library.chats import Finish, Turn
from preread.library.evidence import Claim
from preread.units import format_count

_SHOWN_AS_TYPED = ["link", "image", "autolink", "reference", "entity", "escape"]
_TIMES = "\ufdd2"  # stands for the star in 2*3, which is no emphasis
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(_SHOWN_AS_TYPED)
_MARK = re.compile(" ?\ufdd0(\\d+)\ufdd1")  # a claim's place in the answer; `writable` lets no text hold these
_LIKE_A_FOOTNOTE = re.compile(r"(?:(?<=[^\W\d_]{3})|(?<=[^\w)])|(?<=\d{3})|^)[⁰¹²³⁴-⁹]+")  # but not m² or 10³
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def memo_of(title: str, collection: str, turns: Sequence[Turn], day: date) -> bytes:
    file = WordFile(_line(title))
    file.paragraph("Title", f"Memo: {_line(title)}")
    cited = dict.fromkeys(citation.file for turn in turns for citation in turn.evidence.citations)
    fields = {"Date": f"{day.day} {day:%B %Y}", "Collection": collection, "Cited": "; ".join(cited) or "Nothing"}
    for name, text in fields.items():
        field = file.paragraph("Memo Field")
        file.write(field, f"{name}:\t", bold=True)
        file.write(field, _line(text))
    remark = file.paragraph("Remark", "A language model wrote these answers in Preread. Footnotes quote the documents.")
    if doubted := sum(bool(doubt(claim)) for turn in turns for claim in turn.evidence.claims):
        file.write(remark, " ")
        file.write(remark, f"In doubt, and marked in brackets: {format_count(doubted, 'sentence')}.", "Doubt")
    for turn in turns:
        file.paragraph("Heading 1", _line(turn.question))
        _Answer(file, turn).write()
        unfinished = [] if turn.finish is Finish.COMPLETE else ["The answer is unfinished."]
        for warning in (*unfinished, *turn.evidence.warnings):
            file.write(file.paragraph("Normal"), _line(warning), "Doubt")
        file.paragraph("Remark", _line(f"{coverage(turn.evidence, None)}."))
    return file.content()


def _line(text: str) -> str:
    return _lowered(" ".join(writable(text).split()))


def _lowered(text: str) -> str:
    """Write a raised figure as ^1 where it would pass for one of the memo's footnotes."""
    return _LIKE_A_FOOTNOTE.sub(lambda raised: "^" + unicodedata.normalize("NFKC", raised[0]), text)


class _Answer:
    """It writes one answer's Markdown as Word's formatting, with footnotes and doubts behind its claims."""

    def __init__(self, file: WordFile, turn: Turn) -> None:
        self._file, self._claims = file, turn.evidence.claims
        numbers = {claim: at for at, claim in enumerate(self._claims) if claim.passages or doubt(claim) or claim.caveat}
        self._markdown = marked(
            replace(turn, answer=writable(turn.answer)),
            lambda claim: f"\ufdd0{numbers[claim]}\ufdd1" if claim in numbers else "",
        )
        self._markdown = re.sub(r"(?<=\d)\*(?=\d)", _TIMES, self._markdown)
        self._depth = 0  # of lists and quotations
        self._item: int | None = None  # the list whose item the next paragraph begins

    def write(self) -> None:
        tokens = _PARSER.parse(self._markdown)
        if _letters("".join(token.content + token.info for token in tokens)) >= _letters(self._markdown):
            self._blocks(SyntaxTreeNode(tokens), "Normal")
        else:  # Markdown drops a row's surplus cells and what is nested too deeply, and a doubt could go with them
            for line in filter(str.strip, self._markdown.splitlines()):
                self._text(self._paragraph("Normal"), line)

    def _blocks(self, parent: SyntaxTreeNode, style: str) -> None:
        for node in parent.children:
            match node.type:
                case "paragraph" | "heading":
                    self._inline(self._paragraph("Heading 2" if node.type == "heading" else style), node.children[0])
                case "bullet_list" | "ordered_list":
                    self._list(node)
                case "blockquote":
                    self._depth += 1
                    self._blocks(node, "Quote")
                    self._depth -= 1
                case "fence" | "code_block":
                    opening = "" if re.fullmatch(r"[\w+#-]*", node.info.strip()) else f"{node.info}\n"  # no language
                    self._text(self._paragraph("Code"), opening + node.content.rstrip("\n"))
                case "table":
                    self._table(node)
                case "hr":
                    self._paragraph("Rule")

    def _list(self, node: SyntaxTreeNode) -> None:
        self._close_item()
        start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
        number = self._file.add_list(self._depth, start)
        self._depth += 1
        for item in node.children:
            self._item = number
            self._blocks(item, "List Paragraph")
            self._close_item()
        self._depth -= 1

    def _close_item(self) -> None:
        """Give an item that has no paragraph of its own an empty one, so that the next keeps its number."""
        if self._item is not None:
            self._paragraph("List Paragraph")

    def _paragraph(self, style: str) -> Paragraph:
        paragraph = self._file.paragraph(style)
        if self._item is not None:
            self._file.make_item(paragraph, self._item)
        elif self._depth:
            paragraph.paragraph_format.left_indent = Twips(INDENT * self._depth)
        self._item = None
        return paragraph

    def _table(self, node: SyntaxTreeNode) -> None:
        self._close_item()
        rows = [row for section in node.children for row in section.children]
        table = self._file.document.add_table(len(rows), len(rows[0].children), "Table Grid")
        table.rows[0]._tr.get_or_add_trPr().append(element("tblHeader"))
        for row, written in zip(rows, table.rows, strict=True):
            for cell, target in zip(row.children, written.cells, strict=True):
                paragraph = target.paragraphs[0]
                self._file.restyle(paragraph, "Table Text")
                if alignment := _ALIGNMENTS.get(str(cell.attrs.get("style"))):
                    paragraph.alignment = alignment
                self._inline(paragraph, cell.children[0], bold=cell.type == "th")
        self._file.paragraph("Table Text")  # two tables that touch would become one

    def _inline(self, paragraph: Paragraph, parent: SyntaxTreeNode, bold: bool = False, italic: bool = False) -> None:
        for node in parent.children:
            if node.type in ("strong", "em"):
                self._inline(paragraph, node, bold or node.type == "strong", italic or node.type == "em")
            else:
                text = "\n" if node.type.endswith("break") else node.content
                self._text(paragraph, text, "Inline Code" if node.type == "code_inline" else "", bold, italic)

    def _text(self, paragraph: Paragraph, text: str, style: str = "", bold: bool = False, italic: bool = False) -> None:
        for at, part in enumerate(_MARK.split(text.replace(_TIMES, "*"))):
            if at % 2:
                claim = self._claims[int(part)]
                if claim.citations and not paragraph.text:  # it stands under a block of code
                    self._file.write(paragraph, "Source of the code:")
                self._mark(paragraph, claim)
            elif part:
                self._file.write(paragraph, _lowered(part), style, bold, italic)

    def _mark(self, paragraph: Paragraph, claim: Claim) -> None:
        file = self._file
        for note in filter(None, [claim.caveat, "contradicted" if claim.contradicted_by else doubt(claim)]):
            file.write(paragraph, " ")
            file.write(paragraph, f"[{_line(note)}]", "Doubt")
        is_bracketed = bool(claim.passages) and paragraph.text[-1:].isdigit()  # or else it would read as a power
        if is_bracketed:
            file.write(paragraph, " [", "footnote reference")
        for at, citation in enumerate(claim.passages):
            if at:
                file.write(paragraph, ",", "footnote reference")
            footnote = file.add_footnote(paragraph)
            if citation in claim.contradicted_by:
                file.write(footnote, "Contradicted by", "Doubt")
                file.write(footnote, " ")
            file.write(footnote, f"{_line(place(citation))}: “{_line(citation.quote)}”")
        if is_bracketed:
            file.write(paragraph, "]", "footnote reference")


def _letters(text: str) -> int:
    """Count what no Markdown takes for formatting: letters, digits and the marks of claims."""
    return len(re.findall("[^\\W_]|\ufdd0", text))
