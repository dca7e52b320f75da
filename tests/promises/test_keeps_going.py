"""The window outlasts long use, large imports and unexpected errors."""

import gc
import random
import threading

import psutil
import torch
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication

from preread.backends.local.pool import MOST_RESIDENT
from preread.engine.cache import Cache
from preread.engine.engine import Engine
from preread.library.library import Library
from tests.pdfs import filler, write_pdf


def test_500_questions_with_stops_and_switches_leave_memory_flat_and_answers_unchanged(user, tiny, tmp_path):
    chance, models, answers, sizes = random.Random(0), [tiny(), tiny("gemma3")], {}, []
    window = user.start(models[1], context=512, reserve=160)
    for number in range(5):
        window.workspace.add_to_new_collection([write_pdf(tmp_path / f"{number}.pdf", filler(12, number))])
    user.settle()
    conversation, model = window.conversation, window.model
    for number in range(500):
        if number % 50 == 0:
            model.use(type(model.options)(str(models[number // 50 % 2]), "cpu", context=512, reserve=16))
            user.settle()
        if chance.random() < 0.2:
            window.workspace.select(chance.randint(1, 5))
        conversation.open(None)
        with user.qtbot.waitSignal(
            conversation.changed, check_params_cb=lambda: conversation.pending is None, timeout=120_000
        ):
            conversation.ask(question := chance.choice(["Who?", "Why?", "When?"]))
            if chance.random() < 0.2:
                user.qtbot.wait(chance.randint(0, 12))
                conversation.stop()
        for turn in (turn for turn in conversation.turns if turn.finish != "stopped"):
            case = model.options.model, window.workspace.current_id, question
            assert answers.setdefault(case, turn.answer_ids) == turn.answer_ids
        if number % 100 == 99:
            conversation.open(None)  # a question that was stopped early has no view
            user.settle()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            gc.collect()
            kinds = [type(each) for each in gc.get_objects()]
            counts = kinds.count(Engine), kinds.count(Cache), kinds.count(torch.Tensor), len(QApplication.allWidgets())
            sizes.append((*counts, psutil.Process().memory_info().rss))
    first, last = sizes[0], sizes[-1]
    assert len(answers) > 20
    assert user.problems() == []
    assert last[0] <= first[0]
    assert last[1] < first[1] + MOST_RESIDENT
    assert last[2] < first[2] + 100
    assert last[3] < first[3] + 30
    assert last[4] - first[4] < 32 << 20


def test_the_window_answers_in_the_middle_of_an_import(user, tiny, tmp_path, monkeypatch):
    window = user.start(tiny(), [write_pdf(tmp_path / "first.pdf", "text")], context=1024)
    user.settle()
    gate, add = threading.Event(), Library.add_document

    def held_at_the_tenth(library, collection, name, *rest):
        assert name != "10.txt" or gate.wait(120)
        return add(library, collection, name, *rest)

    monkeypatch.setattr(Library, "add_document", held_at_the_tenth)
    (tmp_path / "many").mkdir()
    for number in range(20):
        (tmp_path / "many" / f"{number:02}.txt").write_text(f"Note {number}.")
    user.drop(tmp_path / "many")
    try:
        user.wait(lambda: "09.txt" in user.rows() and "(11 of 20)" in window.chat.activity.text.text())
        assert user.ask("Who?").answer.toPlainText()
    finally:
        gate.set()
    user.settle()
    assert user.rows()["first"] == "21 documents"


def test_an_unexpected_error_shows_its_details_and_the_app_lives_on(user, tiny, tmp_path, monkeypatch):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")], context=1024)
    user.settle()
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "decode", lambda *given, **named: 1 / 0)
        user.type_question("Who?")
        user.wait(user.dialog)
    user.click("Copy the details")
    assert all(part in QGuiApplication.clipboard().text() for part in ("Traceback", "ZeroDivisionError"))
    user.click("Close")
    window.report(KeyError("in the window's own thread"))
    assert "KeyError" in user.dialog().details.toPlainText()
    user.click("Close")
    assert user.ask("Who?").answer.toPlainText()
    user.qtbot.keyClick(window.chat.composer.field, Qt.Key.Key_Return)
    assert window.chat.notices.messages[-1].startswith("The question is empty")
