"""The window takes care of the library."""

import psutil
import pytest

from tests.pdfs import write_pdf
from tests.stored import alter


@pytest.fixture
def window(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")], context=1024)
    user.settle()
    return window


def test_a_document_that_is_put_away_is_no_longer_open(user, window):
    [document] = window.workspace.documents
    path = str(window.state._facade.library.copies.path(document.digest))
    window.viewer.show_document(document)
    user.settle()
    assert len(window.viewer.view.sizes) == 1
    assert path in [file.path for file in psutil.Process().open_files()]
    window.viewer.put_away()
    assert path not in [file.path for file in psutil.Process().open_files()]


def test_a_damaged_copy_is_named_when_it_is_shown(user, window):
    [document] = window.workspace.documents
    alter(window.state._facade.library.copies.path(document.digest), b"/Producer", b"/Prodocer")
    window.viewer.show_document(document)
    user.settle()
    assert user.problems() == [
        "The library's copy of a.pdf is damaged or missing. Add the original file again to mend it."
    ]


def test_the_window_keeps_the_snapshot_while_it_is_open_and_as_it_closes(user, window):
    snapshot = window.state._facade.library.directory.snapshot
    user.ask("Who is first?")
    window.workspace.snapshot_timer.timeout.emit()
    user.settle()
    assert b"Who is first?" in snapshot.read_bytes()
    user.ask("Who is last?")
    window.close()
    assert b"Who is last?" in snapshot.read_bytes()
