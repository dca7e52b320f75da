"""Keeping a collection in step with the files that it came from."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from preread.documents.discovery import find_files
from preread.library.documents import Document, file_digest
from preread.library.library import Library
from preread.library.watches import stamp_of


def new_or_changed(library: Library, collection_id: int) -> list[Path]:
    """In the collection's watched folders."""
    folders, seen = library.watches.of(collection_id), library.watches.seen(collection_id)
    return [path for path in find_files(folders).files if path not in folders and seen.get(path) != stamp_of(path)]


def outdated(library: Library, documents: Iterable[Document]) -> Iterator[str]:
    """A warning for each document that is no longer what its file is."""
    for document in documents:
        if document.origin is None:
            continue
        if not (stamp := stamp_of(document.origin)):
            if library.watches.covers(document.collection, document.origin):
                yield f"{document.name} is no longer in its watched folder. Answers still use it until you remove it."
        elif stamp != document.stamp and _differs(library, document, document.origin, stamp):
            yield f"{document.name} has changed on disk since it was added. Answers use the older version."


def _differs(library: Library, document: Document, path: Path, stamp: str) -> bool:
    try:
        if stamp.partition(":")[0] != document.stamp.partition(":")[0] or file_digest(path) != document.digest:
            return True
    except OSError:
        return True
    library.documents.set_origin(document, path, stamp)  # it was only touched
    return False
