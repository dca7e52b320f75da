"""A document's headings are listed as a tree, each with its page."""

from collections import defaultdict
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from preread.documents.text import Heading, Page, Unit
from preread.ui.viewer.page_box import place_name
from preread.ui.widgets.labels import plain_tooltip

_TOP = -1
_UNFOLDED = 40  # an outline with no more headings shows them all


class Outline(QTreeWidget):
    """A heading's item is made when it is first unfolded, since a manual may have thousands."""

    chosen = Signal(object)  # the heading

    def __init__(self) -> None:
        super().__init__(columnCount=2)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setAccessibleName(self.tr("Outline"))
        self.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.header().setResizeContentsPrecision(0)
        self._headings: Sequence[Heading] = ()
        self._pages: Sequence[Page] = ()
        self._children: dict[int, list[int]] = {}
        self.itemExpanded.connect(lambda item: self._fill(item, item.data(0, Qt.ItemDataRole.UserRole)))
        for signal in (self.itemClicked, self.itemActivated):
            signal.connect(lambda item: self.chosen.emit(self._headings[item.data(0, Qt.ItemDataRole.UserRole)]))

    def show_headings(self, headings: Sequence[Heading], pages: Sequence[Page]) -> None:
        self.clear()
        self._headings, self._pages = [each for each in headings if 0 < each.page <= len(pages)], pages
        self._children, parents = defaultdict(list), list[int]()
        for at, heading in enumerate(self._headings):
            while parents and self._headings[parents[-1]].depth >= heading.depth:
                parents.pop()
            self._children[parents[-1] if parents else _TOP].append(at)
            parents.append(at)
        if self.isVisible():
            self._fill(self.invisibleRootItem(), _TOP)

    def showEvent(self, event: QShowEvent) -> None:
        self._fill(self.invisibleRootItem(), _TOP)
        super().showEvent(event)

    def _fill(self, parent: QTreeWidgetItem, index: int) -> None:
        items = [self._item(at) for at in self._children.pop(index, [])]
        parent.addChildren(items)
        for item in items if len(self._headings) <= _UNFOLDED or len(items) == 1 else ():
            item.setExpanded(True)

    def _item(self, index: int) -> QTreeWidgetItem:
        heading = self._headings[index]
        page = self._pages[heading.page - 1]
        where = place_name(page)
        item = QTreeWidgetItem([heading.title, where if page.unit is Unit.PAGE else where.partition(" (")[0]])
        item.setData(0, Qt.ItemDataRole.UserRole, index)
        item.setToolTip(0, plain_tooltip(heading.title))
        if index in self._children:
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        return item
