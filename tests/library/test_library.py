import sys
from dataclasses import replace

import pytest

from preread.errors import PrereadError
from preread.library.evidence import Evidence
from preread.library.library import Library, default_data_dir
from tests.pdfs import filler


def test_the_default_directory_is_the_users(monkeypatch):
    import platformdirs

    monkeypatch.delenv("PREREAD_DATA_DIR")
    assert default_data_dir() == platformdirs.user_data_path("preread", appauthor=False)


@pytest.mark.skipif(sys.platform == "win32", reason="the user's profile is private by its own permissions")
def test_the_data_directory_is_private(open_desk, tiny, tmp_path):
    (tmp_path / "data").mkdir(0o755)
    desk = open_desk(tiny("qwen3.5"))
    desk.add("a.pdf", "text")
    desk.ask("Who?")
    paths = [desk.library.folder, *desk.library.folder.rglob("*")]
    assert len(paths) > 8
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_files_that_are_not_prereads_are_left_alone(tmp_path):
    theirs = [tmp_path / "notes.txt", tmp_path / "documents" / "mine.pdf", tmp_path / "segments" / "a.safetensors"]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    tmp_path.chmod(0o755)
    mode = tmp_path.stat().st_mode
    Library(tmp_path).close()
    assert [path for path in theirs if not path.exists()] == []
    assert tmp_path.stat().st_mode == mode


def test_names_must_be_free_and_not_empty(desk):
    collections, first, second = desk.library.collections, desk.add("a.pdf", "one"), desk.add("b.pdf", "two")
    other = collections.create("other")
    for attempt, cause in (
        (lambda: collections.create("c"), "already exists"),
        (lambda: collections.rename(other, " c "), "already exists"),
        (lambda: collections.create("  "), "empty"),
        (lambda: desk.library.documents.rename(second, first.name), "already has"),
    ):
        with pytest.raises(PrereadError, match=cause):
            attempt()


def test_a_document_outlives_its_original_and_goes_with_its_last_collection(desk):
    desk.add("a.pdf", "the launch code is zebra " + filler(30))
    desk.prepare()
    first, desk.collection = desk.collection, desk.library.collections.create("twin")
    desk.add_paths(desk.folder / "a.pdf")
    (desk.folder / "a.pdf").unlink()
    assert desk.prepare().prefilled_tokens == 0
    desk.library.remove_collection(first)
    desk.restart()
    assert desk.prepare().prefilled_tokens == 0
    assert len(desk.files("documents")) == 1
    desk.library.remove_collection(desk.collection)
    assert desk.files() == []
    assert desk.files("documents") == []
    assert b"zebra" not in (desk.library.folder / "library.sqlite3").read_bytes()


def test_chats_are_listed_newest_first_and_searched_by_their_words(desk):
    desk.add("a.pdf", "text")
    rent, street = (desk.ask(question).chat for question in ("What is the rent?", "Which STRASSE is 100% it?"))
    desk.ask("And the deposit?", chat=rent)

    def found(search):
        return [chat.id for chat in desk.library.chats.of(desk.collection.id, search)]

    assert found("") == [rent, street]
    assert found("DEPOSIT rent") == [rent]
    assert found("straße") == [street]
    assert found("100%") == [street]
    assert found("rent straße") == []
    assert found("' OR 1=1 --") == []


def test_a_turn_that_is_deleted_leaves_no_gap_and_no_later_turn_untraced(open_desk):
    desk = open_desk(None)
    document = desk.add("a.pdf", "The boiler was inspected in March.")
    desk.backend.replies["boiler"] = "The boiler was inspected in March."
    first = desk.ask("When?", max_tokens=99).turn
    later = replace(first, question="Later?", dropped_turns=1, evidence=Evidence(1, 1, inherited=None))
    chats = desk.library.chats
    chat = chats.create(desk.collection.id, [first, later])
    for _ in range(2):
        desk.library.remove_chat(chat, first)
    [left] = chats.turns(chat)
    assert left.dropped_turns == 0
    assert left.evidence.inherited == (document.digest,)
    chats.save_turn(chat, first)
    assert chats.turns(chat) == [left, first]
    for turn in (later, first):
        desk.library.remove_chat(chat, turn)
    assert chat not in [each.id for each in chats.of(desk.collection.id)]
