"""`preread ask --each`."""

import argparse
from collections.abc import Sequence

from preread.answering.asking import Question
from preread.answering.each import ask_each, plans_of_each
from preread.answering.events import CellAnswered, CellFailed, Event
from preread.answering.markers import NOT_STATED, cell_text
from preread.answering.session import Session
from preread.answering.table_files import export_table
from preread.cli.add import announce
from preread.cli.answers import prompts_as_json, prompts_as_text, turn_as_json
from preread.cli.console import Console
from preread.errors import PrereadError
from preread.library.cells import Cell
from preread.library.chats import Finish
from preread.own_files import check_target
from preread.unicode import well_formed


def answer_each(
    arguments: argparse.Namespace, console: Console, session: Session, model: Question, texts: Sequence[str]
) -> int:
    if arguments.output is not None and not arguments.output.parent.is_dir():
        raise PrereadError(f"The table cannot be written to {arguments.output}: its folder does not exist.")
    if arguments.output is not None:
        check_target(arguments.output)
    questions = list(dict.fromkeys(well_formed(text.strip()) for text in texts))
    plans = plans_of_each(session.planner(model.collection), model.only)
    announce(console, session, plans, "Each document is read alone. That takes up to")
    cells: dict[tuple[int, str], Cell] = {}

    def show(event: Event) -> None:
        if isinstance(event, CellAnswered):
            cells[event.cell.document.id, event.cell.turn.question] = event.cell
            _show_cell(arguments, console, session, event, names_question=len(questions) > 1)
        elif isinstance(event, CellFailed):
            console.error(f'{event.document.name}, "{event.question[:60]}": {event.reason}')
            if console.as_json:
                console.result({"file": event.document.name, "question": event.question, "error": event.reason}, "")

    console.follow(ask_each(session, model, questions), show)
    if arguments.output is not None:
        export_table(arguments.output, [plan.documents[0] for plan in plans], questions, cells)
        console.notice(f"The table is in {arguments.output}.")
    return 0 if len(cells) == len(plans) * len(questions) else 1


def _show_cell(
    arguments: argparse.Namespace, console: Console, session: Session, answered: CellAnswered, names_question: bool
) -> None:
    cell, turn = answered.cell, answered.cell.turn
    data = {"file": cell.document.name, "chat": None, "stated": cell.is_stated} | turn_as_json(turn)
    if not cell.is_stated:
        data |= {"answer": NOT_STATED, "citations": [], "claims": [], "unsupported_answer": turn.answer}
    data |= prompts_as_json(answered.prompts) if arguments.show_prompt else {}
    parts = [cell.document.name, *([turn.question] if names_question else []), " ".join(cell_text(cell).split())]
    console.result(data, ": ".join(parts))
    if turn.finish is Finish.LENGTH:
        console.notice(f"The answer for {cell.document.name} was cut; --max-tokens sets that limit.")
    if arguments.show_prompt and not console.as_json:
        console.write(prompts_as_text(session.profile, answered.prompts))
