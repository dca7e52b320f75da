from preread.shipped import resource
from preread.ui.state.model_control import State
from tests.pdfs import write_pdf


def test_a_question_waits_for_the_start_and_no_read_document_is_called_unread(user, tiny, tmp_path):
    user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "The text.")], context=1024)
    user.settle()
    window, states = user.launch(), set()
    window.workspace.progressed.connect(lambda: states.add(user.rows()["a.pdf"]))
    assert window.model.state is State.STARTING
    assert user.rows()["a.pdf"] == "1 page"
    user.type_question("Never mind?")
    user.click("Stop")
    assert window.chat.composer.field.toPlainText() == "Never mind?"
    user.type_question("Who?")
    assert "as soon as the model is ready" in user.last_view().footer.text()
    user.answer()
    assert [turn.question for turn in window.conversation.turns] == ["Who?"]
    assert states - {"1 page"} == {"Ready · 1 page"}


def test_a_question_goes_back_where_no_model_starts(user, tiny, tmp_path):
    user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "The text.")])
    user.settle()
    window = user.launch(tmp_path / "gone")
    user.type_question("Who?")
    user.wait(lambda: window.model.state is State.NO_MODEL)
    assert window.conversation.pending is None
    assert window.chat.composer.field.toPlainText() == "Who?"


def test_an_overview_gives_way_to_a_question_and_its_own_questions_can_be_asked(user, smol, brake):
    window = user.start(smol, [resource("sample.pdf")])
    user.settle()
    page, overviews = window.chat.new_chat, window.state.overviews
    brake.after = 0
    overviews.set_wanted(True)
    user.wait(brake.holding.is_set)
    assert page.state.text().startswith("Writing an overview")
    user.type_question("Where is the service centre?")
    user.wait(lambda: window.conversation.pending.documents_ready)  # and the brake is still on
    brake.after = None
    assert "Rotterdam" in user.answer().answer.toPlainText()
    assert not overviews.is_running
    window.menus.new_chat_action.trigger()
    user.wait(page.questions[0].isVisible)
    assert "Heron" in page.text.toPlainText()
    user.click(offered := page.questions[0].words.text())
    user.answer()
    [turn] = window.conversation.turns
    assert turn.question == offered
    assert overviews.shown.questions[0].citations[0].page in [citation.page for citation in turn.evidence.support]
    assert user.problems() == []
