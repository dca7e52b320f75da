from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from preread.library.settings import THINK
from preread.models.entailment import DEFAULT_VERIFIER
from tests.pdfs import write_pdf

CLAUSE = "Smoking is forbidden in all rooms."


def test_a_pasted_text_is_checked_and_a_contradiction_opens_its_page(user, tiny, tmp_path, entailment):
    window = user.start(tiny(), [write_pdf(tmp_path / "lease.pdf", "The rent is 900 euros.", CLAUSE)])
    user.settle()
    user.click("Check a text…")
    dialog = user.dialog()
    dialog.field.setPlainText("The rent comes to 900 euros. Smoking is allowed in all rooms. Cats <b>fly</b>.")
    user.click("Check")
    user.wait(lambda: window.state.text_check.result)
    assert dialog.state.text().startswith("1 supported, 1 contradicted, 1 not found")
    assert " ".join(dialog.view.toPlainText().split()) == (
        "The rent comes to 900 euros. 1 Smoking is allowed in all rooms. ✗ contradicted by 2 "
        "Cats <b>fly</b>. ? no support found"
    )
    with user.qtbot.waitSignal(dialog.view.citation_clicked) as clicked:
        cursor = dialog.view.document().find("2")
        cursor.setPosition(cursor.selectionStart())
        place = dialog.view.cursorRect(cursor).center()
        user.qtbot.mouseClick(dialog.view.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert clicked.args[0].quote == CLAUSE
    assert window.viewer.isVisible()
    user.click("Copy")
    assert f"[2] lease.pdf, page 2: “{CLAUSE}”" in QGuiApplication.clipboard().text()
    window.workspace.remove(window.workspace.documents[0])
    assert not dialog.view.isVisible()
    assert dialog.field.toPlainText().startswith("The rent comes")


def test_a_thought_is_folded_away_and_the_switch_is_remembered(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "lease.pdf", CLAUSE)], context=1024)
    user.settle()
    assert not user.ask("Smoking?").thought.isVisible()
    turn = window.conversation.turns[0]
    turn = replace(turn, evidence=replace(turn.evidence, thinking="<i>Let me see.</i>"))
    window.state._facade.library.chats.save_turn(window.conversation.chat_id, turn, 0)
    window.conversation.open(window.conversation.chat_id)
    assert not user.last_view().thinking.isVisible()
    user.click("Thinking")
    assert user.last_view().thinking.isVisible()
    assert user.last_view().thinking.text() == "<i>Let me see.</i>"
    window.menus.show_settings()
    assert not user.dialog().think.isEnabled()
    user.dialog().think.setChecked(True)
    assert window.state.preference(THINK) is True


def test_the_window_downloads_a_missing_verifier_only_when_asked(user, tiny, hub_server, monkeypatch):
    monkeypatch.delenv("PREREAD_VERIFIER")
    hub_server.models[DEFAULT_VERIFIER] = tiny(seed=1)
    window = user.start(tiny())
    user.settle()
    assert window.model.misses_companions
    assert "Model menu" in window.chat.notices.messages[0]
    window.menus.companions_action.trigger()
    user.wait(lambda: not window.menus.companions_action.isVisible())
    assert not window.model.misses_companions
