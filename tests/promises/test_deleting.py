"""Deleting deletes."""

import json
import random
import shutil
from dataclasses import replace

import pytest

from preread.cli.main import main
from preread.engine.engine import Engine
from preread.errors import PrereadError
from preread.events import TextArrived
from preread.library.library import Library
from tests.desk import finish
from tests.pdfs import filler

SECRET = "The launch code is zebrafinch."


def traces(folder):
    return [
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and b"zebrafinch" in path.read_bytes()
    ]


@pytest.fixture
def quoted(desk, monkeypatch):
    """Put a secret between other documents, in a chat, a table, the caches, and each copy of the database."""
    ids = desk.profile.prompter.tokenizer.text_ids(SECRET)

    def decode(engine, cache, prompt, end_ids, source, limit):
        engine.feed(cache, [*prompt, *ids])
        yield from ids

    monkeypatch.setattr(Engine, "decode", decode)
    desk.add("first.pdf", "The mill stands.")
    (desk.folder / "secret.md").write_text(f"# Zebrafinch zebrafinch\n\n{SECRET}")
    desk.add_paths(desk.folder / "secret.md")
    desk.add("last.pdf", filler(30))
    chat = desk.ask("What is the launch code?", max_tokens=99).chat
    only = frozenset([desk.plan().documents[1].id])
    desk.ask_each("Which code?", only=only)
    for copy in ("backups/library-1.sqlite3", "set-aside/day/library.sqlite3"):
        (desk.library.folder / copy).parent.mkdir(parents=True)
        shutil.copy(desk.library.directory.database, desk.library.folder / copy)
    desk.library.keep_snapshot()
    assert len(traces(desk.library.folder)) == 5
    return chat


@pytest.mark.parametrize(("arguments", "segments"), [(["c", "secret.md", "--with-chats"], 1), (["c"], 0)])
def test_after_a_removal_the_text_is_in_no_file(desk, quoted, arguments, segments):
    assert main(["remove", *arguments]) == 0
    assert traces(desk.library.folder) == []
    assert len(desk.files()) == segments


def test_a_chat_stays_without_the_users_word_but_is_no_longer_answered_from(desk, quoted, capsys):
    assert main(["remove", "c", "secret.md", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["quoting_chats"] == [quoted]
    assert "--chat ID" in err
    answered = desk.ask("Say it again?", chat=quoted, max_tokens=99)
    assert "zebrafinch" not in desk.prompt(answered)
    assert answered.turn.evidence.citations == []
    assert main(["remove", "c", "--chat", quoted]) == 0
    assert traces(desk.library.folder) == []


def test_a_terminal_is_asked(desk, quoted, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", type("Terminal", (), {"isatty": lambda _: True, "readline": lambda _: "y\n"})())
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert main(["remove", "c", "secret.md"]) == 0
    assert "stand in 1 chat. Delete those too?" in capsys.readouterr().err
    assert traces(desk.library.folder) == []


def test_an_answer_from_a_document_that_goes_meanwhile_is_not_kept(desk, quoted):
    work = desk.asking("And the code?", max_tokens=99)
    next(event for event in work if isinstance(event, TextArrived))
    main(["remove", "c", "secret.md", "--with-chats"])
    with pytest.raises(PrereadError, match="removed while the answer"):
        finish(work)
    assert traces(desk.library.folder) == []


def test_no_trace_stays_in_pages_that_were_split_and_merged_around_it(desk):
    chance = random.Random(0)
    for number in range(30):
        words = (f"zebrafinch{''.join(chance.choices('abcdefgh', k=4))}" for _ in range(300))
        (path := desk.folder / f"{number}.txt").write_text(
            " ".join(words).replace("finch", "finch" if number % 2 else "fur")
        )
        desk.add_paths(path)
    for document in desk.library.documents.of(desk.collection.id)[1::2]:
        desk.library.remove_document(document)
    main(["list"])  # a start finishes what a removal has left undone
    assert traces(desk.library.folder) == []


@pytest.mark.parametrize("documents", [0, 1])
def test_a_removed_collections_name_is_in_no_file(desk, documents):
    desk.add("shared.pdf", "Both hold this.")
    desk.collection = desk.library.collections.create("zebrafinch takeover")
    desk.add_paths(*[desk.folder / "shared.pdf"] * documents)
    desk.library.keep_snapshot()
    desk.library.collections.rename(desk.collection, "zebrafinch merger")
    assert main(["remove", "zebrafinch merger"]) == 0
    assert traces(desk.library.folder) == []
    assert desk.library.directory.snapshot.exists()


def test_a_name_that_an_earlier_release_left_is_swept(desk):
    digest = desk.add("a.pdf", "Text.").digest
    desk.library.copies.note(digest, [("c", "a.pdf"), ("zebrafinch", "a.pdf")])
    main(["list"])
    assert traces(desk.library.folder) == []


@pytest.mark.parametrize("is_of_the_first_format", [False, True])
def test_a_later_turn_that_repeated_removed_words_is_withheld_too(desk, quoted, is_of_the_first_format):
    chats, only = desk.library.chats, frozenset([desk.plan().documents[0].id])
    repeating = desk.ask("Is it zebrafinch?", chat=quoted, max_tokens=99, only=only).turn
    assert repeating.answer == SECRET
    assert {run.file for run in repeating.evidence.read} == {"first.pdf"}
    if is_of_the_first_format:
        chats.save_turn(quoted, replace(repeating, evidence=replace(repeating.evidence, inherited=None)), 1)
    main(["remove", "c", "secret.md"])
    with pytest.raises(PrereadError, match="cannot be continued"):
        desk.ask(repeating.question, chat=quoted, replaces=1, continues=True)
    decode = desk.profile.prompter.tokenizer.decode
    assert "zebrafinch" not in decode(desk.ask("Where is the mill?", chat=quoted).exchanges[0].prompt_ids)
    assert "Where is the mill?" in decode(
        desk.ask("And then?", chat=quoted).exchanges[0].prompt_ids
    )  # the chat goes on


def test_chats_that_quote_an_earlier_version_go_with_the_watched_file(desk, quoted):
    desk.library.watches.add(desk.collection.id, desk.folder)
    for text in ("A second draft.", "A third draft."):
        (desk.folder / "secret.md").write_text(text)
        desk.library.documents.rename(desk.add_paths(desk.folder / "secret.md")[-1].document, text)
    assert main(["remove", "c", "A third draft.", "--with-chats"]) == 0
    assert traces(desk.library.folder) == []


def test_deleting_chats_leaves_no_trace_and_rewrites_none_of_the_text(desk):
    library, chance = desk.library, random.Random(0)
    desk.add("a.pdf", "Short.")
    turn = desk.ask("Who?").turn
    desk.add("long.pdf", *(filler(300, number) for number in range(40)))
    secret = [replace(turn, answer="zebrafinch " * chance.randint(1, 600)) for _ in range(60)]
    with library.database.transaction():
        chats = [library.chats.create(desk.collection.id, [each]) for one in secret for each in (one, turn)]
    with library.database.transaction():
        for chat in chance.sample(chats[::2], 60):
            library.remove_chat(chat)
    text_pages = "SELECT rootpage FROM sqlite_master WHERE name IN ('pages', 'words')"
    before = library.database.column(text_pages), library.database.column("PRAGMA page_count")
    library.purge()
    assert traces(library.folder) == []
    assert library.database.column(text_pages) == before[0]
    assert library.database.column("PRAGMA page_count") == before[1]  # no VACUUM
    with Library(library.folder) as again:
        assert again.notices == []
        assert len(again.chats.of(desk.collection.id)) == 61
