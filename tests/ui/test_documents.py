import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QFileDialog

from preread.ui.dialogs.backups import choose_backup, choose_restore
from tests.pdfs import filler, pdf_writer, write_pdf


@pytest.fixture
def window(user, tiny):
    window = user.start(tiny())
    user.settle()
    return window


def segments(user):
    return list((user.data_dir / "segments").iterdir())


def test_every_part_of_the_window_takes_a_drop(user, window, tmp_path):
    user.drop(write_pdf(tmp_path / "papers" / "deep" / "0.pdf", "zero").parents[1])
    user.settle()
    parts = [window.chat.search_box, window.chat.pages, window.chat.composer.field, window.status]
    for number, part in enumerate(parts, start=1):
        user.drop(write_pdf(tmp_path / f"{number}.pdf", str(number)), on=part)
    user.settle()
    assert user.rows() == {"papers": "5 documents"} | {f"{number}.pdf": "Ready · 1 page" for number in range(5)}
    assert window.chat.composer.field.toPlainText() == ""
    assert window.chat.search_box.text() == ""


def test_a_drop_on_the_sidebar_makes_a_collection_or_adds_to_the_one_under_it(user, window, tmp_path):
    rows = window.collections.list
    for part in (window.chats.search, rows):
        user.drop(write_pdf(tmp_path / "lease.pdf", "one"), on=part, at=part.rect().bottomLeft() + QPoint(40, -4))
        user.settle()
    assert list(user.rows()) == ["lease", "lease (2)", "lease.pdf"]
    user.drop(write_pdf(tmp_path / "letter.pdf", "two"), on=rows, at=rows.visualItemRect(rows.item(0)).center())
    user.settle()
    assert list(user.rows()) == ["lease", "lease.pdf", "letter.pdf", "lease (2)"]


def test_files_come_by_argument_and_by_dialog(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "lease.pdf", "one", "")])
    window.menus.add_action.trigger()
    dialog = window.findChild(QFileDialog)
    dialog.hide()
    dialog.selectFile(str(write_pdf(tmp_path / "letter.pdf", "two")))
    dialog.accept()
    user.settle()
    assert user.rows() == {
        "lease": "2 documents",
        "lease.pdf": "Ready · text on 1 of 2 pages · 1 warning",
        "letter.pdf": "Ready · 1 page",
    }


def test_bad_files_are_named_and_the_rest_goes_on(user, window, tmp_path):
    (tmp_path / "<b>empty.pdf").touch()
    locked = pdf_writer(["secret"])
    locked.encrypt("sesame")
    locked.write(tmp_path / "locked.pdf")
    user.drop(tmp_path / "<b>empty.pdf", tmp_path / "locked.pdf", write_pdf(tmp_path / "good.pdf", "text"))
    user.settle()
    assert user.problems() == ["<b>empty.pdf was not added: the file is empty."]
    for password in ("wrong", "sesame"):
        user.enter(password)
        user.settle()
    assert list(user.rows())[1:] == ["good.pdf", "locked.pdf"]


def test_the_panel_shows_a_drop_at_once_even_while_the_model_is_busy(user, window, brake, tmp_path):
    brake.after = 0
    user.drop(write_pdf(tmp_path / "a.pdf", filler(100)))
    user.wait(brake.holding.is_set)
    first = user.tokens()
    assert window.memory.tokens.text() == f"{first:,} of 8,192 tokens"
    user.drop(write_pdf(tmp_path / "b.pdf", filler(200)))
    user.wait(lambda: user.tokens() > first)
    tokens, panel = user.tokens(), window.memory
    assert f"2 × 2 layers × 2 KV heads × 64 head size × {tokens:,} tokens × 2 bytes" in panel.formula.text()
    assert dict(panel.bar.parts)["cache"] == tokens * 1024
    assert panel.heading.text() == "Memory (RAM)"
    assert panel.measured["cache"].text() == "–"
    assert segments(user) == []
    brake.after = None
    user.settle()
    assert panel.measured["cache"].text() == panel.estimated["cache"].text()
    assert panel.disk.text() == f"On disk: {panel.measured['cache'].text()}"
    assert "on the CPU, because" in window.status.text()


@pytest.mark.parametrize("interruption", ["pause", "close"])
def test_an_interrupted_prefill_keeps_its_segments_and_goes_on(user, window, brake, tmp_path, interruption):
    brake.after = 5
    user.drop(write_pdf(tmp_path / "a.pdf", filler(400)))
    user.wait(lambda: user.tokens() and f"{128_000 // user.tokens()}% done" in window.chat.activity.text.text())
    assert "left" in window.chat.activity.text.text()
    assert user.rows()["a.pdf"].startswith("Reading, ")
    if interruption == "pause":
        user.click("Pause")
        user.settle()
        window = user.start()
        user.settle()
        assert user.rows()["a.pdf"].startswith("Not read yet")
    else:
        window.close()
        assert window.model.worker.jobs.is_idle()
    assert len(segments(user)) == 1
    brake.after = None
    if interruption == "pause":
        user.click("Resume")
    else:
        window = user.start()
    user.settle()
    assert window.workspace.prefills.prepared.prefilled_tokens == user.tokens() - 1024
    assert user.rows()["a.pdf"] == "Ready · 1 page"
    assert user.problems() == []


def test_collections_and_documents_are_made_renamed_and_removed(user, window, tmp_path):
    user.drop(*(write_pdf(tmp_path / "case" / name, name) for name in ("a.pdf", "b.pdf")))
    user.settle()
    before, collections = segments(user), window.collections
    collections.list.setCurrentRow(1)
    collections.rename_action.trigger()
    user.enter("b.pdf")
    assert "already has" in user.dialog().problem.text()
    user.enter("Lease")
    user.click("New collection", within=collections)
    user.enter("Second")
    assert user.rows() == {"case": "2 documents", "Second": "0 documents"}
    collections.list.setCurrentRow(0)
    user.settle()
    assert list(user.rows()) == ["case", "Lease", "b.pdf", "Second"]
    assert segments(user) == before
    for row, left, files in ((1, ["case", "b.pdf", "Second"], 1), (0, ["Second"], 0)):
        collections.list.setCurrentRow(row)
        collections.remove_action.trigger()
        user.click("Remove")
        user.let_erase()
        assert list(user.rows()) == left
        assert len(segments(user)) == files
    assert user.problems() == []


def test_removing_a_collection_while_it_is_prefilled_leaves_nothing(user, window, brake, tmp_path):
    brake.after = 5
    user.drop(write_pdf(tmp_path / "a.pdf", filler(400)))
    user.wait(brake.holding.is_set)
    window.collections.remove_action.trigger()
    user.click("Remove")
    user.let_erase()
    assert user.rows() == {}
    assert segments(user) == []
    assert user.problems() == []
    assert window.chat.pages.currentWidget() is window.chat.welcome


@pytest.mark.parametrize("with_chats", [True, False])
def test_the_user_is_asked_about_chats_that_quote_a_removed_document(user, tiny, tmp_path, with_chats):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")], context=1024)
    user.settle()
    user.ask("Who?")
    window.collections.list.setCurrentRow(1)
    window.collections.remove_action.trigger()
    assert user.dialog().checkBox().text() == "Also delete 1 chat with words from it"
    assert not user.dialog().checkBox().isChecked()
    user.dialog().checkBox().setChecked(with_chats)
    user.click("Remove")
    chats_left = 0 if with_chats else 1
    assert len(window.chats.list.rows) == chats_left
    user.let_erase()
    assert len(window.chats.list.rows) == chats_left
    assert len(window.conversation.turns) == chats_left


def test_a_lost_database_and_a_backup_both_bring_the_documents_back(user, window, tmp_path):
    def choose(start, path):
        start(window, window.state)
        user.choose_file(path)

    user.drop(write_pdf(tmp_path / "a.pdf", "text"))
    user.settle()
    choose(choose_backup, tmp_path / "b.preread")
    assert window.chat.notices.messages[0].startswith("Backed up 1 document")
    model = window.model.options.model
    window.close()
    (user.data_dir / "library.sqlite3").write_bytes(b"garbage" * 99)
    window = user.start(model)
    user.settle()
    assert user.rows()["a.pdf"] == "Ready · 1 page"
    assert "was damaged" in user.problems()[0]
    user.data_dir = tmp_path / "elsewhere"
    window = user.start(model)
    choose(choose_restore, tmp_path / "b.preread")
    user.wait(lambda: user.rows().get("a.pdf") == "Ready · 1 page")
    assert window.chat.notices.messages == ["Restored: a."]
    assert user.dialog() is None
