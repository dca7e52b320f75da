"""Files can be dropped anywhere. On the sidebar they go to the collection under the pointer, or make a new one."""

from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QRect, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget

from preread.library.collections import Collection
from preread.ui.sidebar.collection_list import CollectionList
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.labels import label


class Dropping:
    def __init__(self, window: QWidget, workspace: Workspace, sidebar: QWidget, collections: CollectionList) -> None:
        self._window, self._workspace, self._sidebar, self._collections = window, workspace, sidebar, collections
        self.hint = label(role="headline")
        self.hint.setParent(window)
        self.hint.setObjectName("drop")
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.hide()

    def hover(self, event: QDropEvent) -> None:
        """Say where the files would go. The sidebar stays in sight."""
        if _accepted(event):
            target, tr = self._target(event), self._window.tr
            self.hint.setText(tr("Add to “{}”").format(target.name) if target else tr("Make a new collection"))
            left = self._sidebar_area().right() if self._sidebar.isVisible() else 0
            self.hint.setGeometry(self._window.rect().adjusted(left + 16, 16, -16, -16))
            self.hint.show()
            self.hint.raise_()

    def drop(self, event: QDropEvent) -> None:
        self.hint.hide()
        if not _accepted(event):
            return
        if (target := self._target(event)) is None:
            self._workspace.add_to_new_collection(_paths(event.mimeData()), may_join=False)
        else:
            self._workspace.select(target.id)
            self._workspace.add(_paths(event.mimeData()))

    def _target(self, event: QDropEvent) -> Collection | None:
        point = event.position().toPoint()
        if self._sidebar.isVisible() and self._sidebar_area().contains(point):
            return self._collections.collection_at(self._window.mapToGlobal(point))
        return self._workspace.current

    def _sidebar_area(self) -> QRect:
        return QRect(self._sidebar.mapTo(self._window, QPoint()), self._sidebar.size())


def _accepted(event: QDropEvent) -> bool:
    if has_files := bool(_paths(event.mimeData())):
        event.setDropAction(Qt.DropAction.CopyAction)  # never a move: the source would delete its file
        event.accept()
    return has_files


def _paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
