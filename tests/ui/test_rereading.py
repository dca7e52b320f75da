from preread.library.evidence import Citation
from preread.library.library import Library
from tests.pdfs import write_pdf
from tests.stored import store_as_older


def test_an_older_reading_says_so_and_is_replaced_after_its_cost_is_shown(user, tiny, tmp_path):
    with Library(tmp_path / "data") as library:
        library.collections.create("c")
        old = store_as_older(library, write_pdf(tmp_path / "lease.pdf", "Pay in sixty days."), "x Pay in a sixty days.")
    window = user.start(tiny(), context=1024)
    user.settle()
    assert "older reading" in window.collections.list.rows[1].state
    window.viewer.show_document(old)
    user.click("Read again…", window.viewer)
    user.wait(lambda: window.rereading.box is not None)
    assert "The model must read the new text" in window.rereading.box.text()
    assert window.workspace.documents[0].has_older_reader
    user.click("Read again", window.rereading.box)
    user.wait(lambda: not window.workspace.documents[0].has_older_reader)
    user.settle()
    assert window.collections.list.rows[1].state.startswith("Ready · 1 page")
    window.viewer.show_citation(Citation(old.digest, old.name, 1, "1", "Pay in a sixty days.", 2), [])
    user.settle()
    assert window.viewer.older.isHidden()
    assert window.viewer.cited == [(1, (0, len("Pay in sixty days")))]
    assert window.viewer.view.marks[0]
