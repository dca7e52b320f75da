import pytest

from preread.answering.overview import make_overview
from preread.events import Overview
from tests.desk import Desk
from tests.scripted import FACTS

QUESTIONS = {
    "March.\nQ": "When was the boiler inspected?",
    "tonnes.\nQ": "How much does the harbour crane lift?",
    "Cremona.\nQ": "Where was the violin made?",
}


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.backend.completions = QUESTIONS
    yield desk
    desk.library.close()


def overview(desk):
    events = make_overview(desk.session, desk.collection.id)
    return [Overview(), *(event for event in events if isinstance(event, Overview))][-1]


def test_only_supported_sentences_and_answered_questions_are_offered_and_they_are_kept(desk):
    desk.add("a.pdf", *FACTS[::2])
    desk.backend.corrections = {
        "What is the document": "The violin was made in Cremona. Cats can fly to the moon.",
        "Question: When was": FACTS[0],
        "Question: How much": "The violin was made in Cremona.",  # true, and no answer
        "Question: Where was": "The violin was made in Cremona. It cost 900 euros.",
    }
    made = overview(desk)
    assert [(note.text, note.citations[0].page) for note in made.notes] == [(FACTS[4], 3)]
    assert [note.text for note in made.questions] == ["When was the boiler inspected?"]
    desk.restart()
    assert overview(desk) == made
    assert desk.backend.opened + desk.backend.steps == []
    assert desk.library.chats.of(desk.collection.id) == []


def test_a_document_is_told_of_in_its_own_words_and_takes_them_with_it(desk):
    first, _ = desk.add("a.pdf", FACTS[0]), desk.add("b.pdf", FACTS[2])
    desk.backend.corrections = {"What is the document": FACTS[0], "Question: When": FACTS[0], "Question: How": FACTS[2]}
    made = overview(desk)
    assert [(note.citations[0].file, note.text) for note in made.notes] == [("a.pdf", FACTS[0]), ("b.pdf", FACTS[2])]
    assert [note.text for note in made.questions] == [
        "When was the boiler inspected?",
        "How much does the harbour crane lift?",
    ]
    desk.library.remove_document(first)
    desk.library.purge()
    assert b"boiler" not in desk.library.directory.database.read_bytes()


def test_a_question_with_a_figure_of_its_own_is_not_offered(desk):
    desk.add("a.pdf", FACTS[0])
    desk.backend.completions, desk.backend.replies = {"March": "When was boiler 3 inspected?"}, {"boiler": FACTS[0]}
    assert overview(desk).questions == ()


def test_a_tables_figure_keeps_its_scale(desk, tmp_path):
    (tmp_path / "a.md").write_text(
        "(in thousands)\n\n| | 2022 | 2021 |\n|---|---|---|\n| Revenue | $5,120 | $4,800 |\n"
    )
    desk.add_paths(tmp_path / "a.md")
    desk.backend.corrections = {"What is the document": "Revenue was $5,120 in 2022."}
    assert [note.text for note in overview(desk).notes] == ["Revenue was $5,120 in 2022 (in thousands)."]


def test_nothing_is_read_for_an_overview(desk):
    desk.add("a.pdf", *FACTS)
    desk.backend.ready_volumes = lambda plan: []
    assert overview(desk) == Overview()
    assert desk.backend.opened == []
