import pytest
from PySide6.QtGui import QColor, QGuiApplication, QImage

from preread.export.markers import with_sources
from preread.ui.widgets import theme
from preread.ui.widgets.text_view import TextView
from tests.pdfs import filler, write_pdf


@pytest.fixture
def window(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", filler(20))], context=512, reserve=160)
    user.settle()
    return window


def questions(window):
    return [view.question.toPlainText() for _, view in sorted(window.chat.transcript.views.items())]


def test_stop_continue_and_copy(user, window, brake):
    user.ask("Who?")
    whole = window.conversation.turns[0].answer
    window.menus.new_chat_action.trigger()
    brake.after = 6
    user.type_question("Who?")
    user.wait(brake.holding.is_set)
    user.click("Stop")
    view = user.answer()
    assert 0 < len(window.conversation.turns[0].answer) < len(whole)
    assert view.footer.text().startswith("Stopped")
    brake.after = None
    user.click("Continue")
    user.click("Copy", within=user.answer())
    assert window.conversation.turns[0].answer.startswith(whole)
    assert QGuiApplication.clipboard().text() == with_sources(window.conversation.turns[0])
    assert questions(window) == ["Who?"]


def test_a_question_without_an_answer_goes_back_to_the_composer(user, window, brake):
    brake.after = 0
    user.type_question("Who?")
    user.click("Stop")
    user.settle()
    assert window.chat.composer.field.toPlainText() == "Who?"
    assert window.chats.list.rows == []
    assert user.problems() == []
    brake.after = None
    user.type_question("x" * 600)
    user.settle()
    assert "does not fit" in user.problems()[0]
    assert window.chat.composer.field.toPlainText() == "x" * 600


def test_edit_search_reopen_and_delete(user, window):
    user.ask("First <b>question?")
    user.click("Edit question", within=user.ask("Second?"))
    assert window.chat.composer.field.toPlainText() == "Second?"
    user.ask("Second, again?")
    assert questions(window) == ["First <b>question?", "Second, again?"]
    user.click("Edit question", within=window.chat.transcript.views[0])
    user.ask("A branch?")
    assert questions(window) == ["A branch?"]
    assert len(window.chats.list.rows) == 2
    window.chats.search.setText("AGAIN")
    assert [row.title for row in window.chats.list.rows] == ["First <b>question?"]
    window.chats.list.setCurrentRow(0)
    user.wait(lambda: questions(window) == ["First <b>question?", "Second, again?"])
    window.chats.delete_action.trigger()
    window.chats.search.clear()
    assert [row.title for row in window.chats.list.rows] == ["A branch?"]
    assert questions(window) == []


def test_a_chat_that_outgrows_its_room_says_so(user, window):
    views = [user.ask(f"Question {number}?") for number in range(3)]
    assert not views[0].dropped.isVisible()
    assert "no longer sees this chat's first 2 turns" in views[2].dropped.text()
    assert views[2].dropped.isVisible()


def test_instructions_are_edited_without_prefilling_again(user, window):
    window.menus.instructions_action.trigger()
    user.enter("Be brief.")
    user.ask("Who?")
    assert window.workspace.current.instructions == "Be brief."
    assert window.conversation.turns[0].stats.cached_tokens == user.tokens()


def test_a_question_goes_ahead_of_another_collections_prefill(user, window, brake, tmp_path):
    first = window.workspace.current_id
    window.workspace.create_collection("other")
    brake.after = 0
    user.drop(write_pdf(tmp_path / "b.pdf", filler(200, 1)))
    user.wait(lambda: brake.holding.is_set() and window.workspace.prefills.progress)
    window.workspace.select(first)
    order = []
    window.model.happened.connect(lambda event: order.append(type(event).__name__))
    user.type_question("Who?")
    brake.after = None
    user.settle()
    assert order[: order.index("Answered")].count("Prefilling") == 1  # the chunk in hand
    assert "Prefilling" in order[order.index("Answered") :]
    assert [window.workspace.prefills.unsaved(each) for each in window.workspace.prefills.plans] == [[], []]


def test_markdown_is_shown_and_loads_nothing(qtbot, tmp_path):
    image = QImage(300, 300, QImage.Format.Format_RGB32)
    image.fill(QColor("red"))
    image.save(str(tmp_path / "secret.png"))
    view = TextView("Answer")
    qtbot.addWidget(view)
    view.show_markdown(f"**Use** List<int> here ![x]({tmp_path / 'secret.png'})\n\n- one")
    view.show()
    assert view.toPlainText().startswith("Use List<int> here")
    assert "<li" in view.toHtml()
    assert view.height() < 150


def test_light_and_dark(user, window):
    window.menus.show_settings()
    box = user.dialog().appearance
    try:
        for name, is_dark in (("Dark", True), ("Light", False)):
            box.setCurrentText(name)
            assert theme.is_dark() == is_dark
            assert (window.chat.grab().toImage().pixelColor(3, 3).lightness() < 128) == is_dark
    finally:
        box.setCurrentText("As the system")
