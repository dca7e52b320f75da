"""The same questions go to every document alone: a row never draws on another document."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from preread.answering.answer import Answer
from preread.answering.asking import request_of, shortcomings
from preread.answering.batches import abreast, batch_size
from preread.answering.question import Question
from preread.answering.request import Request
from preread.answering.session import Session
from preread.errors import PrereadError
from preread.events import CellAnswered, CellFailed, Notice, Work, Writing
from preread.importing.watching import outdated, unread_files, unread_warnings
from preread.library.cells import Cell
from preread.library.storage import NoRoom
from preread.volumes.planning import Plan


def ask_each(
    session: Session, plans: Sequence[Plan], template: Question, texts: Sequence[str], done: set[tuple[int, str]]
) -> Work[None]:
    """Ask each plan's one document every text, in the way of `template`. A cell fails alone.

    `done` holds the documents and questions to pass over. It grows, so that a second call goes on where this stopped.
    """
    requests = [request_of(session, replace(template, text=text), []) for text in texts]
    yield from map(Notice, shortcomings(session, template))
    if template.only is None:  # they have no row
        yield from map(Notice, unread_warnings(unread_files(session.library, template.collection)))
    for plan in plans:
        [document], warnings = plan.documents, list(outdated(session.library, plan.documents))
        yield from map(Notice, warnings)
        left = [request for request in requests if (document.id, request.text) not in done]
        size = min(len(left), batch_size(session, plan, template.afresh))
        cells = (_cell(session, plan, replace(each, is_batched=size > 1), template, warnings) for each in left)
        with closing(abreast(cells, size)) as events:
            for event in events:
                if isinstance(event, CellAnswered):
                    session.library.cells.save(event.cell)
                    done.add((document.id, event.cell.turn.question))
                elif isinstance(event, CellFailed):
                    done.add((document.id, event.question))
                if not isinstance(event, Writing):
                    yield event


def _cell(session: Session, plan: Plan, request: Request, template: Question, warnings: Sequence[str]) -> Work[None]:
    try:
        answer = Answer(session, plan, request, template, until_found=True)  # "not stated" needs every page
        yield from answer.write()
    except NoRoom:
        raise
    except PrereadError as error:
        yield CellFailed(plan.documents[0], request.text, str(error))
    else:
        yield CellAnswered(Cell(plan.documents[0], answer.turn([*warnings, *session.lacks()])), answer.exchanges())
