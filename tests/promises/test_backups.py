"""A backup is whole or says what it lacks, and gives back all that is sound in it."""

import shutil
import zipfile

import pytest

from preread.library.backups import writing
from preread.library.backups.restoring import restore
from preread.library.backups.writing import back_up
from preread.library.library import Library
from preread.library.maintenance import recovery
from tests.desk import finish
from tests.pdfs import filler
from tests.stored import alter, unpack, user_data

pytestmark = pytest.mark.usefixtures("parse_here")


def restored(library, path):
    done = finish(restore(library, path))
    assert done.problems == []
    return done.collections, done.present


def contents(folder):
    with Library(folder) as library:
        return user_data(library)


def test_collections_that_are_alike_are_each_restored(desk, tmp_path):
    for name in ("Lease review", "Lease"):
        desk.collection = desk.library.collections.create(name)
        desk.add("a.pdf", "One.")
    finish(back_up(desk.library, tmp_path / "b.preread"))
    with Library(tmp_path / "other") as other:
        assert restored(other, tmp_path / "b.preread") == (["c", "Lease review", "Lease"], [])
        other.collections.set_instructions(other.collections.named("Lease"), "Changed.")
        assert restored(other, tmp_path / "b.preread") == (["Lease (2)"], ["c", "Lease review"])


def test_a_backup_holds_no_cache_and_restores_elsewhere_beside_what_is_there(open_desk, tiny, tmp_path):
    unpack(1, tmp_path / "data")
    desk, other, file = open_desk(tiny()), open_desk(tiny(), tmp_path / "other"), tmp_path / "b.preread"
    desk.add("more.pdf", filler(300))
    answer = desk.ask("Who?").turn
    desk.library.chats.rename(desk.library.chats.of(1)[0].id, "Named")
    assert finish(back_up(desk.library, file)).documents == 3
    with zipfile.ZipFile(file) as archive:
        assert {name.partition("/")[0] for name in archive.namelist()} == {"library.sqlite3", "documents"}
        assert str(tmp_path).encode() not in archive.read("library.sqlite3")
    other.add("own.pdf", "Mine.")
    own = user_data(other.library)
    assert restored(other.library, file) == (["c (2)"], [])
    assert restored(other.library, file) == ([], ["c"])
    mine, theirs = user_data(other.library)
    assert [mine] == own
    assert theirs[1:] == user_data(desk.library)[0][1:]
    other.collection = other.library.collections.named("c (2)")
    assert other.ask("Who?").turn.answer_ids == answer.answer_ids


def test_a_backup_of_the_first_format_restores_whole(run, tmp_path):
    old = unpack(1, tmp_path / "old")
    with zipfile.ZipFile(tmp_path / "b.preread", "w") as archive:
        for path in (old / "library.sqlite3", *old.glob("documents/*")):
            archive.write(path, path.relative_to(old))
    run("restore", "b.preread")
    assert contents(tmp_path / "data") == contents(old)


@pytest.fixture
def note(run, tmp_path):
    """Give the library's copy of a note, which has been backed up with a PDF and a chat."""
    (tmp_path / "note.txt").write_text("Unique words.")
    run("add", "c", "a.pdf", "note.txt")
    run("ask", "c", "Who?", "--max-tokens", 2)
    run("backup", "b.preread")
    return next(path for path in (tmp_path / "data" / "documents").iterdir() if path.read_bytes() == b"Unique words.")


def test_what_is_no_backup_changes_nothing(run, note, tmp_path):
    run("backup", "data/b.preread", status=1)
    content = (tmp_path / "b.preread").read_bytes()
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    for spoilt in (b"text", content[:-40], (tmp_path / "empty.zip").read_bytes()):
        (tmp_path / "b.preread").write_bytes(spoilt)
        assert "is not a whole backup" in run("restore", "b.preread", "--data-dir", "new", status=1).err
        assert contents(tmp_path / "new") == []


@pytest.mark.parametrize("is_missing", [False, True])
def test_a_damaged_copy_is_named_spares_the_earlier_backup_and_is_mended(run, note, tmp_path, is_missing):
    good, before = (tmp_path / "b.preread").read_bytes(), contents(tmp_path / "data")
    note.unlink() if is_missing else note.write_bytes(b"Unique wordz.")
    said = run("backup", "b.preread", "--json", status=1)
    assert said.json["output"] == "b (incomplete).preread"
    assert said.json["damaged"] == ["note.txt"]
    assert "preread: The library's copy of note.txt is damaged" in said.err
    assert (tmp_path / "b.preread").read_bytes() == good

    said = run("restore", said.json["output"], "--data-dir", "new", "--json", status=1)
    assert said.json["restored"] == ["c"]
    assert said.json["damaged"] == ["note.txt"]
    assert run("restore", "b.preread", "--data-dir", "new", "--json").json["already_there"] == ["c"]
    assert contents(tmp_path / "new") == before

    assert "has been mended" in run("add", "c", "note.txt").err
    assert contents(tmp_path / "data") == before
    assert run("backup", "b.preread").err == ""


def test_a_file_that_is_damaged_inside_a_backup_costs_only_itself(run, note, tmp_path):
    alter(tmp_path / "b.preread", b"Unique words.", b"Unique wordz.")
    assert "no sound copy of note.txt" in run("restore", "b.preread", "--data-dir", "new", status=1).err
    run("add", "c", "note.txt", "--data-dir", "new", "--lazy")
    assert contents(tmp_path / "new") == contents(tmp_path / "data")


def test_the_files_of_a_backup_outlast_its_database(run, note, tmp_path):
    content = bytearray((tmp_path / "b.preread").read_bytes())
    content[300] ^= 1
    (tmp_path / "b.preread").write_bytes(content)
    said = run("restore", "b.preread", "--json", status=1)
    assert "its chats, tables and settings are lost" in said.err
    assert said.json["restored"] == ["c (2)"]
    own, back = contents(tmp_path / "data")
    assert sorted(back[1]) == sorted(own[1])


def test_a_backup_that_the_disk_spoils_is_not_kept(run, note, tmp_path, monkeypatch):
    good, write = (tmp_path / "b.preread").read_bytes(), writing._write

    def write_badly(library, target, *rest):
        yield from write(library, target, *rest)
        alter(target, b"Unique words.", b"Unique wordz.")

    monkeypatch.setattr(writing, "_write", write_badly)
    assert "No backup was made" in run("backup", "b.preread", status=1).err
    assert (tmp_path / "b.preread").read_bytes() == good
    assert list(tmp_path.glob(".*")) == []


def test_text_that_is_damaged_unnoticed_is_backed_up_from_the_snapshot(run, note, tmp_path, monkeypatch):
    before = contents(tmp_path / "data")
    monkeypatch.setattr(recovery, "SMALL_BYTES", 0)
    alter(tmp_path / "data" / "library.sqlite3", b"Unique words.", b"Unique wordz.")
    run("backup", "b.preread")
    run("restore", "b.preread", "--data-dir", "new")
    assert contents(tmp_path / "new") == before


def test_a_library_that_has_just_lost_its_chats_spares_the_earlier_backup(run, note, tmp_path):
    good = (tmp_path / "b.preread").read_bytes()
    shutil.rmtree(tmp_path / "data" / "snapshots")
    alter(tmp_path / "data" / "library.sqlite3", b"Who?", b"Why?")
    assert "may lack its latest changes" in run("backup", "b.preread", status=1).err
    assert (tmp_path / "b.preread").read_bytes() == good


def test_an_empty_library_does_not_replace_a_backup(run, note, tmp_path):
    good = (tmp_path / "b.preread").read_bytes()
    assert "is empty" in run("backup", "b.preread", "--data-dir", "typo", status=1).err
    assert (tmp_path / "b.preread").read_bytes() == good
