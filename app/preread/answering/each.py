"""The same questions go to every document alone: a row never draws on another document."""

from collections.abc import Sequence
from dataclasses import replace

from preread.answering.answer import Answer
from preread.answering.asking import request_of, shortcomings
from preread.answering.question import Question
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
        for request in (request for request in requests if (document.id, request.text) not in done):
            try:  # "not stated" needs every page
                answer = Answer(session, plan, request, template, until_found=True)
                yield from (event for event in answer.write() if not isinstance(event, Writing))
            except NoRoom:
                raise
            except PrereadError as error:
                done.add((document.id, request.text))
                yield CellFailed(document, request.text, str(error))
                continue
            session.library.cells.save(cell := Cell(document, answer.turn([*warnings, *session.lacks()])))
            done.add((document.id, request.text))
            yield CellAnswered(cell, answer.exchanges())
