"""These tests use a really full or read-only disk, where one can be mounted. tests/faults.py only pretends."""

import contextlib
import os
import shutil
import sqlite3
import subprocess

import pytest

from preread.cli.main import main
from preread.library.library import Library
from tests.pdfs import filler, write_pdf
from tests.stored import alter, unpack, user_data

pytestmark = pytest.mark.usefixtures("parse_here")


@pytest.fixture
def disk(tmp_path, monkeypatch):
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if shutil.which("mount") is None or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small disk needs Linux and root")
    monkeypatch.setenv("PREREAD_DATA_DIR", str(folder / "data"))
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, but=0):
    with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - but)


def files(run):
    return [document["file"] for document in run("list", "c", "--json").json["documents"]]


def has_traces(folder):
    return any(path.is_file() and b"zebrafinch" in path.read_bytes() for path in folder.rglob("*"))


@pytest.mark.parametrize("with_snapshot", [True, False])
def test_a_removal_says_what_really_happened(run, disk, tmp_path, capsys, with_snapshot):
    run("add", "c", "a.pdf", write_pdf(tmp_path / "secret.pdf", *[filler(200) + " zebrafinch"] * 9), "--lazy")
    if not with_snapshot:
        shutil.rmtree(disk / "data" / "snapshots")
    before, outcomes = shutil.copytree(disk / "data", tmp_path / "before"), set()
    for free in range(0, 256 << 10, 16 << 10):
        fill(disk, but=free)
        status, said = main(["remove", "c", "secret.pdf"]), capsys.readouterr().err
        outcomes.add(outcome := "erased" if status == 0 else "kept" if "Nothing was removed" in said else "traces")
        assert outcome != "traces" or "It is removed, but traces of it may stay" in said
        assert outcome != "erased" or not has_traces(disk / "data")
        assert ("secret.pdf" in files(run)) == (outcome == "kept")
        (disk / "filler").unlink()
        run("list")
        assert has_traces(disk / "data") == (outcome == "kept")
        shutil.rmtree(disk / "data")
        shutil.copytree(before, disk / "data")
    assert ("kept" in outcomes) == (not with_snapshot)  # the snapshot's room is enough
    assert "erased" in outcomes


def test_the_caches_are_cleared_on_a_full_disk(run, disk):
    size = run("add", "c", "a.pdf", "--json").json["cache_bytes"]
    shutil.rmtree(disk / "data" / "snapshots")
    fill(disk)
    assert "no room for a snapshot" in run("list").err
    assert run("storage", "clear", "--json").json["freed_bytes"] == size
    assert list((disk / "data" / "segments").iterdir()) == []


def test_a_library_without_room_for_its_upgrade_is_read_and_its_caches_cleared(run, disk):
    data = unpack(1, disk / "data")
    (data / "segments").mkdir()
    (data / "checkpoints").mkdir()
    (data / "segments" / f"{'a' * 32}.safetensors").write_bytes(bytes(1 << 20))
    with contextlib.closing(sqlite3.connect(data / "library.sqlite3")) as connection, connection:
        connection.execute("INSERT INTO segments VALUES (?, 'f', 'f', 1 << 20, 1, 1)", ["a" * 32])
        connection.execute("INSERT INTO segment_uses VALUES (1, ?, '', 0, 0)", ["a" * 32])
    fill(disk)
    assert files(run) == ["Договор.pdf", "note.md"]
    assert "Nothing was removed" in run("remove", "c", status=1).err
    assert run("storage", "clear", "--json").json["used_bytes"] == 0
    run("remove", "c", "note.md")


@pytest.mark.parametrize("state", ["first format", "current", "damaged"])
def test_a_read_only_library_is_backed_up(run, disk, tmp_path, state):
    with Library(unpack(1, tmp_path / "twin")) as library:
        before = user_data(library)
    data = unpack(1, disk / "data")
    if state != "first format":
        run("list")
    if state == "damaged":
        alter(data / "library.sqlite3", b"Be brief.", b"Be grief.")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    run("backup", "b.preread")
    run("restore", "b.preread", "--data-dir", "new")
    with Library(tmp_path / "new") as library:
        assert user_data(library) == before


def test_a_read_only_library_that_has_lost_text_is_backed_up_too(run, disk):
    run("add", "c", "a.pdf", "--lazy")
    with Library(disk / "data") as library:
        library.database.run("DELETE FROM pages WHERE number = 2")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert run("backup", "b.preread", "--json", status=1).json["damaged"] == ["a.pdf"]
    run("restore", "b.preread", "--data-dir", "new")
    assert run("list", "c", "--data-dir", "new", "--json").json["documents"][0]["pages"] == 2
