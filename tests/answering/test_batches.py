"""Lists of questions are answered abreast, and come out as if they had been asked in turn."""

from dataclasses import replace

import pytest

from preread.answering.batches import ask_all
from preread.answering.each import ask_each
from preread.answering.question import Question
from preread.engine.engine import Engine
from preread.events import Answered, Asking, CellAnswered, QuestionFailed, TextArrived
from tests.pdfs import filler
from tests.scripted import FACTS

TEXTS = ["When does the lease end?", "Who?", "What does the crane lift?", "And the orchard?", "Why?"]


@pytest.fixture
def scripted(open_desk):
    desk = open_desk()
    desk.add("a.pdf", " ".join(FACTS))
    desk.backend.replies["lease"] = FACTS[1]
    return desk


@pytest.fixture
def widths(monkeypatch):
    found, together = [], Engine.guess_together
    monkeypatch.setattr(Engine, "guess_together", lambda *given: found.append(len(given[1])) or together(*given))
    return found


def asking(desk, texts, size=None, **more):
    return ask_all(desk.session, Question(desk.collection.id, "", **{"max_tokens": 40} | more), texts, size)


def most_open(desk, events):
    return max(sum(opened.is_open for opened in desk.backend.opened) for _ in events)


def test_each_questions_events_come_together_and_one_fails_alone(scripted):
    texts, said = [*TEXTS[:2], "x" * 9000, *TEXTS[2:]], []
    for event in asking(scripted, texts):
        if isinstance(event, Asking):
            said.append([event.question, ""])
        elif isinstance(event, TextArrived):
            said[-1][1] += event.text
        elif isinstance(event, Answered | QuestionFailed):
            said[-1].append(event.turn.question if isinstance(event, Answered) else "does not fit" in event.reason)
    assert said == [[text, "", True] if text[0] == "x" else [text, FACTS[1], text] for text in texts]


def test_no_more_are_open_than_the_back_end_wants_and_across_volumes_only_one(scripted):
    assert most_open(scripted, asking(scripted, TEXTS)) == 3
    assert most_open(scripted, asking(scripted, TEXTS, afresh=True)) == 1
    scripted.add("b.pdf", filler(300))
    scripted.restart(context=1024)
    assert most_open(scripted, asking(scripted, TEXTS)) == 1


def test_stopping_keeps_what_was_shown_and_nothing_of_those_that_waited(scripted):
    events = asking(scripted, TEXTS)
    next(event for event in events if isinstance(event, TextArrived))
    events.close()
    [chat] = scripted.library.chats.of(scripted.collection.id)
    assert [turn.question for turn in scripted.library.chats.turns(chat.id)] == TEXTS[:1]
    assert not any(opened.is_open for opened in scripted.backend.opened)


def test_a_table_that_gives_way_goes_on_with_the_cells_that_waited(scripted):
    def filling():
        plans = scripted.session.plan_each(scripted.collection.id)
        return ask_each(scripted.session, plans, Question(scripted.collection.id, ""), TEXTS, done)

    done = set()
    events = filling()
    next(event for event in events if isinstance(event, CellAnswered))
    events.close()
    assert [event.cell.turn.question for event in filling() if isinstance(event, CellAnswered)] == TEXTS[1:]


@pytest.mark.parametrize("family", ["llama", "qwen3.5"])
def test_a_batch_answers_as_in_turn_and_leaves_the_cache_as_it_was(open_desk, tiny, widths, family):
    desk = open_desk(tiny(family))
    desk.add("a.pdf", " ".join(FACTS))
    first = desk.ask("Who built it?")
    follow_up = desk.ask("And when?", chat=first.chat)

    def turns(size):
        events = asking(desk, TEXTS, size, max_tokens=12)
        return [(each.turn.answer_ids, each.turn.evidence) for each in events if isinstance(each, Answered)]

    expected = turns(1)
    assert max(widths) == 1
    assert turns(None) == expected
    assert max(widths) == len(TEXTS)
    assert desk.ask("And when?", chat=first.chat, replaces=1).turn.answer_ids == follow_up.turn.answer_ids
    widths.clear()
    assert len(desk.ask_each(*TEXTS[:2])) == max(widths) == 2


def test_a_batch_shrinks_to_the_free_memory_and_a_card_has_none(desk):
    def with_free(size):
        return replace(desk.profile, hardware=replace(desk.profile.hardware, free_by_device=(("cpu", size),)))

    needed = desk.profile.estimate(1000).total_bytes
    assert [with_free(needed + (more << 20)).batch_size(1000) for more in (-9, 0, 4, 99)] == [1, 1, 3, 8]
    assert replace(desk.profile, placement=replace(desk.profile.placement, device="cuda:0")).batch_size(1000) == 1
