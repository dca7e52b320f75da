"""A question is written in the composer."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from preread.library.chats import Turn, position_of
from preread.library.documents import Document
from preread.ui.chat.transcript import COLUMN_WIDTH
from preread.ui.state.conversation import Conversation
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, vbox

_MOST_LINES = 6


class _Field(QPlainTextEdit):
    entered = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setObjectName("composer")
        self.setAcceptDrops(False)  # a file that lands here is the window's
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def event(self, event: QEvent) -> bool:
        is_undo = isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Undo)
        if is_undo and event.type() == QEvent.Type.ShortcutOverride and not self.document().isUndoAvailable():
            return False  # the key is then the window's, which undoes a removal
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.entered.emit()
        else:
            super().keyPressEvent(event)

    def _fit(self) -> None:
        lines = min(max(round(self.document().size().height()), 2), _MOST_LINES)  # this layout measures in lines
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 24)


class Composer(QWidget):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__(maximumWidth=COLUMN_WIDTH)
        self._conversation = conversation
        self._edited: Turn | None = None
        self._chat_id = conversation.chat_id
        self._can_ask = False
        self.field = _Field()
        self.field.setAccessibleName(self.tr("Your question"))
        self.send_button = button(self.tr("Ask"), self._send, "primary")
        self.stop_button = button(self.tr("Stop"), conversation.stop)
        self.stop_button.setToolTip(self.tr("Stop the answer (Esc)"))
        self._editing = label(role="muted")
        self._stop_editing = button(self.tr("Cancel editing"), self.cancel_editing, "quiet")
        above = hbox(self._editing, self._stop_editing, stretched=self._editing)
        row = hbox(self.field, spacing=8, stretched=self.field)
        for widget in (self.send_button, self.stop_button):
            widget.setMinimumWidth(72)
            row.addWidget(widget, 0, Qt.AlignmentFlag.AlignBottom)
        vbox(above, row, parent=self, margins=(20, 4, 20, 16))
        self.setFocusProxy(self.field)
        self.field.entered.connect(self._send)
        self.field.textChanged.connect(self._refresh)
        conversation.changed.connect(self._refresh)
        conversation.question_returned.connect(self._take_back)
        self._refresh()

    def allow(self, can_ask: bool, hint: str) -> None:
        self._can_ask = can_ask
        if hint != self.field.placeholderText():
            self.field.setPlaceholderText(hint)
            self.field.viewport().update()  # Qt repaints only when the placeholder comes or goes
        self._refresh()

    def edit(self, position: int) -> None:
        self._edited = self._conversation.turns[position]
        self._set_text(self._edited.question)
        self._refresh()

    @property
    def _replaces(self) -> int | None:
        return None if self._edited is None else position_of(self._edited, self._conversation.turns)

    def ask(self, question: str) -> None:
        if self._can_ask:
            self.field.setFocus()
            self._conversation.ask(question)

    def ask_about(self, document: Document, page: int, quote: str) -> None:
        """Put the passage into the field, for the user to write a question behind it."""
        lead = self.tr("In {}, {} {} says: “{}”").format(document.name, document.unit, page, " ".join(quote.split()))
        self._set_text(f"{lead}\n{self.field.toPlainText()}")

    def cancel_editing(self) -> None:
        if self._replaces is not None:
            self._edited = None
            self.field.clear()
            self._refresh()

    def _take_back(self, question: str) -> None:
        self._set_text("\n".join(filter(None, [question, self.field.toPlainText()])))

    def _set_text(self, text: str) -> None:
        self.field.setPlainText(text)
        self.field.moveCursor(QTextCursor.MoveOperation.End)
        self.field.setFocus()

    def _send(self) -> None:
        if self.send_button.isEnabled():
            text, replaces = self.field.toPlainText(), self._replaces
            self._edited = None
            self.field.clear()
            self.field.setFocus()
            self._conversation.ask(text, replaces)
        elif not self.field.toPlainText().strip():
            self._conversation.say(self.tr("The question is empty. Write one, then press Enter."))

    def _refresh(self) -> None:
        conversation = self._conversation
        if conversation.chat_id != self._chat_id:
            self._chat_id, self._edited = conversation.chat_id, None
        busy = conversation.pending is not None
        self.send_button.setEnabled(self._can_ask and not busy and bool(self.field.toPlainText().strip()))
        self.send_button.setVisible(not busy)
        self.stop_button.setVisible(busy)
        if self._replaces == len(conversation.turns) - 1:
            self._editing.setText(self.tr("Editing your last question. The new answer replaces the old one."))
        else:
            self._editing.setText(self.tr("Editing an earlier question. This starts a new chat from there."))
        for widget in (self._editing, self._stop_editing):
            widget.setVisible(self._replaces is not None)
