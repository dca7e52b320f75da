"""The window's three panes stand side by side. Find and Esc act on the one that has the focus."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from preread.ui.chat.pane import ChatPane
from preread.ui.sidebar.sidebar import Sidebar
from preread.ui.state.window_state import WindowState
from preread.ui.viewer.viewer import Viewer

_SIDEBAR_WIDTH = 260


class Panes(QSplitter):
    def __init__(self, state: WindowState, sidebar: Sidebar, chat: ChatPane, viewer: Viewer) -> None:
        super().__init__(Qt.Orientation.Horizontal, handleWidth=1, childrenCollapsible=False)
        self._state, self.sidebar, self.chat, self.viewer = state, sidebar, chat, viewer
        for pane in (sidebar, chat, viewer):
            self.addWidget(pane)
        self.setStretchFactor(1, 1)
        self.setSizes([_SIDEBAR_WIDTH, 700, 0])
        for source in (chat.transcript, chat.table, chat.hits, chat.new_chat.text):
            source.citation_clicked.connect(viewer.show_citation)
        sidebar.chats.list.itemClicked.connect(lambda: state.search.clear())
        sidebar.chats.list.itemClicked.connect(lambda: state.table.show(False))
        sidebar.collections.document_opened.connect(viewer.show_document)
        viewer.quote_asked.connect(chat.ask_about)
        viewer.visibility_changed.connect(self._share_width)

    def _share_width(self, with_page: bool) -> None:
        """Give a page half of the chat's width. On a screen too narrow for three panes the sidebar makes way."""
        least = sum(pane.minimumWidth() for pane in (self.sidebar, self.chat, self.viewer))
        self.sidebar.setVisible(not with_page or max(self.width(), self.screen().availableSize().width()) > least)
        side = 0 if self.sidebar.isHidden() else self.sidebar.width()
        page = (self.width() - side) // 2 if with_page else 0
        self.setSizes([side, self.width() - side - page, page])
        if not with_page:
            self.chat.focus_next_step()

    def _has_focus(self, pane: QWidget) -> bool:
        focused = self.window().focusWidget()
        return pane.isVisible() and focused is not None and pane.isAncestorOf(focused)

    def focus_next_pane(self) -> None:
        if self._has_focus(self.chat) and self.viewer.isVisible():
            self.viewer.setFocus()
        elif self._has_focus(self.sidebar) or self.sidebar.isHidden():
            self.chat.focus_next_step()
        else:
            self.sidebar.collections.list.setFocus()

    def focus_find(self) -> None:
        if self._has_focus(self.viewer):
            self.viewer.focus_find()
        else:
            field = self.sidebar.chats.search if self._has_focus(self.sidebar.chats) else self.chat.search_box
            field.setFocus()
            field.selectAll()

    def escape(self) -> None:
        state, chats = self._state, self.sidebar.chats
        if self._has_focus(self.viewer):
            if not self.viewer.escape():
                self.viewer.put_away()
        elif self._has_focus(chats) and chats.search.text():
            chats.search.clear()
        elif state.search.query or self.chat.search_box.hasFocus():
            state.search.clear()
            self.chat.focus_next_step()
        else:
            self.stop()

    def stop(self) -> None:
        if self._state.table.is_shown:
            self._state.table.stop()
        elif self._state.conversation.pending is not None:
            self._state.conversation.stop()
        else:
            self.chat.composer.cancel_editing()
