"""A stored document is parsed again from the library's copy. Its text is replaced only once the cost is known."""

import shutil
from collections.abc import Sequence

from preread.documents.parser import Parser
from preread.documents.text import DocumentText, PasswordNeeded, UnreadableFile
from preread.errors import describe
from preread.events import Notice, Parsing, Work
from preread.importing.adding import parse
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.maintenance.waiting import file_name
from preread.library.rereading import Failure, Rereading


def parse_copy(
    library: Library, parser: Parser, document: Document, parsing: Parsing, password: str | None, encoding: str | None
) -> Work[DocumentText]:
    """Parse the copy under the name that it was added with, which tells the kinds of text apart."""
    folder = library.directory.recovered / document.digest / "parsing"  # removing the document deletes this too
    try:
        library.directory.make_folder(folder)
        named = folder / file_name(document.imported_as, document.digest)
        shutil.copy(library.copies.path(document.digest), named)
        return (yield from parse(parser, named, password, encoding or document.encoding, parsing))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def parse_again(
    library: Library, parser: Parser, documents: Sequence[Document], password: str | None, encoding: str | None
) -> Work[Rereading]:
    """Parse the documents, and change nothing."""
    texts, changed, failed = {}, [], []
    for number, document in enumerate(documents, start=1):
        yield (parsing := Parsing(document.name, number, len(documents)))
        try:
            if not library.copies.is_sound(document.digest):
                raise UnreadableFile("the library's copy of it is damaged; add the original file again")
            text = (yield from parse_copy(library, parser, document, parsing, password, encoding)).require_text()
        except (UnreadableFile, OSError) as error:
            failed.append(Failure(document, describe(error), isinstance(error, PasswordNeeded)))
            continue
        texts[document] = text
        changed += [] if library.documents.has_text(document, text) else [document]
    holders = [each for document in changed for each in library.documents.holding(document.digest)]
    others = {library.collections.get(each.collection).name for each in holders if each not in documents}
    return Rereading(
        texts, tuple(changed), tuple(failed), library.segments.seconds_from(holders), tuple(sorted(others))
    )


def take_texts(library: Library, rereading: Rereading) -> Work[None]:
    for document, text in rereading.texts.items():
        library.replace_text(document.digest, text)
        yield from (Notice(f"{document.name}: {each}") for each in text.warnings if each not in document.warnings)
    library.purge()
