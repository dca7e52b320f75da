"""Adding files to a collection. Each file succeeds or fails alone."""

from collections.abc import Iterable
from pathlib import Path

from preread.answering.events import Added, Notice, Parsing, Refused, Work
from preread.answering.profile import Profile
from preread.answering.volume import count_tokens
from preread.documents.discovery import check_pdf, display_name, find_files
from preread.documents.parser import Parser
from preread.documents.text import PasswordNeeded, UnreadableFile
from preread.errors import describe
from preread.library.documents import file_digest
from preread.library.library import Library


def add_files(
    library: Library,
    parser: Parser,
    collection_id: int,
    paths: Iterable[Path],
    profile: Profile | None,
    password: str | None = None,
) -> Work[None]:
    """With a `profile`, a file that the model has no room for is refused."""
    found = find_files(paths)
    if found.passed_over:
        yield Notice(found.passed_over_notice())
    for number, path in enumerate(found.files, start=1):
        name = display_name(path)
        yield Parsing(name, number, len(found.files))
        try:
            added = _add_file(library, parser, collection_id, path, profile, password)
        except (UnreadableFile, OSError) as error:
            yield Refused(path, name, describe(error), needs_password=isinstance(error, PasswordNeeded))
            continue
        document = added.document
        if added.already_there:
            yield Notice(
                f"{name} is already in the collection" + ("." if document.name == name else f", as {document.name}.")
            )
        else:
            if document.name != name.strip():
                yield Notice(f"The collection has another {name}, so this one is named {document.name}.")
            yield from (Notice(f"{document.name}: {warning}") for warning in document.warnings)
        yield added


def _add_file(
    library: Library, parser: Parser, collection_id: int, path: Path, profile: Profile | None, password: str | None
) -> Added:
    check_pdf(path)
    digest = file_digest(path)
    for document in library.documents.of(collection_id):
        if document.digest == digest:
            return Added(document, already_there=True)
    text = parser.parse(path, password).require_text()
    name = library.documents.unused_name(collection_id, display_name(path))
    if profile is not None:
        prompter = profile.prompter
        own = len(prompter.encode_document(name, text.pages))
        before = count_tokens(library, prompter, collection_id) or len(prompter.head)
        if obstacle := profile.obstacle(before + own):
            raise UnreadableFile(f"its {own:,} tokens do not fit: {obstacle}")
    library.collections.get(collection_id)  # it may have been removed meanwhile
    return Added(library.documents.add(collection_id, name, path, digest, text), already_there=False)
