"""The viewer gets a document's text, and the pictures of its pages, from here."""

import re
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from preread.api.facade import Facade
from preread.citations.relocating import Place
from preread.documents.formats import Format
from preread.documents.pdf.shown import SharedFile, Size
from preread.documents.sheets.stored import StoredSheet, sheets_of
from preread.documents.text import Heading, Page, PasswordNeeded, UnreadableFile
from preread.errors import PrereadError
from preread.jobs import Ending, Job
from preread.library.copies import damaged_copy_notice
from preread.library.documents import Document
from preread.library.library import Library
from preread.ui.state.worker import Worker
from preread.ui.state.workspace import Workspace

if TYPE_CHECKING:
    from preread.documents.pdf.rendering import Renderer

Result = TypeVar("Result")

MOST_HITS = 10_000
_SHEETS = (Format.XLSX, Format.XLS, Format.ODS, Format.CSV)
_PAGES_A_STEP = 200


@dataclass(frozen=True)
class Contents:
    document: Document
    pages: Sequence[Page]
    outline: Sequence[Heading]
    sheets: Sequence[StoredSheet]


class Originals:
    """One document is open at a time. Nothing is reported of one that has been closed."""

    def __init__(self, library: Library, workspace: Workspace) -> None:
        self._library, self._workspace = library, workspace
        self.converter = Worker(library.folder, workspace)  # a page must not wait for an import
        self._held = threading.local()  # the renderer, which so is used and dropped by the converter's thread alone
        self._file: SharedFile | None = None
        self._finding: Job[Facade] | None = None
        self._opening = object()
        self._has_rendered = False

    def read(self, document: Document, then: Callable[[Contents], object], failed: Callable[[], object]) -> None:
        def work(facade: Facade) -> Contents:
            pages, outline = facade.library.documents.pages(document), facade.library.documents.outline(document)
            only_sheet = document.name if document.format is Format.CSV else None
            return Contents(
                document,
                pages,
                outline,
                sheets_of(_giving_way(pages), only_sheet) if document.format in _SHEETS else (),
            )

        def refused(error: BaseException) -> None:
            if isinstance(error, PrereadError):
                self._workspace.failed.emit(str(error))
            failed()

        self._submit(work, then, refused)

    def page(self, document: Document, number: int) -> Page:
        """Give the page with its words' boxes."""
        return self._library.documents.page(document, number)

    def open_pages(
        self,
        document: Document,
        password: str | None,
        then: Callable[[Sequence[Size]], object],
        locked: Callable[[], object],
    ) -> None:
        """Open a PDF, or a scan as a PDF, and give its pages' sizes. A damaged file gives none."""
        self._close_file()
        path = self._library.copies.path(document.digest)
        self._file = file = SharedFile(path)
        self._has_rendered = True

        def work(facade: Facade) -> Sequence[Size]:
            from preread.documents.pdf.rendering import Renderer

            self._held.renderer = renderer = Renderer(
                file if document.format is Format.PDF else _as_pdf(path), password
            )
            return renderer.sizes()

        self._submit(work, then, lambda error: locked() if isinstance(error, PasswordNeeded) else then(()))

    def render(self, work: "Callable[[Renderer], Result]", then: Callable[[Result | None], object]) -> None:
        """Ask something of the open pages. A damaged page gives None."""
        self._submit(lambda facade: work(self._held.renderer), then, lambda error: then(None))

    def find(self, pages: Sequence[Page], text: str, then: Callable[[list[Place]], object]) -> None:
        """Search the parsed text, so that it works on scans too. This ends the search before it."""
        self.stop_finding()

        def found(hits: list[Place]) -> None:
            if self._finding is job:
                then(hits)

        self._finding = job = self._submit(lambda facade: _hits(pages, text), found)

    def stop_finding(self) -> None:
        if self._finding is not None:
            self.converter.jobs.cancel(self._finding)
            self._finding = None

    def close(self) -> None:
        """Close the file at once, since Windows cannot delete an open one."""
        self._opening = object()
        self.converter.jobs.cancel_all()
        self._close_file()
        if self._has_rendered:
            self._submit(lambda facade: vars(self._held).clear(), lambda nothing: None)

    def _close_file(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _submit(
        self,
        work: Callable[[Facade], Any],
        then: Callable[[Any], object],
        failed: Callable[[BaseException], object] = lambda error: None,
    ) -> Job[Facade]:
        def ended(opening: object, ending: Ending) -> None:
            if opening is not self._opening or ending.cancelled:
                return
            if ending.exception is None:
                then(ending.result)
            else:
                failed(ending.exception)

        return self.converter.submit(work, partial(ended, self._opening))

    def check(self, document: Document) -> None:
        def work(library: Library) -> None:
            digest = document.digest
            if not library.copies.is_sound(digest) and library.documents.with_content(document.collection, digest):
                raise PrereadError(damaged_copy_notice(document.name))

        self._workspace.in_background(work)

    def delete_orphans(self) -> None:
        """Delete unused files, which on Windows another process cannot do while this one shows them."""
        self._workspace.in_background(Library.sweep)


def pattern_of(text: str) -> re.Pattern[str]:
    """Match the words across a line's end and a table's cells, in any case, and with either kind of quotation mark."""
    words = (re.sub("['‘’]", "['‘’]", re.sub('["“”]', '["“”]', re.escape(word))) for word in text.split())
    return re.compile(r"[\s|]+".join(words), re.IGNORECASE)


def _giving_way(pages: Sequence[Page]) -> Iterator[Page]:
    """Let the window's thread run between pages. It would wait 5 ms for the interpreter after each call into Qt."""
    for page in pages:
        yield page
        time.sleep(0)


def _hits(pages: Sequence[Page], text: str) -> Generator[None, None, list[Place]]:
    """Give one more than `MOST_HITS` if there are more."""
    wanted, hits = pattern_of(text), list[Place]()
    for page in _giving_way(pages) if text.strip() else ():
        for match in wanted.finditer(page.text):
            hits.append((page.number, match.span()))
            if len(hits) > MOST_HITS:
                return hits
        if page.number % _PAGES_A_STEP == 0:
            yield
    return hits


def _as_pdf(path: Path) -> bytes:
    from preread.documents.images import as_pdf

    try:
        return as_pdf(path)
    except Exception as error:  # Pillow raises every kind of error on a damaged picture
        raise UnreadableFile("the picture is damaged") from error
