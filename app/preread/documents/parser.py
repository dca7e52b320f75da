"""The parsers run in a child process, so that a file that crashes or hangs one fails alone."""

import gc
import logging
import time
from collections.abc import Callable, Generator
from pathlib import Path

from preread.child import Child, ChildLost, run_out
from preread.documents.text import WHOSE_FAULT, DocumentText, UnreadableFile
from preread.errors import IsCancelled, PrereadError, never

PAGE_TIMEOUT_S = 300.0  # a page of OCR on a slow, busy machine
MOST_MEMORY_BYTES = 4 << 30
_PROGRESS_S = 0.5


class Parser(Child):
    """One child serves many files: starting it costs more than parsing a short PDF."""

    def __init__(self, is_cancelled: IsCancelled = never) -> None:
        super().__init__(PAGE_TIMEOUT_S, is_cancelled, MOST_MEMORY_BYTES)

    def parse(self, path: Path, password: str | None = None, encoding: str | None = None) -> DocumentText:
        return run_out(self.parsing(path, password, encoding))

    def parsing(
        self, path: Path, password: str | None = None, encoding: str | None = None
    ) -> Generator[tuple[int, int], None, DocumentText]:
        """Yield now and then how many pages have been parsed, of how many."""
        try:
            text: DocumentText = yield from self.follow(_parse, path, password, encoding)
        except UnreadableFile:
            raise
        except ChildLost as loss:
            raise UnreadableFile(f"its reader {loss}; {WHOSE_FAULT}") from None
        except PrereadError as error:
            raise UnreadableFile(f"it cannot be read ({error})") from None
        return text


def _parse(
    path: Path, password: str | None, encoding: str | None, beat: Callable[[tuple[int, int]], None]
) -> DocumentText:
    from preread.documents.dispatch import parse_file

    last = time.monotonic()

    def on_page(done: int, count: int) -> None:
        nonlocal last
        if time.monotonic() > last + _PROGRESS_S:
            last = time.monotonic()
            beat((done, count))

    gc.set_threshold(50_000)  # a page makes thousands of small objects, and no cycles
    logging.disable()  # pypdf logs every oddity that it works around
    return parse_file(path, password, on_page, encoding)
