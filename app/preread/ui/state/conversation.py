"""The conversation holds the open chat, and the answer that is being written."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from preread.answering.question import Question
from preread.api.facade import Facade
from preread.events import (
    Answered,
    Checking,
    Composing,
    Consulting,
    LongJob,
    Prepared,
    Quoted,
    TextArrived,
    TextReplaced,
    ThoughtArrived,
)
from preread.jobs import Ending, Job
from preread.library.chats import Chat, Turn
from preread.library.library import Library
from preread.library.summaries import Note
from preread.ui.state.model_control import State
from preread.ui.state.removals import Removal
from preread.ui.state.workspace import Workspace


@dataclass
class Pending:
    question: Question
    text: str  # the answer so far
    job: Job[Facade] | None = None  # none while the question waits for the model's start, or for a removal
    documents_ready: bool = False
    consulting: Consulting | None = None
    thought: str = ""
    checking: Checking | None = None
    answered: Answered | None = None
    quotes: list[Note] = field(default_factory=list)  # that have been gathered
    composing: Composing | None = None
    long_job: LongJob | None = None


class Conversation(QObject):
    changed = Signal()  # the turns, or whether an answer is pending
    streamed = Signal()  # the pending answer
    chats_changed = Signal()
    question_returned = Signal(str)  # it got no answer, and belongs back in the composer
    long_job_found = Signal(object, object, object)  # what it costs, and what to call to go on or to leave it

    def __init__(self, library: Library, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._library, self._workspace, self._chats = library, workspace, library.chats
        self.chat_id: str | None = None
        self.turns: list[Turn] = []
        self.pending: Pending | None = None
        workspace.selected.connect(self._open_latest)
        workspace.chats_changed.connect(self._reload)
        workspace.removing.connect(self._stop_in)
        workspace.removals.failed.connect(self._withdraw)  # its turn's position may no longer hold
        for signal in (workspace.model.changed, workspace.removals.changed):
            signal.connect(self._send_if_ready)
        self._open_latest()

    @property
    def shown_pending(self) -> Pending | None:
        """Give the pending answer if it is the open chat's: an answer goes on while another chat is open."""
        pending, place = self.pending, (self._workspace.current_id, self.chat_id)
        is_shown = pending is not None and (pending.question.collection, pending.question.chat) == place
        return pending if is_shown else None

    def chats(self, search: str = "") -> list[Chat]:
        chats = self._chats.of(self._workspace.current_id or 0, search)
        return [chat for chat in chats if not self._workspace.removals.hides(Chat, chat.id)]

    def _turns_of(self, chat_id: str | None) -> list[Turn]:
        hides = self._workspace.removals.hides
        turns = [] if hides(Chat, chat_id) else self._chats.turns(chat_id or "")
        return [turn for turn in turns if not hides(chat_id, turn.identity)]

    def open(self, chat_id: str | None) -> None:
        """Open a chat, or with None a new one."""
        self.turns = self._turns_of(chat_id)
        self.chat_id = chat_id if self.turns else None  # it may have been deleted
        self.changed.emit()
        self.chats_changed.emit()

    def rename(self, chat_id: str, title: str) -> None:
        self._chats.rename(chat_id, title)
        self.chats_changed.emit()

    def remove(self, chat_id: str) -> None:
        if self.pending is not None and self.pending.question.chat == chat_id:
            self.cancel()
        self._remove(self.tr("The chat was deleted."), (Chat, chat_id), chat_id, None)
        if chat_id == self.chat_id:
            self.open(None)

    def remove_turn(self, position: int) -> None:
        if (chat_id := self.chat_id) is not None and self.pending is None:
            turn = self.turns[position]
            hidden = (chat_id, turn.identity) if len(self.turns) > 1 else (Chat, chat_id)
            self._remove(self.tr("The answer was deleted."), hidden, chat_id, turn)

    def _remove(self, text: str, hidden: Hashable, chat_id: str, turn: Turn | None) -> None:
        def undone() -> None:
            if workspace.current_id == collection_id:
                self.open(chat_id)

        workspace, collection_id = self._workspace, self._workspace.current_id or 0
        workspace.removals.offer(
            Removal(
                text=workspace.with_servers_note(text, collection_id),
                hidden=frozenset([hidden]),
                erase=lambda library: library.remove_chat(chat_id, turn),
                after=workspace.purge,
                undone=undone,
            )
        )

    def ask(
        self,
        text: str,
        replaces: int | None = None,
        continues: bool = False,
        everything: bool = False,
        widened: bool = False,
    ) -> None:
        collection_id = self._workspace.current_id
        if self.pending is not None or collection_id is None:
            return
        only = self._workspace.ticked
        question = Question(
            collection_id,
            text,
            chat=self.chat_id,
            replaces=replaces,
            continues=continues,
            everything=everything,
            widened=widened,
            only=only,
            asks_first=not continues,
        )
        self._start(question)

    def _start(self, question: Question) -> None:
        if self.pending is not None:
            return
        self.pending = Pending(question, self.turns[-1].answer if question.continues else "")
        self.changed.emit()
        self._workspace.removals.commit()
        self._send_if_ready()

    def _send_if_ready(self) -> None:
        pending, model = self.pending, self._workspace.model
        if pending is None or pending.job is not None:
            return
        if model.state is State.NO_MODEL:
            self._withdraw()
        elif model.has_model and not self._workspace.removals.is_erasing:
            pending.job = model.submit(lambda facade: facade.ask(pending.question), self._ended, self._happened)
            self.streamed.emit()

    def _withdraw(self) -> None:
        if self.pending is not None and self.pending.job is None:
            self._ended(Ending(cancelled=True))

    def continue_answer(self) -> None:
        self.ask(self.turns[-1].question, replaces=len(self.turns) - 1, continues=True)

    def say(self, message: str) -> None:
        self._workspace.noticed.emit(message)

    @property
    def awaits_model(self) -> bool:
        return self._workspace.model.state is not State.READY

    def consult_all(self, position: int) -> None:
        self.ask(self.turns[position].question, replaces=position, everything=True)

    def widen(self, position: int) -> None:
        self.ask(self.turns[position].question, replaces=position, widened=True)

    def stop(self) -> None:
        """While quotes are being gathered, the first call has the answer composed from those, and a second ends it."""
        pending = self.pending
        is_gathering = pending is not None and pending.quotes and not pending.composing and not pending.text
        if pending is not None and is_gathering and not pending.question.enough.is_set():
            pending.question.enough.set()
            self.streamed.emit()
        else:
            self.cancel()

    def cancel(self) -> None:
        if self.pending is not None and self.pending.job is not None:
            self._workspace.model.worker.jobs.cancel(self.pending.job)
        else:
            self._withdraw()

    def _reload(self) -> None:
        if self.shown_pending is None and (turns := self._turns_of(self.chat_id)) != self.turns:
            self.open(self.chat_id if turns else None)
        self.chats_changed.emit()

    def _stop_in(self, collection_id: int) -> None:
        if self.pending is not None and self.pending.question.collection == collection_id:
            self.cancel()

    def _open_latest(self) -> None:
        chats = self.chats()
        self.open(chats[0].id if chats else None)

    def _happened(self, event: object) -> None:
        if (pending := self.pending) is None:
            return
        if isinstance(event, TextArrived):
            pending.text += event.text
        elif isinstance(event, TextReplaced):
            pending.text = event.text
        elif isinstance(event, ThoughtArrived):
            pending.thought += event.text
        elif isinstance(event, Checking):
            pending.checking = event
        elif isinstance(event, Consulting):
            pending.consulting, pending.checking, pending.documents_ready = event, None, False
        elif isinstance(event, Quoted):
            pending.quotes += event.notes
        elif isinstance(event, Composing):
            pending.composing, pending.consulting, pending.checking = event, None, None
        elif isinstance(event, LongJob) and pending.question.asks_first:
            pending.long_job = event
        elif isinstance(event, Prepared):
            pending.documents_ready = True
        elif isinstance(event, Answered):
            pending.answered = event
        self.streamed.emit()

    def _ended(self, ending: Ending) -> None:
        pending, shown = self.pending, self.shown_pending is not None
        if pending is None:
            return
        self.pending = None
        self._workspace.prefills.prefill_ended()
        if pending.answered is not None:
            self.open(pending.answered.chat if shown else self.chat_id)
            return
        give_back = partial(self.question_returned.emit, pending.question.text)
        if pending.long_job is not None and ending.cancelled:
            agreed = partial(self._start, replace(pending.question, asks_first=False))
            self.long_job_found.emit(pending.long_job, agreed, give_back)
        elif not pending.question.continues:
            give_back()
        self.open(self.chat_id)
