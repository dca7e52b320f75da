"""A question in a chat."""

from dataclasses import dataclass

from preread.answering.answer import Answer, Reach
from preread.answering.events import Answered, Notice, Work
from preread.answering.reply import Request
from preread.answering.session import Session
from preread.answering.watching import outdated, unread_files, unread_warnings
from preread.answering.withholding import is_withheld, visible
from preread.documents.discovery import display_name
from preread.errors import Cancelled, PrereadError
from preread.library.chats import Turn
from preread.unicode import well_formed

FOCUS = "focus"  # the name of a setting


@dataclass(frozen=True)
class Question:
    collection: int
    text: str
    chat: str | None = None  # None starts one
    replaces: int | None = None  # the position of a turn to ask again; an earlier one than the last starts a branch
    continues: bool = False  # write on from where that turn's answer stopped
    max_tokens: int | None = None  # of each volume's reply
    afresh: bool = False  # prefill the documents, whatever is saved
    focus: bool | None = None  # None: as the setting says
    everything: bool = False  # read every volume
    only: frozenset[int] | None = None  # the documents to ask; None is all


def request_of(session: Session, question: Question, earlier: list[Turn], continued: Turn | None = None) -> Request:
    if not question.text.strip():
        raise PrereadError("The question is empty.")
    said: tuple[int, ...] = ()
    library, dropped = session.library, earlier[-1].dropped_turns if earlier else 0
    held = {document.digest for document in library.documents.of(question.collection)}
    if continued is not None:
        if is_withheld([*earlier, continued], held):
            raise PrereadError("This answer cannot be continued, because a document has been removed. Ask again.")
        said, dropped = continued.answer_ids, continued.dropped_turns
        if continued.fingerprint != session.fingerprint:
            said = tuple(session.profile.prompter.vocabulary.text_ids(continued.answer[continued.grounds.last_start :]))
    earlier, inherited = visible(earlier, held, library.documents.replaced(question.collection))
    return Request(
        well_formed(question.text.strip()),
        library.collections.get(question.collection).instructions,
        earlier,
        dropped,
        said,
        question.max_tokens,
        library.settings.get(FOCUS, True) if question.focus is None else question.focus,
        inherited,
    )


def ask(session: Session, question: Question) -> Work[Answered]:
    """Whatever has been said when the answer ends, is stopped or fails is kept in the chat."""
    library = session.library
    chat = library.chats.turns(library.chats.get(question.collection, question.chat).id) if question.chat else []
    earlier = chat[: question.replaces]
    continued = chat[len(earlier)] if question.continues else None
    request, plan = request_of(session, question, earlier, continued), session.plan(question.collection, question.only)
    unread = unread_files(library, question.collection) if question.only is None else {}
    warnings = [*outdated(library, plan.documents), *unread_warnings(unread)]
    yield from map(Notice, warnings)
    answer = Answer(session, plan, request, Reach(question.everything, afresh=question.afresh), continued)

    def is_void() -> bool:
        held = {document.digest for document in library.documents.of(question.collection)}
        return not {*request.inherited, *(run.digest for run in answer.turn(warnings).grounds.read)} <= held

    written: list[Answered] = []

    def keep() -> Answered:
        """Ctrl+C can end a first call on either side of its commit, so a second looks before it writes."""
        if written and written[-1].turn in library.chats.turns(written[-1].chat):
            return written[-1]
        turn = answer.turn(warnings, [display_name(path) for path in unread])
        with library.database.transaction():
            if is_void():
                raise PrereadError("A document was removed while the answer was being written. Ask again.")
            if question.chat is None or len(earlier) < len(chat) - 1:
                chat_id = library.chats.create(question.collection, [*earlier, turn])
            else:
                chat_id = library.chats.get(question.collection, question.chat).id
                library.chats.save_turn(chat_id, turn, question.replaces)
            written.append(Answered(chat_id, turn, answer.prompts()))
        return written[-1]

    try:
        yield from answer.write()
        answered = keep()
    except BaseException as error:
        # Ctrl+C arrives as either. Unlike after Stop, no composer takes the question back.
        if isinstance(error, KeyboardInterrupt | GeneratorExit) and question.replaces is None:
            answer.make_do()
        if not answer.has_begun or is_void():
            raise
        answered = keep()
        if not isinstance(error, Cancelled):
            raise
    yield answered
    return answered
