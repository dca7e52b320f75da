"""Find the document that a user means by a name or a path."""

import os
from pathlib import Path

from preread.errors import PrereadError
from preread.library.collections import Collection
from preread.library.copies import file_digest
from preread.library.documents import Document
from preread.unicode import well_formed

_HANDLE_CHARACTERS = 8


def find_document(collection: Collection, documents: list[Document], given: str) -> Document:
    """Find the one document. What fits two is refused, with a way to name each."""
    found = [document for document in documents if given == _handle(document)] or _fitting(documents, given)
    if len(found) == 1:
        return found[0]
    if found:
        listed = "; ".join(_described(document) for document in found)
        raise PrereadError(
            f'{given} fits {len(found)} documents of "{collection.name}": {listed}. Give the path or the @ mark of one.'
        )
    names = ", ".join(document.name for document in documents) or "none"
    raise PrereadError(f'"{collection.name}" has no document named {given}. It has: {names}.')


def _fitting(documents: list[Document], given: str) -> list[Document]:
    path = Path(given).expanduser() if given.startswith(("~/", "~\\")) else Path(given)
    at_path, by_name = _at_path(documents, path), [d for d in documents if d.name == well_formed(given)]
    is_bare = path.name == given  # else it has a folder; a document can be renamed to look like that
    by_file_name = [d for d in documents if is_bare and d.origin is not None and d.origin.name == given]
    return [document for document in documents if document in at_path + by_name + by_file_name]


def _at_path(documents: list[Document], path: Path) -> list[Document]:
    """Give the documents that were added from there, or else the one with that file's content."""
    # A link and its target can each have been added, so links are followed only if the path as written fits nothing.
    for spelling in (os.path.abspath, os.path.realpath):
        place = os.path.normcase(spelling(path))
        if added := [d for d in documents if d.origin and os.path.normcase(spelling(d.origin)) == place]:
            break
    if len(added) == 1 or not path.is_file():
        return added
    digest = file_digest(path)
    return [document for document in added or documents if document.digest == digest] or added


def _handle(document: Document) -> str:
    return f"@{document.digest[:_HANDLE_CHARACTERS]}"


def _described(document: Document) -> str:
    origin = "" if document.origin is None else f"{well_formed(str(document.origin))}, "
    return f"{document.name} ({origin}{_handle(document)})"
