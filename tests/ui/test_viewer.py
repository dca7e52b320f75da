"""The viewer shows PDFs and scans."""

import threading

import psutil
import pytest
from pypdf.annotations import Highlight, Link, Text
from pypdf.generic import ArrayObject, Fit, FloatObject, NameObject, RectangleObject, TextStringObject
from PySide6.QtCore import QRectF
from PySide6.QtGui import QDesktopServices

from preread.documents import images
from preread.documents.pdf.rendering import Renderer
from preread.ui.viewer import tiles
from tests.drawn import HEIGHT, column, drawn_writer, entries, picture_of, saved
from tests.pdfs import filler, pdf_writer, write_pdf
from tests.ui.reading import CTRL, LEFT, SHIFT, Key, Reader, marked, pixels_of, print_is_highlighted

QUOTE = "The “deposit” is 900 euros."


def lease(path, rotation=0, password=None):
    writer = pdf_writer([filler(20), "", "\n" * 3 + QUOTE, "A rent review."])
    writer.pages[2].rotate(rotation).cropbox = RectangleObject([20, 200, 500, 780])
    if password:
        writer.encrypt(password)
    return saved(writer, path)


def around(x, y, width, height=12):
    """Give the rectangle of text that is drawn at this point."""
    return x, HEIGHT - y - 3, x + width, HEIGHT - y - 3 + height


def is_in_sight(view, index):
    return all(QRectF(view.viewport().rect()).contains(view.in_viewport(index, mark)) for mark in view.marks[index])


def test_a_citation_is_highlighted_readable_and_in_sight_however_its_page_is_turned(user, tmp_path):
    wide = (
        "The tenant shall keep the yard clear of snow and ice from the first of November until the last day of April."
    )
    turned = [lease(tmp_path / f"{rotation}.pdf", rotation) for rotation in (0, 90, 180, 270)]
    banner = drawn_writer([(40, 50, wide), (1500, 50, "Notes")])
    banner.pages[0].mediabox.right = 1600
    reader = Reader(user, *turned, saved(banner, tmp_path / "wide.pdf"))
    viewer, view = reader.viewer, reader.view
    for path in turned:
        reader.cite(path.name, QUOTE)
        assert viewer.title.text() == path.name
        assert viewer.page_box.value() == 3
        assert print_is_highlighted(view, 2)
        assert is_in_sight(view, 2)
        assert 9 * view.scale > 13
        assert viewer.note.messages == []
    assert viewer.warnings.messages == ["Page 2: no text found (blank, or only a picture)."]
    before = view.page_rectangle(2).width()
    reader.press("Zoom in")
    reader.cite("270.pdf", QUOTE)
    assert view.page_rectangle(2).width() > before * 1.2
    assert print_is_highlighted(view, 2)
    reader.press("Fit the width")
    assert view.page_rectangle(2).width() == pytest.approx(view.viewport().width(), abs=20)
    reader.press("The text that the model reads")
    assert viewer.text.toPlainText() == QUOTE
    assert marked(viewer.text) == [QUOTE]

    reader.cite("wide.pdf", reader.originals.page(reader.document("wide.pdf"), 1).text)
    assert is_in_sight(view, 0)
    assert wide in viewer.note.messages[0]  # since its print is too small where all of it fits
    reader.press("Back")
    assert viewer.title.text() == "270.pdf"
    assert viewer.page_box.value() == 3
    reader.press("Close the document")
    assert not viewer.isVisible()


def test_fields_and_comments_are_drawn_and_a_comment_is_read(user, tmp_path):
    writer = drawn_writer([(40, 50, "Name of the tenant"), (40, 100, "Marked words")])
    field = entries(
        **{key: NameObject(name) for key, name in (("Type", "/Annot"), ("Subtype", "/Widget"), ("FT", "/Tx"))},
        **{key: TextStringObject(text) for key, text in (("T", "Tenant"), ("V", "Wilma"), ("DA", "/Helv 10 Tf 0 g"))},
        Rect=RectangleObject(around(200, 50, 100, 14)),
    )
    writer.root_object[NameObject("/AcroForm")] = entries(
        Fields=ArrayObject([writer.add_annotation(0, field).indirect_reference])
    )
    left, bottom, right, top = box = around(40, 100, 70)
    corners = ArrayObject(map(FloatObject, (left, top, right, top, left, bottom, right, bottom)))
    writer.add_annotation(0, Highlight(rect=box, quad_points=corners, highlight_color="00ff00"))
    writer.add_annotation(0, Text(rect=around(300, 150, 20, 20), text="Ask <b>legal</b> first."))
    reader = Reader(user, saved(writer, tmp_path / "form.pdf"))
    view, note = reader.view, reader.viewer.note
    reader.open("form.pdf")
    assert reader.viewer.text.isHidden()
    assert pixels_of(view, reader.place_of("form.pdf", "Wilma"))[..., 0].min() < 128
    assert (pixels_of(view, reader.place_of("form.pdf", "Marked")) == (0, 255, 0, 255)).all(-1).any()
    sticky = reader.place_of("form.pdf", "Ask")
    assert pixels_of(view, sticky)[..., 2].min() < 128
    for show in (
        lambda: user.qtbot.mouseClick(view.viewport(), LEFT, pos=sticky.center()),
        lambda: reader.choose(view, "Comments", "Comment: Ask"),
        lambda: reader.cite("form.pdf", "Ask <b>legal</b> first."),
    ):
        note.dismiss()
        show()
        assert note.messages == ["Comment: Ask <b>legal</b> first."]


def test_words_are_selected_by_mouse_and_keys_and_are_copied_or_asked_about(user, tmp_path):
    pages = column(40, 300, ["Rent is due monthly.", "Keys stay with the owner."]), [(40, 60, "Pets are welcome.")]
    reader = Reader(user, saved(drawn_writer(*pages), tmp_path / "a.pdf"))
    view, viewer, keys = reader.view, reader.viewer, user.qtbot.keyClick
    reader.open("a.pdf")
    assert reader.window.focusWidget() is view
    assert not viewer.escape()
    due, stay = (reader.place_of("a.pdf", word) for word in ("due", "stay"))
    unselected = pixels_of(view, due)
    reader.drag(stay.center(), due.center())
    assert reader.copied(view).split() == ["due", "monthly.", "Keys", "stay"]
    assert (pixels_of(view, due) != unselected).any()
    user.qtbot.mouseDClick(view.viewport(), LEFT, pos=stay.center())
    reader.choose(view, "Ask about this")
    assert reader.asked == [("a.pdf", 1, "stay")]
    assert viewer.escape()
    assert reader.copied(view) == ""

    keys(view, Key.Key_Right, SHIFT)
    assert reader.copied(view) == "Rent"
    keys(view, Key.Key_Down)
    keys(view, Key.Key_Right)
    keys(view, Key.Key_Down, SHIFT)
    keys(view, Key.Key_Right, SHIFT)
    keys(view, Key.Key_Return, CTRL)
    assert reader.asked[1] == ("a.pdf", 1, "stay with the owner.\nPets are")
    assert view.viewport().rect().contains(reader.place_of("a.pdf", "are welcome"))
    viewer.escape()
    reader.cite("a.pdf", "Rent is due monthly.")
    keys(view, Key.Key_Right, SHIFT)
    assert reader.copied(view) == "Rent is due monthly."
    viewer.toggle_text()
    keys(viewer.text, Key.Key_Right, SHIFT | CTRL)
    keys(viewer.text, Key.Key_Return, CTRL)
    assert reader.asked[2] == ("a.pdf", 1, "Rent ")


def test_the_outline_links_hits_and_page_box_name_a_page_alike_and_lead_back(user, tmp_path, monkeypatch):
    addresses = "https://me@example.org/a?b=1", "file:///etc/hosts", "mailto:a@example.org?attach=/a&subject=Hi"
    links = [(40, 100 + 30 * at, word) for at, word in enumerate(("Inside", "Web", "Local", "Mail"))]
    texts = "Preface on valves.", "Thanks.", "Valves leak.", "Pumps hum.", "Index of parts."
    writer = drawn_writer(links, *([(40, 500, text)] for text in texts))
    writer.set_page_label(0, 2, "/r")
    writer.set_page_label(3, 5, "/D")
    writer.add_outline_item(
        title="Leaks", page_number=3, parent=writer.add_outline_item(title="Preface", page_number=1)
    )
    inside = writer.add_annotation(0, Link(rect=around(40, 100, 40), target_page_index=4, fit=Fit.xyz(0, HEIGHT - 480)))
    inside["/Dest"][0] = writer.pages[4].indirect_reference
    for (x, y, _), address in zip(links[1:], addresses, strict=True):
        writer.add_annotation(0, Link(rect=around(x, y, 40), url=address))
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()))
    reader = Reader(user, saved(writer, tmp_path / "a.pdf"))
    viewer, view, box = reader.viewer, reader.view, reader.viewer.page_box

    def click(word):
        user.qtbot.mouseClick(view.viewport(), LEFT, pos=reader.place_of("a.pdf", word).center())
        user.settle()

    reader.open("a.pdf")
    click("Web")
    assert user.dialog().text().endswith("\nhttps://example.org/a?b=1")
    user.click("Cancel")
    click("Local")
    assert user.dialog() is None
    assert "file:///etc/hosts" in viewer.note.messages[0]
    assert opened == []
    for word in ("Web", "Mail"):
        click(word)
        user.click("Open")
    assert opened == ["https://example.org/a?b=1", "mailto:a@example.org?subject=Hi"]
    click("Inside")
    assert box.value() == 5
    assert viewer.tools.page_label.text() == "(numbered 2) of 6"
    assert 0 < reader.place_of("a.pdf", "Pumps").top() < 50
    viewer.go_back()
    assert box.value() == 1
    reader.choose(view, "Links", "Inside – Go to page 5 (numbered 2)")
    reader.press("Back")
    reader.press("Forward")
    assert 0 < reader.place_of("a.pdf", "Pumps").top() < 50

    reader.type_page("III")
    assert box.value() == 3
    box.selectAll()
    user.qtbot.keyClicks(box, "2")
    assert box.offers.stringList() == ["page 2 (numbered ii)", "page 5 (numbered 2)"]
    for key in (Key.Key_Down, Key.Key_Down, Key.Key_Return):
        user.qtbot.keyClick(box._completer.popup(), key)
    assert box.text() == "5"
    reader.type_page("2")
    reader.type_page("99")
    assert box.text() == "2"
    assert viewer.note.messages == ["There is no page “99”."]

    reader.press("Outline")
    leaks = viewer.outline.topLevelItem(0).child(0)
    assert [leaks.text(0), leaks.text(1)] == ["Leaks", "page 4 (numbered 1)"]
    user.qtbot.mouseClick(viewer.outline.viewport(), LEFT, pos=viewer.outline.visualItemRect(leaks).center())
    assert box.value() == 4
    reader.find("VALVES")
    hits = viewer.hits.model()
    assert [hits.index(row).data() for row in range(hits.rowCount())] == [
        "page 2 (numbered ii): Preface on valves.",
        "page 4 (numbered 1): Valves leak.",
    ]
    assert viewer.found.text() == "2 of 2"
    user.qtbot.keyClick(viewer.find_field, Key.Key_Return)
    assert viewer.found.text() == "1 of 2"
    assert box.value() == 2
    assert is_in_sight(view, 1)
    user.qtbot.mouseClick(viewer.hits.viewport(), LEFT, pos=viewer.hits.visualRect(hits.index(1)).center())
    assert box.value() == 4
    assert viewer.escape()
    assert not viewer.hits.isVisible()
    assert view.marks == {}


def test_only_what_is_in_sight_is_drawn_by_one_other_thread_into_a_bounded_cache(user, tmp_path, monkeypatch):
    drawn, pixels = [], Renderer.pixels
    monkeypatch.setattr(
        Renderer, "pixels", lambda self, tile: drawn.append((threading.current_thread(), tile)) or pixels(self, tile)
    )
    monkeypatch.setattr(tiles, "MOST_BYTES", 1)
    reader = Reader(user, write_pdf(tmp_path / "a.pdf", *(filler(9, seed) for seed in range(30))))
    reader.open("a.pdf")
    reader.type_page("20")
    reader.view.zoom(50)
    user.settle()
    assert {tile.index for _, tile in drawn} <= {0, 1, 19, 20}
    assert max(tile.page_width for _, tile in drawn) > 3 * tiles.SIDE
    assert max(max(tile.width, tile.height) for _, tile in drawn) == tiles.SIDE
    assert {tile.index for tile in reader.view.tiles.images} == {19}
    [thread] = {thread for thread, _ in drawn}
    assert thread is not threading.main_thread()


def test_a_file_is_closed_at_once_though_a_page_is_being_drawn(user, tmp_path, monkeypatch):
    drawing, gate, pixels = threading.Event(), threading.Event(), Renderer.pixels
    monkeypatch.setattr(Renderer, "pixels", lambda *given: drawing.set() or (gate.wait(60) and pixels(*given)))
    reader = Reader(user, lease(tmp_path / "a.pdf"))
    document, citation = reader.document("a.pdf"), reader.citation("a.pdf", QUOTE)
    path = str(reader.window.state._facade.library.copies.path(document.digest))
    reader.viewer.show_citation(citation, [])
    user.wait(drawing.is_set)
    assert path in [file.path for file in psutil.Process().open_files()]
    reader.window.workspace.remove(document)
    assert path not in [file.path for file in psutil.Process().open_files()]
    assert not reader.viewer.isVisible()
    gate.set()
    user.settle()
    assert user.dialog() is None
    with user.qtbot.waitSignal(reader.window.workspace.noticed) as noticed:
        reader.viewer.show_citation(citation, [])
    assert noticed.args == [f"a.pdf has been removed or replaced. Its page 3 said: “{QUOTE}”"]


def test_a_locked_document_asks_for_its_password(user, tmp_path):
    reader = Reader(user, lease(tmp_path / "a.pdf", password="sesame"), password="sesame")
    reader.cite("a.pdf", QUOTE)
    user.click("Cancel")
    assert marked(reader.area.flow) == [QUOTE]
    assert "Its pages need the password, so this is the text that was read." in reader.viewer.warnings.messages
    reader.viewer.put_away()
    reader.cite("a.pdf", QUOTE)
    user.enter("wrong")
    user.settle()
    assert user.dialog().problem.text() == "The password is wrong."
    user.enter("sesame")
    user.settle()
    assert print_is_highlighted(reader.view, 2)


def test_an_attachment_and_a_damaged_file_show_their_text(user, tmp_path):
    writer = pdf_writer(["See the annex."])
    writer.add_attachment("annex.txt", b"The fee is waived.")
    reader = Reader(user, saved(writer, tmp_path / "a.pdf"))
    reader.cite("a.pdf", "The fee is waived.")
    assert reader.area.flow.isVisible()
    assert marked(reader.area.flow) == ["The fee is waived."]
    user.qtbot.keyClick(reader.viewer.page_box, Key.Key_Up)
    assert reader.view.isVisible()
    reader.viewer.put_away()
    reader.window.state._facade.library.copies.path(reader.document("a.pdf").digest).write_bytes(b"%PDF-1.4 cut")
    reader.cite("a.pdf", "See the annex.")
    assert reader.viewer.warnings.messages == ["Its pages cannot be shown, so this is the text that was read."]
    assert marked(reader.area.flow) == ["See the annex."]


def test_a_scan_is_converted_away_from_the_windows_thread_and_highlighted_and_selected(user, tmp_path, monkeypatch):
    gate, convert, quote = threading.Event(), images.as_pdf, "The boiler was serviced in March."
    monkeypatch.setattr(images, "as_pdf", lambda path: gate.wait(60) and convert(path))
    picture_of(column(30, 50, [quote])).save(tmp_path / "scan.png")
    reader = Reader(user, tmp_path / "scan.png")
    reader.viewer.show_citation(reader.citation("scan.png", quote), [])
    user.wait(lambda: marked(reader.area.flow) == [quote])
    assert not reader.view.isVisible()
    gate.set()
    user.settle()
    assert print_is_highlighted(reader.view, 0, slack=14)
    reader.drag(*(reader.place_of("scan.png", word).center() for word in ("boiler", "serviced")))
    assert reader.copied(reader.view) == "boiler was serviced"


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
