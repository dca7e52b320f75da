"""Runs the readers in a child process, so that a file that crashes or hangs one fails alone."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from preread.child import Child, ChildLost
from preread.documents.text import DocumentText, UnreadableFile
from preread.errors import PrereadError

PAGE_TIMEOUT_S = 120.0


class Parser(Child):
    """One child for many files: starting it costs more than reading a short PDF."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        super().__init__(PAGE_TIMEOUT_S, stop)

    def parse(self, path: Path, password: str | None = None) -> DocumentText:
        try:
            text: DocumentText = self.call(_read, path, password, beats=True)
        except UnreadableFile:
            raise
        except ChildLost as loss:
            raise UnreadableFile(f"the PDF reader {loss}; the file is probably damaged") from None
        except PrereadError as error:
            raise UnreadableFile(f"the PDF cannot be read ({error})") from None
        return text


def _read(path: Path, password: str | None, on_page: Callable[[], None]) -> DocumentText:
    from preread.documents.pdf import read_pdf  # PDFium is loaded in the child alone

    logging.disable()  # pypdf logs every oddity that it works around
    return read_pdf(path, password, on_page)
