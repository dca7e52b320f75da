"""`preread ask` answers questions, of a collection as one or of each document alone."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from preread.answering.question import Question
from preread.api.facade import Facade
from preread.api.results import FailedRow, answer_of, row_of
from preread.cli.console import Console
from preread.cli.lines import read_lines
from preread.cli.opening import open_facade
from preread.errors import PrereadError
from preread.events import (
    Answered,
    Asking,
    CellAnswered,
    CellFailed,
    Event,
    Exchange,
    QuestionFailed,
    TextArrived,
    TextReplaced,
)
from preread.export.markers import cell_text, coverage, doubts, sources
from preread.export.totals import value_text
from preread.export.values import value_of
from preread.library.chats import Finish
from preread.text.columns import ColumnType, types_of
from preread.unicode import well_formed
from preread.units import format_duration


def run(arguments: argparse.Namespace, console: Console) -> int:
    texts = (
        [arguments.question]
        if arguments.questions is None
        else read_lines(arguments.questions, "questions", console.notice)
    )
    if not texts[0].strip():
        raise PrereadError("The question is empty.")
    with open_facade(arguments, console) as facade:
        template = replace(
            console.follow(facade.address(arguments.collection, arguments.only, arguments.password)),
            chat=arguments.chat,
            max_tokens=arguments.max_tokens,
            afresh=arguments.no_cache,
            focus=arguments.focus,
            think=arguments.think,
            everything=arguments.all,
            widened=arguments.widen,
            keeps_prompts=arguments.show_prompt,
        )
        command = _Command(arguments, console, facade)
        if arguments.each:
            command.ask_each(template, texts)
        elif arguments.questions:
            command.ask_all(template, texts)
        else:
            command.ask(replace(template, text=texts[0]))
        return command.status


class _Command:
    def __init__(self, arguments: argparse.Namespace, console: Console, facade: Facade) -> None:
        self._arguments, self._console, self._facade = arguments, console, facade
        self.status = 0

    def ask_all(self, template: Question, texts: Sequence[str]) -> None:
        self._console.follow(self._facade.ask_all(template, texts), self._show)

    def ask(self, question: Question) -> None:
        self._console.follow(self._facade.ask(question), self._show)

    def _show(self, event: Event) -> None:
        if isinstance(event, Asking):
            self._say(f"> {event.question}\n")
        elif isinstance(event, Answered):  # it also comes before the error of a server that was lost
            self._show_answer(event)
        elif isinstance(event, QuestionFailed):
            self._console.error(f'"{event.question[:60]}": {event.reason}')
            self._fail({"question": event.question, "error": event.reason})
        self._stream(event)

    def _show_answer(self, answered: Answered) -> None:
        console, turn, stats = self._console, answered.turn, answered.turn.stats
        console.result(vars(answer_of(turn, answered.chat)) | self._prompt_keys(answered.exchanges), "")
        if turn.finish is Finish.LENGTH:
            limit = self._arguments.max_tokens or len(turn.answer_ids)
            console.notice(f"The answer was cut at {limit:,} tokens; --max-tokens sets that limit.")
        self._say(
            "".join(f"  {line}\n" for line in [*sources(turn), *doubts(turn)]) + self._prompts(answered.exchanges)
        )
        if not console.as_json:
            rest = "; --all reads the rest" if turn.evidence.is_partial else ""
            rest = "; --widen asks the whole collection" if turn.evidence.scope else rest
            rate = f"{stats.decode_tokens_per_s:.1f} tokens/s, " if stats.decode_tokens_per_s else ""
            saved = f"{format_duration(stats.saved_s)} of reading saved"
            if (server := self._facade.server) is not None:
                saved = f"{stats.cached_tokens:,} tokens from the cache of {server.url}"
            console.notice(
                f"{coverage(turn.evidence, None)}{rest}. First token in {format_duration(stats.first_token_s)}, {rate}"
                f"{saved}. Go on with --chat {answered.chat}"
            )

    def ask_each(self, template: Question, texts: Sequence[str]) -> None:
        types = types_of(map(well_formed, texts))

        def show(event: Event) -> None:
            if isinstance(event, CellAnswered):
                self._show_cell(event, types[event.cell.turn.question], names_question=len(types) > 1)
            elif isinstance(event, CellFailed):
                self._fail(FailedRow(event.document.name, event.question, event.reason))

        self._console.follow(self._facade.ask_each(template, texts, self._arguments.output), show)
        if self._arguments.output is not None:
            self._console.notice(f"The table is in {self._arguments.output}.")

    def _show_cell(self, answered: CellAnswered, column_type: ColumnType, names_question: bool) -> None:
        row, value = row_of(answered.cell, column_type), value_of(answered.cell, column_type)
        keys = {key: value for key, value in vars(row).items() if key != "unsupported_answer" or not row.stated}
        taken = f"no value, because {value.reason}" if value.reason and row.stated else value_text(value)
        said = " ".join(cell_text(answered.cell).split())
        parts = filter(None, [row.file, row.question if names_question else "", taken, said])
        self._console.result(keys | self._prompt_keys(answered.exchanges), ": ".join(parts))
        if row.finish == "length":
            self._console.notice(f"The answer for {row.file} was cut; --max-tokens sets that limit.")
        self._say(self._prompts(answered.exchanges))

    def _stream(self, event: Event) -> None:
        if isinstance(event, TextArrived):
            self._say(event.text)
        elif isinstance(event, TextReplaced) and event.text:
            self._say(f"\n\n[That did not hold up against the documents.]\n\n{event.text}")

    def _say(self, text: str) -> None:
        if not self._console.as_json:
            self._console.write(text)

    def _fail(self, line: object) -> None:
        """Keep the lines of JSON in step with the questions."""
        self.status = 1
        if self._console.as_json:
            self._console.result(line, "")

    def _prompts(self, exchanges: Sequence[Exchange]) -> str:
        spell, shown = self._facade.backend.spell, self._arguments.show_prompt
        return "".join(f"\nThe prompt:\n{spell(each.prompt_ids)}\n" for each in dict.fromkeys(exchanges) if shown)

    def _prompt_keys(self, exchanges: Sequence[Exchange]) -> dict[str, Any]:
        """Give the answer's tokens and, where several volumes were consulted, those of each one too."""
        each = {"prompts": exchanges[1:]} if len(exchanges) > 2 else {}
        return vars(exchanges[0]) | each if self._arguments.show_prompt else {}
