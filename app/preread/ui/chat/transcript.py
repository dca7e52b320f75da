"""The transcript shows a chat's turns, the last of which may still be streaming."""

from itertools import pairwise

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from preread.library.chats import Turn
from preread.ui.chat.turn_view import TurnView
from preread.ui.state.conversation import Conversation
from preread.ui.widgets.buttons import button
from preread.ui.widgets.layouts import hbox, vbox

COLUMN_WIDTH = 780
_TURNS_AT_ONCE = 20
_VIEWS_AT_ONCE = 2  # that are made before the window takes its next event


class Transcript(QScrollArea):
    edit_asked = Signal(int)
    export_asked = Signal(object)  # the turns
    citation_clicked = Signal(object, object)

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(widgetResizable=True)
        self._conversation = conversation
        self.views: dict[int, TurnView] = {}  # by position
        self._chat_id: str | None = None
        self._wanted = _TURNS_AT_ONCE
        self._follows_end = True
        self._filling = QTimer(self, singleShot=True, interval=1)
        self._filling.timeout.connect(self._show_turns)
        self.setAccessibleName(self.tr("Chat"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.earlier_button = button(self.tr("Show earlier turns"), self._show_earlier, "quiet")
        column = QWidget(maximumWidth=COLUMN_WIDTH)
        self._turns = vbox(parent=column, margins=(20, 8, 20, 12), spacing=18)
        self._turns.addWidget(self.earlier_button, 0, Qt.AlignmentFlag.AlignHCenter)
        self._turns.addStretch(1)
        page = QWidget()
        page.setObjectName("page")
        hbox(column, parent=page, margins=(0, 0, 0, 0))
        self.setWidget(page)
        self.verticalScrollBar().rangeChanged.connect(self._keep_at_end)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        conversation.changed.connect(self.refresh)
        conversation.streamed.connect(self._stream)
        self.refresh()

    def refresh(self) -> None:
        conversation = self._conversation
        if conversation.chat_id != self._chat_id:
            self._chat_id, self._wanted, self._follows_end = conversation.chat_id, _TURNS_AT_ONCE, True
        self._follows_end |= conversation.shown_pending is not None
        self._show_turns()

    def _show_turns(self) -> None:
        """Show the last turns first. The others follow a few at a time, so that a long chat opens at once."""
        conversation, pending = self._conversation, self._conversation.shown_pending
        turns = conversation.turns if pending is None else conversation.turns[: pending.question.replaces]
        count = len(turns) + (pending is not None)
        positions = range(max(0, count - self._wanted), count)
        outdated = [at for at in positions if at not in self.views or self.views[at].turn != _at(turns, at)]
        put_off = outdated[:-_VIEWS_AT_ONCE]
        for position in (at for at in list(self.views) if at not in positions or at in put_off):
            view = self.views.pop(position)
            self._turns.removeWidget(view)
            view.hide()
            view.deleteLater()
        for position in (at for at in positions if at not in put_off):
            view = self.views.get(position) or self._add_view(position)
            if position < len(turns):
                newly_dropped = turns[position].dropped_turns > (turns[position - 1].dropped_turns if position else 0)
                view.show_turn(turns[position], newly_dropped, position == count - 1, conversation.pending is not None)
        if put_off:
            self._filling.start()
        self.earlier_button.setVisible(positions.start > 0)
        self._stream()
        self._keep_at_end()

    def _add_view(self, position: int) -> TurnView:
        self.views[position] = view = TurnView(self._conversation, position)
        view.edit_asked.connect(self.edit_asked)
        view.export_asked.connect(self.export_asked)
        view.citation_clicked.connect(self.citation_clicked)
        self._turns.insertWidget(1 + sorted(self.views).index(position), view)
        earlier = max((at for at in self.views if at < position), default=None)
        before = self.earlier_button if earlier is None else self.views[earlier].tab_stops[-1]
        for first, second in pairwise([before, *view.tab_stops]):
            self.setTabOrder(first, second)
        return view

    def _stream(self) -> None:
        if (pending := self._conversation.shown_pending) is not None:
            self.views[max(self.views)].show_pending(pending)

    def _show_earlier(self) -> None:
        self._wanted += _TURNS_AT_ONCE
        self._follows_end = False
        self._show_turns()

    def _keep_at_end(self) -> None:
        if self._follows_end:
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _scrolled(self, value: int) -> None:
        self._follows_end = value >= self.verticalScrollBar().maximum() - 4


def _at(turns: list[Turn], position: int) -> Turn | None:
    return turns[position] if position < len(turns) else None
