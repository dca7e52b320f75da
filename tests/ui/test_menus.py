import re

import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton

from preread.library.settings import FOCUS
from preread.version import __version__
from tests.pdfs import write_pdf


@pytest.fixture
def window(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "The rent is due.")], context=1024)
    user.settle()
    return window


def test_find_and_esc_act_on_the_pane_with_the_focus(user, window):
    window.resize(1366, 768)
    user.ask("Who?")
    window.viewer.show_document(window.workspace.documents[0])
    user.settle()
    for pane, field in (
        (window.chats.list, window.chats.search),
        (window.chat.composer, window.chat.search_box),
        (window.viewer, window.viewer.find_field),
    ):
        user.press("Ctrl+F", on=pane)
        assert window.focusWidget() is field
        user.qtbot.keyClicks(field, "rent")
        user.press("Esc")
        assert field.text() == ""
        assert window.viewer.isVisible()
    for pane in (window.sidebar, window.chat, window.viewer):
        user.press("F6")
        assert pane.isAncestorOf(window.focusWidget())
    user.press("Esc")
    assert not window.viewer.isVisible()
    user.press("Ctrl+R")
    assert window.chat.composer.field.toPlainText() == "Who?"
    user.press("Esc")
    window.viewer.quote_asked.emit(window.workspace.documents[0], 1, "The rent\nis due.")
    assert window.chat.composer.field.toPlainText() == "In a.pdf, page 1 says: “The rent is due.”\n"


def test_a_chats_name_the_settings_and_a_hidden_panel_are_kept(user, window):
    user.ask("Who?")
    window.chats.rename_action.trigger()
    user.enter(" ")
    assert user.dialog().problem.text() == "A name cannot be empty."
    user.enter("Tenancy")
    user.press("Ctrl+,")
    user.dialog().focus.setChecked(False)
    user.dialog().idle.setValue(7)
    user.click("Close")
    window.memory.hide_asked.emit()
    window = user.start()
    assert window.state.preference(FOCUS) is False
    assert window.model.idle_minutes == 7
    assert not window.memory.isVisible()
    window.menus.panel_action.trigger()
    assert window.memory.isVisible()
    window.chats.search.setText("tenancy")
    assert [row.title for row in window.chats.list.rows] == ["Tenancy"]


def test_the_question_and_a_page_fit_a_small_screen_at_twice_the_size(user, window):
    user.ask("Who?")
    window.viewer.show_document(window.workspace.documents[0])
    user.settle()
    assert window.minimumSizeHint().width() <= 1366 // 2
    assert window.minimumSizeHint().height() <= 768 // 2


def test_help_lists_every_key_about_has_the_notices_and_every_control_has_a_name(user, window):
    user.ask("Who?")
    user.press("F1")
    keys = user.dialog().keys
    groups = [keys.topLevelItem(at) for at in range(keys.topLevelItemCount())]
    listed = {group.child(at).text(1) for group in groups for at in range(group.childCount())}
    assert {action.shortcut().toString() for action in window.menus.findChildren(QAction)} - {""} <= listed
    user.click("Close")
    next(action for action in window.menus.findChildren(QAction) if "About" in action.text()).trigger()
    assert user.dialog().version.text() == f"Preread {__version__}"
    for name in ("LGPL", "Lucide", "transformers"):
        assert name in user.dialog().notices.toPlainText()
    shown = [each for each in window.findChildren(QAbstractButton) if each.isVisible() and each.property("role")]
    assert [each for each in shown if not (each.text() or each.accessibleName())] == []
    assert not re.search("segment|volume|prefill|weights", window.status.text())


def test_tab_goes_through_a_reopened_chat_in_its_order_and_on_to_the_readers_tools(user, window):
    window.resize(1366, 768)
    for number in range(4):
        user.ask(f"Question {number}?")
    chat, transcript, reached = window.conversation.chat_id, window.chat.transcript, []
    window.conversation.open(None)
    window.conversation.open(chat)
    window.viewer.show_document(window.workspace.documents[0])
    user.settle()
    user.press("Tab", on=window.chat.search_box)
    while (focused := window.focusWidget()) is not window.chat.search_box and len(reached) < 99:
        reached.append(next((at for at, view in transcript.views.items() if view.isAncestorOf(focused)), focused))
        user.press("Tab")
    wanted = [0, 1, 2, 3, window.chat.composer.field, window.viewer.find_field]
    assert [each for each in dict.fromkeys(reached) if each in wanted] == wanted
