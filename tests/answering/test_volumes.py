"""Questions to collections of several volumes. Where the words of a reply matter, the test gives them."""

import csv
import gc
import re
import zipfile

import pytest
import torch

from preread.answering.answer import CUT_SHORT, NOT_FOUND_IN_PART
from preread.answering.asking import Question
from preread.answering.each import ask_each
from preread.answering.events import CellAnswered, Consulting, Reading, TextArrived
from preread.answering.markers import cell_text, coverage
from preread.answering.prereading import preread
from preread.answering.reply import Reply
from preread.answering.routing import needs_every_volume
from preread.answering.session import MOST_HELD
from preread.answering.table_files import export_table
from preread.engine.cache import Cache
from preread.engine.engine import Engine
from preread.errors import PrereadError
from tests.pdfs import filler
from tests.tiny import KINDS, assert_greedy, stock_model

FACTS = [
    "The boiler was inspected in March.",
    "The lease ends in 2031.",
    "The harbour crane lifts 40 tonnes.",
    "The orchard grows plums.",
    "The violin was made in Cremona.",
]


@pytest.fixture
def desk(open_desk, tiny):
    desk = open_desk(tiny(), context=1024)
    for number, fact in enumerate(FACTS):
        desk.add(f"{number}.pdf", filler(70, number).capitalize() + ".", fact)
    assert len(desk.plan().volumes) == len(FACTS)
    return desk


@pytest.fixture
def replies(monkeypatch, desk):
    """By a word of a volume's text, what the model says in it. Elsewhere it declines."""
    vocabulary, said = desk.profile.prompter.vocabulary, {}

    def decode(engine, cache, prompt, end_ids, source):
        text = vocabulary.decode(source)
        ids = vocabulary.text_ids(next((said[word] for word in said if word in text), "The documents do not say."))
        engine.feed(cache, [*prompt, *ids])
        yield from ids

    monkeypatch.setattr(Engine, "decode", decode)
    return said


def ask(desk, text, **more):
    turn = desk.ask(text, max_tokens=100, **more).turn
    assert "".join(event.text for event in desk.events if isinstance(event, TextArrived)).strip() == turn.answer
    return turn


def cited(turn):
    return [(citation.file, citation.page, citation.quote) for citation in turn.grounds.citations]


def test_a_question_reads_the_volume_that_it_needs_whole_and_says_so(desk, tiny):
    answered = desk.ask("What does the harbour crane lift?")
    assert coverage(answered.turn.grounds) == "Read 2 of 10 pages (2.pdf, pages 1-2)"
    assert len(desk.files()) == 1
    prompt = desk.profile.prompter.vocabulary.decode(answered.prompt_ids)
    assert [fact in prompt for fact in FACTS] == [False, False, True, False, False]
    assert all(page.text in prompt for page in desk.library.documents.pages(desk.plan().documents[2]))
    assert_greedy(stock_model(tiny()), answered.prompt_ids, answered.turn.answer_ids)
    assert coverage(desk.ask("And how?", chat=answered.chat).turn.grounds) == coverage(answered.turn.grounds)
    assert coverage(desk.ask("What does the crane lift?", everything=True).turn.grounds) == "Read 10 of 10 pages"


def test_findings_of_several_volumes_are_combined_with_their_citations(desk, replies):
    desk.add("5.pdf", filler(70).capitalize() + ".", "The harbour crane lifts 55 tonnes since its overhaul.")
    replies |= {"40 tonnes": FACTS[2], "55 tonnes": "The harbour crane lifts 55 tonnes.", "plums": FACTS[3]}
    turn = ask(desk, "How many tonnes does the harbour crane lift?", everything=True)
    assert sorted(turn.answer.split("\n\n")) == [FACTS[2], "The harbour crane lifts 55 tonnes."]
    assert sorted(file for file, _, _ in cited(turn)) == ["2.pdf", "5.pdf"]
    for claim in turn.grounds.claims:
        assert claim.citations[0].quote.startswith(turn.answer[claim.start : claim.end - 1])


def test_absence_is_never_reported_from_a_part(desk, replies):
    assert ask(desk, "Who painted the harbour crane?").answer == NOT_FOUND_IN_PART
    replies["harbour"] = "No, nobody ever painted anything green."
    assert ask(desk, "Was the harbour crane painted?").answer == NOT_FOUND_IN_PART
    replies.clear()
    whole = ask(desk, "Is there any painter of the harbour crane?")
    assert (whole.answer, whole.grounds.pages_read) == ("The documents do not say.", 10)


def test_a_summary_has_a_part_for_every_volume(desk, replies):
    replies |= {fact: fact for fact in FACTS}
    turn = ask(desk, "Summarise these.")
    assert turn.answer == "\n\n".join(f"**{n}.pdf, pages 1-2:**\n\n{fact}" for n, fact in enumerate(FACTS))
    assert cited(turn) == [(f"{n}.pdf", 2, fact) for n, fact in enumerate(FACTS)]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Is there any penalty clause?", True),
        ("Does the manual mention asbestos?", True),
        ("Which papers use dropout?", True),
        ("List all deadlines", True),
        ("Write a short summary in three sentences.", True),
        ("Does the contract have a termination clause?", True),
        ("When does the lease end?", False),
        ("Which company built it?", False),
    ],
)
def test_which_questions_need_every_volume(question, expected):
    assert needs_every_volume(question) == expected


def test_a_stopped_answer_goes_on_in_its_own_volume(desk, replies, monkeypatch):
    replies["plums"] = FACTS[3]
    begun = desk.ask("What does the orchard grow?", max_tokens=17)
    replies["plums"] = FACTS[3][17:]
    turn = desk.ask("What does the orchard grow?", chat=begun.chat, replaces=0, continues=True, max_tokens=50).turn
    assert (turn.answer, cited(turn), turn.grounds.pages_read) == (FACTS[3], [("3.pdf", 2, FACTS[3])], 2)


def test_an_answer_is_not_continued_from_another_document(desk, replies):
    replies["plums"] = FACTS[3]
    begun = desk.ask("What does the orchard grow?", max_tokens=17)
    with pytest.raises(PrereadError, match="cannot be continued"):
        desk.ask("What does the orchard grow?", chat=begun.chat, replaces=0, continues=True, only=frozenset([1]))


def test_a_summarys_part_that_is_cut_says_so(desk, replies):
    replies |= {fact: fact for fact in FACTS}
    answer = desk.ask("Summarise these.", max_tokens=30).turn.answer
    assert answer.count(CUT_SHORT) == sum(len(fact) >= 30 for fact in FACTS[:-1]) == 2


def test_a_few_recent_volumes_stay_in_memory_however_many_are_read(desk):
    def caches():
        gc.collect()
        return sum(type(each) is Cache for each in gc.get_objects())

    before = caches()
    desk.ask("Who?", everything=True)
    assert caches() - before == MOST_HELD < len(FACTS)
    assert desk.ask("Where was the violin made?").turn.stats.restore_s == 0
    assert desk.ask("When was the boiler inspected?").turn.stats.restore_s > 0


@pytest.mark.parametrize("family", KINDS)
def test_reading_that_gives_way_at_a_chunk_goes_on_from_that_chunk(open_desk, tiny, tmp_path, family):
    desk, undisturbed = (open_desk(tiny(family), tmp_path / name) for name in ("one", "other"))
    for each in (desk, undisturbed):
        each.add("a.pdf", filler(300))
    work = preread(desk.session, desk.plan())
    next(event for event in work if isinstance(event, Reading) and event.done_tokens == 512)
    work.close()
    assert desk.preread() == desk.chain().tokens - 512
    assert torch.equal(desk.next_logits([20]), undisturbed.next_logits([20]))


def test_a_ticked_subset_is_a_volume_of_its_own(open_desk, tiny, tmp_path):
    desk = open_desk(tiny(), tmp_path / "own")
    ids = [desk.add(f"{number}.pdf", fact).id for number, fact in enumerate(FACTS)]
    answered = desk.ask("Who?", only=frozenset(ids[1::2]))
    prompt = desk.profile.prompter.vocabulary.decode(answered.prompt_ids)
    assert [fact in prompt for fact in FACTS] == [False, True, False, True, False]
    assert coverage(answered.turn.grounds) == "Read 2 of 2 pages (1.pdf, page 1; 3.pdf, page 1)"


def table(desk, *questions, focus=False):
    """Without focus, since the attention of random weights means nothing."""
    events = ask_each(desk.session, Question(desk.collection.id, "", max_tokens=100, focus=focus), questions)
    return [event for event in events if isinstance(event, CellAnswered)]


def test_a_row_never_draws_on_another_document(open_desk, tiny, tmp_path, replies):
    desk = open_desk(tiny(), tmp_path / "own")
    for number, fact in enumerate(FACTS):
        desk.add(f"{number}.pdf", fact)
    replies |= {"boiler": FACTS[1], "lease": FACTS[1], "plums": FACTS[3]}
    rows = table(desk, "When does the lease end?")
    assert [cell_text(row.cell) for row in rows] == ["not stated", f"{FACTS[1]} [page 1]", *["not stated"] * 3]
    for own, row in zip(FACTS, rows, strict=True):
        prompt = desk.profile.prompter.vocabulary.decode(row.prompts[0].ids)
        assert [fact for fact in FACTS if fact in prompt] == [own]


def test_not_stated_needs_every_page_of_a_long_document(open_desk, tiny, tmp_path, replies):
    desk = open_desk(tiny(), tmp_path / "own", context=1024)
    desk.add("long.pdf", *(filler(100, seed) for seed in range(6)))
    [row] = table(desk, "When does the lease end?")
    assert (cell_text(row.cell), row.cell.turn.grounds.volumes_read) == ("not stated", len(desk.plan().volumes))
    assert row.cell.turn.grounds.volumes_read > 3


def test_in_an_exported_table_text_stays_text(open_desk, tiny, tmp_path, replies):
    desk = open_desk(tiny(), tmp_path / "own")
    desk.add("=cmd.pdf", "=SUM(A1) is the total of the bill.")
    replies["SUM"] = "=SUM(A1) is the total of the bill."
    questions = ['+Total, of the "bill"?', "Never asked"]
    table(desk, questions[0])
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


def test_statements_give_right_rows_with_real_weights(open_desk, smol, tmp_path):
    desk, totals = open_desk(smol, tmp_path / "own"), ["412.50", "1,980.00", "77.25"]
    for number, total in enumerate(totals):
        desk.add(f"{number}.pdf", f"Statement of account.\nThe total amount due is {total} euros.")
    rows = [row.cell for row in table(desk, "What is the total amount due?", focus=True)]
    assert [total in row.turn.answer for total, row in zip(totals, rows, strict=True)] == [True] * 3
    assert [row.turn.grounds.citations[0].file for row in rows] == ["0.pdf", "1.pdf", "2.pdf"]


@pytest.mark.parametrize("moment", ["while it is cited", "in the next volume", "before anything is shown"])
def test_ctrl_c_keeps_the_chat(desk, replies, monkeypatch, moment):
    said = "Something else." if moment == "before anything is shown" else FACTS[1] + " So it says."
    replies["lease"] = said

    def interrupt(*given):
        raise KeyboardInterrupt

    def follow():
        for event in desk.asking("When does the lease end?", max_tokens=99, everything=True):
            if isinstance(event, TextArrived) and moment == "while it is cited":
                monkeypatch.setattr(Reply, "claims", interrupt)
            if isinstance(event, Consulting) and event.number == 2:
                monkeypatch.setattr(Engine, "decode", lambda *given, **named: interrupt())

    with pytest.raises(KeyboardInterrupt):
        follow()
    [chat] = desk.library.chats.of(desk.collection.id)
    [turn] = desk.library.chats.turns(chat.id)
    assert (turn.answer, turn.finish) == (said, "stopped")
    assert bool(turn.grounds.citations) == (moment == "in the next volume")


@pytest.mark.parametrize("is_follow_up", [False, True])
@pytest.mark.parametrize("moment", ["before the commit", "after the commit"])
def test_ctrl_c_while_the_answer_is_saved_keeps_it_once(desk, replies, monkeypatch, moment, is_follow_up):
    replies["lease"] = FACTS[1]
    earlier = desk.ask("Who?").chat if is_follow_up else None
    database, interrupts = desk.library.database, [KeyboardInterrupt()]
    run = database.run

    def interrupted_once(statement, *values):
        is_saving = statement == "COMMIT" and interrupts and run("SELECT 1 FROM turns WHERE answer = ?", FACTS[1])
        rows = [] if is_saving and moment == "before the commit" else run(statement, *values)
        if is_saving:
            raise interrupts.pop()
        return rows

    monkeypatch.setattr(database, "run", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        list(desk.asking("When does the lease end?", max_tokens=99, chat=earlier))
    [chat] = desk.library.chats.of(desk.collection.id)
    assert [turn.answer for turn in desk.library.chats.turns(chat.id)[is_follow_up:]] == [FACTS[1]]
