"""The open collection's chats are listed, with a search over their questions and answers."""

from functools import partial

from PySide6.QtCore import QDateTime, QLocale, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QWidget

from preread.library.chats import Chat
from preread.ui.sidebar.rows import Row, RowList
from preread.ui.state.conversation import Conversation
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import tool
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, vbox
from preread.units import format_count

_TITLE_CHARACTERS = 200


class ChatList(QWidget):
    def __init__(self, conversation: Conversation, new_chat: QAction) -> None:
        super().__init__()
        self._conversation = conversation
        self.search = QLineEdit(placeholderText=self.tr("Search chats"), clearButtonEnabled=True)
        self.search.setAccessibleName(self.tr("Search chats"))
        self.search.setAcceptDrops(False)  # a file that lands here is the window's
        self.list = RowList(self.tr("Chats"))
        self._empty = label(role="muted")
        self._empty.setContentsMargins(8, 4, 8, 0)
        new = tool("message-square-plus", self.tr("New chat"), new_chat.trigger, "Ctrl+N")
        new_chat.enabledChanged.connect(new.setEnabled)
        heading = label(self.tr("Chats"), "section")
        header = hbox(heading, new, margins=(8, 0, 0, 0), stretched=heading)
        vbox(header, self.search, self._empty, self.list, parent=self, margins=(8, 8, 8, 8), stretched=self.list)
        self.rename_action = self.list.add_action(self.tr("&Rename chat…"), Qt.Key.Key_F2, self._rename)
        self.delete_action = self.list.add_action(self.tr("&Delete chat"), Qt.Key.Key_Delete, self._delete)
        self.list.currentRowChanged.connect(self._chosen)
        self.search.textChanged.connect(self.refresh)
        conversation.chats_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        chats = self._conversation.chats(search := self.search.text())
        self.list.show_rows([self._row(chat) for chat in chats], self._conversation.chat_id)
        self._empty.setText(self.tr("No chat holds these words.") if search else self.tr("Your chats are kept here."))
        self._empty.setVisible(not chats)
        for action in (self.rename_action, self.delete_action):
            action.setEnabled(self.list.current() is not None)

    def _row(self, chat: Chat) -> Row:
        when = QDateTime.fromSecsSinceEpoch(int(chat.updated))
        short = QLocale.FormatType.ShortFormat
        is_today = when.date() == QDateTime.currentDateTime().date()
        stamp = QLocale().toString(when.time(), short) if is_today else QLocale().toString(when.date(), short)
        state = f"{stamp} · {format_count(chat.turn_count, 'question')}"
        return Row(chat.id, chat, chat.title[:_TITLE_CHARACTERS], state)

    def _chosen(self) -> None:
        if (row := self.list.current()) is not None:
            self._conversation.open(row.key)

    def _rename(self) -> None:
        if (row := self.list.current()) is not None:
            take = partial(self._conversation.rename, row.key)
            prompts.ask_line(self, self.tr("Rename the chat"), self.tr("New name:"), row.title, take)

    def _delete(self) -> None:
        if (row := self.list.current()) is not None:
            self._conversation.remove(row.key)
