"""The same questions to every document alone: a row never draws on another document."""

from collections.abc import Container, Sequence
from dataclasses import replace

from preread.answering.answer import Answer, Reach
from preread.answering.asking import Question, request_of
from preread.answering.events import CellAnswered, CellFailed, Notice, TextArrived, Work
from preread.answering.planning import Plan, Planner
from preread.answering.session import Session
from preread.answering.watching import outdated, unread_files, unread_warnings
from preread.errors import PrereadError
from preread.library.cells import Cell
from preread.library.segments import Scope
from preread.library.storage import NoRoom


def plans_of_each(planner: Planner, only: Container[int] | None) -> list[Plan]:
    return [planner.of([d], Scope.ALONE) for d in planner.documents if only is None or d.id in only]


def ask_each(
    session: Session, model: Question, texts: Sequence[str], done: set[tuple[int, str]] | None = None
) -> Work[None]:
    """`model` gives all but the text. A cell fails alone.

    `done` holds the documents and questions to pass over. It grows, so that a second call goes on where this stopped.
    """
    done = set() if done is None else done
    session.plan(model.collection, model.only)  # refuses an empty choice, or a lack of memory
    requests = [request_of(session, replace(model, text=text), []) for text in texts]
    reach = Reach(model.everything, until_found=True, afresh=model.afresh)  # "not stated" needs every page
    if model.only is None:  # they have no row
        yield from map(Notice, unread_warnings(unread_files(session.library, model.collection)))
    for plan in plans_of_each(session.planner(model.collection), model.only):
        [document], warnings = plan.documents, list(outdated(session.library, plan.documents))
        yield from map(Notice, warnings)
        for request in (request for request in requests if (document.id, request.text) not in done):
            try:
                answer = Answer(session, plan, request, reach)
                yield from (event for event in answer.write() if not isinstance(event, TextArrived))
            except NoRoom:
                raise
            except PrereadError as error:
                done.add((document.id, request.text))
                yield CellFailed(document, request.text, str(error))
                continue
            session.library.cells.save(cell := Cell(document, answer.turn(warnings)))
            done.add((document.id, request.text))
            yield CellAnswered(cell, answer.prompts())
