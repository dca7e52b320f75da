from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pytest
from pypdf import PdfReader
from pypdf.generic import RectangleObject
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage, QTextCursor

from preread.library.evidence import Citation, Claim, Evidence, Verdict
from preread.ui.viewer.page_view import HIGHLIGHT
from tests.pdfs import filler, pdf_writer

QUOTE = "The “deposit” is 900 euros."
ANSWER = "It is **900** euros. Cats fly. [lease, p. 1](cite:0/0)"


@pytest.fixture
def cited(user, tiny, tmp_path):
    """Give a function that starts a chat whose answer cites the only text of page 3."""

    def start(rotation=0, password=None):
        writer = pdf_writer([filler(20), filler(20, 1), "\n" * 3 + QUOTE, "A rent review."])
        writer.pages[2].rotate(rotation).cropbox = RectangleObject([20, 200, 500, 780])
        if password:
            writer.encrypt(password)
        writer.write(tmp_path / "lease.pdf")
        window = user.start(tiny(), [tmp_path / "lease.pdf"], context=1024)
        if password:
            user.wait(user.dialog)
            user.enter(password)
        user.settle()
        user.ask("Deposit?")
        citation = Citation(window.workspace.documents[0].digest, "lease.pdf", 3, "3", QUOTE, 0)
        claims = Claim(0, 20, Verdict.CITED, (citation,)), Claim(21, 30, Verdict.UNSUPPORTED)
        turn = replace(window.conversation.turns[0], answer=ANSWER, evidence=Evidence(4, 4, claims))
        window.state._facade.library.chats.save_turn(window.conversation.chat_id, turn, 0)
        window.conversation.open(window.conversation.chat_id)
        user.qtbot.wait(20)
        return window

    return start


def click(user, text):
    view = user.last_view().answer
    cursor = view.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 2)
    user.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.cursorRect(cursor).center())


def print_is_highlighted(view, page, slack=4):
    """Tell by the pixels whether the page's ink and the highlight cover the same place."""
    area = view.page_rectangle(page).toRect().adjusted(2, 2, -2, -2) & view.viewport().rect()
    image = view.viewport().grab(area).toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    masks = pixels[..., 0] < 200, (pixels == HIGHLIGHT.getRgb()).all(-1)
    if not all(mask.any() for mask in masks):
        return False
    ink, mark = (np.array([np.argwhere(mask).min(0), np.argwhere(mask).max(0)]) for mask in masks)
    return np.abs(ink - mark).max() <= slack


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_click_opens_the_page_with_the_passage_highlighted(user, cited, rotation):
    window = cited(rotation)
    viewer = window.viewer
    click(user, "lease, p. 3")
    assert viewer.isVisible()
    assert viewer.page_box.value() == 3
    assert viewer.title.text() == "lease.pdf"
    user.wait(lambda: print_is_highlighted(viewer.view, 2))
    assert not window.memory.bar.visibleRegion().isEmpty()
    before = viewer.view.page_rectangle(2).width()
    user.click("+")
    click(user, "lease, p. 3")
    assert viewer.view.page_rectangle(2).width() > before * 1.2
    user.wait(lambda: print_is_highlighted(viewer.view, 2))


def test_markers_cannot_be_forged_and_the_viewer_finds_and_closes(user, cited):
    window = cited()
    viewer, shown = window.viewer, user.last_view().answer.toPlainText()
    assert shown.split() == "It is 900 euros. lease, p. 3 Cats fly. no support found [lease, p. 1](cite:0/0)".split()  # noqa: SIM905
    assert "Read 4 of 4 pages" in user.last_view().figures.text()
    click(user, "lease, p. 1")
    assert not viewer.isVisible()
    user.last_view().answer.moveCursor(QTextCursor.MoveOperation.Start)
    for key in (Qt.Key.Key_Tab, Qt.Key.Key_Return):
        user.qtbot.keyClick(user.last_view().answer, key)
    assert viewer.isVisible()
    viewer.page_box.setValue(1)
    assert viewer.view.page_rectangle(0).top() >= 0
    viewer.find_field.setText("rent review")
    user.wait(lambda: viewer.found.text() == "1 of 1")
    assert viewer.view.page_rectangle(3).intersects(viewer.view.viewport().rect())
    window.workspace.remove(window.workspace.documents[0])
    assert not viewer.isVisible()
    click(user, "lease, p. 3")
    assert "has been removed or replaced" in window.chat.notices.messages[-1]
    assert QUOTE in window.chat.notices.messages[-1]


def test_a_locked_document_asks_for_its_password(user, cited):
    window = cited(password="sesame")
    click(user, "lease, p. 3")
    user.enter("wrong")
    assert user.dialog().problem.text() == "The password is wrong."
    user.enter("sesame")
    user.wait(lambda: window.viewer.isVisible() and print_is_highlighted(window.viewer.view, 2))


def test_copy_and_export_keep_the_citations(user, cited, tmp_path):
    window = cited()
    user.click("Copy")
    texts = [QGuiApplication.clipboard().text()]
    for action, name in zip(window.menus.export_actions, ("chat.md", "chat.pdf"), strict=True):
        action.trigger()
        user.dialog().selectFile(str(tmp_path / name))
        user.dialog().accept()
    texts += [(tmp_path / "chat.md").read_text("utf-8"), PdfReader(tmp_path / "chat.pdf").pages[0].extract_text()]
    for text in (" ".join(normalize("NFKC", text).split()) for text in texts):
        assert "euros. [1] Cats fly. [no support found]" in text
        assert f"[1] lease.pdf, page 3: “{QUOTE}”" in text
