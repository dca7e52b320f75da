"""Stored data opens in every later release, and outlives a damaged database."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from preread.cli.main import main
from preread.errors import PrereadError
from preread.library import recovery, schema
from preread.library.backup import back_up, restore
from preread.library.library import Library
from tests.desk import finish
from tests.pdfs import filler, pdf_writer, write_pdf

FORMATS = Path(__file__).parents[1] / "formats"
VERSIONS = range(1, len(schema.MIGRATIONS) + 1)


def unpack(version, folder):
    shutil.copytree(FORMATS / str(version), folder)
    with closing(sqlite3.connect(folder / "library.sqlite3")) as connection:
        connection.executescript((folder / "library.sql").read_text("utf-8"))
    return folder


def held(library):
    """All that is the user's."""
    return [
        (
            (collection.name, collection.instructions, library.collections.questions(collection.id)),
            [(d.name, d.imported_as, d.ticked, library.documents.text(d)) for d in documents],
            [library.documents.path(d.digest).read_bytes() for d in documents],
            [(chat.id, chat.updated, library.chats.turns(chat.id)) for chat in library.chats.of(collection.id)],
            [(cell.document.name, cell.turn) for cell in library.cells.of(documents).values()],
        )
        for collection in library.collections.all()
        for documents in [library.documents.of(collection.id)]
    ]


def tables(library):
    return [
        " ".join(sql.split())
        for sql in library.database.column("SELECT ifnull(sql, name) FROM sqlite_master ORDER BY name")
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_each_format_opens_whole_and_answers(version, open_desk, tiny, tmp_path):
    unpack(version, tmp_path / "data")
    desk = open_desk(tiny())
    [((name, instructions, questions), documents, _, [(_, _, turns)], cells)] = held(desk.library)
    assert (name, instructions, questions, desk.library.notices) == ("c", "Be brief.", "What is the rent?", [])
    assert [(name, imported, ticked) for name, imported, ticked, _ in documents] == [
        ("Договор.pdf", "lease.pdf", True),
        ("note.md", "note.md", False),
    ]
    citation, page = turns[0].grounds.citations[0], documents[0][3].pages[1]
    assert (citation.page, citation.quote, len(page.places(0, 8)), len(cells)) == (2, "The rent is 900 euros.", 2, 2)
    assert desk.ask("And the deposit?", chat=desk.library.chats.of(1)[0].id).turn.grounds.pages_read == 3
    with Library(tmp_path / "new") as new:
        assert tables(desk.library) == tables(new)  # a change of the tables needs a migration and a fixture


def test_a_migration_is_backed_up_first_and_is_all_or_nothing(tmp_path, monkeypatch):
    folder, released = unpack(VERSIONS[-1], tmp_path / "data"), schema.MIGRATIONS
    with Library(folder) as library:
        before = held(library), tables(library)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "CREATE TABLE later (a)", "DELETE FROM turns; NO SQL"])
    with pytest.raises(PrereadError, match="syntax error"):
        Library(folder)
    monkeypatch.setattr(schema, "MIGRATIONS", released)
    with Library(folder) as library:
        assert (held(library), tables(library)) == before
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "CREATE TABLE later (a)"])
    with Library(folder) as library:
        assert (held(library), library.database.version()) == (before[0], len(released) + 1)

    monkeypatch.setattr(schema, "MIGRATIONS", released)
    content = (folder / "library.sqlite3").read_bytes()
    with pytest.raises(PrereadError, match="newer Preread"):
        Library(folder)
    assert (folder / "library.sqlite3").read_bytes() == content
    shutil.copy(folder / "backups" / f"library-{len(released)}.sqlite3", folder / "library.sqlite3")
    with Library(folder) as library:
        assert (held(library), tables(library)) == before


def listed(capsys, folder):
    assert main(["list", "--json", "--data-dir", str(folder)]) == 0
    out, err = capsys.readouterr()
    return {c["name"]: sorted(d["file"] for d in c["documents"]) for c in json.loads(out)["collections"]}, err


@pytest.mark.parametrize("damage", [b"garbage" * 999, b"", None], ids=["garbage", "emptied", "deleted"])
def test_documents_come_back_without_any_database(desk, capsys, tmp_path, damage):
    desk.add("a.pdf", "One.")
    desk.collection = desk.library.collections.create("a/b")
    desk.add_paths(tmp_path / "a.pdf", write_pdf(tmp_path / "b.pdf", "Two."))
    desk.library.close()
    path = desk.library.directory.database
    path.unlink() if damage is None else path.write_bytes(damage)
    found, said = listed(capsys, path.parent)
    assert (found, "damaged or missing" in said) == ({"c": ["a.pdf"], "a/b": ["a.pdf", "b.pdf"]}, True)
    kept = [each.read_bytes() for each in path.parent.glob("set-aside/*/library.sqlite3")]
    assert kept == ([] if damage is None else [damage])
    assert listed(capsys, path.parent) == (found, "")


def spoil(path, table):
    with closing(sqlite3.connect(path)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize("table", ["segments", "words", "pages", "collections"])
def test_what_a_damaged_database_still_holds_is_kept(tmp_path, capsys, table):
    folder = unpack(1, tmp_path / "data")
    with Library(folder) as library:
        [before] = held(library)
    spoil(folder / "library.sqlite3", table)
    assert "The old database lies in" in listed(capsys, folder)[1]
    with Library(folder) as library:
        [after] = held(library)
    assert (sorted(after[2]), after[3]) == (sorted(before[2]), before[3])
    assert (after == before) == (table in ("segments", "words"))


def test_damage_that_a_start_does_not_look_for_is_recovered_at_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "_CHECKED_BYTES", 0)
    spoil(unpack(1, tmp_path / "data") / "library.sqlite3", "turns")
    with Library(tmp_path / "data") as library, pytest.raises(PrereadError, match="At its next start"):
        held(library)
    with Library(tmp_path / "data") as library:
        assert ("may be missing" in library.notices[0], len(library.documents.of(1))) == (True, 2)


def test_a_locked_document_is_handed_back(tmp_path, capsys, tiny):
    locked = pdf_writer(["secret"])
    locked.encrypt("sesame")
    locked.write(tmp_path / "locked.pdf")
    assert (
        main(["add", "c", str(tmp_path / "locked.pdf"), "--password", "sesame", "--lazy", "--model", str(tiny())]) == 0
    )
    (tmp_path / "data" / "library.sqlite3").unlink()
    capsys.readouterr()
    assert "locked.pdf was not added again" in listed(capsys, tmp_path / "data")[1]
    [kept] = (tmp_path / "data").rglob("locked.pdf")
    assert kept.read_bytes() == (tmp_path / "locked.pdf").read_bytes()
    assert main(["add", "c", str(kept), "--password", "sesame", "--lazy", "--model", str(tiny())]) == 0
    assert (main(["remove", "c"]), kept.exists()) == (0, False)


def test_a_collection_that_is_removed_during_its_recovery_stays_away(desk, capsys):
    desk.add("a.pdf", "One.")
    desk.library.directory.database.unlink()
    with Library(desk.library.folder) as library:
        library.remove_collection(library.collections.create("c"))
    assert (listed(capsys, library.folder)[0], list(library.folder.rglob("a.pdf"))) == ({}, [])


def test_collections_that_are_alike_are_each_restored(desk, tmp_path):
    for name in ("Lease review", "Lease"):
        desk.collection = desk.library.collections.create(name)
        desk.add("a.pdf", "One.")
    finish(back_up(desk.library, tmp_path / "b.preread"))
    with Library(tmp_path / "other") as other:
        assert finish(restore(other, tmp_path / "b.preread")) == (["c", "Lease review", "Lease"], [])
        other.collections.set_instructions(other.collections.named("Lease"), "Changed.")
        assert finish(restore(other, tmp_path / "b.preread")) == (["Lease (2)"], ["c", "Lease review"])


def test_a_backup_holds_no_cache_and_restores_elsewhere_beside_what_is_there(open_desk, tiny, tmp_path):
    unpack(1, tmp_path / "data")
    desk, other, file = open_desk(tiny()), open_desk(tiny(), tmp_path / "other"), tmp_path / "b.preread"
    desk.add("more.pdf", filler(300))
    answer = desk.ask("Who?").turn
    assert finish(back_up(desk.library, file)) == 3
    with zipfile.ZipFile(file) as archive:
        assert {name.partition("/")[0] for name in archive.namelist()} == {"library.sqlite3", "documents"}
        assert str(tmp_path).encode() not in archive.read("library.sqlite3")
    other.add("own.pdf", "Mine.")
    own = held(other.library)
    assert finish(restore(other.library, file)) == (["c (2)"], [])
    assert finish(restore(other.library, file)) == ([], ["c"])
    mine, restored = held(other.library)
    assert ([mine], restored[1:]) == (own, held(desk.library)[0][1:])
    other.collection = other.library.collections.named("c (2)")
    assert other.ask("Who?").turn.answer_ids == answer.answer_ids


def test_a_bad_backup_changes_nothing(desk, tmp_path, capsys):
    desk.add("a.pdf", "Unique words.")
    file = tmp_path / "b.preread"
    assert main(["backup", str(file)]) == 0
    assert main(["backup", str(tmp_path / "data" / "b.preread")]) == 1
    content = file.read_bytes()
    for spoilt in (b"text", content[:-40], content.replace(b"%PDF", b"%FDP")):
        file.write_bytes(spoilt)
        assert main(["restore", str(file), "--data-dir", str(tmp_path / "new")]) == 1
        assert "is not a whole backup" in capsys.readouterr().err
        assert listed(capsys, tmp_path / "new")[0] == {}
