"""A PDF's pages are shown with marks drawn over them. QPdfView has no selection of its own."""

from collections.abc import Sequence

from PySide6.QtCore import QMargins, QPoint, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPainter, QPaintEvent, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtPdfWidgets import QPdfView

from preread.documents.text import Box

HIGHLIGHT = QColor(255, 226, 110)
_GAP = 8
_ZOOM_STEP, _LEAST_ZOOM, _MOST_ZOOM = 1.25, 0.2, 5.0


def lines_of(words: Sequence[Box], page: QSizeF) -> list[QRectF]:
    """Join neighbouring words into rectangles in points, along whichever way their line runs."""
    lines: list[QRectF] = []
    scale, last = QTransform.fromScale(page.width(), page.height()), QRectF()
    for left, top, right, bottom in words:
        word = scale.mapRect(QRectF(left, top, right - left, bottom - top))
        both, size = last.united(word), min(max(word.width(), last.width()), max(word.height(), last.height()))
        is_along = both.height() < 1.3 * size < both.width() or both.width() < 1.3 * size < both.height()
        if lines and is_along and last.adjusted(-size, -size, size, size).intersects(word):
            lines[-1] = lines[-1].united(word)
        else:
            lines.append(word)
        last = word
    return lines


class PageView(QPdfView):
    def __init__(self) -> None:
        super().__init__()
        self.marks: dict[int, list[QRectF]] = {}  # by page index, in points from its top left as it is shown
        self._fits_width = True
        self.setPageMode(QPdfView.PageMode.MultiPage)
        self.setPageSpacing(_GAP)
        self.setDocumentMargins(QMargins(_GAP, _GAP, _GAP, _GAP))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFrameShape(QPdfView.Shape.NoFrame)

    def page_rectangle(self, page: int) -> QRectF:
        """Give the page's place in the viewport. This repeats QPdfView's own layout, which it keeps private."""
        sizes = [(size * self._scale()).toSize() for size in self._point_sizes()]
        width = max(self.viewport().width(), max(size.width() for size in sizes) + 2 * _GAP)
        corner = QPoint((width - sizes[page].width()) // 2, _GAP + sum(s.height() + _GAP for s in sizes[:page]))
        scrolled = QPoint(self.horizontalScrollBar().value(), self.verticalScrollBar().value())
        return QRectF(QPointF(corner - scrolled), QSizeF(sizes[page]))

    def in_viewport(self, page: int, marks: Sequence[QRectF]) -> list[QRectF]:
        corner, scale = self.page_rectangle(page).topLeft(), self._scale()
        return [QTransform(scale, 0, 0, scale, corner.x(), corner.y()).mapRect(mark) for mark in marks]

    def reveal(self, page: int, mark: QRectF | None = None) -> None:
        """Scroll to the page's top, or until the mark stands in the upper third."""
        across, down, view = self.horizontalScrollBar(), self.verticalScrollBar(), self.viewport().rect()
        self.pageNavigator().jump(page, QPointF())
        target = self.page_rectangle(page).top() - _GAP
        if mark is not None:
            [shown] = self.in_viewport(page, [mark])
            target = max(target, shown.top() - view.height() / 3)
            across.setValue(across.value() + round(min(shown.left() - _GAP, shown.center().x() - view.width() / 2)))
        down.setValue(down.value() + round(target))
        self.viewport().update()

    def zoom(self, steps: int) -> None:
        self._fits_width = False
        self._set_zoom(min(max(self.zoomFactor() * _ZOOM_STEP**steps, _LEAST_ZOOM), _MOST_ZOOM))

    def fit_width(self) -> None:
        self._fits_width = True
        self.fit_if_wanted()

    def fit_if_wanted(self, page: int | None = None) -> None:
        """Let a page fill the width, until the user zooms."""
        if self._fits_width and self.document() is not None and self.document().pageCount():
            width = self.document().pagePointSize(self.pageNavigator().currentPage() if page is None else page).width()
            self._set_zoom(max(self.viewport().width() - 2 * _GAP - 1, 1) / width / self._pixels_per_point())

    def _set_zoom(self, factor: float) -> None:
        """Zoom so that what is a third of the way down stays there."""
        down, anchor, growth = self.verticalScrollBar(), self.viewport().height() / 3, factor / self.zoomFactor()
        if self.document() is None or not self.document().pageCount():
            return
        page = self.pageNavigator().currentPage()
        inside = anchor - self.page_rectangle(page).top()
        self.setZoomFactor(factor)
        down.setValue(down.value() + round(self.page_rectangle(page).top() + inside * growth - anchor))

    def _point_sizes(self) -> list[QSizeF]:
        return [self.document().pagePointSize(page) for page in range(self.document().pageCount())]

    def _scale(self) -> float:
        return self.zoomFactor() * self._pixels_per_point()

    @staticmethod
    def _pixels_per_point() -> float:
        return QGuiApplication.primaryScreen().logicalDotsPerInch() / 72

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Multiply)  # the print stays black
            for page, marks in self.marks.items():
                for mark in self.in_viewport(page, marks):
                    painter.fillRect(mark.adjusted(-1, 0, 1, 0), HIGHLIGHT)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_if_wanted()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier and (turn := event.angleDelta().y()):
            self.zoom(1 if turn > 0 else -1)
        else:
            super().wheelEvent(event)
