import sqlite3
import sys
from contextlib import closing

import pytest

from preread.errors import PrereadError
from preread.library.database import SCHEMA_VERSION
from preread.library.library import Library, default_data_dir
from tests.pdfs import filler


def test_the_default_directory_is_the_users(monkeypatch):
    import platformdirs

    monkeypatch.delenv("PREREAD_DATA_DIR")
    assert default_data_dir() == platformdirs.user_data_path("preread", appauthor=False)


def test_a_new_library_is_private_and_has_a_version(tmp_path):
    Library(tmp_path / "new").close()
    with closing(sqlite3.connect(tmp_path / "new" / "library.sqlite3")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)
    assert sys.platform == "win32" or (tmp_path / "new").stat().st_mode & 0o077 == 0


def test_a_newer_or_damaged_library_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "library.sqlite3"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    for content, cause in ((path.read_bytes(), "newer Preread"), (b"garbage" * 99, "not a database")):
        path.write_bytes(content)
        with pytest.raises(PrereadError, match=cause):
            Library(tmp_path)
        assert path.read_bytes() == content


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
    assert (desk.prepare().prefilled_tokens, len(desk.files("documents"))) == (0, 1)
    desk.library.remove_collection(desk.collection)
    assert desk.files() == desk.files("documents") == []
    assert b"zebra" not in (desk.library.folder / "library.sqlite3").read_bytes()


def test_chats_are_listed_newest_first_and_searched_by_their_words(desk):
    desk.add("a.pdf", "text")
    rent, street = (desk.ask(question).chat for question in ("What is the rent?", "Which STRASSE is 100% it?"))
    desk.ask("And the deposit?", chat=rent)

    def found(search):
        return [chat.id for chat in desk.library.chats.of(desk.collection.id, search)]

    assert found("") == [rent, street]
    assert found("DEPOSIT rent") == [rent]
    assert found("straße") == found("100%") == [street]
    assert found("rent straße") == found("' OR 1=1 --") == []
