from unittest.mock import Mock

import pytest

from preread.library.database import Unwritable
from preread.library.directory import Directory
from preread.library.library import Library
from tests.pdfs import write_pdf
from tests.ui.test_chat import questions


@pytest.fixture
def window(user, tiny, tmp_path):
    files = [write_pdf(tmp_path / "case" / name, f"The rent of {name}.") for name in ("a.pdf", "b.pdf")]
    window = user.start(tiny(), files, context=1024)
    user.settle()
    return window


def stored(user):
    with Library(user.data_dir, is_first=False) as library:
        return {
            collection.name: [
                *(document.name for document in library.documents.of(collection.id)),
                *(turn.question for chat in library.chats.of(collection.id) for turn in library.chats.turns(chat.id)),
            ]
            for collection in library.collections.all()
        }


def remove_row(user, row):
    user.window.collections.list.setCurrentRow(row)
    user.window.collections.remove_action.trigger()
    user.click("Remove")


def test_each_removal_is_undone_whole_and_nothing_is_read_again(user, window):
    user.ask("First?")
    user.ask("Second?")
    before, rows, segments = stored(user), user.rows(), sorted((user.data_dir / "segments").iterdir())
    removals = {
        "“a.pdf” was removed.": lambda: remove_row(user, 1),
        "“case” was removed.": lambda: remove_row(user, 0),
        "The chat was deleted.": window.chats.delete_action.trigger,
        "The answer was deleted.": lambda: user.click("Delete this answer", within=window.chat.transcript.views[0]),
    }
    for text, remove in removals.items():
        remove()
        assert window.chat.undo_bar.text.text() == text
        assert (user.rows(), questions(window)) != (rows, ["First?", "Second?"])
        if "chat" in text:
            user.press("Ctrl+Z", on=window.chat.composer)
        else:
            user.click("Undo")
        user.settle()
        assert not window.chat.undo_bar.isVisible()
        assert (user.rows(), questions(window)) == (rows, ["First?", "Second?"])
    assert stored(user) == before
    assert sorted((user.data_dir / "segments").iterdir()) == segments
    assert user.problems() == []


def test_a_removal_is_carried_out_before_whatever_would_meet_it(user, window, tmp_path, monkeypatch):
    remove_row(user, 1)
    window.state.search.start("rent")
    user.settle()
    assert [hit.file for hit in window.state.search.found.hits] == ["b.pdf"]
    window.state.search.clear()
    assert stored(user) == {"case": ["a.pdf", "b.pdf"]}
    user.ask("First?")
    assert [run.file for run in window.conversation.turns[0].evidence.read] == ["b.pdf"]
    user.ask("Second?")
    user.click("Delete this answer", within=window.chat.transcript.views[0])
    user.click("Edit question")
    user.ask("Second, again?")
    assert stored(user) == {"case": ["b.pdf", "Second, again?"]}
    remove_row(user, 1)
    user.drop(tmp_path / "case" / "b.pdf")
    user.settle()
    assert user.rows()["b.pdf"].startswith("Ready")
    remove_row(user, 0)
    window.workspace.create_collection("case")
    user.settle()
    assert stored(user) == {"case": []}
    remove_row(user, 0)
    with monkeypatch.context() as patch:
        patch.setattr(Directory, "make_room_to_delete", Mock(side_effect=Unwritable("The disk is full.")))
        assert not window.close()
    assert user.problems() == ["Nothing was removed. The disk is full."]
    remove_row(user, 0)
    window.close()
    assert stored(user) == {}
    assert b"Second, again?" not in (user.data_dir / "library.sqlite3").read_bytes()


def test_a_document_is_moved_with_its_cache_and_never_onto_itself(user, window, tmp_path):
    def move():
        window.collections.list.setCurrentRow(1)
        window.collections.move_action.trigger()
        assert "That took" in user.dialog().note.text()
        user.click("Move")
        user.settle()

    move()
    assert stored(user) == {"case": ["b.pdf"], "a": ["a.pdf"]}
    window.collections.list.setCurrentRow(2)
    user.settle()
    assert user.rows()["a.pdf"] == "Ready · 1 page"
    assert window.workspace.prefills.prepared.prefilled_tokens == 0
    user.drop(tmp_path / "case" / "b.pdf")
    user.settle()
    window.collections.list.setCurrentRow(0)
    move()
    assert user.problems() == ['"a" has this document already, as b.pdf.']
    assert list(user.rows()) == ["case", "b.pdf", "a"]
