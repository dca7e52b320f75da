"""A PDF's pages stand in one column, which scrolls and zooms."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from PySide6.QtCore import QMarginsF, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea

from preread.documents.pdf.shown import Size, Tile
from preread.ui.state.originals import Originals
from preread.ui.viewer.tiles import Tiles, tiles_in
from preread.ui.viewer.views import ZOOM_STEP, Position
from preread.ui.widgets.theme import colours

_GAP = 8
_LEAD = 6  # above a position that is gone to; less than the gap, so that the page before is out of sight
_LEAST_SCALE, _MOST_SCALE = 0.25, 7.0  # pixels to a point
_LINE_STEP, _NOTCH = 24, 120


class PageCanvas(QAbstractScrollArea):
    page_changed = Signal(int)

    def __init__(self, originals: Originals) -> None:
        super().__init__()
        self.tiles = Tiles(originals, self)
        self.tiles.arrived.connect(self.viewport().update)
        self.sizes: Sequence[Size] = ()
        self.scale = 1.0
        self._above: list[float] = []  # the height of the pages before each, in points
        self._widest = 0.0
        self._chosen: float | None = None  # by the user; until then the page fills the width
        self._aim: Callable[[], None] | None = None  # it is taken again at a new size, until the user scrolls
        self._index = 0
        self._is_moving = False
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)

    def show_sizes(self, sizes: Sequence[Size]) -> None:
        self.tiles.clear()
        self.sizes, self._above = sizes, [0, *accumulate(height for _, height in sizes)]
        self._widest = max((width for width, _ in sizes), default=0)
        self._chosen, self._aim, self._index = None, None, 0
        self.viewport().update()

    def page_rectangle(self, index: int) -> QRectF:
        """Give the page's place in the viewport. Its edges lie on the screen's own pixels."""
        ratio, (width, height) = self.devicePixelRatioF(), (side * self.scale for side in self.sizes[index])
        left = (max(self.viewport().width(), self._full_width()) - width) / 2 - self.horizontalScrollBar().value()
        top = self._top(index) - self.verticalScrollBar().value()
        return QRectF(*(round(edge * ratio) / ratio for edge in (left, top, width, height)))

    def in_viewport(self, index: int, shares: QRectF) -> QRectF:
        page = self.page_rectangle(index)
        corner = page.topLeft() + QPointF(shares.left() * page.width(), shares.top() * page.height())
        return QRectF(corner, QSizeF(shares.width() * page.width(), shares.height() * page.height()))

    def index_at(self, y: float) -> int:
        pages = range(len(self.sizes))
        return max(bisect_right(pages, y + self.verticalScrollBar().value() + _GAP / 2, key=self._top) - 1, 0)

    def share_at(self, index: int, point: QPointF) -> QPointF:
        page = self.page_rectangle(index)
        return QPointF((point.x() - page.left()) / page.width(), (point.y() - page.top()) / page.height())

    def in_sight(self) -> range:
        return range(self.index_at(0), self.index_at(self.viewport().height()) + 1) if self.sizes else range(0)

    def position(self) -> Position:
        return Position(self._index + 1, self.share_at(self._index, QPointF(0, _LEAD)).y() if self.sizes else 0)

    def go_to(self, position: Position) -> None:
        def aim() -> None:
            self._set_scale(self._usual_scale(position.page - 1))
            page = self.page_rectangle(position.page - 1)
            across = page.center().x() - self.viewport().width() / 2
            self._scroll(across, page.top() + position.within * page.height() - _LEAD)

        self._take_aim(position.page - 1, aim)

    def bring_into_sight(self, index: int, shares: QRectF, least_scale: float = 0) -> None:
        """Show the whole rectangle, in the upper third, and at `least_scale` or as near to it as it fits."""

        def aim() -> None:
            (width, height), view = self.sizes[index], self.viewport().rect()
            room = self.height() - self.horizontalScrollBar().sizeHint().height() - 2 * _GAP  # whether or not it shows
            fits = min(
                (view.width() - 2 * _GAP) / max(shares.width() * width, 1), room / max(shares.height() * height, 1)
            )
            self._set_scale(min(max(self._usual_scale(index), least_scale), fits))
            shown, page = self.in_viewport(index, shares), self.page_rectangle(index)
            across = shown.center().x() - view.width() / 2
            if page.width() <= view.width():
                across = page.center().x() - view.width() / 2
            else:  # no further than the page's edges
                across = min(max(across, page.left() - _GAP), page.right() + _GAP - view.width())
            self._scroll(across, max(page.top() - _LEAD, shown.top() - _GAP - (room - shown.height()) / 3))

        self._take_aim(index, aim)

    def scroll_to_show(self, shown: QRectF) -> None:
        """Scroll as little as is needed."""
        view = QRectF(self.viewport().rect()).marginsRemoved(QMarginsF(_GAP, _GAP, _GAP, _GAP))
        across = min(shown.left() - view.left(), max(shown.right() - view.right(), 0))
        self._scroll(across, min(shown.top() - view.top(), max(shown.bottom() - view.bottom(), 0)))

    def zoom(self, steps: float, anchor: QPointF | None = None) -> None:
        self._chosen = min(max(self.scale * ZOOM_STEP**steps, _LEAST_SCALE), _MOST_SCALE)
        self._zoom_to(self._chosen, anchor)

    def fit_width(self) -> None:
        self._chosen = None
        if self.sizes:
            self._zoom_to(self._usual_scale(self._index))

    def _usual_scale(self, index: int) -> float:
        return self._chosen or max(self.viewport().width() - 2 * _GAP, 1) / self.sizes[index][0]

    def _zoom_to(self, scale: float, anchor: QPointF | None = None) -> None:
        """Keep what is at the anchor, or else a third of the way down, where it is."""
        if not self.sizes:
            return
        anchor = anchor or QPointF(self.viewport().width() / 2, self.viewport().height() / 3)
        index = self.index_at(anchor.y())
        share = self.share_at(index, anchor)
        self._aim, self._is_moving = None, True
        self._set_scale(scale)
        moved = self.in_viewport(index, QRectF(share, share)).topLeft() - anchor
        centred = self.page_rectangle(index).center().x() - self.viewport().width() / 2
        self._scroll(centred if self._chosen is None else moved.x(), moved.y())
        self._is_moving = False

    def _take_aim(self, index: int, aim: Callable[[], None]) -> None:
        self._aim, self._is_moving = aim, True
        aim()
        self._is_moving = False
        self._note_page(index)

    def _note_page(self, index: int) -> None:
        if index != self._index:
            self._index = index
            self.page_changed.emit(index + 1)

    def _top(self, index: int) -> float:
        return self._above[index] * self.scale + (index + 1) * _GAP

    def _full_width(self) -> int:
        return round(self._widest * self.scale) + 2 * _GAP

    def _set_scale(self, scale: float) -> None:
        self.scale, view = min(scale, _MOST_SCALE), self.viewport()
        for bar, full, seen in (
            (self.horizontalScrollBar(), self._full_width(), view.width()),
            (self.verticalScrollBar(), round(self._top(len(self.sizes))), view.height()),
        ):
            bar.setRange(0, max(full - seen, 0))
            bar.setPageStep(seen)
            bar.setSingleStep(_LINE_STEP)
        view.update()

    def _scroll(self, across: float, down: float) -> None:
        for bar, by in ((self.horizontalScrollBar(), across), (self.verticalScrollBar(), down)):
            bar.setValue(bar.value() + round(by))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()
        if self.sizes and not self._is_moving:
            self._aim, bar = None, self.verticalScrollBar()
            if bar.value() in (0, bar.maximum()):
                self._note_page(len(self.sizes) - 1 if bar.value() else 0)
            else:
                self._note_page(self.index_at(self.viewport().height() / 3))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._aim is not None:
            self._take_aim(self._index, self._aim)
        elif self.sizes:
            is_wider = event.size().width() != event.oldSize().width()
            self._zoom_to(self._usual_scale(self._index) if is_wider else self.scale)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(event.angleDelta().y() / _NOTCH, event.position())
        else:
            super().wheelEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        sight, wanted = QRectF(self.viewport().rect()), list[Tile]()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(sight, colours()["line"])
            painter.setPen(Qt.GlobalColor.black)
            for index in self.in_sight():
                page = self.page_rectangle(index)
                wanted += (tiles := list(tiles_in(index, page, sight, self.devicePixelRatioF())))
                painter.fillRect(page, Qt.GlobalColor.white)
                self.tiles.paint(painter, page, tiles)
                if index in self.tiles.damaged:
                    painter.drawText(page & sight, Qt.AlignmentFlag.AlignCenter, self.tr("This page is damaged."))
        self.tiles.want(wanted)
