"""A file that is asked by its path has a collection of its own, which follows it."""

from pathlib import Path

from preread.documents.discovery import display_name
from preread.documents.parser import Parser
from preread.errors import PrereadError
from preread.events import Notice, Refused, Work
from preread.importing.adding import add_files
from preread.library.collections import Collection
from preread.library.copies import file_digest
from preread.library.library import Library
from preread.library.maintenance.erasing import EVERYWHERE, ask_for_purge
from preread.unicode import well_formed


def collection_of_file(library: Library, parser: Parser, path: Path, password: str | None) -> Work[Collection]:
    """Give the collection of this file alone, as the file is today."""
    source, digest = well_formed(str(path.resolve())), file_digest(path)
    existing = library.collections.with_source(source)
    collection = existing or library.collections.create(library.collections.unused_name(display_name(path)), source)
    documents = library.documents.of(collection.id)
    if [document.digest for document in documents] == [digest] and not library.documents.incomplete(digest):
        return collection
    if older := [document for document in documents if document.digest != digest]:
        yield Notice(f"{display_name(path)} has changed since it was last read. Reading the new version.")
    for event in add_files(library, parser, collection.id, [path], password, older):
        if isinstance(event, Refused):
            if older:
                yield Notice(f'The version that was read before is kept in the collection "{collection.name}".')
            library.collections.discard_if_empty(collection)
            raise PrereadError(str(event))
        yield event
    if older:
        ask_for_purge(library.settings, EVERYWHERE)
        library.purge()
    return collection
