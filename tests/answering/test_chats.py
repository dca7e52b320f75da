"""Questions go to one volume, in chats. The back end is scripted."""

import pytest

from preread.errors import Cancelled, PrereadError
from preread.events import TextArrived
from tests.desk import finish
from tests.scripted import FACTS


@pytest.fixture
def desk(open_desk):
    desk = open_desk(context=2048)
    desk.add("a.pdf", " ".join(FACTS))
    desk.backend.replies["lease"] = FACTS[1]
    return desk


def test_editing_the_last_question_replaces_it_and_an_earlier_one_branches(desk):
    chat = desk.ask("One?").chat
    for question in ("Two?", "Three?"):
        desk.ask(question, chat=chat)
    assert desk.ask("Drei?", chat=chat, replaces=2).chat == chat
    branch = desk.ask("Zwei?", chat=chat, replaces=1)
    questions = [[turn.question for turn in desk.library.chats.turns(each)] for each in (chat, branch.chat)]
    assert questions == [["One?", "Two?", "Drei?"], ["One?", "Zwei?"]]
    assert "Two?" not in desk.prompt(branch)


def test_the_passage_that_draws_attention_is_restated_beside_the_question(desk):
    assert "Context:" not in desk.prompt(desk.ask("Which fruit?"))
    desk.backend.looks_at = "plums"
    assert f"Context: {FACTS[3]}\n\nQuestion: Which fruit?" in desk.prompt(desk.ask("Which fruit?"))


def test_an_answer_of_another_model_is_continued_from_its_text(desk):
    begun = desk.ask("When does the lease end?", max_tokens=9)
    desk.backend.fingerprint = "another"
    turn = desk.ask("When does the lease end?", chat=begun.chat, replaces=0, continues=True, max_tokens=50).turn
    assert turn.answer == FACTS[1]
    assert turn.stats.generated_tokens == len(FACTS[1]) - 9


def test_a_cancelled_answer_is_kept_and_its_volume_is_left(desk):
    work = desk.asking("When does the lease end?", max_tokens=50)
    next(event for event in work if isinstance(event, TextArrived))
    [volume] = desk.backend.opened
    assert volume.is_open
    turn = work.throw(Cancelled()).turn
    assert not volume.is_open
    assert turn.answer == FACTS[1][0]
    assert turn.finish == "stopped"


def test_a_back_end_that_fails_before_its_first_token_leaves_no_chat(desk):
    desk.backend.replies["lease"] = PrereadError("The server is down.")
    with pytest.raises(PrereadError, match="is down"):
        finish(desk.asking("Who?"))
    assert desk.library.chats.of(desk.collection.id) == []
