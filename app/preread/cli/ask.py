"""`preread ask`."""

import argparse
import codecs
from dataclasses import asdict
from pathlib import Path
from typing import Any

from preread.answering.asking import Question, ask
from preread.answering.events import Answered, Event, TextArrived
from preread.answering.markers import coverage, doubt, sources
from preread.answering.profile import Profile
from preread.answering.session import Session
from preread.answering.watching import new_or_changed
from preread.cli.add import import_paths
from preread.cli.console import Console
from preread.cli.model_options import open_profile
from preread.documents.discovery import display_name
from preread.errors import PrereadError
from preread.library.chats import Finish, Turn
from preread.library.collections import Collection
from preread.library.documents import file_digest
from preread.library.library import Library
from preread.unicode import well_formed
from preread.units import format_duration


def run(arguments: argparse.Namespace, console: Console) -> int:
    questions = [arguments.question] if arguments.questions is None else _read_questions(arguments.questions)
    if not questions[0].strip():
        raise PrereadError("The question is empty.")
    with Library(arguments.data_dir) as library:
        named, path = library.collections.find(arguments.collection), Path(arguments.collection)
        by_path = (named is None or named.source is not None) and path.is_file()
        collection = None if by_path else library.collections.named(arguments.collection)
        profile = open_profile(arguments, console, library, with_weights=True)
        collection = collection or _collection_of_file(console, library, profile, path, arguments.password)
        if collection is None:
            return 1
        for _ in range(2):  # a replaced content may live on in another file, which the second look finds
            if changed := new_or_changed(library, collection.id):
                import_paths(console, library, profile, collection, changed, arguments.password)
        session, status = Session(library, profile), 0
        if arguments.questions:
            session.plan(collection.id)  # a fault of the collection is said once, not for each question
        for text in questions:
            question = Question(
                collection.id,
                text,
                arguments.chat,
                max_tokens=arguments.max_tokens,
                afresh=arguments.no_cache,
                focus=arguments.focus,
            )
            try:
                _answer(arguments, console, session, question)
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


def _collection_of_file(
    console: Console, library: Library, profile: Profile, path: Path, password: str | None
) -> Collection | None:
    """A collection of this file alone, as the file is today. None if it was refused."""
    source, digest = well_formed(str(path.resolve())), file_digest(path)
    existing = library.collections.with_source(source)
    collection = existing or library.collections.create(library.collections.unused_name(display_name(path)), source)
    documents = library.documents.of(collection.id)
    for old in documents:
        if old.digest != digest:
            console.notice(f"{display_name(path)} has changed since it was last read. Reading the new version.")
            library.remove_document(old)
    is_current = any(document.digest == digest for document in documents)
    if is_current or import_paths(console, library, profile, collection, [path], password).documents:
        return collection
    if existing is None:
        library.remove_collection(collection)
    return None


def _answer(arguments: argparse.Namespace, console: Console, session: Session, question: Question) -> None:
    def stream(event: Event) -> None:
        if isinstance(event, TextArrived) and not console.as_json:
            console.write(event.text)

    if arguments.questions and not console.as_json:
        console.write(f"> {question.text}\n")
    answered = console.follow(ask(session, question), stream)
    console.result(_as_json(answered, arguments.show_prompt), "")
    stats = answered.turn.stats
    if answered.turn.finish is Finish.LENGTH:
        console.notice(f"The answer was cut at {stats.generated_tokens:,} tokens; --max-tokens sets that limit.")
    if not console.as_json:
        console.write(_grounds_as_text(answered.turn))
        if arguments.show_prompt:
            console.write(
                f"\nThe prompt:\n{session.profile.prompter.vocabulary.decode(answered.prompt_ids, markers=True)}\n"
            )
        console.notice(
            f"{coverage(answered.turn.grounds)}. First token in "
            f"{format_duration(stats.first_token_s)}, {stats.decode_tokens_per_s:.1f} tokens/s, "
            f"{format_duration(stats.saved_s)} of reading saved. Go on with --chat {answered.chat}"
        )


def _grounds_as_text(turn: Turn) -> str:
    """The answer has streamed already, so its sources and doubts follow it."""
    doubts = [f"[{doubt(c)}] {turn.answer[c.start : c.end]}" for c in turn.grounds.claims if doubt(c)]
    return "".join(f"  {line}\n" for line in [*sources(turn), *doubts])


def _as_json(answered: Answered, show_prompt: bool) -> dict[str, Any]:
    shown = {"prompt_ids": answered.prompt_ids, "answer_ids": answered.turn.answer_ids} if show_prompt else {}
    return turn_as_json(answered.turn) | {"chat": answered.chat} | shown


def turn_as_json(turn: Turn) -> dict[str, Any]:
    grounds, citations = turn.grounds, turn.grounds.citations
    return {
        "question": turn.question,
        "answer": turn.answer,
        "finish": turn.finish.value,
        "dropped_turns": turn.dropped_turns,
        "citations": [
            {"file": c.file, "page": c.page, "label": c.label, "unit": c.unit, "quote": c.quote} for c in citations
        ],
        "claims": [
            {
                "text": turn.answer[claim.start : claim.end],
                "start": claim.start,
                "end": claim.end,
                "verdict": claim.verdict.value,
                "citations": [citations.index(citation) for citation in claim.citations],
                "missing": claim.missing,
            }
            for claim in grounds.claims
        ],
        "coverage": {"pages_read": grounds.pages_read, "pages_total": grounds.pages_total},
        "warnings": grounds.warnings,
        "stats": asdict(turn.stats),
    }
