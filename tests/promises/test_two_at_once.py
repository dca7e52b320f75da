"""The command line and the window, or two commands, share one data directory."""

import json
import subprocess
import sys

from preread.cli.main import main
from preread.library.inbox import Inbox
from tests.pdfs import filler, write_pdf


def test_two_commands_add_the_same_files_while_others_start(tiny, tmp_path, capsys):
    paths = [write_pdf(tmp_path / f"{number}.pdf", filler(150, number)) for number in range(4)]
    command = [sys.executable, "-m", "preread", "add", "c", *paths, "--model", tiny(), "--json"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    while any(process.poll() is None for process in running):
        assert main(["list"]) == 0  # each start sweeps
        subprocess.run([sys.executable, "-c", "import time; time.sleep(0.05)"], check=True)
    for process in running:
        out, err = process.communicate()
        assert process.returncode == 0, err
        assert len(json.loads(out)["documents"]) == 4, err
    capsys.readouterr()
    assert main(["add", "c", *map(str, paths), "--model", str(tiny()), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["prefilled_tokens"] == 0
    assert "rebuilt" not in err
    assert len(list((tmp_path / "data" / "documents").iterdir())) == 4


def test_a_second_launch_hands_its_files_to_the_open_window(user, tiny, tmp_path):
    window = user.start(tiny())
    inbox = Inbox(window.state._facade.library.directory)
    assert inbox.claim([])
    write_pdf(tmp_path / "lease.pdf", "text")
    second = subprocess.Popen([sys.executable, "-m", "preread", "lease.pdf"], cwd=tmp_path)
    user.wait(lambda: second.poll() is not None)
    user.settle()
    inbox.release()
    assert second.returncode == 0
    assert user.rows() == {"lease": "1 document", "lease.pdf": "Ready · 1 page"}


def test_the_window_follows_what_the_command_line_does(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")], context=1024)
    user.settle()
    user.ask("Who?")
    assert main(["add", "a", str(write_pdf(tmp_path / "b.pdf", "more"))]) == 0
    user.wait(lambda: user.rows().get("b.pdf") == "Ready · 1 page")
    assert "Read 2 of 2 pages" in user.ask("Why?").footer.text()
    assert main(["remove", "a"]) == 0
    user.wait(lambda: not user.rows())
    assert window.conversation.turns == []
    assert user.problems() == []
