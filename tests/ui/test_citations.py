from unicodedata import normalize
from zipfile import ZipFile

import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QTextCursor

from preread.library.evidence import Calculation, Citation, Claim, Evidence, Verdict
from tests.pdfs import filler, write_pdf

QUOTE = "The “deposit” is <b>900</b> euros."
ANSWER = "It is **900** euros. Cats fly. [1](cite:0/0)"


@pytest.fixture
def window(user, tiny, tmp_path):
    """Its chat's answer cites page 3."""
    lease = write_pdf(tmp_path / "lease.pdf", filler(20), filler(20, 1), QUOTE, "A rent review.")
    window = user.start(tiny(), [lease], context=1024)
    user.settle()
    user.ask("Deposit?")
    claims = Claim(0, 20, Verdict.CITED, (cited(window, 3, QUOTE),)), Claim(21, 30, Verdict.UNSUPPORTED)
    user.rewrite_answer(ANSWER, Evidence(4, 4, claims))
    return window


def cited(window, page, quote):
    return Citation(window.workspace.documents[0].digest, "lease.pdf", page, str(page), quote, 0)


def at(view, text):
    cursor = view.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 1)
    return cursor


def click(user, view, text):
    user.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.cursorRect(at(view, text)).center())


def words(view):
    return " ".join(view.toPlainText().split())


def test_a_number_shows_its_quote_opens_its_page_and_cannot_be_forged(user, window):
    view, viewer = user.last_view(), window.viewer
    assert words(view.answer) == "It is 900 euros. 1 Cats fly. ? no support found [1](cite:0/0)"
    assert "lease.pdf, page 3:\n“The “deposit” is &lt;b&gt;900" in at(view.answer, " 1 ").charFormat().toolTip()
    assert view.footer.text().endswith("Read 4 of 4 pages")
    click(user, view.answer, "[1]")
    assert not viewer.isVisible()

    def by_keys():
        view.answer.moveCursor(QTextCursor.MoveOperation.Start)
        for key in (Qt.Key.Key_Tab, Qt.Key.Key_Return):
            user.qtbot.keyClick(view.answer, key)

    def by_the_list():
        sources = view.sources.list
        assert sources.item(0).text() == f"1  lease.pdf, page 3: “{QUOTE}”"
        place = sources.visualItemRect(sources.item(0)).center()
        user.qtbot.mouseClick(sources.viewport(), Qt.MouseButton.LeftButton, pos=place)

    for way in (lambda: click(user, view.answer, " 1 "), by_keys, by_the_list):
        way()
        user.wait(lambda: viewer.isVisible() and viewer.page_box.text() == "3")
        viewer.put_away()
        user.qtbot.wait(20)
    window.workspace.remove(window.workspace.documents[0])
    click(user, view.answer, " 1 ")
    assert QUOTE in window.chat.notices.messages[-1]


def test_the_working_of_a_calculation_folds_away_and_its_doubt_does_not(user, window):
    text = "**1,000** = 900 + 100\n\n- 900: Deposit\n- 100: Review\n\nAnother says more."
    first, second = cited(window, 3, QUOTE), cited(window, 4, "A rent review.")

    def claim(words, *citations):
        start = text.index(words)
        return Claim(start, start + len(words), Verdict.CITED if citations else Verdict.UNSUPPORTED, citations)

    claims = claim(text[:21]), claim("900: Deposit", first), claim("100: Review", second), claim("more.", second)
    user.rewrite_answer(text, Evidence(4, 4, claims, calculations=(Calculation("900 + 100", 1000),)))
    view = user.last_view()
    assert words(view.answer) == "1,000 ? no support found Another says more. 2"
    assert not view.steps.isVisible()
    user.press("Return", on=view.working.toggle)
    assert view.steps.isVisible()
    assert words(view.steps) == "1,000 = 900 + 100 900: Deposit 1 100: Review 2"


def test_copy_and_export_keep_the_citations(user, window, tmp_path):
    user.click("Copy")
    texts = [QGuiApplication.clipboard().text()]
    for name in ("chat.md", "chat.pdf"):
        user.click("Export the chat…")
        user.choose_file(tmp_path / name)
    texts += [(tmp_path / "chat.md").read_text("utf-8"), PdfReader(tmp_path / "chat.pdf").pages[0].extract_text()]
    for text in (" ".join(normalize("NFKC", text).replace("\\", "").split()) for text in texts):
        assert "euros. [S1] Cats fly. [no support found]" in text
        assert f"[S1] lease.pdf, page 3: “{QUOTE}”" in text
    user.ask("Another question?")
    user.click("Export this answer…", within=window.chat.transcript.views[0])
    user.choose_file(tmp_path / "memo")
    with ZipFile(tmp_path / "memo.docx") as memo:
        assert "lease.pdf, page 3" in memo.read("word/footnotes.xml").decode()
        assert "Another question?" not in memo.read("word/document.xml").decode()
    assert window.chat.notices.messages[-1] == f"Exported to {tmp_path / 'memo.docx'}."
