"""Questions go to collections of several volumes. The back end is scripted."""

import csv
import re
import zipfile

import pytest

from preread.answering.answer import STOPPED_EARLY, not_found
from preread.errors import PrereadError
from preread.events import Checking, Consulting, TextArrived
from preread.export.markers import cell_text, coverage
from preread.export.table import export_table
from tests.pdfs import filler
from tests.scripted import FACTS


@pytest.fixture
def desk(open_desk):
    desk = open_desk(context=1024)
    for number, fact in enumerate(FACTS):
        desk.add(f"{number}.pdf", filler(70, number).capitalize() + ".", fact)
    assert len(desk.plan().volumes) == len(FACTS)
    return desk


@pytest.fixture
def replies(desk):
    return desk.backend.replies


def ask(desk, text, **more):
    turn = desk.ask(text, max_tokens=100, **more).turn
    assert "".join(event.text for event in desk.events if isinstance(event, TextArrived)).strip() == turn.answer
    return turn


def cited(turn):
    return [(citation.file, citation.page, citation.quote) for citation in turn.evidence.citations]


def test_a_question_reads_the_volume_that_it_needs_whole_and_says_so(desk):
    answered = desk.ask("What does the harbour crane lift?")
    assert coverage(answered.turn.evidence) == "Read 2 of 10 pages (2.pdf, pages 1-2)"
    assert len(desk.backend.opened) == 1
    prompt = desk.prompt(answered)
    assert [fact for fact in FACTS if fact in prompt] == [FACTS[2]]
    assert all(page.text in prompt for page in desk.library.documents.pages(desk.plan().documents[2]))
    assert coverage(desk.ask("And how?", chat=answered.chat).turn.evidence) == coverage(answered.turn.evidence)
    assert coverage(desk.ask("What does the crane lift?", everything=True).turn.evidence) == "Read 10 of 10 pages"


def test_absence_is_never_reported_from_a_part(desk, replies):
    assert ask(desk, "Who painted the harbour crane?").answer == not_found(2, 10)
    replies["harbour"] = "No, nobody ever painted anything green."
    assert ask(desk, "Was the harbour crane painted?").answer == not_found(2, 10)
    replies.clear()
    desk.backend.understand("every")
    whole = ask(desk, "Is there any painter of the harbour crane?")
    assert whole.answer == "The documents do not say."
    assert whole.evidence.pages_read == 10


def test_a_stopped_answer_goes_on_in_its_own_volume(desk, replies):
    replies["plums"] = FACTS[3]
    begun = desk.ask("What does the orchard grow?", max_tokens=17)
    turn = desk.ask("What does the orchard grow?", chat=begun.chat, replaces=0, continues=True, max_tokens=50).turn
    assert turn.answer == FACTS[3]
    assert cited(turn) == [("3.pdf", 2, FACTS[3])]
    assert turn.evidence.pages_read == 2


def test_an_answer_is_not_continued_from_another_document(desk, replies):
    replies["plums"] = FACTS[3]
    begun = desk.ask("What does the orchard grow?", max_tokens=17)
    with pytest.raises(PrereadError, match="cannot be continued"):
        desk.ask("What does the orchard grow?", chat=begun.chat, replaces=0, continues=True, only=frozenset([1]))


def test_a_ticked_subset_is_a_volume_of_its_own(open_desk, tmp_path):
    desk = open_desk(None, tmp_path / "own")
    ids = [desk.add(f"{number}.pdf", fact).id for number, fact in enumerate(FACTS)]
    answered = desk.ask("Who?", only=frozenset(ids[1::2]))
    prompt = desk.prompt(answered)
    assert [fact for fact in FACTS if fact in prompt] == FACTS[1::2]
    assert coverage(answered.turn.evidence) == "Read 2 of 2 pages (1.pdf, page 1; 3.pdf, page 1)"


def test_a_row_never_draws_on_another_document(open_desk, tmp_path):
    desk = open_desk(None, tmp_path / "own")
    for number, fact in enumerate(FACTS):
        desk.add(f"{number}.pdf", fact)
    desk.backend.replies |= {"boiler": FACTS[1], "lease": FACTS[1], "plums": FACTS[3]}
    rows = desk.ask_each("When does the lease end?")
    assert [cell_text(row.cell) for row in rows] == ["not stated", f"{FACTS[1]} [page 1]", *["not stated"] * 3]
    for own, row in zip(FACTS, rows, strict=True):
        prompt = desk.prompt(row)
        assert [fact for fact in FACTS if fact in prompt] == [own]


def test_not_stated_needs_every_page_of_a_long_document(open_desk, tmp_path):
    desk = open_desk(None, tmp_path / "own", context=1024)
    desk.add("long.pdf", *(filler(100, seed) for seed in range(6)))
    [row] = desk.ask_each("When does the lease end?")
    assert cell_text(row.cell) == "not stated"
    assert row.cell.turn.evidence.volumes_read == len(desk.plan().volumes)
    assert row.cell.turn.evidence.volumes_read > 3


def test_in_an_exported_table_text_stays_text(open_desk, tmp_path):
    desk = open_desk(None, tmp_path / "own")
    desk.add("=cmd.pdf", "=SUM(A1) is the total of the bill.")
    desk.backend.replies["SUM"] = "=SUM(A1) is the total of the bill."
    questions = ['+Total, of the "bill"?', "Never asked"]
    desk.ask_each(questions[0])
    documents = desk.plan().documents
    for name in ("t.csv", "t.xlsx"):
        export_table(tmp_path / name, documents, questions, desk.library.cells.of(documents))
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["Document", "'" + questions[0], "Never asked"],
            ["'=cmd.pdf", "'=SUM(A1) is the total of the bill. [page 1]", ""],
        ]
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert not re.search(b"<f[ >]", book.read("xl/worksheets/sheet1.xml"))
        assert b"<t>=SUM(A1) is the total of the bill. [page 1]</t>" in book.read("xl/sharedStrings.xml")


@pytest.mark.parametrize("moment", ["while it is cited", "in the next volume", "before anything is shown"])
def test_ctrl_c_keeps_the_chat(desk, replies, moment):
    replies["lease"] = said = "Something else." if moment == "before anything is shown" else FACTS[1] + " So it says."

    def follow():
        for event in desk.asking("When does the lease end?", max_tokens=99, everything=moment == "in the next volume"):
            is_due = {
                "while it is cited": isinstance(event, TextArrived),
                "in the next volume": isinstance(event, Consulting) and event.number == 2,
                "before anything is shown": isinstance(event, Checking),
            }
            desk.backend.looks_at = KeyboardInterrupt() if is_due[moment] else desk.backend.looks_at

    with pytest.raises(KeyboardInterrupt):
        follow()
    [chat] = desk.library.chats.of(desk.collection.id)
    [turn] = desk.library.chats.turns(chat.id)
    assert turn.answer == (f"{STOPPED_EARLY}\n\n- 1.pdf: “{FACTS[1]}”" if moment == "in the next volume" else said)
    assert turn.finish == "stopped"
    assert bool(turn.evidence.citations) == (moment == "in the next volume")
    assert not any(volume.is_open for volume in desk.backend.opened)


def test_a_volume_is_indexed_once_however_often_it_is_opened_and_that_is_counted(desk):
    assert desk.ask("Who?", everything=True).turn.stats.restore_s > 0
    indexes = [desk.session.indexes.of(volume.text) for volume in desk.backend.opened]
    assert desk.ask("Who?", everything=True).turn.stats.restore_s == 0
    assert [desk.session.indexes.of(volume.text) for volume in desk.backend.opened] == indexes * 2
    assert len(set(indexes)) == len(FACTS)
