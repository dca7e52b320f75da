from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from preread.ui.application import open_window
from preread.ui.state.model_control import State

PATIENCE_MS = 120_000


class User:
    """A user works the real window through its widgets."""

    def __init__(self, qtbot, data_dir):
        self.qtbot, self.data_dir, self.window = qtbot, data_dir, None

    def start(self, model=None, files=(), overview=False, **options):
        """Start without the overview unless told otherwise, so that the model does only what a test asks."""
        window = self.launch(model, files, **options)
        window.state.overviews.set_wanted(overview)
        self.wait(lambda: window.model.state is not State.STARTING)
        return window

    def launch(self, model=None, files=(), **options):
        if self.window is not None:
            self.window.close()
        self.window = open_window(self.data_dir, files, {"model": model and str(model), "device": "cpu", **options})
        self.qtbot.addWidget(self.window)
        return self.window

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        """Wait until no thread has work, and none has been given any by what the last job reported."""
        window = self.window
        workers = window.state.workers
        quiet = 0
        while quiet < 3:
            quiet = quiet + 1 if all(worker.jobs.is_idle() for worker in workers) else 0
            self.wait(lambda: all(worker.jobs.is_idle() for worker in workers))
            self.qtbot.wait(5)

    def drop(self, *paths, on=None, at=None):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        point = QPoint(5, 5) if on is None else on.mapTo(self.window, at or on.rect().center())
        rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        for event in (QDragEnterEvent(QPointF(point), *rest), QDropEvent(QPointF(point), *rest)):
            QApplication.sendEvent(self.window.windowHandle(), event)  # Qt finds the widget under the point

    def type_question(self, text):
        field = self.window.chat.composer.field
        field.clear()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def ask(self, text):
        self.type_question(text)
        assert self.window.conversation.pending is not None
        return self.answer()

    def answer(self):
        self.wait(lambda: self.window.conversation.pending is None)
        return self.last_view()

    def last_view(self):
        views = self.window.chat.transcript.views
        return views[max(views)]

    def click(self, text, within=None):
        buttons = (within or self.dialog() or self.window).findChildren(QAbstractButton)
        [found] = [b for b in buttons if b.isVisible() and (b.text().replace("&", "") or b.accessibleName()) == text]
        assert found.isEnabled()
        self.qtbot.mouseClick(found, Qt.MouseButton.LeftButton)

    def press(self, keys, on=None):
        """Press the keys where the focus is, or after giving it to `on`."""
        with self.qtbot.waitActive(self.window):
            self.window.activateWindow()
        if on is not None:
            on.setFocus()
        self.qtbot.keySequence(self.window.focusWidget(), QKeySequence(keys))

    def choose_file(self, path):
        dialog = self.dialog()
        dialog.hide()
        dialog.selectFile(str(path))
        dialog.accept()
        self.settle()

    def let_erase(self):
        """Let the time to undo a removal run out."""
        self.window.workspace.removals.timer.start(0)
        self.wait(lambda: not self.window.workspace.removals.is_busy)
        self.settle()

    def rewrite_answer(self, answer, evidence, position=0):
        conversation = self.window.conversation
        turn = replace(conversation.turns[position], answer=answer, evidence=evidence)
        self.window.state._facade.library.chats.save_turn(conversation.chat_id, turn, position)
        conversation.open(conversation.chat_id)
        self.qtbot.wait(20)

    def dialog(self):
        return next((d for d in reversed(self.window.findChildren(QDialog)) if d.isVisible()), None)

    def enter(self, text):
        field = self.dialog().field
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.click("OK")

    def rows(self):
        return {row.title: row.state for row in self.window.collections.list.rows}

    def tokens(self):
        plan = self.window.workspace.prefills.plans.get(self.window.workspace.current_id)
        return sum(plan.sizes) if plan else 0

    def problems(self):
        return self.window.chat.problems.messages


@pytest.fixture
def user(qtbot, tmp_path):
    made = User(qtbot, tmp_path / "data")
    yield made
    if made.window is not None:
        made.window.close()


@pytest.fixture
def brake(monkeypatch):
    """Hold the model's thread before a step, once `after` steps have passed, until released or cancelled."""
    import threading

    from preread.engine.engine import Engine

    class Brake:
        after = None
        holding = threading.Event()

    def wait(engine):
        while Brake.after == 0:
            Brake.holding.set()
            engine.check_cancelled()
            threading.Event().wait(0.01)
        Brake.holding.clear()
        Brake.after = Brake.after and Brake.after - 1

    forward = Engine._forward

    def held_step(engine, cache, ids, keep, last_layer=None):
        if last_layer is None:
            wait(engine)
        return forward(engine, cache, ids, keep, last_layer)

    monkeypatch.setattr(Engine, "_forward", held_step)
    return Brake
