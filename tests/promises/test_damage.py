"""Damage is mended or named, and never silent."""

import os
import random
import shutil
from contextlib import closing

import pytest

from preread.errors import PrereadError
from preread.library import checksums
from preread.library.chats import TURN_COLUMNS
from preread.library.database import Database
from preread.library.library import Library
from preread.library.maintenance import recovery, snapshots
from preread.library.maintenance.mending import mend
from tests.pdfs import filler, pdf_writer, write_pdf
from tests.stored import alter, spoil, unpack, user_data

pytestmark = pytest.mark.usefixtures("parse_here")

FLIPS = 200


def listed(run):
    said = run("list", "--json")
    return {c["name"]: sorted(d["file"] for d in c["documents"]) for c in said.json["collections"]}, said.err


def rows(folder):
    with closing(Database(folder / "library.sqlite3")) as database:
        return {table: sorted(map(repr, database.run(f"SELECT * FROM {table}"))) for table in database.tables()}


def contents(folder):
    with Library(folder) as library:
        return user_data(library)


@pytest.fixture
def data(run, tmp_path):
    """Give a library with something in every table, as the commands leave it."""
    write_pdf(tmp_path / "in" / "lease.pdf", filler(150, 1), "The rent is 900 euros.")
    (tmp_path / "in" / "note.md").write_text("# Keys\n\nThe spare key lies under the mat.")
    run("add", "c", "a.pdf", "in", "--watch")
    run("ask", "c", "What is the rent?", "--max-tokens", 4)
    run("ask", "c", "Who?", "--each", "--only", "note.md", "--max-tokens", 2)
    return tmp_path / "data"


def test_every_flipped_byte_ends_mended_or_named(run, data, tmp_path):
    before, chance, mended = rows(data), random.Random(0), 0
    with Library(data) as library:
        names = {document.digest: document.name for document in library.documents.of(1)}
    sound = shutil.copytree(data, tmp_path / "sound")
    used = [at for at, byte in enumerate((data / "library.sqlite3").read_bytes()) if byte]  # the rest is empty room
    for number in range(FLIPS):
        is_copy = number % 5 == 0
        path = data / "documents" / chance.choice(list(names)) if is_copy else data / "library.sqlite3"
        content = bytearray(path.read_bytes())
        at = chance.randrange(len(content)) if is_copy else chance.choice(used)
        content[at] ^= chance.choice([1 << chance.randrange(8), chance.randrange(1, 256)])
        path.write_bytes(content)
        said = run("list").err
        assert rows(data) == before, (at, said)
        if is_copy:
            assert f"copy of {names[path.name]} is damaged" in said
        mended += "has been mended" in said
        shutil.rmtree(data / "set-aside", ignore_errors=True)
        shutil.copy(sound / path.relative_to(data), path)
    assert mended > FLIPS / 2  # the other flips fell on bytes that SQLite no longer uses


@pytest.mark.parametrize("at", [0, 16, 18, 19, 20, 31, 47, 59, 60, 100])
def test_a_flip_in_the_header_is_mended(run, data, at):
    before, content = rows(data), bytearray((data / "library.sqlite3").read_bytes())
    content[at] ^= 0x42
    (data / "library.sqlite3").write_bytes(content)
    assert "has been mended" in run("list").err
    assert rows(data) == before
    assert run("ask", "c", "Who?", "--max-tokens", 1, "--json").json["stats"]["saved_s"] > 0


@pytest.mark.parametrize("damage", [b"garbage" * 999, b"", None], ids=["garbage", "emptied", "deleted"])
@pytest.mark.parametrize("with_snapshot", [True, False])
def test_documents_come_back_without_any_database(run, data, tmp_path, damage, with_snapshot):
    run("add", "a/b", "a.pdf", "--lazy")
    before, path = rows(data), data / "library.sqlite3"
    path.unlink() if damage is None else path.write_bytes(damage)
    if not with_snapshot:
        shutil.rmtree(data / "snapshots")
    found, said = listed(run)
    assert found == {"c": ["a.pdf", "lease.pdf", "note.md"], "a/b": ["a.pdf"]}
    assert ("may be missing from" if with_snapshot else "It had no snapshot") in said
    assert (rows(data) == before) == with_snapshot
    assert [each.read_bytes() for each in data.glob("set-aside/*/library.sqlite3")] == [damage] * (damage is not None)
    assert listed(run) == (found, "")


@pytest.mark.parametrize("table", ["segments", "words", "pages", "collections"])
def test_what_is_newer_than_the_snapshot_is_kept_where_it_is_sound(run, data, tmp_path, table):
    old = (data / "snapshots" / "library.sqlite3").read_bytes()
    run("add", "c", write_pdf(tmp_path / "new.pdf", "Brand new."))
    run("ask", "c", "What is new?", "--max-tokens", 2)
    before = contents(data)
    (data / "snapshots" / "library.sqlite3").write_bytes(old)
    spoil(data / "library.sqlite3", table)
    said = run("list").err
    assert contents(data) == before
    assert ("may be missing from: caches" in said) == (table == "segments")
    with Library(data) as library:
        assert list(library.words.blocks(1, "brand")) == [4]


def test_a_chat_that_only_the_damaged_table_had_is_named_as_lost(run, data):
    old, before = (data / "snapshots" / "library.sqlite3").read_bytes(), contents(data)
    run("ask", "c", "Is it raining?", "--max-tokens", 2)
    (data / "snapshots" / "library.sqlite3").write_bytes(old)
    alter(data / "library.sqlite3", b"raining", b"ruining")
    assert "may be missing from: chats." in run("list").err
    assert contents(data) == before


@pytest.mark.parametrize("table", ["segments", "words", "pages", "collections"])
def test_a_damaged_library_of_the_first_format_keeps_what_can_be_read(run, tmp_path, table):
    [before] = contents(unpack(1, tmp_path / "sound"))
    spoil(unpack(1, tmp_path / "data") / "library.sqlite3", table)
    assert "The old database lies in" in run("list").err
    [after] = contents(tmp_path / "data")
    assert after[2:] == before[2:]
    assert (after[0] == before[0]) == (table != "collections")


def test_a_changed_page_is_parsed_again_and_its_cache_stays_in_use(run, data):
    before = rows(data)
    for path in (data / "library.sqlite3", data / "snapshots" / "library.sqlite3"):
        alter(path, b"The rent is 900 euros.", b"The rent is 800 euros.")
    assert "lease.pdf was damaged, and has been taken again from the library's copy." in run("list").err
    assert rows(data) == before


def test_a_page_that_cannot_be_parsed_again_is_named_until_the_original_is_added(run, tmp_path):
    locked = pdf_writer(["The code is 4711."])
    locked.encrypt("sesame")
    locked.write(tmp_path / "locked.pdf")
    run("add", "c", "locked.pdf", "--password", "sesame", "--lazy")
    before = contents(tmp_path / "data")
    for path in (tmp_path / "data").rglob("library.sqlite3"):
        alter(path, b"is 4711", b"is 4712")
    assert "text of locked.pdf was lost to damage" in run("ask", "c", "Code?", status=1).err.splitlines()[-1]
    assert "has been mended" in run("add", "c", "locked.pdf", "--password", "sesame", "--lazy").err
    assert contents(tmp_path / "data") == before


def test_text_that_a_start_does_not_check_never_reaches_the_model_changed(run, data, monkeypatch):
    monkeypatch.setattr(recovery, "SMALL_BYTES", 0)
    alter(data / "library.sqlite3", b"The rent is 900 euros.", b"The rent is 800 euros.")
    asking = "ask", "c", "Rent?", "--max-tokens", 1, "--show-prompt"
    assert "the text of lease.pdf has changed" in run(*asking, status=1).err
    assert "The rent is 900 euros." in run(*asking).out


def test_a_damaged_database_never_becomes_the_snapshot(data):
    snapshot = (data / "snapshots" / "library.sqlite3").read_bytes()
    with Library(data) as library:
        library.settings.set("appearance", "dark")
        alter(data / "library.sqlite3", b"What is the rent?", b"What is the tent?")
        with closing(Library(data, is_first=False)) as later, pytest.raises(PrereadError, match="failed its checks"):
            later.keep_snapshot()
    assert (data / "snapshots" / "library.sqlite3").read_bytes() == snapshot
    with Library(data) as library:
        assert "Nothing was lost" in library.notices[0]
        assert library.settings.get("appearance") == "dark"


def test_a_snapshot_is_due_after_a_change_and_a_large_one_waits(data, monkeypatch):
    with Library(data) as library:
        assert not library.snapshots.is_due()
        library.settings.set("appearance", "dark")
        assert library.snapshots.is_due()
        monkeypatch.setattr(snapshots, "SMALL_BYTES", 0)
        monkeypatch.setattr(snapshots, "_BYTES_A_SECOND", 1)
        assert not library.snapshots.is_due()
        os.utime(library.directory.snapshot, (0, 0))
        assert library.snapshots.is_due()


def test_a_locked_document_is_handed_back(run, tmp_path):
    locked = pdf_writer(["secret"])
    locked.encrypt("sesame")
    locked.write(tmp_path / "locked.pdf")
    run("add", "c", "locked.pdf", "--password", "sesame", "--lazy")
    for path in list((tmp_path / "data").rglob("library.sqlite3")):
        path.unlink()
    assert "locked.pdf was not added again" in listed(run)[1]
    [kept] = (tmp_path / "data").rglob("locked.pdf")
    assert kept.read_bytes() == (tmp_path / "locked.pdf").read_bytes()
    run("add", "c", kept, "--password", "sesame", "--lazy")
    run("remove", "c")
    assert not kept.exists()


def test_a_collection_that_is_removed_during_its_recovery_stays_away(desk, run):
    desk.add("a.pdf", "One.")
    desk.library.directory.database.unlink()
    with Library(desk.library.folder) as library:
        library.remove_collection(library.collections.create("c"))
    assert listed(run)[0] == {}
    assert list(library.folder.rglob("a.pdf")) == []


def test_without_a_snapshot_a_changed_letter_costs_no_chat_and_is_named(run, data):
    shutil.rmtree(data / "snapshots")
    alter(data / "library.sqlite3", b"What is the rent?", b"What is the tent?")
    said = run("list", "c", "--json")
    assert "may be incomplete or altered: chats." in said.err
    assert [chat["title"] for chat in said.json["chats"]] == ["What is the tent?"]


def test_the_upgrade_does_not_vouch_for_a_row_that_cannot_be_used(run, tmp_path):
    with closing(Database(unpack(1, tmp_path / "data") / "library.sqlite3")) as old:
        old.run("INSERT INTO turns SELECT chat, 1, 'Second?', " + TURN_COLUMNS.partition(",")[2] + " FROM turns")
        old.run("UPDATE turns SET grounds = replace(grounds, 'is_pertinent', 'is_pertindnt') WHERE position = 0")
    assert "may be incomplete or altered" in run("list").err
    run("backup", "b.preread")
    run("restore", "b.preread", "--data-dir", "new")
    assert run("list", "c", "--json", "--data-dir", "new").json["chats"][0]["title"] == "Second?"


def test_a_recovery_that_the_first_release_left_unfinished_is_finished(run, tmp_path):
    data, before = unpack(1, tmp_path / "data"), contents(unpack(1, tmp_path / "sound"))
    (aside := data / "set-aside" / "day").mkdir(parents=True)
    (aside / "pending").touch()
    (data / "library.sqlite3").rename(aside / "library.sqlite3")
    with closing(Database(data / "library.sqlite3")) as new:
        new.build(1)
    assert "has been mended" in run("list").err
    assert contents(data) == before
    assert run("list").err == ""


def test_a_removal_spares_the_snapshot_while_a_page_needs_it(run, data, monkeypatch):
    monkeypatch.setattr(recovery, "SMALL_BYTES", 0)
    chat = run("list", "c", "--json").json["chats"][0]["id"]
    alter(data / "library.sqlite3", b"The rent is 900 euros.", b"The rent is 800 euros.")
    assert "It is removed, but" in run("remove", "c", "--chat", chat, status=1).err
    said = run("list", "c", "--json")
    assert "Nothing was lost" in said.err
    assert said.json["chats"] == []


@pytest.mark.parametrize("moment", ["checking", "mending", "writing"])
def test_ctrl_c_inside_a_checksum_is_not_taken_for_damage(data, monkeypatch, moment):
    checksum = checksums.checksum

    def interrupt(*values):
        monkeypatch.setattr(checksums, "checksum", checksum)  # it comes once
        raise KeyboardInterrupt

    with Library(data) as library:
        steps = {
            "checking": lambda: Library(data),
            "mending": lambda: mend(library.directory.database, library.directory.snapshot),
            "writing": lambda: library.settings.set("appearance", "dark"),
        }
        monkeypatch.setattr(checksums, "checksum", interrupt)
        with pytest.raises(KeyboardInterrupt):
            steps[moment]()
    assert [*data.glob("*-suspect"), *data.glob("set-aside")] == []
