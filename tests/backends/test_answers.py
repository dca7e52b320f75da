import pytest
import torch

from preread.answering.request import message_text
from preread.backends.local.prompt import EMPTY_QUESTION
from preread.engine.engine import Engine
from preread.errors import Cancelled, PrereadError
from preread.events import TextArrived
from tests.desk import finish
from tests.pdfs import filler
from tests.tiny import KINDS, assert_greedy, stock_model


@pytest.fixture
def desk(desk):
    desk.add("a.pdf", filler(30), "")
    return desk


def said(work, pieces):
    for _ in range(pieces):
        next(event for event in work if isinstance(event, TextArrived))
    return work


def turns(desk):
    return desk.library.chats.turns(desk.library.chats.of(desk.collection.id)[0].id)


def test_the_figures_count_what_went_through_the_model(desk, monkeypatch):
    desk.engine().drafts = False
    fed, forward, prompter = [], Engine._forward, desk.profile.prompter
    resting = [*prompter.opening, *prompter.tokenizer.text_ids(EMPTY_QUESTION)]  # calibration, which is not counted
    monkeypatch.setattr(
        Engine,
        "_forward",
        lambda engine, cache, ids, *rest, **more: fed.extend(ids) or forward(engine, cache, ids, *rest, **more),
    )
    first = desk.ask("Who built the mill?", max_tokens=5, focus=False)
    documents = desk.tokens()
    assert fed == [
        *first.exchanges[0].prompt_ids[:documents],
        *resting,
        *first.exchanges[0].prompt_ids[documents:],
        *first.turn.answer_ids[:-1],
    ]
    assert "".join(event.text for event in desk.events if isinstance(event, TextArrived)).strip() == first.turn.answer
    assert first.turn.stats.cached_tokens == 0
    assert first.turn.stats.saved_s == 0
    assert first.turn.evidence.pages_read == 1
    assert first.turn.evidence.pages_total == 2
    assert first.turn.finish == "length"
    desk.restart()
    desk.engine().drafts = False
    fed.clear()
    stats = desk.ask("Who built the mill?", max_tokens=5).turn.stats
    assert stats.cached_tokens == desk.tokens()
    assert stats.prefilled_tokens == len(fed) - len(resting) - 4
    assert stats.generated_tokens == 5
    assert min(stats.saved_s, stats.restore_s, stats.first_token_s, stats.decode_tokens_per_s) > 0


def test_without_the_cache_nothing_is_saved_and_the_answer_is_the_same(desk):
    afresh = desk.ask("Who?", afresh=True)
    assert desk.files() == []
    assert afresh.turn.stats.cached_tokens == 0
    assert desk.ask("Who?").turn.answer_ids == afresh.turn.answer_ids
    assert desk.files()
    assert (
        desk.ask("Who?", afresh=True).turn.stats.prefilled_tokens
        == afresh.turn.stats.prefilled_tokens
        > len(afresh.exchanges[0].prompt_ids)
    )


@pytest.mark.parametrize("ending", ["stopped", "abandoned", "failed"])
@pytest.mark.parametrize("family", KINDS)
def test_an_answer_that_ends_early_is_kept_and_leaves_the_cache_as_it_was(open_desk, tiny, tmp_path, family, ending):
    desk = open_desk(tiny(family), tmp_path / "own")
    desk.add("a.pdf", filler(30))
    cache = finish(desk.preparing())[0].cache
    before = {name: tensor.clone() for name, tensor in (cache.segment(0) | cache.state()).items()}
    work = said(desk.asking("Who?", max_tokens=50), 3)
    if ending == "stopped":
        desk.stop.set()
        assert finish(work).turn.finish == "stopped"
    elif ending == "abandoned":
        work.close()
    else:
        desk.engine().parts.modules["model.layers.1.mlp.down_proj"].register_forward_hook(lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            finish(work)
    assert [(len(turn.answer_ids) >= 3, turn.finish) for turn in turns(desk)] == [(True, "stopped")]
    assert cache.cursor.open == 0
    assert all(torch.equal(tensor, before[name]) for name, tensor in (cache.segment(0) | cache.state()).items())


def test_a_question_stopped_before_its_first_token_leaves_no_turn(desk):
    desk.prepare()
    desk.stop.set()
    with pytest.raises(Cancelled):
        desk.ask("Who?")
    assert desk.library.chats.of(desk.collection.id) == []


def test_continue_writes_what_would_have_come(desk):
    whole, begun = desk.ask("Who?", max_tokens=12), desk.ask("Who?", max_tokens=5)
    desk.restart()
    continued = desk.ask("Who?", chat=begun.chat, replaces=0, continues=True, max_tokens=7)
    assert continued.chat == begun.chat
    assert continued.turn.answer_ids == whole.turn.answer_ids
    assert turns(desk) == [continued.turn]


def test_a_follow_up_reads_only_the_last_turn_and_its_own_question(desk):
    prompter, last = desk.profile.prompter, desk.ask("Question 0?")
    for number in range(1, 10):
        turn, last = last.turn, desk.ask(f"Question {number}?", chat=last.chat)
        expected = len(
            prompter.turn_ids(turn.question, turn.answer) + prompter.message_ids(message_text(last.turn.question))
        )
        stats = last.turn.stats
        assert stats.prefilled_tokens - stats.focus_tokens == expected + (len(prompter.opening) if number == 1 else 0)
    assert all(f"Question {number}?" in prompter.tokenizer.decode(last.exchanges[0].prompt_ids) for number in range(10))


@pytest.mark.parametrize("family", KINDS)
def test_a_long_chat_drops_its_oldest_turns_says_so_and_never_reads_the_documents(open_desk, tiny, tmp_path, family):
    desk, chat, notices = open_desk(tiny(family), tmp_path / "own", context=1024), None, []
    desk.add("a.pdf", filler(110))
    tokens = desk.prepare().tokens
    for number in range(12):
        answered = desk.ask(f"Question {number}?", chat=chat)
        chat, notices = answered.chat, notices + desk.notices
        assert answered.turn.stats.cached_tokens >= tokens
        assert len(answered.exchanges[0].prompt_ids) + 8 <= 1024
    dropped, prompt = answered.turn.dropped_turns, desk.prompt(answered)
    assert [number for number in range(12) if f"Question {number}?" in prompt] == list(range(dropped, 12))
    assert 0 < dropped < 11
    assert f"no longer sees its first {dropped} turns" in notices[-1]
    assert len(turns(desk)) == 12
    assert_greedy(stock_model(tiny(family)), answered)


def test_a_question_may_outgrow_the_reserve_but_not_the_context(desk, tiny):
    desk.restart(tiny(), context=2048)
    answered = desk.ask("x" * 1500)
    assert_greedy(stock_model(tiny()), answered)
    for question, cause in (("x" * 2000, "The question does not fit.*2,048"), (" \n", "empty")):
        with pytest.raises(PrereadError, match=cause):
            desk.ask(question)


def test_an_answer_ends_at_the_end_token(desk):
    whole = desk.ask("Who?", max_tokens=12).turn.answer_ids
    desk.profile.prompter.end_ids = {whole[-1]}
    turn = desk.ask("Who?", max_tokens=12).turn
    assert turn.answer_ids == whole[: whole.index(whole[-1])]
    assert turn.finish == "complete"


def test_instructions_stand_behind_the_documents(desk):
    tokens = desk.prepare().tokens
    desk.library.collections.set_instructions(desk.collection, "Answer in Dutch.")
    answered = desk.ask("Who?")
    assert answered.turn.stats.cached_tokens == tokens
    assert "Who?\n\nAnswer in Dutch." in desk.profile.prompter.tokenizer.decode(
        answered.exchanges[0].prompt_ids[tokens:]
    )
