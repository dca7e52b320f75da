import os
import shutil
import subprocess
import sys

import pytest

from preread.engine.cache import Cache
from preread.shipped import resource

QUESTION = "Where is the service centre?"

FIRST_PAINT = """
import sys
from PySide6.QtGui import QGuiApplication
from preread.cli.main import main
from preread.ui.window import MainWindow

def painted(window, event):
    print(QGuiApplication.platformName(), *sorted({"torch", "transformers", "numba"} & set(sys.modules)))
    QGuiApplication.exit()

MainWindow.paintEvent = painted
sys.exit(main([]))
"""


def test_drop_ask_restart_and_ask_again_without_prefilling(user, smol, monkeypatch):
    window = user.start(smol)
    user.drop(resource("sample.pdf"), on=window.chat.pages)
    user.settle()
    assert user.problems() == []
    assert user.rows() == {"sample": "1 document", "sample.pdf": "Ready · 3 pages"}
    seen = []
    window.conversation.streamed.connect(lambda: seen.append(user.last_view().answer.toPlainText()))
    answer = user.ask(QUESTION).answer.toPlainText()
    assert "Rotterdam" in answer
    assert answer.split()[-1] == "1"
    assert user.last_view().sources.list.item(0).text().startswith("1  sample.pdf, page 3: “")
    assert len(set(seen)) > 5
    assert all(answer.startswith(piece) for piece in seen)
    tokens = user.tokens()

    positions, advance = [], Cache.advance
    monkeypatch.setattr(Cache, "advance", lambda cache, n: positions.append(cache.cursor.length) or advance(cache, n))
    window = user.start()
    user.settle()
    assert user.last_view().answer.toPlainText() == answer
    window.menus.new_chat_action.trigger()
    view = user.ask(QUESTION)
    assert view.answer.toPlainText() == answer
    assert tokens > 300
    assert min(positions) == tokens
    assert window.conversation.turns[0].stats.cached_tokens == tokens
    assert view.footer.text() == "Read 3 of 3 pages"
    for figure in ("First word in", "tokens a second", "Having read ahead saved"):
        assert figure in view.footer.toolTip()
    assert len(window.chats.list.rows) == 2
    assert user.problems() == []


@pytest.mark.parametrize("platform", ["offscreen", "xcb"])
def test_the_window_is_painted_before_torch_is_imported(platform):
    if platform == "xcb" and not shutil.which("xvfb-run"):
        pytest.skip("needs xvfb-run")
    command = [*(["xvfb-run", "-a"] if platform == "xcb" else []), sys.executable, "-c", FIRST_PAINT]
    result = subprocess.run(
        command, env=os.environ | {"QT_QPA_PLATFORM": platform}, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    assert set(result.stdout.splitlines()) == {platform}, result.stderr
