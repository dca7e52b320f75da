"""The viewer gets a document's text, and the library's copy of its file, from here."""

from collections.abc import Callable, Sequence
from pathlib import Path

from preread.documents.text import Box, Page
from preread.errors import PrereadError
from preread.jobs import Ending
from preread.library.copies import damaged_copy_notice
from preread.library.documents import Document
from preread.library.library import Library
from preread.ui.state.worker import Worker
from preread.ui.state.workspace import Workspace


class Originals:
    def __init__(self, library: Library, workspace: Workspace) -> None:
        self._library, self._workspace = library, workspace
        self.converter = Worker(library.folder, workspace)  # a page must not wait for an import

    def pages(self, document: Document) -> Sequence[Page]:
        return self._library.documents.pages(document)

    def boxes(self, document: Document, page: int, span: tuple[int, int]) -> list[Box]:
        return self._library.documents.page(document, page).places(*span)

    def path(self, document: Document) -> Path:
        return self._library.copies.path(document.digest)

    def convert(self, document: Document, then: Callable[[bytes], object]) -> None:
        """Turn a scan into a PDF away from the window's thread. A damaged one gives no bytes."""

        def ended(ending: Ending) -> None:
            if not ending.cancelled:
                then(ending.result)

        self.converter.jobs.cancel_all()
        self.converter.submit(lambda facade: _as_pdf(facade.library.copies.path(document.digest)), ended)

    def check(self, document: Document) -> None:
        def work(library: Library) -> None:
            digest = document.digest
            if not library.copies.is_sound(digest) and library.documents.with_content(document.collection, digest):
                raise PrereadError(damaged_copy_notice(document.name))

        self._workspace.in_background(work)

    def delete_orphans(self) -> None:
        """Delete unused files, which on Windows another process cannot do while this one shows them."""
        self._workspace.in_background(Library.sweep)


def _as_pdf(path: Path) -> bytes:
    from preread.documents.images import as_pdf

    try:
        return as_pdf(path)
    except Exception:  # Pillow raises every kind of error on a damaged picture
        return b""
