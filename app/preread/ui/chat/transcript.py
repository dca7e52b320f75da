"""The transcript shows a chat's turns, the last of which may still be streaming."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from preread.export.markers import coverage, place, with_sources
from preread.library.chats import Finish, Turn
from preread.library.summaries import Note
from preread.text.quotes import wording
from preread.ui.chat.answer_view import AnswerView
from preread.ui.chat.thought import Thought
from preread.ui.state.conversation import Conversation, Pending
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label, plain_tooltip, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.ui.widgets.text_view import TextView
from preread.units import format_count, format_duration

COLUMN_WIDTH = 780
_TURNS_AT_ONCE = 20
_QUOTES_AT_ONCE, _QUOTE_CHARACTERS = 6, 160


class TurnView(QWidget):
    edit_asked = Signal(int)
    continue_asked = Signal()
    all_asked = Signal(int)
    wider_asked = Signal(int)

    def __init__(self, position: int) -> None:
        super().__init__()
        self.dropped = label(role="small")
        self.question = TextView(self.tr("Question"))
        self.thought = Thought()
        self.answer = AnswerView()
        self._copied = ""
        self.warnings = label(role="problem")
        self.figures = label(role="small")
        self.copy_button = button(self.tr("Copy"), self._copy, "quiet")
        self.edit_button = button(self.tr("Edit question"), lambda: self.edit_asked.emit(position), "quiet")
        self.continue_button = button(self.tr("Continue"), self.continue_asked.emit, "quiet")
        self.all_button = button(self.tr("Read all pages"), lambda: self.all_asked.emit(position), "quiet")
        self.widen_button = button(self.tr("Ask all documents"), lambda: self.wider_asked.emit(position), "quiet")
        self.quotes = label(role="muted")
        self.quotes.setAccessibleName(self.tr("Quotes found so far"))
        self.understood = label(role="small")
        bubble = QFrame()
        bubble.setObjectName("question")
        vbox(self.question, parent=bubble, margins=(14, 9, 14, 8))
        below = vbox(
            self.understood, self.quotes, self.answer, self.warnings, self.figures, margins=(14, 4, 14, 0), spacing=6
        )
        buttons = self.copy_button, self.edit_button, self.continue_button, self.widen_button, self.all_button
        actions = hbox(*buttons, STRETCH, margins=(7, 0, 0, 0), spacing=4)
        layout = vbox(self.dropped, bubble, self.thought, below, actions, parent=self, margins=(0, 0, 0, 0), spacing=4)
        layout.insertSpacing(2, 4)  # under the question

    def show_turn(self, turn: Turn, newly_dropped: bool, is_last: bool, busy: bool) -> None:
        stats = turn.stats
        self.answer.show_turn(turn)
        self.thought.show_thought(turn.evidence.thinking)
        self._copied = with_sources(turn)
        self._show_parts(turn.question, turn.answer, finished=True)
        dropped = self.tr("From here on the model no longer sees this chat's first {}. It still sees the documents.")
        self.dropped.setText(dropped.format(format_count(turn.dropped_turns, "turn")))
        self.dropped.setVisible(newly_dropped)
        ends = {Finish.STOPPED: self.tr("Stopped"), Finish.LENGTH: self.tr("Paused at its length limit")}
        figures = [
            ends.get(turn.finish, "" if turn.answer else self.tr("The model gave no answer")),
            coverage(turn.evidence),
            self.tr("first token in {}").format(format_duration(stats.first_token_s)),
            self.tr("{:.1f} tokens/s").format(stats.decode_tokens_per_s) if stats.decode_tokens_per_s else "",
            self.tr("the cache saved {} of reading").format(format_duration(stats.saved_s)) if stats.saved_s else "",
        ]
        self.figures.setText(" · ".join(filter(None, figures)))
        self.figures.setToolTip(plain_tooltip(coverage(turn.evidence, None)))
        self.figures.show()
        show_if_any(self.warnings, "\n".join(turn.evidence.warnings))
        self.continue_button.setVisible(is_last and turn.finish is not Finish.COMPLETE)
        self.all_button.setVisible(turn.evidence.is_partial and not turn.evidence.scope)
        self.widen_button.setVisible(bool(turn.evidence.scope))
        understood = turn.evidence.understood
        is_other = understood and wording(understood) != wording(turn.question)
        show_if_any(self.understood, self.tr("Understood as: {}").format(understood) if is_other else "")
        self.quotes.hide()
        for widget in (self.edit_button, self.continue_button, self.widen_button, self.all_button):
            widget.setEnabled(not busy)

    def show_pending(self, pending: Pending) -> None:
        self.answer.show_streaming(pending.text)
        self.thought.show_thought(pending.thought)
        self._show_parts(pending.question.text.strip(), pending.text, finished=False)
        waiting = self.tr("The answer starts as soon as the documents are ready…")
        state = self.tr("Answering…") if pending.documents_ready else waiting
        if (consulting := pending.consulting) is not None:
            state = self.tr("Consulting {} ({:,} of {:,})…").format(
                consulting.pages, consulting.number, consulting.count
            )
        if (composing := pending.composing) is not None and composing.count > 1:
            state = self.tr("Weighing the quotes, part {:,} of {:,}…").format(composing.number, composing.count)
        elif composing is not None or pending.question.enough.is_set():
            state = self.tr("Writing one answer from the quotes…")
        show_if_any(self.quotes, "" if pending.text else self._latest(pending.quotes))
        if (checking := pending.checking) is not None:
            state = self.tr("Checking sentence {:,} of {:,}…").format(checking.number, checking.count)
        elif pending.thought and not pending.text:
            state = self.tr("Thinking…")
        self.figures.setText(state)
        self.figures.setVisible(not pending.text or consulting is not None or checking is not None)
        for widget in (
            self.dropped,
            self.warnings,
            self.understood,
            self.continue_button,
            self.widen_button,
            self.all_button,
        ):
            widget.hide()

    def _latest(self, notes: Sequence[Note]) -> str:
        lines = [
            f"{place(note.citations[0])}: {note.text[:_QUOTE_CHARACTERS]}{'…' * (len(note.text) > _QUOTE_CHARACTERS)}"
            for note in notes[-_QUOTES_AT_ONCE:]
        ]
        earlier = len(notes) - len(lines)
        return "\n".join([*([self.tr("{:,} earlier quotes").format(earlier)] if earlier > 1 else []), *lines])

    def _show_parts(self, question: str, answer: str, finished: bool) -> None:
        self.question.show_plain(question)
        self.answer.setVisible(bool(answer))
        self.copy_button.setVisible(finished)
        self.edit_button.setVisible(finished)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._copied)
        self.copy_button.setText(self.tr("Copied"))
        QTimer.singleShot(1500, self, lambda: self.copy_button.setText(self.tr("Copy")))


class Transcript(QScrollArea):
    edit_asked = Signal(int)
    citation_clicked = Signal(object, object)

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(widgetResizable=True)
        self._conversation = conversation
        self.views: dict[int, TurnView] = {}  # by position
        self._chat_id: str | None = None
        self._wanted = _TURNS_AT_ONCE
        self._follows_end = True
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
        conversation, pending = self._conversation, self._conversation.shown_pending
        turns = conversation.turns if pending is None else conversation.turns[: pending.question.replaces]
        if conversation.chat_id != self._chat_id:
            self._chat_id, self._wanted, self._follows_end = conversation.chat_id, _TURNS_AT_ONCE, True
        count = len(turns) + (pending is not None)
        positions = range(max(0, count - self._wanted), count)
        for position in set(self.views) - set(positions):
            view = self.views.pop(position)
            self._turns.removeWidget(view)
            view.hide()
            view.deleteLater()
        for position in positions:
            if position not in self.views:
                self.views[position] = view = TurnView(position)
                view.edit_asked.connect(self.edit_asked)
                view.answer.citation_clicked.connect(self.citation_clicked)
                view.continue_asked.connect(conversation.continue_answer)
                view.all_asked.connect(conversation.consult_all)
                view.wider_asked.connect(conversation.widen)
                self._turns.insertWidget(1 + position - positions.start, view)
            if position < len(turns):
                newly_dropped = turns[position].dropped_turns > (turns[position - 1].dropped_turns if position else 0)
                busy = conversation.pending is not None
                self.views[position].show_turn(turns[position], newly_dropped, position == count - 1, busy)
        self.earlier_button.setVisible(positions.start > 0)
        self._follows_end |= pending is not None
        self._stream()
        self._keep_at_end()

    def _stream(self) -> None:
        if (pending := self._conversation.shown_pending) is not None:
            self.views[max(self.views)].show_pending(pending)

    def _show_earlier(self) -> None:
        self._wanted += _TURNS_AT_ONCE
        self._follows_end = False
        self.refresh()

    def _keep_at_end(self) -> None:
        if self._follows_end:
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _scrolled(self, value: int) -> None:
        self._follows_end = value >= self.verticalScrollBar().maximum() - 4
