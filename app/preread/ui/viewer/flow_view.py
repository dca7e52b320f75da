"""Text without pages is shown as one flowing document. Of a long one, only the sections around the reader are set."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent, QTextCursor, QWheelEvent
from PySide6.QtWidgets import QTextEdit

from preread.citations.relocating import Place
from preread.documents.text import Page
from preread.ui.viewer.typesetting import Piece, Style, Typesetter
from preread.ui.viewer.views import HIGHLIGHT, ZOOM_STEP, Position, Quote, Quoting
from preread.ui.widgets.theme import is_dark

_MARGIN = 16
_MOST_WEIGHT = 20_000  # that is set at a time, in characters
_PART_WEIGHT = 25  # a line or a cell takes as long to set as so many characters
_LEAST_POINTS, _MOST_POINTS = 6, 40


class FlowView(QTextEdit):
    page_changed = Signal(int)
    _pieces: Sequence[Piece] = ()  # Qt sends events before `__init__` ends

    def __init__(self, accessible_name: str) -> None:
        super().__init__(readOnly=True)
        self.setObjectName("page")
        self.setAccessibleName(accessible_name)
        self.setFrameShape(QTextEdit.Shape.NoFrame)
        self.setUndoRedoEnabled(False)
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self.quoting = Quoting(self, self.selected)
        self._points = self.font().pointSizeF() * 1.1
        self._pages: Sequence[Page] = ()
        self._style = Style.DOCUMENT
        self._set = range(0)  # the indexes of the pages that are set
        self._is_dark = False
        self._marked: Sequence[Place] = ()
        self._number = 0
        self._aim: tuple[Position, Position | None] | None = None  # taken again at a new size, until the user scrolls
        self._is_moving = False
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.verticalScrollBar().sliderReleased.connect(self._scrolled)

    def show_pages(self, pages: Sequence[Page], style: Style = Style.DOCUMENT) -> None:
        """Take pages that follow one another. They are set when one is gone to."""
        self._pages, self._style, self._set, self._pieces, self._aim = pages, style, range(0), [], None
        self._number, self._marked = 0, ()
        self.clear()

    def mark(self, places: Sequence[Place]) -> None:
        """Highlight piece by piece: a selection that crosses a table's cells would take all of each."""
        self._marked = places
        marks = (
            self._highlight(piece.position_of(start), piece.position_of(end))
            for page, (start, end) in places
            for piece in self._pieces
            if piece.page == page and piece.start < end and start < piece.start + len(piece.text)
        )
        self.setExtraSelections(list(marks))

    def _highlight(self, first: int, last: int) -> QTextEdit.ExtraSelection:
        mark = QTextEdit.ExtraSelection()
        mark.cursor = self._cursor(first, last)
        mark.format.setBackground(HIGHLIGHT)
        mark.format.setForeground(Qt.GlobalColor.black)
        return mark

    def reveal(self, place: Place) -> None:
        page, (start, end) = place
        self._go(Position(page, start), Position(page, max(end - 1, start)))

    def go_to(self, position: Position) -> None:
        self._go(position, None)

    def position(self) -> Position:
        return self._aim[0] if self._aim and self._aim[1] is None else self._position_at(_MARGIN)

    def zoom(self, steps: float) -> None:
        self._points = min(max(self._points * ZOOM_STEP ** (steps / 2), _LEAST_POINTS), _MOST_POINTS)
        self._set_again()

    def clear_selection(self) -> bool:
        had_one = (cursor := self.textCursor()).hasSelection()
        if had_one:
            cursor.clearSelection()
            self._put_cursor(cursor)
        return had_one

    def selected(self) -> Quote | None:
        """Give the selection as it is shown, with tabs between a table's cells."""
        text, page, before = "", 0, (0, 0)
        for piece, start, end in self._selected_pieces():
            if start < end:
                source = self._pages[piece.page - self._pages[0].number].text
                gap = source[before[1] : start] if before[0] == piece.page else "\n\n"
                gap = "\n" * min(gap.count("\n"), 1 if "|" in gap else 2) or "\t" * gap.count("|") or " " * (gap == " ")
                text += (gap if page else "") + source[start:end]
                page, before = page or piece.page, (piece.page, end)
        return Quote(page, text) if text.strip() else None

    def _selected_pieces(self) -> Iterator[tuple[Piece, int, int]]:
        cursor = self.textCursor()
        if not cursor.hasComplexSelection():
            first, last = cursor.selectionStart(), cursor.selectionEnd()
            yield from ((piece, piece.offset_at(first), piece.offset_at(last)) for piece in self._pieces)
            return
        table = cursor.currentTable()  # a rectangle of its cells is selected, each whole
        corners = [table.cellAt(end) for end in (cursor.anchor(), cursor.position())]
        (top, bottom), (left, right) = sorted(c.row() for c in corners), sorted(c.column() for c in corners)
        for piece in self._pieces:
            if (
                (cell := table.cellAt(piece.position)).isValid()
                and top <= cell.row() <= bottom
                and left <= cell.column() <= right
            ):
                yield piece, piece.start, piece.start + len(piece.text)

    def _cursor(self, anchor: int, position: int) -> QTextCursor:
        cursor = QTextCursor(self.document())
        cursor.setPosition(anchor)
        cursor.setPosition(position, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _put_cursor(self, cursor: QTextCursor) -> None:
        """Move the cursor, but not the text."""
        was_moving, self._is_moving, value = self._is_moving, True, self.verticalScrollBar().value()
        self.setTextCursor(cursor)
        self.verticalScrollBar().setValue(value)
        self._is_moving = was_moving

    def _in_document(self, position: Position) -> int:
        """Give Qt's position of the first text that stands at or after this one."""
        at = bisect_right(
            self._pieces, position, key=lambda piece: Position(piece.page, piece.start + max(len(piece.text), 1))
        )
        if at == len(self._pieces):
            return self.document().characterCount() - 1
        return self._pieces[at].position_of(int(position.within) if self._pieces[at].page == position.page else 0)

    def _in_text(self, position: int) -> Position:
        if not self._pieces:
            return Position(self._number)
        piece = self._pieces[max(bisect_right(self._pieces, position, key=lambda each: each.position) - 1, 0)]
        return Position(piece.page, piece.offset_at(position))

    def _position_at(self, y: int) -> Position:
        return self._in_text(self.cursorForPosition(QPoint(_MARGIN, y)).position())

    def _top_of(self, position: Position) -> int:
        at = self._in_document(position)
        return self.cursorRect(self._cursor(at, at)).top()

    def _go(self, position: Position, end: Position | None) -> None:
        """Put the position at the top, or the passage from there to `end` in the upper third."""
        if not self._pages:
            return
        self._is_moving = True
        if not self._is_well_inside(position.page - self._pages[0].number):
            self._set_around(position.page)
        if self._aim != (position, end):
            self._put_cursor(self._cursor(at := self._in_document(position), at))
        self._scroll_until(position, _MARGIN)
        if end is not None:
            spare = self.viewport().height() - self._top_of(end) + self._top_of(position) - 2 * _MARGIN
            self._scroll_until(position, max(spare // 3, 0))
            self.ensureCursorVisible()  # in a wide table
        self._aim, self._is_moving = (position, end), False
        self._note_page(position.page)

    def _scroll_until(self, position: Position, y: int) -> None:
        bar = self.verticalScrollBar()
        bar.setMaximum(max(round(self.document().size().height()) - self.viewport().height(), 0))  # Qt lays out lazily
        bar.setValue(bar.value() + self._top_of(position) - y)

    def _is_well_inside(self, index: int) -> bool:
        around = self._around(index, _MOST_WEIGHT // 4)
        return around[0] in self._set and around[-1] in self._set

    def _around(self, index: int, most: int) -> range:
        """Give the page, its neighbours, and as many more as weigh `most`."""

        def weight(at: int) -> int:
            text = self._pages[at].text if 0 <= at < len(self._pages) else ""
            return len(text) + _PART_WEIGHT * (text.count("\n") + text.count("|"))

        reach, total = 1, sum(map(weight, (index - 1, index, index + 1)))
        while (
            reach < len(self._pages) and (total := total + weight(index - reach - 1) + weight(index + reach + 1)) < most
        ):
            reach += 1
        return range(max(index - reach, 0), min(index + reach + 1, len(self._pages)))

    def _set_around(self, number: int) -> None:
        old = self.textCursor()
        ends = [self._in_text(end) for end in (old.anchor(), old.position())] if self._pieces else []
        self._set = self._around(number - self._pages[0].number, _MOST_WEIGHT)
        self._is_dark = is_dark()
        self.clear()
        font = self.font()
        font.setPointSizeF(self._points)
        self.document().setDefaultFont(font)
        self.document().setDocumentMargin(_MARGIN)
        pages = self._pages[self._set.start : self._set.stop]
        self._pieces = Typesetter(self.document(), self._style).set_pages(pages)
        is_kept = bool(ends) and all(pages[0].number <= end.page <= pages[-1].number for end in ends)
        self._put_cursor(self._cursor(*map(self._in_document, ends if is_kept else [Position(number)] * 2)))
        self.mark(self._marked)

    def _set_again(self) -> None:
        """Set the sections around those in sight, which stay where they are."""
        if self._pieces:
            self._is_moving, top = True, self._position_at(_MARGIN)
            y = self._top_of(top)
            self._set_around(self._position_at(self.viewport().height() // 2).page)
            self._scroll_until(top, y)
            self._is_moving = False

    def _scrolled(self) -> None:
        if self._is_moving or not self._pieces:
            return
        bar, self._aim = self.verticalScrollBar(), None
        lacks_before = self._set.start > 0 and bar.value() < bar.pageStep() // 2
        lacks_after = self._set.stop < len(self._pages) and bar.value() > bar.maximum() - bar.pageStep() // 2
        if (lacks_before or lacks_after) and not bar.isSliderDown():
            self._set_again()
        is_at_end = self._set.stop == len(self._pages) and 0 < bar.value() == bar.maximum()
        self._note_page(self._pages[-1].number if is_at_end else self._position_at(_MARGIN).page)

    def _note_page(self, number: int) -> None:
        if number != self._number:
            self._number = number
            self.page_changed.emit(number)

    def resizeEvent(self, event: QResizeEvent) -> None:
        was_moving, self._is_moving = self._is_moving, True
        super().resizeEvent(event)
        self._is_moving = was_moving
        if self._aim is not None and not was_moving:
            self._go(*self._aim)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self._pieces and self._is_dark != is_dark():
            self._set_again()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.MoveToStartOfDocument) and self._pages:
            self.go_to(Position(self._pages[0].number))
        elif event.matches(QKeySequence.StandardKey.MoveToEndOfDocument) and self._pages:
            self.go_to(Position(self._pages[-1].number, len(self._pages[-1].text)))
        elif event.matches(QKeySequence.StandardKey.SelectAll) and len(self._set) < len(self._pages):
            ends = (self._in_document(Position(number)) for number in (self._number, self._number + 1))
            self._put_cursor(self._cursor(*ends))  # one section, since "all" would seem to be more than is set
        elif not self.quoting.takes(event):
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier and (turn := event.angleDelta().y()):
            self.zoom(1 if turn > 0 else -1)
        else:
            super().wheelEvent(event)
