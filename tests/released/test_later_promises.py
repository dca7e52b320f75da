"""What commit 74e3e87 added to the promises of b7c8498, which need not pass these tests."""

import hashlib
import shlex
import sys
import zipfile
from pathlib import Path

import pytest

from tests.released.record import FOLDER, RENT

pytestmark = pytest.mark.usefixtures("library")

LEASE = hashlib.sha256((FOLDER / "documents" / "lease.pdf").read_bytes()).hexdigest()


def test_a_sound_backup_has_nothing_damaged(preread):
    assert preread("backup", "new.zip", "--json").json["damaged"] == []
    assert preread("restore", "new.zip", "--data-dir", "other", "--json").json["damaged"] == []


def test_backup_names_a_damaged_document_and_copies_the_others(preread, library):
    (library / "documents" / LEASE).write_bytes(b"damaged")
    assert set(preread("backup", "new.zip", "--json", status=1).json["damaged"]) == {"lease.pdf"}
    with zipfile.ZipFile("new.zip") as backup:
        assert Path("documents/keys.md").read_bytes() in map(backup.read, backup.namelist())


def test_restore_names_a_damaged_document_and_copies_the_others(preread):
    with zipfile.ZipFile("backup.zip") as sound, zipfile.ZipFile("damaged.zip", "w") as damaged:
        for entry in sound.infolist():
            damaged.writestr(entry, b"damaged" if LEASE in entry.filename else sound.read(entry))
    restored = preread("restore", "damaged.zip", "--data-dir", "other", "--json", status=1).json
    assert set(restored["damaged"]) == {"lease.pdf"}
    assert restored["restored"] == ["flat", "archive"]


def test_an_answer_names_the_watched_files_that_could_not_be_read(preread):
    Path("inbox").mkdir()
    Path("inbox/note.txt").write_text("The boiler is new.")
    Path("inbox/empty.txt").touch()
    preread("add", "notes", "inbox", "--watch", status=1)
    asked = preread("ask", "notes", RENT, "--json").json
    assert asked["unread_files"] == ["empty.txt"]
    assert "empty.txt" in asked["warnings"][0]
    assert asked["coverage"]["pages_total"] == 1
    assert preread("export", "flat", "--json").json["turns"][0]["unread_files"] == []


def test_the_start_of_its_sha_256_names_a_document(preread):
    asked = preread("ask", "flat", RENT, "--only", f"@{LEASE[:8]}", "--json").json
    assert [run["file"] for run in asked["read"]] == ["lease.pdf"]
    assert preread("remove", "flat", f"@{LEASE[:8]}", "--json").json["removed"] == ["lease.pdf"]


def test_a_name_that_fits_two_documents_is_refused_and_a_path_tells_them_apart(preread):
    Path("other").mkdir()
    Path("other/lease.pdf").write_bytes(Path("documents/mill.pdf").read_bytes())
    preread("add", "flat", "other/lease.pdf", "--lazy")
    assert f"@{LEASE[:8]}" in preread("remove", "flat", "lease.pdf", status=1).err
    Path("other/lease.pdf").unlink()
    assert preread("remove", "flat", "other/lease.pdf", "--json").json["removed"] == ["lease (2).pdf"]


def test_a_changed_file_that_cannot_be_read_leaves_the_older_version(preread):
    preread("ask", "documents/keys.md", RENT)
    Path("documents/keys.md").write_text("")
    preread("ask", "documents/keys.md", RENT, status=1)
    assert len(preread("list", "keys.md", "--json").json["documents"]) == 1


def test_ctrl_c_keeps_the_answer_so_far(preread, monkeypatch):
    write = sys.stdout.write

    def interrupt_at_the_figure(text):
        if "900" in text:
            raise KeyboardInterrupt
        return write(text)

    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "write", interrupt_at_the_figure)
        preread("ask", "flat", "How much?", status=1)
    [turn] = preread("export", "flat", "--json").json["turns"]
    assert turn["finish"] == "stopped"
    assert turn["answer"].startswith("The rent")


@pytest.mark.parametrize(
    "command",
    [
        "add '' documents",
        "add c ''",
        "ask flat Who? --only ''",
        "remove ''",
        "remove flat ''",
        "remove flat --chat ''",
        "storage clear ''",
        "backup ''",
        "list --data-dir ''",
    ],
)
def test_an_empty_name_or_path_is_wrong_usage(preread, command):
    assert "empty" in preread(*shlex.split(command), status=2).err


def test_a_collection_cannot_be_removed_without_its_chats(preread):
    assert "--no-with-chats" in preread("remove", "flat", "--no-with-chats", status=2).err.splitlines()[-1]


def test_an_empty_preread_data_dir_is_refused(preread, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    monkeypatch.setenv("PREREAD_DATA_DIR", "")
    assert "PREREAD_DATA_DIR" in preread("list", status=1).err
