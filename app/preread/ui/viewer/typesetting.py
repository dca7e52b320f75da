"""Parsed text is set as a document, with headings, lists and tables. It is inserted as text, so it loads nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from heapq import nlargest
from itertools import groupby, zip_longest

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextLength,
    QTextOption,
    QTextTableCellFormat,
    QTextTableFormat,
)

from preread.documents.sheets.stored import Span, cell_spans, is_row, is_rule
from preread.documents.text import Page, Unit
from preread.text.cells import is_figure
from preread.ui.viewer.page_box import place_name
from preread.ui.widgets.theme import colours

Row = tuple[re.Match[str], Sequence[Span]]
"""A row is a line, and where its cells stand in it."""

_HEADING = re.compile(r"(#{1,6}) +(?=\S)")
_ITEM = re.compile(r"( *)(?:([-*+]) +|(?=\(?\w{1,4}[.)] ))")
_FIELD = re.compile(r"(From|To|Cc|Bcc|Date|Subject|Attachments): (.*)")
_NOTES = r"(?P<deleted>\[deleted: [^\[\]]*\])|(?P<aside>\[(?:Comment|Attachment)\b[^\[\]]*\])|\\(?P<plain>\|)"
_EMPHASIS = (
    r"|`(?P<code>[^`]+)`|\*\*(?P<strong>[^\s*](?:[^*]*[^\s*])?)\*\*|(?<![\w*])\*(?P<slanted>[^\s*](?:[^*]*[^\s*])?)\*(?![\w*])"
    r"|(?<!\w)_(?P<stressed>[^\s_](?:[^_]*[^\s_])?)_(?!\w)|</?(?:span|a)\b[^<>]*(?P<tag>)>|(?<=\])(?P<address>\([^\s()]+\))"
)
_INLINE = {False: re.compile(_NOTES), True: re.compile(_NOTES + _EMPHASIS)}
_LEADING, _SPACE, _INDENT = 118, 9, 16  # in percent, and twice in pixels
_MOST_CELLS = 160  # of a table that is ruled. Qt takes too long over a larger one, which gets tab stops


class Style(Enum):
    VERBATIM = auto()
    DOCUMENT = auto()
    MARKDOWN = auto()
    MAIL = auto()


@dataclass(frozen=True, slots=True)
class Piece:
    """A piece of a page's text stands at a position of the document. Qt counts positions in UTF-16."""

    page: int
    start: int
    text: str
    position: int

    def position_of(self, offset: int) -> int:
        return self.position + len(self.text[: max(offset - self.start, 0)].encode("utf-16-le", "replace")) // 2

    def offset_at(self, position: int) -> int:
        before = self.text.encode("utf-16-le", "replace")[: 2 * max(position - self.position, 0)]
        return self.start + len(before.decode("utf-16-le", "ignore"))


class Typesetter:
    def __init__(self, document: QTextDocument, style: Style) -> None:
        self.pieces: list[Piece] = []
        self._cursor, self._style = QTextCursor(document), style
        self._is_fresh = True  # the cursor stands in a block that has no use yet
        self._page = Page(0, "", "")
        self._colours, self._looks = colours(), dict[tuple[str, ...], QTextCharFormat]()

    def set_pages(self, pages: Sequence[Page]) -> list[Piece]:
        self._cursor.beginEditBlock()
        for self._page in pages:
            if self._style is Style.VERBATIM:
                self._put(0, len(self._page.text), ())
            else:
                self._set_page(self._page)
        self._cursor.endEditBlock()
        return self.pieces

    def _set_page(self, page: Page) -> None:
        lines = list(re.finditer(r"^.*$", page.text, re.MULTILINE))
        if page.unit is not Unit.SECTION:
            self._block(above=2 * _SPACE)
            self.pieces.append(Piece(page.number, 0, "", self._cursor.position()))
            self._cursor.insertText(place_name(page).capitalize(), self._look(("aside",)))
        if self._style is Style.MAIL and page.number == 1:
            count = next((at for at, line in enumerate(lines) if not _FIELD.fullmatch(line[0])), len(lines))
            self._set_fields(lines[:count])
            lines = lines[count:]
        for kind, run in groupby(_kinds(lines), lambda pair: pair[0]):
            alike = [line for _, line in run]
            if kind == "row":
                self._set_table(alike)
            elif kind == "code":
                for at, line in enumerate(alike):
                    self._block(above=0 if at else _SPACE, is_shaded=True)
                    self._put(*line.span(), ("code",))
            elif kind == "prose":
                self._set_prose(alike)

    def _set_prose(self, lines: Sequence[re.Match[str]]) -> None:
        is_open = False  # the line before may go on in this one
        for at, line in enumerate(lines):
            start, end = line.span()
            item = _ITEM.match(line[0])
            if heading := _HEADING.match(line[0]):
                self._block(above=2 * _SPACE)
                self._write(start + heading.end(), end, (f"heading{min(len(heading[1]), 3)}",))
            elif item:
                self._block(above=3 if at else _SPACE, depth=1 + min(len(item[1]) // 2, 6), hangs=True)
                self._cursor.insertText("•  " if item[2] else "", self._look(()))
                self._write(start + item.end(), end, ())
            elif is_open and self._style is Style.MARKDOWN and not line[0].startswith(">"):
                self._cursor.insertText(" ", self._look(()))
                self._write(end - len(line[0].lstrip()), end, ())
            else:
                self._block(above=0 if at else _SPACE)
                self._write(start, end, ("address",) if line[0].startswith(">") else ())
            is_open = heading is None

    def _set_table(self, lines: Sequence[re.Match[str]]) -> None:
        has_head = len(lines) > 1 and is_rule(lines[1][0]) and bool(lines[0][0].strip("| "))
        rows = [(line, cell_spans(line[0])) for line in lines if not is_rule(line[0]) and line[0].strip("| ")]
        if sum(len(cells) for _, cells in rows) > _MOST_CELLS:
            self._set_tabbed(rows, has_head)
        elif rows:
            self._set_ruled(rows, has_head)

    def _set_tabbed(self, rows: Sequence[Row], has_head: bool) -> None:
        metrics, stops, edge = QFontMetricsF(self._cursor.document().defaultFont()), [], 0.0
        for texts in zip_longest(*([line[0][start:end] for start, end in cells] for line, cells in rows), fillvalue=""):
            width = 1.15 * max(map(metrics.horizontalAdvance, (texts[0], *nlargest(3, texts, key=len)))) + 2
            is_right = any(map(is_figure, texts[-3:]))
            kind = QTextOption.TabType.RightTab if is_right else QTextOption.TabType.LeftTab
            stops.append(QTextOption.Tab(edge + 4 + width * is_right, kind))
            edge += width + _INDENT
        for row, (line, cells) in enumerate(rows):
            self._block(above=2 if row else _SPACE, is_shaded=row % 2 == 0, stops=stops)
            for start, end in cells:
                self._cursor.insertText("\t")
                self._write(line.start() + start, line.start() + end, ("strong",) if has_head and not row else ())

    def _set_ruled(self, rows: Sequence[Row], has_head: bool) -> None:
        form = self._table_format(border=1)
        table = self._cursor.insertTable(len(rows), max(1, *(len(cells) for _, cells in rows)), form)
        right = QTextBlockFormat()
        right.setAlignment(Qt.AlignmentFlag.AlignRight)
        for row, (line, cells) in enumerate(rows):
            for column, (start, end) in enumerate(cells):
                if end > start:
                    self._cursor = table.cellAt(row, column).firstCursorPosition()
                    if is_figure(line[0][start:end]):
                        self._cursor.setBlockFormat(right)
                    self._write(line.start() + start, line.start() + end, ("strong",) if has_head and not row else ())
        self._leave_table()

    def _set_fields(self, lines: Sequence[re.Match[str]]) -> None:
        """Set a message's header fields as a mail program does."""
        if not lines:
            return
        form = self._table_format(border=0)
        form.setCellPadding(3)
        share = QTextLength.Type.PercentageLength
        form.setWidth(QTextLength(share, 100))
        form.setColumnWidthConstraints([QTextLength(share, 22), QTextLength(share, 78)])
        shaded = QTextTableCellFormat()
        shaded.setBackground(self._colours["side"])
        table = self._cursor.insertTable(len(lines), 2, form)
        for row, line in enumerate(lines):
            for column in (0, 1):
                table.cellAt(row, column).setFormat(shaded)
            colon = line.start() + line[0].index(":") + 1
            self._cursor = table.cellAt(row, 0).firstCursorPosition()
            self._put(line.start(), colon, ("address",))
            self._cursor = table.cellAt(row, 1).firstCursorPosition()
            self._put(colon + 1, line.end(), ("strong",) if line[0].startswith("Subject") else ())
        self._leave_table()

    def _table_format(self, border: int) -> QTextTableFormat:
        form = QTextTableFormat()
        form.setBorder(border)
        form.setBorderCollapse(True)
        form.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        form.setBorderBrush(self._colours["line"])
        form.setCellPadding(4)
        form.setTopMargin(_SPACE if self.pieces else 0)
        form.setBottomMargin(_SPACE)
        return form

    def _leave_table(self) -> None:
        self._cursor.movePosition(QTextCursor.MoveOperation.End)
        self._is_fresh = True

    def _block(
        self,
        above: int,
        depth: int = 0,
        hangs: bool = False,
        is_shaded: bool = False,
        stops: Sequence[QTextOption.Tab] = (),
    ) -> None:
        form = QTextBlockFormat()
        form.setTabPositions(stops)
        form.setNonBreakableLines(bool(stops))
        form.setTopMargin(above)
        form.setLeftMargin(depth * _INDENT)
        form.setTextIndent(-_INDENT * 0.75 if hangs else 0)
        if is_shaded:
            form.setBackground(self._colours["side"])
        elif not stops:
            form.setLineHeight(_LEADING, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
        if self._is_fresh:
            self._cursor.setBlockFormat(form)
        else:
            self._cursor.insertBlock(form, self._look(()))
        self._is_fresh = False

    def _write(self, start: int, end: int, looks: tuple[str, ...]) -> None:
        for found in _INLINE[self._style is Style.MARKDOWN].finditer(self._page.text, start, end):
            name = found.lastgroup or ""
            self._put(start, found.start(), looks)
            self._put(*found.span(name), (*looks, name))
            start = found.end()
        self._put(start, end, looks)

    def _put(self, start: int, end: int, looks: tuple[str, ...]) -> None:
        if text := self._page.text[start:end]:
            self.pieces.append(Piece(self._page.number, start, text, self._cursor.position()))
            self._cursor.insertText(text, self._look(looks))

    def _look(self, names: tuple[str, ...]) -> QTextCharFormat:
        if names not in self._looks:
            look = self._looks[names] = QTextCharFormat()
            for name in names:
                if name.startswith("heading"):
                    look.setProperty(QTextFormat.Property.FontSizeAdjustment, 3 - int(name[-1]))
                if name.startswith(("heading", "strong")):
                    look.setFontWeight(QFont.Weight.Bold)
                if name in ("slanted", "stressed", "aside"):
                    look.setFontItalic(True)
                if name in ("aside", "address", "deleted"):
                    look.setForeground(self._colours["muted"])
                if name == "deleted":
                    look.setFontStrikeOut(True)
                if name == "code":
                    look.setFontFamilies(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).families())
        return self._looks[names]


def _kinds(lines: Sequence[re.Match[str]]) -> Iterator[tuple[str, re.Match[str]]]:
    is_code = False
    for line in lines:
        if re.fullmatch(r" *```[\w+-]*", line[0]):
            is_code = not is_code
            yield "gap", line
        else:
            yield "code" if is_code else "row" if is_row(line[0]) else "prose" if line[0].strip() else "gap", line
