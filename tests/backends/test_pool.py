"""The local back end serves collections of several volumes."""

import gc

import pytest
import torch

from preread.backends.local.ahead import prefill_ahead
from preread.backends.local.pool import MOST_RESIDENT
from preread.engine.cache import Cache
from preread.events import Prefilling
from tests.pdfs import filler
from tests.scripted import FACTS
from tests.tiny import KINDS, assert_greedy, stock_model


@pytest.fixture
def desk(open_desk, tiny):
    desk = open_desk(tiny(), context=1024)
    for number, fact in enumerate(FACTS):
        desk.add(f"{number}.pdf", filler(70, number).capitalize() + ".", fact)
    assert len(desk.plan().volumes) == len(FACTS)
    return desk


def test_a_question_prefills_only_the_volume_that_it_needs(desk, tiny):
    answered = desk.ask("What does the harbour crane lift?")
    assert len(desk.files()) == 1
    assert [fact for fact in FACTS if fact in desk.prompt(answered)] == [FACTS[2]]
    assert all(page.text in desk.prompt(answered) for page in desk.library.documents.pages(desk.plan().documents[2]))
    assert_greedy(stock_model(tiny()), answered)


def test_a_few_recent_volumes_stay_in_memory_however_many_are_read(desk):
    def caches():
        gc.collect()
        return sum(type(each) is Cache for each in gc.get_objects())

    before = caches()
    desk.ask("Who?", everything=True)
    assert caches() - before == MOST_RESIDENT + 2  # a primer, and the system text alone
    assert len(FACTS) > MOST_RESIDENT
    assert desk.ask("Where was the violin made?").turn.stats.restore_s == 0
    assert desk.ask("When was the boiler inspected?").turn.stats.restore_s > 0


@pytest.mark.parametrize("family", KINDS)
def test_reading_that_gives_way_at_a_chunk_goes_on_from_that_chunk(open_desk, tiny, tmp_path, family):
    desk, undisturbed = (open_desk(tiny(family), tmp_path / name) for name in ("one", "other"))
    for each in (desk, undisturbed):
        each.add("a.pdf", filler(300))
    work = prefill_ahead(desk.backend, desk.plan())
    next(event for event in work if isinstance(event, Prefilling) and event.done_tokens == 512)
    work.close()
    assert desk.prefill_ahead() == desk.tokens() - 512
    assert torch.equal(desk.next_logits([20]), undisturbed.next_logits([20]))


def test_statements_give_right_rows_with_real_weights(open_desk, smol, tmp_path):
    desk, totals = open_desk(smol, tmp_path / "own"), ["412.50", "1,980.00", "77.25"]
    for number, total in enumerate(totals):
        desk.add(f"{number}.pdf", f"Statement of account.\nThe total amount due is {total} euros.")
    rows = [row.cell for row in desk.ask_each("What is the total amount due?", focus=True)]
    for total, row in zip(totals, rows, strict=True):
        assert total in row.turn.answer
    assert [row.turn.evidence.citations[0].file for row in rows] == ["0.pdf", "1.pdf", "2.pdf"]
