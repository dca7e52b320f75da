"""Stored data opens in every later release."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from filelock import FileLock

from preread.errors import PrereadError
from preread.library import schema
from preread.library.library import Library
from tests.stored import VERSIONS, unpack, user_data


def tables(library):
    return [
        " ".join(sql.split())
        for sql in library.database.column("SELECT ifnull(sql, name) FROM sqlite_master ORDER BY name")
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_each_format_opens_whole_and_answers(version, open_desk, tiny, tmp_path):
    unpack(version, tmp_path / "data")
    desk = open_desk(tiny())
    [((name, instructions, questions), documents, _, [(_, _, turns)], cells)] = user_data(desk.library)
    assert name == "c"
    assert instructions == "Be brief."
    assert questions == "What is the rent?"
    assert desk.library.notices == []
    assert [(name, imported, ticked) for name, imported, ticked, _ in documents] == [
        ("Договор.pdf", "lease.pdf", True),
        ("note.md", "note.md", False),
    ]
    citation, page = turns[0].evidence.citations[0], documents[0][3].pages[1]
    assert citation.page == 2
    assert citation.quote == "The rent is 900 euros."
    assert len(page.places(0, 8)) == 2
    assert len(cells) == 2
    assert desk.ask("And the deposit?", chat=desk.library.chats.of(1)[0].id).turn.evidence.pages_read == 3
    with Library(tmp_path / "new") as new:
        assert tables(desk.library) == tables(new)  # a change of the tables needs a migration and a fixture


def test_a_migration_is_backed_up_first_and_is_all_or_nothing(tmp_path, monkeypatch):
    folder, released = unpack(VERSIONS[-1], tmp_path / "data"), schema.MIGRATIONS
    with Library(folder) as library:
        before = user_data(library), tables(library)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "CREATE TABLE later (a)", "DELETE FROM turns; NO SQL"])
    with pytest.raises(PrereadError, match="syntax error"):
        Library(folder)
    monkeypatch.setattr(schema, "MIGRATIONS", released)
    with Library(folder) as library:
        assert user_data(library) == before[0]
        assert tables(library) == before[1]
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "CREATE TABLE later (a)"])
    with Library(folder) as library:
        assert user_data(library) == before[0]
        assert library.database.version() == len(released) + 1

    monkeypatch.setattr(schema, "MIGRATIONS", released)
    content = (folder / "library.sqlite3").read_bytes()
    with pytest.raises(PrereadError, match="newer Preread"):
        Library(folder)
    assert (folder / "library.sqlite3").read_bytes() == content
    shutil.copy(folder / "backups" / f"library-{len(released)}.sqlite3", folder / "library.sqlite3")
    with Library(folder) as library:
        assert user_data(library) == before[0]
        assert tables(library) == before[1]


@pytest.mark.parametrize("is_watched", [True, False])
def test_the_upgrade_finds_the_earlier_versions_that_chats_quote(tmp_path, is_watched):
    folder = unpack(1, tmp_path / "data")
    with closing(sqlite3.connect(folder / "library.sqlite3")) as connection, connection:
        [(digest,)] = connection.execute("SELECT digest FROM documents WHERE id = 1")
        connection.execute("UPDATE turns SET grounds = replace(grounds, ?, ?)", [digest, "0" * 64])
        connection.execute("INSERT INTO watches SELECT 1, x'2f' WHERE ?", [is_watched])
    with Library(folder) as library:
        assert [len(library.quoting_chats(document)) for document in library.documents.of(1)] == [is_watched, 0]


def test_a_library_is_not_upgraded_under_another_window(tmp_path):
    folder = unpack(1, tmp_path / "data")
    with FileLock(folder / "window.lock"), pytest.raises(PrereadError, match="Close Preread's window"):
        Library(folder)
    with Library(folder) as library:
        assert library.database.is_current
