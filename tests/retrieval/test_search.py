"""Pages are found by their words and by their meaning."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from preread import Preread
from preread.backends.local.backend import LocalBackend
from preread.events import Embedding
from preread.library.library import Library
from preread.models.embedding import DEFAULT_EMBEDDER
from preread.retrieval import retriever as retrieving
from preread.retrieval.retriever import NO_EMBEDDER, Retriever
from preread.retrieval.searching import search
from preread.text.terms import terms
from tests.desk import finish
from tests.pdfs import filler, write_pdf
from tests.scripted import FACTS
from tests.stored import unpack


class Letters:
    """It embeds a text as the counts of its letters."""

    identity = "letters"

    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        counts = np.array([[1 + text.count(letter) for letter in "abcdefghijklmnop"] for text in texts], np.float32)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)


@pytest.fixture
def desk(open_desk):
    desk = open_desk(context=1024)
    desk.add("facts.pdf", *(f"{filler(70, n).capitalize()}.\n{fact}" for n, fact in enumerate(FACTS)))
    return desk


@pytest.mark.parametrize(
    ("text", "count"), [("किराया हर महीने देना होगा।", 5), ("வாடகை செலுத்த வேண்டும்", 3), ("ভাড়া দিতে হবে", 3), ("שָׁלוֹם", 1)]
)
def test_words_survive_in_scripts_with_vowel_signs(text, count):
    assert len(terms(text)) == count


def test_a_vowel_sign_tells_two_words_apart():
    assert terms("किला") != terms("कुल")


def test_the_upgrade_joins_the_words_that_were_split(tmp_path):
    folder = unpack(1, tmp_path / "data")
    with closing(sqlite3.connect(folder / "library.sqlite3")) as connection, connection:
        connection.execute("UPDATE pages SET text = 'किराया देना होगा' WHERE number = 2")
    with Library(folder) as library:
        [hit] = search(library, Retriever(library), library.documents.of(1), "किराया", 5)
        assert hit.page == 2


def test_pages_are_embedded_once_even_if_that_is_interrupted_and_go_with_their_document(desk, monkeypatch):
    monkeypatch.setattr("preread.retrieval.meaning._STEP_CHARACTERS", 1)
    retriever, documents = Retriever(desk.library, letters := Letters()), desk.plan().documents
    with closing(retriever.embed(documents)) as events:
        next(event for event in events if event.done_pages == 2)
    assert len(retriever.unembedded(documents)) == 3
    for _ in range(2):
        assert finish(retriever.embed(documents)) == []
    assert [letters.texts.count(fact) for fact in FACTS] == [1] * len(FACTS)
    [numbers, *_] = desk.library.database.column("SELECT numbers FROM vectors")
    desk.library.remove_document(documents[0])
    desk.library.purge()
    assert [path for path in desk.library.folder.rglob("*") if path.is_file() and numbers in path.read_bytes()] == []


def test_a_damaged_embedding_and_another_models_are_made_again(desk):
    retriever, documents = Retriever(desk.library, Letters()), desk.plan().documents
    finish(retriever.embed(documents))
    desk.library.database.run("UPDATE vectors SET numbers = x'01' WHERE page = 2")
    assert search(desk.library, retriever, documents, "lease", 1)[0].page == 2
    assert retriever.unembedded(documents) == [(documents[0], 2)]
    retriever.embedder.identity = "other"
    assert len(retriever.unembedded(documents)) == len(FACTS)


def test_many_pages_are_not_waited_for_and_that_is_said(desk, monkeypatch):
    monkeypatch.setattr(retrieving, "MOST_AT_ONCE", 4)
    retriever, documents = Retriever(desk.library, Letters()), desk.plan().documents
    assert finish(retriever.embed(documents))[0].startswith("Words alone are used for 5 pages")
    assert search(desk.library, retriever, documents, "violin", 1)[0].quote == FACTS[4]
    assert retriever.embedder.texts == []
    assert isinstance(next(retriever.embed(documents, however_long=True)), Embedding)


def test_a_question_in_another_language_is_routed_focused_and_searched(desk, embedder):
    desk.restart(context=1024)
    questions = [
        "Was wurde im März überprüft?",
        "¿Cuándo termina el arrendamiento?",
        "Сколько тонн поднимает портовый кран?",
    ]
    questions += ["Où poussent les prunes ?", "小提琴是在哪里制造的？"]
    for page, question in enumerate(questions, start=1):
        desk.ask(question)
        [hit] = search(desk.library, desk.session.retriever, desk.plan().documents, question, 1)
        assert (hit.page, hit.quote) == (page, FACTS[page - 1])
        assert (
            FACTS[page - 1]
            in max(desk.backend.opened[-1:] + desk.backend.bare[-1:], key=lambda each: question in each.message).message
        )


def test_search_works_at_once_after_a_lazy_add_and_loads_no_language_model(run, tmp_path, monkeypatch, parse_here):
    write_pdf(tmp_path / "facts.pdf", *FACTS)
    run("add", "c", "facts.pdf", "a.pdf", "--lazy")
    monkeypatch.delattr(LocalBackend, "__init__")
    hit = {"file": "facts.pdf", "page": 3, "label": "3", "unit": "page", "quote": FACTS[2]}
    assert run("search", "c", "cranes", "--json").json == {"query": "cranes", "hits": [hit], "warnings": []}
    assert run("search", "c", "cranes").out == f"facts.pdf, page 3\n  {FACTS[2]}\n"
    assert len(run("search", "c", "crane plums lease", "--limit", 2, "--json").json["hits"]) == 2
    assert run("search", "c", "cranes", "--only", "a.pdf").out == "Nothing was found.\n"
    assert "The search is empty" in run("search", "c", " ", status=1).err
    assert "no collection" in run("search", "d", "cranes", status=1).err.lower()
    with Preread() as app:
        assert vars(app.search("c", "cranes").hits[0]) == hit


def test_without_the_embedder_words_serve_and_that_is_said(run, hub_server, monkeypatch, parse_here):
    monkeypatch.delenv("PREREAD_EMBEDDER")
    found = run("search", "a.pdf", "barge", "--json").json
    assert found["hits"]
    assert found["warnings"] == [NO_EMBEDDER]
    assert run("models", "--json").json["embedder"] == {"id": DEFAULT_EMBEDDER, "downloaded": False}


def test_the_embeddings_count_in_the_estimate(run, monkeypatch):
    without = run("estimate", "--tokens", 1000, "--json").json
    monkeypatch.delenv("PREREAD_EMBEDDER")
    found = run("estimate", "--tokens", 1000, "--json").json
    assert found["total_bytes"] > without["total_bytes"]
    assert found["embedding_bytes"] > without["embedding_bytes"]


@pytest.mark.parametrize(("reply", "status"), [(None, 0), (True, 0), (False, 1)])
def test_a_long_job_asks_only_on_a_terminal(run, monkeypatch, parse_here, reply, status):
    monkeypatch.setattr(LocalBackend, "seconds", lambda *_: 3600)
    monkeypatch.setattr("preread.cli.console.Console.confirm", lambda *_: reply)
    assert "This reads 2 pages, and takes about 1 h." in run("add", "c", "a.pdf", status=status).err
    listed = run("list", "c", "--json").json
    assert len(listed["documents"]) == 1
    assert bool(listed["cache_bytes"]) == (not status)
