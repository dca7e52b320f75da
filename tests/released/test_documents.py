"""The commands that add, show, remove and copy documents keep the flags and keys of release 0.1.0."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader, PdfWriter

from tests.released import keys
from tests.released.record import PRINTED, RENT, broken_keys

pytestmark = pytest.mark.usefixtures("library")

CHATS = [chat["chat"] for chat in PRINTED["export"] if chat["collection"] == "flat"]  # the latest comes first


def chats_of_flat(preread):
    return [chat["id"] for chat in preread("list", "flat", "--json").json["chats"]]


def test_add_reads_what_it_can_and_names_the_rest(preread):
    Path("note.txt").write_text("The boiler is new.")
    added = preread("add", "notes", "note.txt", "absent.txt", "--json", status=1)
    assert broken_keys(keys.ADD, added.json) == []
    assert [document["file"] for document in added.json["documents"]] == ["note.txt"]
    assert [failure["file"] for failure in added.json["failed"]] == ["absent.txt"]
    assert added.err.count("preread: absent.txt") == 1
    assert added.json["prefilled_tokens"] == added.json["tokens"]
    assert added.json["cache_bytes"] > 0
    assert preread("add", "notes", "note.txt", "--json").json["prefilled_tokens"] == 0


def test_lazy_leaves_the_reading_to_the_question_which_warns_of_a_changed_file(preread):
    Path("note.txt").write_text("The boiler is new.")
    assert preread("add", "notes", "note.txt", "--lazy", "--json").json["cache_bytes"] == 0
    Path("note.txt").write_text("The boiler is broken.")
    [warning] = preread("ask", "notes", RENT, "--json").json["warnings"]
    assert "note.txt" in warning
    assert preread("list", "notes", "--json").json["cache_bytes"] > 0


def test_a_folder_is_watched_until_it_is_removed(preread, tmp_path):
    Path("inbox").mkdir()
    Path("inbox/first.txt").write_text("The boiler is new.")
    preread("add", "notes", "inbox", "--watch")
    Path("inbox/second.txt").write_text("The rent is 900 euros.")
    assert preread("ask", "notes", RENT, "--json").json["citations"][0]["file"] == "second.txt"
    assert preread("list", "notes", "--json").json["watched"] == [str(tmp_path / "inbox")]
    preread("remove", "notes", "inbox")
    listed = preread("list", "notes", "--json").json
    assert listed["watched"] == []
    assert len(listed["documents"]) == 2


@pytest.mark.parametrize(
    "command", ["text locked.pdf", "estimate locked.pdf", "add c locked.pdf", "ask locked.pdf Who?"]
)
def test_a_password_opens_a_locked_file(preread, command):
    locked = PdfWriter(clone_from="documents/lease.pdf")
    locked.encrypt("sesame")
    locked.write("locked.pdf")
    assert not preread(*command.split(), "--password", "sesame", "--json").json.get("failed")


def test_text_needs_no_model(preread, monkeypatch):
    monkeypatch.setenv("PREREAD_MODEL", "not a model")
    with_blank_page = PdfWriter(clone_from="documents/lease.pdf")
    with_blank_page.add_blank_page()
    with_blank_page.write("lease.pdf")
    found = preread("text", "lease.pdf", "--json").json
    assert broken_keys(keys.TEXT, found) == []
    assert [page["page"] for page in found["pages"]] == [1, 2, 3]
    assert found["pages"][1]["text"] == "The rent is 900 euros."
    assert "Tom Reed has two keys." in preread("text", "documents/keys.md").out


def test_list(preread):
    assert broken_keys({"collections": [keys.COLLECTION]}, preread("list", "--json").json) == []
    assert broken_keys(keys.COLLECTION, preread("--json", "list", "archive").json) == []
    assert [line.partition(":")[0] for line in preread("list").out.splitlines()] == ["flat", "archive"]


def test_export_gives_the_latest_chat_or_the_named_one(preread):
    exported = [preread("export", "flat", "--chat", chat, "--json").json for chat in CHATS]
    assert broken_keys(keys.EXPORT, *exported) == []
    assert [each["chat"] for each in exported] == CHATS
    assert preread("export", "flat", "--json").json["chat"] == CHATS[0]


def test_export_writes_markdown_with_citations(preread):
    printed = preread("export", "flat").out
    assert printed.startswith(f"# flat\n\n## {RENT}")
    assert "lease.pdf" in printed
    assert preread("export", "flat", "-o", "chat.md", "--json").json["output"] == "chat.md"
    assert Path("chat.md").read_text("utf-8").strip() == printed.strip()
    preread("export", "flat", "--output", "chat.pdf", "--format", "md")
    assert Path("chat.pdf").read_bytes() == Path("chat.md").read_bytes()


def test_export_writes_a_pdf(preread):
    """It runs as `python -m preread`, because a process can start Qt only once."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "preread", "export", "flat", "-o", "chat", "--format", "pdf"]
    subprocess.run(command, env=environment, check=True)
    assert "900" in PdfReader("chat").pages[0].extract_text()


@pytest.mark.parametrize("flags", [[], ["--no-with-chats"]])
def test_remove_keeps_and_names_the_chats_that_quote_the_document(preread, flags):
    removed = preread("remove", "flat", "lease.pdf", *flags, "--json").json
    assert broken_keys(keys.REMOVE, removed) == []
    assert removed["removed"] == ["lease.pdf"]
    assert CHATS[0] in removed["quoting_chats"]
    assert chats_of_flat(preread) == CHATS
    assert [document["file"] for document in preread("list", "flat", "--json").json["documents"]] == ["keys.md"]


def test_remove_with_chats_spares_only_those_that_do_not_quote_the_document(preread):
    assert preread("remove", "flat", "lease.pdf", "--with-chats", "--json").json["quoting_chats"] == []
    assert [chat["title"] for chat in preread("list", "flat", "--json").json["chats"]] == ["Who has the keys?"]


def test_remove_a_chat(preread):
    assert preread("remove", "flat", "--chat", CHATS[0], "--json").json["removed"] == []
    assert chats_of_flat(preread) == CHATS[1:]


def test_remove_a_collection(preread):
    assert preread("remove", "flat", "--json").json["removed"] == ["lease.pdf", "keys.md"]
    assert [collection["name"] for collection in preread("list", "--json").json["collections"]] == ["archive"]


def test_storage_is_cleared_by_collection_or_whole(preread):
    assert broken_keys(keys.STORAGE, preread("storage", "--json").json) == []
    left = preread("storage", "clear", "flat", "--json").json
    assert left["freed_bytes"] > 0
    assert preread("list", "archive", "--json").json["cache_bytes"] == left["used_bytes"] > 0
    cleared = preread("storage", "clear", "--json").json
    assert cleared["freed_bytes"] == left["used_bytes"]
    assert cleared["caches"] == []


def test_storage_limit(preread):
    assert preread("storage", "limit", "2GB", "--json").json["limit_bytes"] == 2 << 30
    assert preread("storage", "list", "--json").json["limit_bytes"] == 2 << 30
    assert preread("storage", "limit", "auto", "--json").json["limit_bytes"] != 2 << 30


def test_storage_moves_away_and_home_with_the_caches_still_in_use(preread, library, tmp_path):
    Path("drive").mkdir()
    assert Path(preread("storage", "move", "drive", "--json").json["folder"]).parent == tmp_path / "drive"
    assert list(library.rglob("*.safetensors")) == []
    assert preread("ask", "flat", RENT, "--json").json["stats"]["cached_tokens"] == 272
    assert preread("storage", "move", "home", "--json").json["folder"] == str(library)
    assert list(Path("drive").rglob("*.safetensors")) == []


def test_a_backup_is_restored_once(preread):
    written = preread("backup", "new.zip", "--json").json
    assert broken_keys(keys.BACKUP, written) == []
    assert written["documents"] == 3
    assert written["bytes"] == Path(written["output"]).stat().st_size
    first, second = (preread("restore", "new.zip", "--data-dir", "other", "--json").json for _ in range(2))
    assert broken_keys(keys.RESTORE, first, second) == []
    assert first["restored"] == second["already_there"] == ["flat", "archive"]
    assert second["restored"] == []
    assert preread("export", "flat", "--data-dir", "other").out == preread("export", "flat").out
