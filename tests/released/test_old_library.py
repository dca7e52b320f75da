"""A data directory and a backup that release 0.1.0 wrote open whole, and its caches are used."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from safetensors import safe_open

from tests.released.record import ANSWER, PRINTED, RENT, without_new_keys

ASKED = [pytest.param(given, answer, id=" ".join([given[0], *given[2:]])) for given, answer in PRINTED["ask"]]
UNPRINTED = {  # only the window shows these, but docs/storage.md lets other programs read the database
    "pages": "SELECT digest, number, label, text, unit, ocr, boxes FROM pages ORDER BY digest, number",
    "table": "SELECT name, question, answer, grounds FROM cells JOIN documents ON id = document ORDER BY name",
}


def files(folder, pattern):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern)}


def rows(database, query):
    with closing(sqlite3.connect(database)) as connection:
        found = connection.execute(query).fetchall()
    return [[json.loads(value) if str(value).startswith("{") else value for value in row] for row in found]


@pytest.fixture(params=["data directory", "backup"])
def opened(request, preread, tmp_path):
    """Give a data directory that holds the old library, by each of the two ways."""
    if request.param == "backup":
        assert preread("restore", "backup.zip", "--json").json["restored"] == ["flat", "archive"]
    else:
        request.getfixturevalue("library")
        assert preread("list").err == ""
    return tmp_path / "data"


def test_the_library_is_listed_as_it_was(preread, library):
    assert without_new_keys(preread("list", "--json").json, PRINTED["list"]) == PRINTED["list"]


def test_documents_and_chats_are_whole(preread, opened):
    for collection in PRINTED["list"]["collections"]:
        recorded = {key: collection[key] for key in ("name", "documents", "chats")}
        assert without_new_keys(preread("list", collection["name"], "--json").json, recorded) == recorded
    for chat in PRINTED["export"]:
        found = preread("export", chat["collection"], "--chat", chat["chat"], "--json").json
        assert without_new_keys(found, chat) == chat
    assert sorted(files(opened, "documents/*").values()) == sorted(files(Path(), "documents/*").values())


@pytest.mark.parametrize("part", UNPRINTED)
def test_word_positions_and_the_table_of_answers_are_whole(opened, part):
    with zipfile.ZipFile("data.zip") as archive:
        recorded = rows(archive.extract("library.sqlite3"), UNPRINTED[part])
    assert len(recorded) >= 2
    assert without_new_keys(rows(opened / "library.sqlite3", UNPRINTED[part]), recorded) == recorded


def test_an_old_chat_goes_on(preread, opened):
    [chat] = [chat["chat"] for chat in PRINTED["export"] if len(chat["turns"]) == 2]
    assert "keep a cat?" in preread("ask", "flat", "And a dog?", "--chat", chat, "--show-prompt").out
    turns = preread("export", "flat", "--chat", chat, "--json").json["turns"]
    assert [turn["question"] for turn in turns] == [RENT, "And may Zoë keep a cat?", "And a dog?"]
    assert turns[2]["citations"] == turns[0]["citations"]


def test_the_settings_are_kept(preread, library, monkeypatch):
    monkeypatch.delenv("PREREAD_MODEL")
    assert preread("storage", "--json").json["limit_bytes"] == 3 << 30
    assert preread("models", "--json").json["in_use"] == "/srv/example/llama"


@pytest.mark.parametrize(("given", "recorded"), ASKED)
def test_a_saved_cache_is_used_without_reading_again(preread, library, given, recorded, entailment):
    before = files(library, "*/*.safetensors")
    asked = preread("ask", *given, "--no-focus", "--show-prompt", "--json")
    assert "Reading" not in asked.err
    assert asked.json["stats"]["cached_tokens"] == {"flat": 272, "archive": 1680}[given[0]]
    assert files(library, "*/*.safetensors") == before
    same = {key: recorded[key] for key in ("prompt_ids", "answer_ids", "answer", "claims", "coverage", "volumes")}
    assert without_new_keys(asked.json, same) == same


def test_the_caches_of_single_documents_are_used(preread, library):
    before = files(library, "*/*.safetensors")
    table = preread("ask", "flat", RENT, "--each", "--json").lines
    assert [row["stats"]["cached_tokens"] for row in table] == [204, 190]
    assert [row["answer"] for row in table] == [ANSWER, "not stated"]
    assert files(library, "*/*.safetensors") == before


def test_adding_the_same_documents_reads_nothing(preread, library):
    assert preread("add", "flat", "documents/keys.md", "--json").json["prefilled_tokens"] == 0


@pytest.mark.parametrize("setting", ["--kv-bits 16", "--kv-bits 8", "--kv-bits 4", "--model sliding"])
def test_a_cache_that_is_written_today_means_what_the_old_one_does(preread, library, tmp_path, setting):
    """An old file under the right key would be misread if its tensors were arranged in another way."""
    old = tmp_path / "old"
    with zipfile.ZipFile("data.zip") as archive:
        archive.extractall(old)
    preread("storage", "clear")
    preread("ask", "flat", RENT, "--max-tokens", 1, *setting.split())
    written = files(library, "*/*.safetensors")
    assert len(written) >= 2
    for path in written:
        with safe_open(library / path, "pt") as today, safe_open(old / path, "pt") as recorded:
            assert today.keys() == recorded.keys()
            for name in recorded.keys():  # noqa: SIM118
                found, expected = today.get_tensor(name), recorded.get_tensor(name)
                assert found.dtype == expected.dtype
                assert found.shape == expected.shape
                # Processors round differently, while another arrangement is off by about the values' own size.
                assert (found.float() - expected.float()).norm() <= 0.1 * expected.float().norm()
