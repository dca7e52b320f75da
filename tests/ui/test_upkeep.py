"""The window's threads, and its care of the library."""

import sys

import psutil
import pytest
from filelock import FileLock
from PySide6.QtCore import QObject

from preread.library.library import Library
from preread.ui.worker import Job, Worker
from tests.pdfs import write_pdf
from tests.stored import alter


@pytest.fixture
def worker(qtbot, tmp_path):
    Library(tmp_path / "data").close()
    made = Worker(tmp_path / "data", parent := QObject())
    yield made
    made.close()
    made.wait()
    del parent


def test_a_job_that_raises_anything_leaves_the_next_one_running(qtbot, worker):
    endings = []
    worker.submit(Job(lambda library: sys.exit(3), endings.append))
    worker.submit(Job(lambda library: "done", endings.append))
    qtbot.waitUntil(lambda: len(endings) == 2, timeout=60_000)
    assert endings[0].error_type is SystemExit
    assert endings[1].result == "done"


def test_stop_ends_the_wait_for_another_processes_lock(qtbot, worker, tmp_path):
    endings = []
    with FileLock(tmp_path / "data" / "write.lock"):
        job = worker.submit(Job(Library.delete_unused, endings.append))
        qtbot.waitUntil(lambda: not worker.is_waiting(job), timeout=60_000)
        worker.cancel(job)
        qtbot.waitUntil(lambda: bool(endings), timeout=60_000)
    assert endings[0].cancelled


@pytest.fixture
def window(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")], context=1024)
    user.settle()
    return window


def test_a_document_that_is_put_away_is_no_longer_open(user, window):
    [document] = window.workspace.documents
    path = str(window.library.copies.path(document.digest))
    window.viewer.show_document(document)
    user.settle()
    assert window.viewer.view.document().pageCount() == 1
    assert path in [file.path for file in psutil.Process().open_files()]
    window.viewer.put_away()
    assert path not in [file.path for file in psutil.Process().open_files()]


def test_a_damaged_copy_is_named_when_it_is_shown(user, window):
    [document] = window.workspace.documents
    alter(window.library.copies.path(document.digest), b"/Producer", b"/Prodocer")
    window.viewer.show_document(document)
    user.settle()
    assert user.problems() == [
        "The library's copy of a.pdf is damaged or missing. Add the original file again to mend it."
    ]


def test_the_window_keeps_the_snapshot_while_it_is_open_and_as_it_closes(user, window):
    snapshot = window.library.directory.snapshot
    user.ask("Who is first?")
    window.workspace.snapshot_timer.timeout.emit()
    user.settle()
    assert b"Who is first?" in snapshot.read_bytes()
    user.ask("Who is last?")
    window.close()
    assert b"Who is last?" in snapshot.read_bytes()
