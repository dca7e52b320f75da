"""Files are added to a collection, and each succeeds or fails alone."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from preread.documents.discovery import display_name, find_files
from preread.documents.formats import format_of
from preread.documents.parser import Parser
from preread.documents.text import DocumentText, PasswordNeeded, UnreadableFile
from preread.errors import describe
from preread.events import Added, Notice, Parsing, Refused, Work
from preread.importing.watching import note_cloud_files
from preread.library.copies import file_digest
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.watches import stamp_of


def add_files(
    library: Library,
    parser: Parser,
    collection_id: int,
    paths: Iterable[Path],
    password: str | None = None,
    replacing: Sequence[Document] = (),
    encoding: str | None = None,
) -> Work[None]:
    """Add the files. Once parsed, one takes the place of `replacing`, and in a watched folder of its older version."""
    found = find_files(paths)
    yield from map(Notice, found.notices())
    note_cloud_files(library, collection_id, found)
    for number, path in enumerate(found.files, start=1):
        name, stamp = display_name(path), stamp_of(path)
        yield (parsing := Parsing(name, number, len(found.files)))
        try:
            added = yield from _add_file(library, parser, collection_id, path, password, encoding, parsing, replacing)
        except (UnreadableFile, OSError) as error:
            if isinstance(error, UnreadableFile) or error.filename == str(path):  # a full disk is not the file's fault
                library.watches.note(collection_id, path, stamp, problem=describe(error))
            yield Refused(path, name, describe(error), needs_password=isinstance(error, PasswordNeeded))
            continue
        document = added.document
        library.watches.note(collection_id, path, stamp, document.digest)
        origin, is_watched = document.origin, partial(library.watches.covers, collection_id)
        if origin is None or not stamp_of(origin) or (is_watched(path) and not is_watched(origin)):
            library.documents.set_origin(document, path, stamp)
        if added.replaced:
            yield Notice(f"{name} has changed. The new version takes the old one's place.")
        elif added.mended:
            yield Notice(f"The library's damaged copy of {document.name} has been mended.")
        elif added.already_there:
            alias = "" if document.name == name else f", as {document.name}"
            yield Notice(f"{name} is already in the collection{alias}.")
        elif document.name != name.strip():
            yield Notice(f"The collection has another {name}, so this one is named {document.name}.")
        if document.has_older_reader or encoding not in (None, document.encoding):
            yield Notice(f"The library had {document.name} already, and keeps its text until you read it again.")
        if not added.already_there:
            yield from (Notice(f"{document.name}: {warning}") for warning in document.warnings)
            if added.was_locked:
                yield Notice(
                    f"The password of {name} is not stored. Its text is kept unencrypted in Preread's library."
                )
        yield added


def _add_file(
    library: Library,
    parser: Parser,
    collection_id: int,
    path: Path,
    password: str | None,
    encoding: str | None,
    parsing: Parsing,
    replacing: Sequence[Document],
) -> Work[Added]:
    format_of(path, encoding)  # refuses at once what is missing, too large or of no known format
    documents = library.documents.like(collection_id, digest := file_digest(path), path)
    same = next((document for document in documents if document.digest == digest), None)
    older = replacing or (documents if library.watches.covers(collection_id, path) else [])
    older = [document for document in older if document.digest != digest]
    encoding = encoding or next((document.encoding for document in documents), None)  # a new version keeps it
    lacks_text = same is None or bool(library.documents.incomplete(digest))
    is_damaged = same is not None and (lacks_text or not library.copies.is_sound(digest))
    if same is not None and not older and not is_damaged:
        return Added(same, already_there=True)
    text = (yield from parse(parser, path, password, encoding, parsing)).require_text() if lacks_text else None
    name = older[-1].name if older else library.documents.unused_name(collection_id, display_name(path))
    document = library.add_document(collection_id, name, path, digest, text, older)
    for old in older:
        library.watches.forget(collection_id, old.digest)
    was_locked = text is not None and text.was_locked
    return Added(document, same is not None, replaced=bool(older), was_locked=was_locked, mended=is_damaged)


def parse(
    parser: Parser, path: Path, password: str | None, encoding: str | None, parsing: Parsing
) -> Work[DocumentText]:
    with closing(parser.parsing(path, password, encoding)) as work:
        while True:
            try:
                yield replace(parsing, pages=next(work))
            except StopIteration as end:
                text: DocumentText = end.value
                return text
