import threading

from PySide6.QtCore import Qt

from preread.documents import images
from preread.library.evidence import Citation
from tests.drawn import column, picture_of
from tests.pdfs import write_pdf
from tests.ui.test_citations import print_is_highlighted


def marked(viewer):
    return [mark.cursor.selectedText() for mark in viewer.text.extraSelections()]


def test_the_parsed_text_stands_beside_the_page_with_the_warnings(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "First page.", "", "Third page.")])
    user.settle()
    assert user.rows()["a.pdf"].endswith("1 warning")
    window.collections.list.setCurrentRow(1)
    window.collections.open_action.trigger()
    viewer = window.viewer
    assert viewer.view.isVisible()
    assert viewer.text.isVisible()
    assert viewer.text.toPlainText() == "First page."
    assert viewer.warnings.messages == ["Page 2: no text found (blank, or only a picture)."]
    viewer.find_field.setText("PAGE")
    user.qtbot.keyClick(viewer.find_field, Qt.Key.Key_Return)
    assert viewer.found.text() == "2 of 2"
    assert viewer.page_box.value() == 3
    assert marked(viewer) == ["page"]


def test_a_section_is_cited_in_a_text_view(user, tiny, tmp_path):
    (tmp_path / "lease.md").write_text("# Rent\nIt is due.\n# Keys\n🔑 There are two keys.", "utf-8")
    window = user.start(tiny(), [tmp_path / "lease.md"])
    user.settle()
    citation = Citation(
        window.workspace.documents[0].digest, "lease.md", 2, "Keys", "There are two keys.", 10, "section"
    )
    window.viewer.show_citation(citation, [])
    assert not window.viewer.view.isVisible()
    assert marked(window.viewer) == ["There are two keys."]
    assert window.workspace.current.name == "lease"


def test_a_scan_is_converted_away_from_the_windows_thread_and_highlighted(user, tiny, tmp_path, monkeypatch):
    gate, convert = threading.Event(), images.as_pdf
    monkeypatch.setattr(images, "as_pdf", lambda path: gate.wait(60) and convert(path))
    picture_of(column(30, 50, ["The boiler was serviced in March."])).save(tmp_path / "scan.png")
    window = user.start(tiny(), [tmp_path / "scan.png"])
    user.settle()
    quote = "The boiler was serviced in March."
    window.viewer.show_citation(Citation(window.workspace.documents[0].digest, "", 1, "1", quote, 0), [])
    assert window.viewer.view.isHidden()
    assert "boiler" in window.viewer.text.toPlainText()
    gate.set()
    user.settle()
    user.wait(lambda: print_is_highlighted(window.viewer.view, 0, slack=9))


def test_a_watched_folder_is_followed(user, tiny, tmp_path):
    window = user.start(tiny())
    write_pdf(tmp_path / "in" / "a.pdf", "Draft one.")
    window.workspace.watch(tmp_path / "in")
    user.settle()
    write_pdf(tmp_path / "in" / "a.pdf", "Draft two.", "More.")
    (tmp_path / "in" / "b.txt").write_text("New.")
    window.workspace.watch_timer.start(20)
    expected = {"in": "2 documents · watching", "a.pdf": "Ready · 2 pages", "b.txt": "Ready · 1 section"}
    user.wait(lambda: user.rows() == expected)
    assert user.problems() == []
