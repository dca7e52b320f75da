"""The sidebar holds the collections, the open one's chats, and under them the memory panel."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame

from preread.ui.memory.panel import MemoryPanel
from preread.ui.memory.server_panel import ServerPanel
from preread.ui.sidebar.chat_list import ChatList
from preread.ui.sidebar.collection_list import CollectionList
from preread.ui.state.window_state import WindowState
from preread.ui.widgets.layouts import splitter, vbox

_MOST_PANEL_SHARE = 0.55  # of the sidebar's height
_LISTS_HEIGHT, _LEAST_PANEL_HEIGHT = 270, 56


class Sidebar(QFrame):
    def __init__(self, state: WindowState, new_chat: QAction, shows_panel: QAction) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumSize(230, 200)
        self._model, self._shows_panel = state.model, shows_panel
        self.collections, self.chats = CollectionList(state.workspace), ChatList(state.conversation, new_chat)
        self.memory, self.server_panel = MemoryPanel(state.workspace), ServerPanel(state.workspace)
        lists = splitter(Qt.Orientation.Vertical, self.collections, self.chats)
        lists.setSizes([600, 400])
        self._rule = QFrame()
        self._rule.setFixedHeight(1)
        self._rule.setObjectName("rule")
        parts = lists, self._rule, self.memory, self.server_panel
        vbox(*parts, parent=self, margins=(0, 0, 0, 0), spacing=0, stretched=lists)
        for panel in (self.memory, self.server_panel):
            panel.hide_asked.connect(shows_panel.toggle)
            panel.height_changed.connect(self._arrange)
        for signal in (shows_panel.toggled, state.model.changed):
            signal.connect(self._arrange)
        self._arrange()

    def _arrange(self) -> None:
        is_shown, shown = (
            self._shows_panel.isChecked(),
            self.memory if self._model.server is None else self.server_panel,
        )
        self._rule.setVisible(is_shown)
        for panel in (self.memory, self.server_panel):
            panel.setVisible(is_shown and panel is shown)
        room = min(round(_MOST_PANEL_SHARE * self.height()), max(self.height() - _LISTS_HEIGHT, _LEAST_PANEL_HEIGHT))
        if is_shown:
            shown.setFixedHeight(min(max(shown.sizeHint().height(), 0), room))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()
