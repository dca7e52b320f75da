"""Ctrl+C loses nothing."""

import pytest

from tests.scripted import FACTS


@pytest.mark.parametrize("is_follow_up", [False, True])
@pytest.mark.parametrize("moment", ["before the commit", "after the commit"])
def test_ctrl_c_while_the_answer_is_saved_keeps_it_once(open_desk, monkeypatch, moment, is_follow_up):
    desk = open_desk()
    desk.add("a.pdf", FACTS[1])
    desk.backend.replies["lease"] = FACTS[1]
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
