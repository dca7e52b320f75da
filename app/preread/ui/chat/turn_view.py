"""One question is shown with its answer, the answer's sources and what can be done with it."""

from collections.abc import Sequence

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QWidget

from preread.export.markers import coverage, place, with_sources
from preread.library.chats import Finish, Turn
from preread.library.summaries import Note
from preread.text.quotes import wording
from preread.ui.chat.answer_view import AnswerView
from preread.ui.chat.sources import Sources
from preread.ui.chat.working import without_working
from preread.ui.state.conversation import Conversation, Pending
from preread.ui.widgets.buttons import button, tool
from preread.ui.widgets.fold import Fold
from preread.ui.widgets.labels import Line, label, plain_tooltip, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.ui.widgets.text_view import TextView
from preread.units import format_count, format_duration, format_names

_QUOTES_AT_ONCE, _QUOTE_CHARACTERS = 6, 160


class TurnView(QWidget):
    edit_asked = Signal(int)
    export_asked = Signal(object)  # the turns
    citation_clicked = Signal(object, object)

    def __init__(self, conversation: Conversation, position: int) -> None:
        super().__init__()
        self._conversation = conversation
        self.turn: Turn | None = None
        self.dropped, self.understood, self.warnings = label(role="small"), label(role="small"), label(role="problem")
        self.question = TextView(self.tr("Question"))
        self.thinking = label(role="muted", selectable=True)
        self.thought = Fold(self.tr("Thinking"), self.thinking)
        self.quotes = label(role="muted")
        self.quotes.setAccessibleName(self.tr("Quotes found so far"))
        self.answer, self.steps, self.sources = AnswerView(), AnswerView(), Sources()
        self.steps.setAccessibleName(self.tr("Working"))
        self.working = Fold(self.tr("Working"), self.steps)
        for part in (self.answer, self.steps, self.sources):
            part.citation_clicked.connect(self.citation_clicked)
        self.footer = Line("small")
        self.copy_button = tool("copy", self.tr("Copy"), self._copy)
        self._changes = (
            tool("pencil", self.tr("Edit question"), lambda: self.edit_asked.emit(position)),
            tool("trash-2", self.tr("Delete this answer"), lambda: conversation.remove_turn(position)),
        )
        export = tool("download", self.tr("Export this answer…"), lambda: self.export_asked.emit([self.turn]))
        self._tools = self.copy_button, export, *self._changes
        self.continue_button = button(self.tr("Continue"), conversation.continue_answer, "quiet", "play")
        self.widen_button = button(self.tr("Ask all documents"), lambda: conversation.widen(position), "quiet", "files")
        self.all_button = button(
            self.tr("Read all pages"), lambda: conversation.consult_all(position), "quiet", "book-open"
        )
        self._offers = self.continue_button, self.widen_button, self.all_button
        folds = self.working.toggle, self.steps, self.sources.toggle, self.sources.list
        self.tab_stops: list[QWidget] = [self.thought.toggle, self.answer, *folds, *self._offers, *self._tools]
        bubble = QFrame()
        bubble.setObjectName("question")
        vbox(self.question, parent=bubble, margins=(14, 9, 14, 8))
        said = self.understood, self.thought, self.quotes, self.answer, self.warnings, self.working, self.sources
        footer = hbox(self.footer, *self._tools, spacing=2, stretched=self.footer)
        below = vbox(*said, hbox(*self._offers, STRETCH), footer, margins=(14, 6, 6, 0), spacing=4)
        vbox(self.dropped, bubble, below, parent=self, margins=(0, 0, 0, 0), spacing=4)

    def show_turn(self, turn: Turn, newly_dropped: bool, is_last: bool, busy: bool) -> None:
        evidence = turn.evidence
        if turn != self.turn:
            self.turn = turn
            self._show_answer(turn)
            self._show_footer(turn)
        dropped = self.tr("From here on the model no longer sees this chat's first {}. It still sees the documents.")
        show_if_any(self.dropped, dropped.format(format_count(turn.dropped_turns, "turn")) * newly_dropped)
        self.continue_button.setVisible(is_last and turn.finish is not Finish.COMPLETE)
        self.all_button.setVisible(evidence.is_partial and not evidence.scope)
        self.widen_button.setVisible(bool(evidence.scope) and evidence.pages_read < evidence.pages_total)
        for widget in (*self._changes, *self._offers):
            widget.setEnabled(not busy)

    def _show_answer(self, turn: Turn) -> None:
        evidence, (result, working) = turn.evidence, without_working(turn)
        self._show_parts(turn.question, evidence.thinking, turn.answer, is_finished=True)
        self.answer.show_turn(result, evidence.citations)
        if working is not None:
            self.steps.show_turn(working, evidence.citations)
        self.working.setVisible(working is not None)
        self.sources.show_sources(evidence)
        show_if_any(self.warnings, "\n".join(evidence.warnings))
        is_other = evidence.understood and wording(evidence.understood) != wording(turn.question)
        lines = [self.tr("Understood as: {}").format(evidence.understood)] if is_other else []
        lines += [self.tr("Asked of {}").format(format_names(evidence.scope, 3))] if evidence.scope else []
        show_if_any(self.understood, "\n".join(lines))
        self.quotes.hide()

    def _show_footer(self, turn: Turn) -> None:
        stats, evidence = turn.stats, turn.evidence
        ends = {Finish.STOPPED: self.tr("Stopped"), Finish.LENGTH: self.tr("Paused at its length limit")}
        ending = ends.get(turn.finish, "" if turn.answer else self.tr("The model gave no answer"))
        read = self.tr("Read {:,} of {}").format(evidence.pages_read, format_count(evidence.pages_total, "page"))
        self.footer.setText(" · ".join(filter(None, [ending, read])))
        details = [coverage(evidence, None), self.tr("First word in {}").format(format_duration(stats.first_token_s))]
        if stats.decode_tokens_per_s:
            details.append(self.tr("{:.1f} tokens a second").format(stats.decode_tokens_per_s))
        if stats.saved_s:
            details.append(self.tr("Having read ahead saved {}").format(format_duration(stats.saved_s)))
        self.footer.setToolTip(plain_tooltip("\n".join(details)))
        self.footer.setAccessibleDescription(". ".join(details))

    def show_pending(self, pending: Pending) -> None:
        self.turn = None
        self.answer.show_streaming(pending.text)
        self._show_parts(pending.question.text.strip(), pending.thought, pending.text, is_finished=False)
        show_if_any(self.quotes, "" if pending.text else self._latest(pending.quotes))
        self.footer.setText(self._state(pending))
        self.footer.setToolTip("")
        self.sources.show_sources(None)
        for widget in (self.dropped, self.warnings, self.understood, self.working, *self._offers):
            widget.hide()

    def _state(self, pending: Pending) -> str:
        consulting, composing, checking = pending.consulting, pending.composing, pending.checking
        if checking is not None:
            return self.tr("Checking sentence {:,} of {:,}…").format(checking.number, checking.count)
        if pending.thought and not pending.text:
            return self.tr("Thinking…")
        if composing is not None and composing.count > 1:
            return self.tr("Weighing the quotes, part {:,} of {:,}…").format(composing.number, composing.count)
        if composing is not None or pending.question.enough.is_set():
            return self.tr("Writing one answer from the quotes…")
        if consulting is not None:
            return self.tr("Looking through {} ({:,} of {:,})…").format(
                consulting.pages, consulting.number, consulting.count
            )
        if pending.documents_ready:
            return self.tr("Answering…")
        if self._conversation.awaits_model:
            return self.tr("The answer starts as soon as the model is ready…")
        return self.tr("The answer starts as soon as the documents are ready…")

    def _latest(self, notes: Sequence[Note]) -> str:
        lines = [
            f"{place(note.citations[0])}: {note.text[:_QUOTE_CHARACTERS]}{'…' * (len(note.text) > _QUOTE_CHARACTERS)}"
            for note in notes[-_QUOTES_AT_ONCE:]
        ]
        earlier = len(notes) - len(lines)
        return "\n".join([*([self.tr("{:,} earlier quotes").format(earlier)] if earlier > 1 else []), *lines])

    def _show_parts(self, question: str, thought: str, answer: str, is_finished: bool) -> None:
        self.question.show_plain(question)
        self.thinking.setText(thought.strip())
        self.thought.setVisible(bool(thought.strip()))
        self.answer.setVisible(bool(answer))
        for each in self._tools:
            each.setVisible(is_finished)

    def _copy(self) -> None:
        if self.turn is not None:
            QGuiApplication.clipboard().setText(with_sources(self.turn))
            self.copy_button.show_icon("check")
            QTimer.singleShot(1500, self, lambda: self.copy_button.show_icon("copy"))
