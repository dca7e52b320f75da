"""`preread ask` keeps the flags and keys of release 0.1.0."""

import csv
import zipfile
from pathlib import Path

import pytest

from tests.released import keys
from tests.released.record import ANSWER, RENT, broken_keys, without_new_keys

pytestmark = pytest.mark.usefixtures("library")

TOO_LONG = "x" * 3000
CITATION = {"file": "lease.pdf", "page": 2, "label": "2", "unit": "page", "quote": "The rent is 900 euros."}


def test_the_keys_and_verdicts_of_an_answer(preread, entailment):
    cited = preread("ask", "flat", RENT, "--json").json
    invented = preread("ask", "flat", RENT, "--only", "keys.md", "--json").json
    assert broken_keys(keys.ASK, cited, invented) == []
    assert cited["question"] == RENT
    assert cited["answer"] == ANSWER
    assert cited["finish"] == "complete"
    assert without_new_keys(cited["citations"], [CITATION]) == [CITATION]
    assert [claim["verdict"] for claim in cited["claims"]] == ["cited", "declined"]
    assert invented["claims"][0]["verdict"] == "unsupported"
    assert invented["claims"][0]["missing"] == ["900"]


def test_the_answer_and_its_sources_go_to_stdout_and_notices_to_stderr(preread, entailment):
    asked = preread("ask", "flat", RENT)
    answer, source = asked.out.splitlines()
    assert answer == ANSWER
    assert "lease.pdf" in source
    assert "--chat" in asked.err


def test_max_tokens(preread):
    asked = preread("ask", "flat", RENT, "--max-tokens", 2, "--json").json
    assert asked["answer"] == "The rent is 900"
    assert asked["finish"] == "length"
    assert asked["stats"]["generated_tokens"] == 2


def test_focus_is_the_default_and_can_be_turned_off(preread):
    def focus_tokens(*flags):
        return preread("ask", "flat", RENT, *flags, "--json").json["stats"]["focus_tokens"]

    assert focus_tokens() == focus_tokens("--focus") > 0
    assert focus_tokens("--no-focus") == 0


def test_no_cache_neither_uses_nor_saves_one(preread):
    assert preread("ask", "flat", RENT, "--no-cache", "--json").json["stats"]["cached_tokens"] == 0
    preread("storage", "clear")
    preread("ask", "flat", RENT, "--no-cache")
    assert preread("storage", "--json").json["used_bytes"] == 0


def test_all_reads_every_volume(preread):
    likeliest = preread("ask", "archive", "What rent does the miller pay?", "--json").json
    every = preread("ask", "archive", "What rent does the miller pay?", "--all", "--json").json
    assert likeliest["volumes"]["total"] == 2
    assert likeliest["volumes"]["read"] == 1
    assert every["volumes"]["read"] == 2
    assert every["coverage"]["pages_read"] == 7


def test_only_may_be_repeated(preread):
    asked = preread("ask", "archive", RENT, "--only", "keys.md", "--only", "documents/lease.pdf", "--json").json
    assert sorted(run["file"] for run in asked["read"]) == ["keys.md", "lease.pdf"]


def test_show_prompt_gives_a_pair_for_each_volume_that_answered(preread):
    asked = preread("ask", "archive", "Summarise the documents.", "--all", "--show-prompt", "--json").json
    assert broken_keys(keys.PROMPT | {"prompts": [keys.PROMPT]}, asked) == []
    assert len(asked["prompts"]) == 2


def test_a_chat_goes_on_and_counts_the_turns_that_no_longer_fit(preread):
    small = "--context", 600, "--reserve", 300, "--no-focus", "--max-tokens", 5, "--json"
    first = preread("ask", "flat", "Who? " * 35, *small).json
    second = preread("ask", "flat", "Why? " * 35, "--chat", first["chat"], *small).json
    assert second["chat"] == first["chat"]
    assert first["dropped_turns"] == 0
    assert second["dropped_turns"] == 1


def test_a_file_of_questions_gives_a_line_for_each(preread):
    Path("questions.txt").write_text(f"Who?\n{TOO_LONG}\nWhy?\n")
    first, failed, last = preread("ask", "flat", "--questions", "questions.txt", "--json", status=1).lines
    assert [line["question"] for line in (first, failed, last)] == ["Who?", TOO_LONG, "Why?"]
    assert broken_keys(keys.FAILED_QUESTION, failed) == []
    assert first["chat"] != last["chat"]


def test_each_asks_every_document_alone(preread):
    stated, unstated = preread("ask", "flat", RENT, "--each", "-o", "table.csv", "--json").lines
    assert broken_keys(keys.EACH, stated, unstated) == []
    assert stated["stated"] is True
    assert unstated["stated"] is False
    assert unstated["answer"] == "not stated"
    assert unstated["unsupported_answer"] == ANSWER
    heading, first, second = csv.reader(Path("table.csv").read_text("utf-8-sig").splitlines())
    assert heading == ["Document", RENT]
    assert first[0] == "lease.pdf"
    assert first[1].startswith("The rent is 900 euros.")
    assert second == ["keys.md", "not stated"]


def test_each_writes_a_spreadsheet(preread):
    preread("ask", "flat", RENT, "--each", "--output", "table.xlsx")
    with zipfile.ZipFile("table.xlsx") as table:
        assert b"The rent is 900 euros." in table.read("xl/sharedStrings.xml")


def test_a_cell_that_fails_gives_its_file_and_error(preread):
    Path("questions.txt").write_text(f"{TOO_LONG}\n")
    lines = preread("ask", "flat", "--questions", "questions.txt", "--each", "--json", status=1).lines
    assert broken_keys(keys.FAILED_QUESTION | {"file": str}, *lines) == []


def test_a_path_stands_for_a_collection_and_is_read_again_when_it_has_changed(preread):
    Path("note.txt").write_text("The rent is 800 euros.")
    assert preread("ask", "note.txt", RENT, "--json").json["citations"] == []
    Path("note.txt").write_text("The rent is 900 euros now.")
    assert preread("ask", "note.txt", RENT, "--json").json["citations"][0]["file"] == "note.txt"


def test_a_collection_comes_before_a_file_of_its_name(preread):
    Path("flat").write_text("This is not the collection.")
    assert preread("ask", "flat", RENT, "--json").json["coverage"]["pages_total"] == 3
