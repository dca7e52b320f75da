"""`preread ask`."""

import argparse
import codecs
from dataclasses import replace
from pathlib import Path

from preread.answering.asking import Question, ask
from preread.answering.events import Event, TextArrived
from preread.answering.markers import coverage
from preread.answering.session import Session
from preread.answering.watching import new_or_changed
from preread.cli.add import import_paths
from preread.cli.answers import grounds_as_text, prompts_as_json, prompts_as_text, turn_as_json
from preread.cli.console import Console
from preread.cli.each import answer_each
from preread.cli.model_options import open_profile
from preread.cli.opening import open_library
from preread.documents.discovery import display_name
from preread.errors import PrereadError
from preread.library.chats import Finish
from preread.library.collections import Collection
from preread.library.copies import file_digest
from preread.library.erasing import EVERYWHERE, ask_for_purge
from preread.library.finding import find_document
from preread.library.library import Library
from preread.unicode import well_formed
from preread.units import format_duration


def run(arguments: argparse.Namespace, console: Console) -> int:
    questions = [arguments.question] if arguments.questions is None else _read_questions(arguments.questions)
    if not questions[0].strip():
        raise PrereadError("The question is empty.")
    with open_library(arguments, console) as library:
        named, path = library.collections.find(arguments.collection), Path(arguments.collection)
        by_path = (named is None or named.source is not None) and path.is_file()
        collection = None if by_path else library.collections.named(arguments.collection)
        profile = open_profile(arguments, console, library, with_weights=True)
        collection = collection or _collection_of_file(console, library, path, arguments.password)
        if collection is None:
            return 1
        for _ in range(2):  # a replaced content may live on in another file, which the second look finds
            if changed := new_or_changed(library, collection.id):
                import_paths(console, library, collection, changed, arguments.password)
        session, status = Session(library, profile), 0
        documents = library.documents.of(collection.id)
        only = frozenset(find_document(collection, documents, name).id for name in arguments.only) or None
        model = Question(
            collection.id,
            "",
            arguments.chat,
            max_tokens=arguments.max_tokens,
            afresh=arguments.no_cache,
            focus=arguments.focus,
            everything=arguments.all,
            only=only,
        )
        session.plan(collection.id, only)  # a fault of the collection is said once, not for each question
        if arguments.each:
            return answer_each(arguments, console, session, model, questions)
        for text in questions:
            try:
                _answer(arguments, console, session, replace(model, text=text))
            except PrereadError as error:
                if not arguments.questions:
                    raise
                console.error(f'"{text[:60]}": {error}')
                if console.as_json:  # the lines stay in step with the file's
                    console.result({"question": text, "error": str(error)}, "")
                status = 1
        return status


def _read_questions(path: Path) -> list[str]:
    content = path.read_bytes()
    try:
        text = content.decode("utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError:
        raise PrereadError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    if questions := [line.strip() for line in text.splitlines() if line.strip()]:
        return questions
    raise PrereadError(f"{path} holds no questions.")


def _collection_of_file(console: Console, library: Library, path: Path, password: str | None) -> Collection | None:
    """A collection of this file alone, as the file is today. None if it was refused."""
    source, digest = well_formed(str(path.resolve())), file_digest(path)
    existing = library.collections.with_source(source)
    collection = existing or library.collections.create(library.collections.unused_name(display_name(path)), source)
    documents = library.documents.of(collection.id)
    if [document.digest for document in documents] == [digest] and not library.documents.incomplete(digest):
        return collection
    if older := [document for document in documents if document.digest != digest]:
        console.notice(f"{display_name(path)} has changed since it was last read. Reading the new version.")
    if import_paths(console, library, collection, [path], password, older).documents:
        if older:
            ask_for_purge(library.settings, EVERYWHERE)
            library.purge()
        return collection
    if older:
        console.notice(f'The version that was read before is kept in the collection "{collection.name}".')
    library.collections.discard_if_empty(collection)
    return None


def _answer(arguments: argparse.Namespace, console: Console, session: Session, question: Question) -> None:
    def stream(event: Event) -> None:
        if isinstance(event, TextArrived) and not console.as_json:
            console.write(event.text)

    if arguments.questions and not console.as_json:
        console.write(f"> {question.text}\n")
    answered = console.follow(ask(session, question), stream)
    turn, stats = answered.turn, answered.turn.stats
    shown = prompts_as_json(answered.prompts) if arguments.show_prompt else {}
    console.result(turn_as_json(turn) | {"chat": answered.chat} | shown, "")
    if turn.finish is Finish.LENGTH:
        cut = len(turn.answer_ids)
        console.notice(f"The answer was cut at {arguments.max_tokens or cut:,} tokens; --max-tokens sets that limit.")
    if not console.as_json:
        console.write(grounds_as_text(turn))
        if arguments.show_prompt:
            console.write(prompts_as_text(session.profile, answered.prompts))
        rest = "; --all reads the rest" if turn.grounds.is_partial else ""
        console.notice(
            f"{coverage(turn.grounds, None)}{rest}. First token in "
            f"{format_duration(stats.first_token_s)}, {stats.decode_tokens_per_s:.1f} tokens/s, "
            f"{format_duration(stats.saved_s)} of reading saved. Go on with --chat {answered.chat}"
        )
