"""A collection is kept in step with the files that it came from."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from preread.documents.discovery import Found, Passed, display_name, find_files, is_in_the_cloud
from preread.library.copies import file_digest
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.watches import stamp_of
from preread.units import format_count, format_names

_IN_THE_CLOUD = "it is kept only in the cloud; have it kept on this computer"
_MOST_REASONS = 5


def new_or_changed(library: Library, collection_id: int) -> list[Path]:
    """Give the files of the collection's watched folders that are new or have changed."""
    folders, seen = library.watches.of(collection_id), library.watches.seen(collection_id)
    note_cloud_files(library, collection_id, found := find_files(folders))
    return [path for path in found.files if path not in folders and seen.get(path) != stamp_of(path)]


def note_cloud_files(library: Library, collection_id: int, found: Found) -> None:
    """Note cloud-only files, except those added while they were here. Lacking a stamp, they are added on arrival."""
    placeholders = found.passed_over.get(Passed.IN_THE_CLOUD, ())
    seen = library.watches.seen(collection_id) if placeholders else {}
    if new := [path for path in placeholders if path.absolute() not in seen]:  # most looks write nothing
        with library.database.transaction():
            for path in new:
                library.watches.note(collection_id, path, "", problem=_IN_THE_CLOUD)


def unread_files(library: Library, collection_id: int) -> dict[Path, str]:
    """Give the files of the watched folders of which no version is in the collection, each with the reason."""
    origins = {document.origin for document in library.documents.of(collection_id)}
    problems = library.watches.problems(collection_id)
    return {path: problem for path, problem in problems.items() if path not in origins and _is_still_unread(path)}


def _is_still_unread(path: Path) -> bool:
    try:
        path.lstat()
        if path.is_dir():  # one that can be listed has had its files looked at
            next(path.iterdir(), None)
            return False
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def unread_warnings(files: dict[Path, str]) -> Iterator[str]:
    named = [(display_name(path), problem) for path, problem in files.items()]
    for name, problem in named[:_MOST_REASONS]:
        yield f"{name} is in a watched folder, but answers do not use it: {problem}."
    if rest := [name for name, _ in named[_MOST_REASONS:]]:
        yield f"Nor do they use {format_count(len(rest), 'more file')} there: {format_names(rest)}."


def outdated(library: Library, documents: Iterable[Document]) -> Iterator[str]:
    """Warn of each document that is no longer what its file is."""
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
        if stamp.partition(":")[0] != document.stamp.partition(":")[0]:
            return True
        if is_in_the_cloud(path):  # its size and its time of change must do
            return stamp.split(":")[:2] != document.stamp.split(":")[:2]
        if file_digest(path) != document.digest:
            return True
    except OSError:
        return True
    library.documents.set_origin(document, path, stamp)  # it was only touched
    return False
