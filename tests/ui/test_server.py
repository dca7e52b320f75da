"""The window uses a server only with the user's word, and shows where the text goes."""

import json

import keyring
import pytest
from keyring.backend import KeyringBackend
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

from preread.backends.server import connection
from preread.ui.state.model_control import State
from tests.assistant import assistant_of
from tests.pdfs import filler, write_pdf
from tests.scripted import FACTS
from tests.stand_in_vllm import MODEL

LEASE = "When does the lease end?"


@pytest.fixture
def lease(tmp_path, parse_here):
    return write_pdf(tmp_path / "lease.pdf", f"{FACTS[0]} {filler(200)}.", FACTS[1])


@pytest.fixture
def keys():
    class Keyring(KeyringBackend):
        priority = 0

        def get_password(self, service, name):
            return kept.get(name)

        def set_password(self, service, name, password):
            kept[name] = password

    kept, before = {}, keyring.get_keyring()
    keyring.set_keyring(Keyring())
    yield kept
    keyring.set_keyring(before)


def name_server(user, url, key=""):
    dialog = user.dialog() or user.window.menus.show_server() or user.dialog()
    dialog.address.setText(url)
    dialog.key.setText(key)
    user.click("Use this server")
    user.settle()


def test_a_server_is_named_agreed_to_for_each_collection_and_kept_across_a_restart(user, vllm, lease, keys, tmp_path):
    window, vllm.key = user.start(files=[lease]), "right"
    user.settle()
    assert window.destination.text() == "Your text stays on this computer"
    user.click("Use your team's server…")
    user.dialog().address.setText("models.example")
    assert "is not encrypted" in user.dialog().exposure.text()
    name_server(user, vllm.url, "wrong")
    assert "refuses the key" in user.dialog().problem.text()
    assert (window.model.server, keys) == (None, {})
    name_server(user, vllm.url, "right")
    assert (user.dialog(), keys) == (None, {vllm.url: "right"})
    assert window.destination.text() == f"Your text goes to {vllm.url}"
    assert window.chat.activity.text.text().startswith(f"Send “lease” to {vllm.url}?")
    assert not window.menus.check_action.isEnabled()
    window.conversation.ask(LEASE)
    user.settle()
    assert "You have not agreed" in user.problems()[0]
    assert not vllm.has_seen("lease")

    user.click("Send it")
    user.settle()
    assert user.rows()["lease.pdf"].startswith("Ready")
    assert window.chat.activity.isHidden()
    user.ask(LEASE)
    [turn] = window.conversation.turns
    assert turn.answer == FACTS[1]
    assert window.server_panel.isVisible()
    assert not window.memory.isVisible()
    assert window.server_panel.answer.text().startswith("Fits. Room for about ")
    assert f"found {turn.stats.cached_tokens} of its" in window.server_panel.last_hit.text()
    assert window.server_panel.tokens.text() == f"{user.tokens()} of 4,096 tokens"

    window = user.start(files=[write_pdf(tmp_path / "merger.pdf", "The merger closes in June.")])
    user.settle()
    assert window.status.text() == f"Ready · {MODEL}"
    assert window.chat.activity.text.text().startswith("Send “merger”")
    assert not vllm.has_seen("merger")
    window.workspace.select(window.workspace.collections[0].id)
    user.settle()
    assert window.chat.activity.isHidden()
    window.collections.remove_action.trigger()
    assert "cache is out of Preread's reach" in user.dialog().text()


def test_stop_closes_the_request_and_a_lost_server_is_never_replaced(user, vllm, lease, tiny, monkeypatch):
    monkeypatch.setattr(connection, "RETRIES", 0)
    user.start(tiny())
    name_server(user, vllm.url, "unsaved")
    assert "The key was not saved" in user.window.chat.notices.messages[-1]
    window = user.start(files=[lease])
    user.settle()
    user.click("Send it")
    user.settle()
    vllm.hold_after = 2
    user.type_question(LEASE)
    user.wait(lambda: window.conversation.pending.text == "The lease")
    window.menus.show_server()
    user.dialog().name.setText("absent")
    user.click("Use this server")
    user.wait(lambda: "does not serve absent" in user.dialog().problem.text())
    user.click("Cancel")
    assert not window.conversation.pending.job.cancel_token.is_set()
    user.click("Stop")
    user.answer()
    assert vllm.hung_up.wait(60)

    vllm.hold_after, vllm.edit = None, lambda event, number: event if number < 3 else None
    window.conversation.open(None)
    user.ask(LEASE)
    assert "broke off" in user.problems()[0]
    assert [turn.answer for turn in window.conversation.turns] == ["The lease ends"]

    vllm.edit, vllm.before = lambda event, number: event, lambda handler, body: handler.refuse(503, "Loading")
    window = user.start()
    user.settle()
    assert window.status.text().startswith("Not connected")
    assert [turn.answer for turn in window.conversation.turns] == ["The lease ends"]
    user.type_question(LEASE)
    user.settle()
    assert "is busy" in user.problems()[0]
    assert window.chat.composer.field.toPlainText() == LEASE
    assert window.model.profile is None
    vllm.before = lambda handler, body: None
    user.ask(LEASE)
    user.settle()
    assert window.conversation.turns[-1].answer == FACTS[1]
    assert user.rows()["lease.pdf"].startswith("Ready")

    window.menus.show_server()
    user.click("Use this computer")
    vllm.requests.clear()
    user.wait(lambda: window.model.state is State.READY and window.model.profile)
    assert window.memory.isVisible()
    assert window.destination.text() == "Your text stays on this computer"
    assert user.start().model.server is None
    assert vllm.requests == []


def test_continue_and_ask_each_go_through_the_server(user, vllm, lease):
    window = user.start(files=[lease], server=vllm.url)
    user.settle()
    user.click("Send it")
    user.settle()
    vllm.edit = lambda event, number: event if number < 2 else None
    user.ask(LEASE)
    vllm.edit, vllm.say = lambda event, number: event, lambda prompt: FACTS[1].removeprefix(prompt.rpartition("\n")[2])
    user.click("Continue")
    user.answer()
    assert [(turn.answer, turn.finish) for turn in window.conversation.turns] == [(FACTS[1], "complete")]
    user.click("Ask each")
    window.table.set_questions(LEASE)
    assert window.chat.table.ask_button.isEnabled()
    window.chat.table.ask_button.click()
    user.settle()
    assert [cell.turn.answer for cell in window.table.cells.values()] == [FACTS[1]]


def test_the_configuration_for_a_client_is_copied_with_a_warning_and_serves_beside_the_window(user, lease):
    window = user.start(files=[lease])
    user.settle()
    window.menus.sharing_action.trigger()
    assert any("may send what it reads elsewhere" in each.text() for each in user.dialog().findChildren(QLabel))
    user.click("Copy")
    with assistant_of(**json.loads(QGuiApplication.clipboard().text())["mcpServers"]["preread"]) as assistant:
        assert assistant.call("search", collection="lease", query="2031")["hits"][0]["quote"] == FACTS[1]


def test_a_removed_document_is_not_sent_while_that_can_be_undone(user, vllm, lease, keys, tmp_path):
    window = user.start(files=[lease, write_pdf(tmp_path / "secret.pdf", FACTS[4])])
    name_server(user, vllm.url)
    window.workspace.remove(window.workspace.documents[1])
    user.click("Send it")
    user.settle()
    user.let_erase()
    assert vllm.has_seen("boiler")
    assert not vllm.has_seen("Cremona")
