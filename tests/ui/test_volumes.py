import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from preread.backends.local.backend import LocalBackend
from preread.backends.local.profile import Profile
from preread.events import Loading, Prefilling
from preread.ui.memory import part_sizes
from preread.ui.state.model_control import State
from tests.pdfs import filler, write_pdf

NAMES = ["boiler", "lease", "crane", "violin"]


@pytest.fixture
def files(tmp_path):
    return [write_pdf(tmp_path / "in" / f"{name}.pdf", filler(80, n), f"The {name}.") for n, name in enumerate(NAMES)]


@pytest.fixture
def window(user, tiny, files):
    window = user.start(tiny(), files, context=1024, reserve=256)
    user.settle()
    return window


def test_the_plan_shows_before_the_work_and_a_question_goes_first(user, tiny, files, brake):
    window = user.start(tiny(), context=1024)
    user.settle()
    brake.after = 0
    user.drop(*files)
    user.wait(lambda: brake.holding.is_set() and window.workspace.prefills.progress)
    assert window.memory.volumes.text().startswith(f"{user.tokens():,} tokens in 4 volumes")
    assert "Reading it all: about" in window.memory.disk.text()
    assert window.chat.activity.text.text().endswith("Now at boiler.pdf")
    assert window.memory.answer.text() == "Fits, in 4 parts"
    order = []
    window.model.happened.connect(
        lambda e: order.append(e.document.name if hasattr(e, "document") else type(e).__name__)
    )
    user.type_question("Where is the violin?")
    brake.after = None
    user.settle()
    assert [name for name in dict.fromkeys(order) if name.endswith(("pdf", "Answered"))] == [
        *("boiler.pdf", "violin.pdf", "Answered", "lease.pdf", "crane.pdf")
    ]
    assert {user.rows()[path.name] for path in files} == {"Ready · 2 pages"}
    assert window.memory.measured["cache"].text() == window.memory.estimated["cache"].text()


def test_a_pause_survives_a_restart_and_a_question(user, tiny, files, brake):
    window = user.start(tiny(), context=1024)
    user.settle()
    brake.after = 0
    user.drop(*files)
    user.wait(lambda: brake.holding.is_set() and window.workspace.prefills.progress)
    user.click("Pause")
    user.settle()
    brake.after = None
    window = user.start()
    user.settle()
    user.ask("Where is the crane?")
    user.settle()
    assert [path.name for path in files if user.rows()[path.name].startswith("Ready")] == ["crane.pdf"]
    assert "paused at 2 of 8 pages" in window.chat.activity.text.text()
    user.click("Resume")
    user.settle()
    assert not window.chat.activity.isVisible()


def test_one_click_consults_every_volume(user, window):
    view = user.ask("Where is the crane?")
    assert "Read 2 of 8 pages (crane.pdf, pages 1-2)" in view.footer.toolTip()
    user.click("Read all pages")
    view = user.answer()
    assert "Read 8 of 8 pages" in view.footer.text()
    assert not view.all_button.isVisible()
    assert len(window.conversation.turns) == 1


def test_ticks_choose_what_is_asked(user, window):
    rows = window.collections.list
    window.collections.tick_none_action.trigger()
    assert window.chat.composer.field.placeholderText() == "Tick a document to ask"
    user.qtbot.mouseClick(
        rows.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(15, rows.visualItemRect(rows.item(2)).center().y())
    )
    assert "Read 2 of 2 pages (lease.pdf, pages 1-2)" in user.ask("Where is the crane?").footer.toolTip()
    rows.setCurrentRow(1)
    user.qtbot.keyClick(rows, Qt.Key.Key_Space)
    assert user.start().workspace.ticked == {1, 2}


def test_ask_each_shows_the_cost_fills_the_table_and_keeps_it(user, window, tmp_path):
    user.drop(write_pdf(tmp_path / "note.pdf", "A note."))
    user.settle()
    user.click("Ask each")
    page = window.chat.table
    page.field.setPlainText("Who?\n\nWhy?")
    user.click("Ask each")
    assert not page.isVisible()
    user.click("Ask each")
    user.settle()
    assert "Each of the 5 documents is asked alone. Reading them for that takes about" in page.cost.text()
    page.list_saved()
    page.lists.actions()[-1].trigger()
    user.enter("Mine")
    user.click("Fill the table")
    user.settle()
    page.exports.actions()[1].trigger()
    dialog = window.findChild(QFileDialog)
    dialog.hide()
    dialog.selectFile(str(tmp_path / "t.csv"))
    dialog.accept()
    user.settle()
    assert (tmp_path / "t.csv").read_text("utf-8-sig").startswith("Document,Who?,Why?\nboiler.pdf,")

    window = user.start()
    user.settle()
    user.click("Ask each")
    user.settle()
    page, cells = window.chat.table, window.chat.table.view.model()
    assert page.field.toPlainText() == "Who?\nWhy?"
    assert page.ask_button.text() == "Ask again"
    assert all(cells.index(row, column).data() for row in range(5) for column in range(3))
    page.field.clear()
    page.list_saved()
    page.lists.actions()[0].trigger()
    assert window.table.questions == ["Who?", "Why?"]
    assert user.problems() == []


def test_the_table_never_mixes_two_models_answers(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "One.")], reserve=256)
    user.settle()
    first, table = window.model.options, window.table
    table.show(True)
    window.chat.table.field.setPlainText("Who?")
    table.ask()
    user.settle()
    [cell] = table.cells.values()
    window.model.use(replace(first, model=str(tiny(seed=1))))
    user.settle()
    assert list(table.cells.values()) == [cell]
    assert "answers below are of another model" in window.chat.table.cost.text()
    window.chat.table.field.setPlainText("Why?")
    table.ask()
    user.settle()
    window.chat.table.field.setPlainText("Who?\nWhy?")
    assert [question for _, question in table.cells] == ["Why?"]
    assert "Not shown: 1 answer of another model" in window.chat.table.cost.text()
    window.model.use(first)
    user.settle()
    assert list(table.cells.values()) == [cell]


def test_the_storage_page_moves_and_clears(user, window, tmp_path):
    window.menus.show_storage()
    page = user.dialog()
    assert page.table.topLevelItem(0).text(0) == "in"
    assert page.table.topLevelItem(0).text(1).startswith("llama")
    page.limit.setValue(3)
    user.click("Set")
    user.settle()
    assert "of at most 3 GiB" in page.summary.text()
    page.move_to(tmp_path / "absent")
    user.settle()
    assert "not a folder" in page.problem.text()
    page.move_to(tmp_path / "in")
    user.settle()
    assert len(list((tmp_path / "in").rglob("*.safetensors"))) == 4
    user.click("Clear all…")
    user.click("Clear")
    user.settle()
    assert page.table.topLevelItemCount() == 0
    assert page.prepared.text().startswith("The models' prepared weights take another")
    page.prepared_button.click()
    user.click("Delete")
    user.settle()
    assert not page.prepared.isVisible()
    assert list(tmp_path.rglob("*.safetensors")) == []
    assert user.rows()["crane.pdf"].startswith("Not read yet")


def test_a_long_chat_makes_views_only_of_its_last_turns(user, window):
    user.ask("Where is the crane?")
    turn = window.conversation.turns[0]
    chat = window.state._facade.library.chats.create(1, [replace(turn, question=f"Question {n}") for n in range(500)])
    window.conversation.open(chat)
    assert 499 in window.chat.transcript.views
    user.wait(lambda: sorted(window.chat.transcript.views) == list(range(480, 500)))
    user.click("Show earlier turns")
    user.wait(lambda: len(window.chat.transcript.views) == 40)


def test_the_search_box_lists_passages_and_opens_their_pages(user, window):
    box, hits = window.chat.search_box, window.chat.hits
    user.qtbot.keyClicks(box, "violins")
    user.wait(hits.list.count)
    assert hits.isVisible()
    assert hits.list.item(0).text() == "violin.pdf, page 2\nThe violin."
    user.qtbot.mouseClick(hits.list.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(20, 12))
    user.wait(window.viewer.isVisible)
    window.workspace.remove(window.workspace.documents[3])
    assert hits.list.count() == 0
    assert box.text() == ""
    assert window.chat.composer.isVisible()


def test_the_answer_names_its_scope_and_one_click_widens_it(user, window):
    view = user.ask("What does lease.pdf say of the crane?")
    assert view.understood.text() == "Asked of lease.pdf"
    assert "Read 2 of 8 pages" in view.footer.text()
    user.click("Ask all documents")
    view = user.answer()
    assert "crane.pdf" in view.footer.toolTip()
    assert not view.widen_button.isVisible()


@pytest.mark.parametrize("choice", ["Go on", "Cancel"])
def test_a_long_job_is_put_to_the_user_first(user, window, monkeypatch, choice):
    monkeypatch.setattr(LocalBackend, "seconds", lambda *_: 600)
    user.type_question("Where is the crane?")
    user.wait(user.dialog)
    assert "reads 2 pages, and takes about 10 min" in user.dialog().text()
    assert window.conversation.turns == []
    user.click(choice)
    user.settle()
    assert len(window.conversation.turns) == (choice == "Go on")
    assert window.chat.composer.field.toPlainText() == ("" if choice == "Go on" else "Where is the crane?")


def test_quotes_show_as_they_come_and_stop_composes_from_them(user, window, monkeypatch):
    opening, go_on, opened = LocalBackend.open, threading.Event(), []

    def open_slowly(*arguments):
        opened.append(arguments)
        go_on.wait(60 * (len(opened) == 2))
        return opening(*arguments)

    monkeypatch.setattr(LocalBackend, "open", open_slowly)
    window.conversation.ask("Where is the crane?", everything=True)
    user.wait(lambda: "(2 of 4)" in user.last_view().footer.text())
    assert "crane.pdf, page 2: The crane." in user.last_view().quotes.text()
    user.click("Stop")
    go_on.set()
    view = user.answer()
    assert view.footer.text().startswith("Stopped · Read 2 of 8 pages")
    assert window.conversation.turns[0].answer_ids
    user.click("Continue")
    assert "Read 8 of 8 pages" in user.answer().footer.text()


def test_smaller_parts_are_offered_for_a_long_wait_and_settings_goes_back(user, tiny, files, brake, monkeypatch):
    monkeypatch.setattr(part_sizes, "_CONTEXTS", (2048, 1024))
    window = user.start(tiny(), files[:2])
    user.settle()
    assert not window.memory.sooner_button.isVisible()
    monkeypatch.setattr(Profile, "prefill_rate", lambda profile, settings: profile.shape.prefill_flops(0, 1))
    brake.after = 0
    user.drop(*files[2:])
    user.wait(window.memory.sooner_button.isVisible)
    user.click("Answer sooner…")
    assert "In this collection a part then takes about" in user.dialog().text()
    user.click("Cancel")
    assert window.model.options.context is None
    user.click("Answer sooner…")
    events = []
    window.model.happened.connect(events.append)
    window.model.model_opened.connect(lambda: events.append(window.model.state))
    user.click("Change the parts")
    brake.after = None
    user.settle()
    assert State.READY in events
    assert any(isinstance(event, Prefilling) for event in events)
    assert not any(isinstance(event, Loading) for event in events)  # an unloading would stop the window
    assert window.memory.answer.text() == "Fits, in 4 parts"
    window = user.start()
    user.settle()
    window.menus.show_settings()
    box = user.dialog().parts
    assert box.currentData().context == 1024
    for verb, context in (("Cancel", 1024), ("Change the parts", None)):
        box.setCurrentIndex(0)
        box.activated.emit(0)
        user.click(verb)
        user.settle()
        assert box.currentData().context == window.model.options.context == context
    assert window.memory.answer.text().startswith("Fits. Room for")
