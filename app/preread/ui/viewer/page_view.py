"""On a PDF's pages, passages are highlighted, words are selected, and links and comments are pressed."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from preread.citations.relocating import Place
from preread.documents.pdf.shown import Comment, Destination, Link, Overlay, Size
from preread.documents.text import Page
from preread.ui.state.originals import Contents, Originals
from preread.ui.viewer.page_box import place_name
from preread.ui.viewer.page_canvas import PageCanvas
from preread.ui.viewer.views import HIGHLIGHT, Position, Quote, Quoting
from preread.ui.viewer.words import Words, as_copied, rectangle
from preread.ui.widgets.labels import plain_tooltip

SELECTION = QColor(170, 205, 255)  # on paper, which is white in the dark too
_READABLE, _TOO_SMALL = 16, 10  # a line's height in pixels
_KEPT_PAGES = 32
_DRAG_MS = 40
_MENU_WIDTH = 360
_STEPS = {Qt.Key.Key_Right: 1, Qt.Key.Key_Left: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}


class PageView(PageCanvas):
    link_pressed = Signal(object)  # its target
    comment_pressed = Signal(str)

    def __init__(self, originals: Originals) -> None:
        super().__init__(originals)
        self._originals = originals
        self._pages: Sequence[Page] = ()
        self._words: Callable[[int], Words]  # by page index
        self.marks: dict[int, list[QRectF]] = {}  # by page index, in shares of the page
        self._selection: tuple[Place, Place] | None = None  # the word where it began, and the one where it ends
        self._revealed: Place | None = None
        self._pressed: QPointF | None = None
        self._anchor: Place | None = None
        self._pointer = QPointF()
        self._dragging = QTimer(self, interval=_DRAG_MS)
        self._dragging.timeout.connect(self._drag_on)
        self.quoting = Quoting(self, self.selected)
        self.quoting.menu_made.connect(self._list_overlay)
        self.setAccessibleName(self.tr("Pages"))
        self.setAccessibleDescription(self.tr("Shift and the arrow keys select words."))
        self.viewport().setMouseTracking(True)

    def show_pages(self, contents: Contents, sizes: Sequence[Size]) -> None:
        def words(index: int) -> Words:
            return Words(self._originals.page(contents.document, index + 1), sizes[index])

        self.clear()
        self._pages, self._words = contents.pages, lru_cache(_KEPT_PAGES)(words)
        self.show_sizes(sizes[: len(contents.pages)])

    def clear(self) -> None:
        self._dragging.stop()
        self._pages, self.marks = (), {}
        self._selection = self._revealed = self._pressed = self._anchor = None
        self.show_sizes(())

    def mark(self, places: Sequence[Place]) -> None:
        self.marks = {}
        for page, span in (place for place in places if place[0] <= len(self.sizes)):
            self.marks.setdefault(page - 1, []).extend(self._words(page - 1).lines(span))
        self.viewport().update()

    def has_boxes(self, place: Place) -> bool:
        return bool(self._words(place[0] - 1).lines(place[1]))

    def reveal(self, place: Place, readable: bool = False) -> None:
        (page, span), self._revealed = place, place
        words = self._words(page - 1)
        if lines := words.lines(span):
            least = _READABLE / max(words.line_height(span), 1) if readable else 0
            self.bring_into_sight(page - 1, reduce(QRectF.united, lines), least)
        else:
            self.go_to(Position(page))

    def is_too_small(self, place: Place) -> bool:
        return self.has_boxes(place) and self._words(place[0] - 1).line_height(place[1]) * self.scale < _TOO_SMALL

    # The selection

    def selected(self) -> Quote | None:
        if self._selection is None:
            return None
        first, last = (page for page, _ in sorted(self._selection))
        parts = (as_copied(page.text, self._selected_on(page.number)) for page in self._pages[first - 1 : last])
        return Quote(first, "\n".join(parts))

    def _selected_on(self, number: int) -> tuple[int, int]:
        if self._selection is None:
            return 0, 0
        (first, (start, _)), (last, (_, end)) = sorted(self._selection)
        if not first <= number <= last:
            return 0, 0
        return start if number == first else 0, end if number == last else len(self._pages[number - 1].text)

    def _select(self, selection: tuple[Place, Place] | None) -> None:
        self._selection = selection
        self.viewport().update()

    def clear_selection(self) -> bool:
        had_one = self._selection is not None
        self._select(None)
        return had_one

    def _word_near(self, point: QPointF) -> Place | None:
        index = self.index_at(point.y())
        span = self._words(index).nearest(self.share_at(index, point))
        return span and (index + 1, span)

    def _word_beside(self, word: Place, step: int, by_line: bool) -> Place:
        if span := self._words(word[0] - 1).beside(word[1], step, by_line):
            return word[0], span
        if 0 < word[0] + step <= len(self.sizes) and (spans := self._words(word[0] + step - 1).spans):
            return word[0] + step, spans[0 if step > 0 else -1]
        return word

    def _first_selection(self) -> tuple[Place, Place] | None:
        """Give the passage that was gone to, if it is in sight, or else the first word that is."""
        sight = QRectF(self.viewport().rect())
        for index in self.in_sight():
            words = self._words(index)
            if self._revealed is not None and self._revealed[0] == index + 1:
                start, end = self._revealed[1]
                spans = [span for span in words.spans if span[0] < end and span[1] > start]
                if spans and sight.intersects(self.in_viewport(index, words.lines(spans[0])[0])):
                    return (index + 1, spans[0]), (index + 1, spans[-1])
        for index in self.in_sight():
            words, seen = (
                self._words(index),
                QRectF(*(self.share_at(index, p) for p in (sight.topLeft(), sight.bottomRight()))),
            )
            for span, box in zip(words.spans, words.boxes, strict=True):
                if seen.contains(rectangle(box).center()):
                    return (index + 1, span), (index + 1, span)
        return None

    def _move_selection(self, step: int, by_line: bool, extends: bool) -> None:
        if self._selection is None:
            self._select(self._first_selection())
            return
        page, span = word = self._word_beside(self._selection[1], step, by_line)
        self._select((self._selection[0] if extends else word, word))
        for line in self._words(page - 1).lines(span):
            self.scroll_to_show(self.in_viewport(page - 1, line))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, page = Qt.Key(event.key()), self.position().page
        extends = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if not self.sizes or self.quoting.takes(event):
            return
        if key in _STEPS and (extends or self._selection is not None):
            self._move_selection(_STEPS[key], key in (Qt.Key.Key_Up, Qt.Key.Key_Down), extends)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            if spans := self._words(page - 1).spans:
                self._select(((page, spans[0]), (page, spans[-1])))
        elif key in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self.go_to(Position(1 if key == Qt.Key.Key_Home else len(self.sizes)))
        elif key == Qt.Key.Key_Space:
            bar = self.verticalScrollBar()
            bar.setValue(bar.value() + bar.pageStep() * (-1 if extends else 1))
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.sizes and event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._anchor = event.position(), self._word_near(event.position())
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self._selection and self._anchor:
                self._select((self._selection[0], self._anchor))
                self._pressed, self._anchor = None, self._selection[0]
            else:
                self._select(None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.sizes and event.button() == Qt.MouseButton.LeftButton and self._is_on_word(event.position()):
            self._pressed, self._anchor = None, self._word_near(event.position())
            self._select(self._anchor and (self._anchor, self._anchor))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.sizes:
            return
        self._pointer = point = event.position()
        if not event.buttons() & Qt.MouseButton.LeftButton:
            shape = Qt.CursorShape.IBeamCursor if self._is_on_word(point) else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if self._under(point) else shape)
        elif self._pressed is None or (point - self._pressed).manhattanLength() >= QApplication.startDragDistance():
            self._pressed = None
            self._drag_on()

    def _drag_on(self) -> None:
        """Select up to the pointer, and keep scrolling while that is outside."""
        if self._anchor is not None and (word := self._word_near(self._pointer)):
            self._select((self._anchor, word))
        if QRectF(self.viewport().rect()).contains(self._pointer):
            self._dragging.stop()
        else:
            self.scroll_to_show(QRectF(self._pointer, self._pointer))
            self._dragging.start()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragging.stop()
        was_click, self._pressed = self._pressed is not None, None
        if was_click and (thing := self._under(event.position())):
            self._press(thing)

    def _is_on_word(self, point: QPointF) -> bool:
        index = self.index_at(point.y())
        return self._words(index).is_at(self.share_at(index, point))

    # Links and comments

    def _under(self, point: QPointF) -> Link | Comment | None:
        index = self.index_at(point.y())
        overlay, share = self.tiles.overlays.get(index, Overlay()), self.share_at(index, point)
        things: list[Link | Comment] = [*overlay.links, *overlay.comments]
        return next((thing for thing in things if rectangle(thing.box).contains(share)), None)

    def _press(self, thing: Link | Comment) -> None:
        if isinstance(thing, Link):
            self.link_pressed.emit(thing.target)
        else:
            self.comment_pressed.emit(thing.text)

    def _described(self, thing: Link | Comment) -> str:
        if isinstance(thing, Comment):
            return thing.text
        if isinstance(thing.target, Destination) and thing.target.index < len(self._pages):
            return self.tr("Go to {}").format(place_name(self._pages[thing.target.index]))
        return thing.target if isinstance(thing.target, str) and thing.target else self.tr("A link that is not opened")

    def _list_overlay(self, menu: QMenu) -> None:
        """List the links and comments that are in sight, so that the keyboard reaches them."""
        sight = QRectF(self.viewport().rect())
        overlays = [(index, self.tiles.overlays.get(index, Overlay())) for index in self.in_sight()]
        links: list[tuple[int, Link | Comment]] = [(i, link) for i, overlay in overlays for link in overlay.links]
        comments: list[tuple[int, Link | Comment]] = [(i, each) for i, overlay in overlays for each in overlay.comments]
        for title, things in ((self.tr("&Links"), links), (self.tr("Co&mments"), comments)):
            if seen := [
                (i, thing) for i, thing in things if sight.intersects(self.in_viewport(i, rectangle(thing.box)))
            ]:
                listed = menu.addMenu(title)
                for index, thing in seen:
                    text = " ".join(f"{self._words_of(index, thing)} {self._described(thing)}".split())
                    text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, _MENU_WIDTH)
                    listed.addAction(text.replace("&", "&&"), partial(self._press, thing))

    def _words_of(self, index: int, thing: Link | Comment) -> str:
        """Give the words of a link within the document. Any other is known by its address alone."""
        if not (isinstance(thing, Link) and isinstance(thing.target, Destination)):
            return ""
        words, (left, top, right, bottom) = self._words(index), thing.box
        placed = zip(words.spans, words.boxes, strict=True)
        inside = (
            span for span, box in placed if box[0] < right and box[2] > left and top < (box[1] + box[3]) / 2 < bottom
        )
        text = " ".join(words.page.text[start:end] for start, end in inside)
        return text and f"{text} –"

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.sizes:
            thing = self._under(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tooltip(self._described(thing)) if thing else "", self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Darken)  # the print stays black
            for index in self.in_sight():
                span = self._selected_on(index + 1)
                selected = self._words(index).lines(span) if span[1] else []
                for colour, lines in ((HIGHLIGHT, self.marks.get(index, [])), (SELECTION, selected)):
                    for line in lines:
                        painter.fillRect(self.in_viewport(index, line).adjusted(-1, 0, 1, 0), colour)
