import gc
import inspect
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import preread
from preread import Answer, Notice, Preread, PrereadError, Progress, Text
from preread.engine import memory
from preread.engine.engine import Engine
from preread.volumes.planning import Planner
from tests.pdfs import filler, write_pdf


@pytest.fixture
def app(run, parse_here):
    """It shares `run`'s folder, data directory and model."""
    with Preread() as opened:
        opened.add("c", "a.pdf")
        yield opened


def python(*arguments, **more):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True, **more)


def test_the_import_loads_neither_torch_nor_qt_and_changes_nothing():
    code = "import os, sys; before = dict(os.environ); from preread import *; print(os.environ == before, *sys.modules)"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_HUB_")}
    unchanged, *modules = python("-c", code, env=environment).stdout.split()
    assert unchanged == "True"
    assert not {"torch", "PySide6", "transformers", "huggingface_hub"}.intersection(modules)
    assert files("preread").joinpath("py.typed").is_file()


def test_a_script_needs_no_main_guard_and_no_close(tiny, tmp_path):
    write_pdf(tmp_path / "work" / "a.pdf", "One.")
    (tmp_path / "work" / "pickle.py").write_text("raise SystemExit('a file of the current folder was run')")
    (tmp_path / "script.py").write_text(
        "import os, sys\n"
        "from preread import Preread\n"
        "print('started')\n"
        f"app = Preread(model={str(tiny())!r}, weights=16)\n"
        "sys.path.insert(0, '')  # as in a notebook\n"
        "os.chdir('work')\n"
        "print(app.ask('a.pdf', 'Who?', max_tokens=2).stats.generated_tokens)\n"
        "app.export('a.pdf', 'chat.pdf')\n"
        "print('PySide6' in sys.modules)\n"
        "unfinished = app.stream('a.pdf', 'Why?')\n"
        "print(next(type(event).__name__ for event in unfinished if hasattr(event, 'text')))\n"
    )
    done = python(tmp_path / "script.py", cwd=tmp_path)
    assert done.stdout.split() == ["started", "2", "False", "Text"]
    assert (tmp_path / "work" / "chat.pdf").read_bytes().startswith(b"%PDF")
    assert done.stderr == ""
    with Preread() as app:
        assert [chat.title for chat in app.collection("a.pdf").chats] == ["Why?", "Who?"]


def test_results_are_the_commands_json(app, run):
    answer = app.ask("c", "Who?", max_tokens=4)
    assert answer.stats.cached_tokens > 0
    assert run("export", "c", "--json").json["turns"][0] | {"chat": answer.chat} == asdict(answer)
    assert run("ask", "c", "Who?", "--max-tokens", 4, "--json").json.keys() == asdict(answer).keys()
    assert run("list", "--json").json["collections"] == [asdict(each) for each in app.collections()]
    assert run("add", "c", "a.pdf", "--json").json == asdict(app.add("c", [Path("a.pdf")]))
    assert run("export", "c").out.strip() == app.export("c").markdown.strip()
    [row] = app.ask_each("c", ["Who?", " Who? "], max_tokens=4)
    line = run("ask", "c", "Who?", "--each", "--max-tokens", 4, "--json").json
    assert line | {"stats": None} == asdict(row) | {"stats": None}


def test_a_stream_gives_the_text_and_then_the_answer(app):
    first = app.ask("c", "Who?", max_tokens=2)
    *events, answer = app.stream("c", "Why?", chat=first.chat, max_tokens=6, cache=False, focus=False)
    assert isinstance(answer, Answer)
    assert "".join(event.text for event in events if isinstance(event, Text)).strip() == answer.answer
    assert events[0].message.startswith("Reading a.pdf")
    assert answer.stats.cached_tokens == 0
    assert answer.stats.focus_tokens == 0
    assert [turn.question for turn in app.export("c").turns] == ["Who?", "Why?"]


@pytest.mark.parametrize("how", ["break", "Ctrl+C"])
def test_an_answer_that_is_left_stops_and_stays_in_its_chat(app, how):
    def ask():
        for event in app.stream("c", "Who?", max_tokens=5000):
            if isinstance(event, Text) and how == "break":
                break
            if isinstance(event, Text):
                signal.raise_signal(signal.SIGINT)

    if how == "break":
        ask()
    else:
        with pytest.raises(KeyboardInterrupt):
            ask()
    assert [turn.finish for turn in app.export("c").turns] == ["stopped"]


def test_calls_from_any_thread_or_from_inside_a_stream_take_turns(app):
    expected = app.ask("c", "Who?", max_tokens=6).answer
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(lambda _: app.ask("c", "Who?", max_tokens=6).answer, range(3))) == {expected}
    stream = app.stream("c", "Who?", max_tokens=6)
    next(event for event in stream if isinstance(event, Text))
    assert app.ask("c", "Who?", max_tokens=6).answer == expected
    assert list(stream)[-1].answer == expected


def test_a_refused_file_is_listed_and_told(app, caplog):
    Path("bad.pdf").write_text("")
    [failed] = app.add("c", "bad.pdf").failed
    assert caplog.messages == [f"bad.pdf: {failed.reason}."]
    heard = []
    with Preread(on_event=heard.append) as other, pytest.raises(PrereadError, match=failed.reason):
        other.ask("bad.pdf", "Who?")
    assert heard == [Progress("Opening bad.pdf (1 of 1)")]
    with Preread(on_event=heard.append) as other:
        other.add("c", "a.pdf", lazy=True)
    assert Notice("a.pdf is already in the collection.") in heard


def test_removing_takes_only_what_is_named(app):
    app.add("c", write_pdf(Path("in/b.pdf"), "Two.").parent, watch=True)
    first, second = (app.ask("c", "Who?", only="b.pdf", max_tokens=2).chat for _ in range(2))
    assert app.remove("c", chat=first).removed == []
    assert app.remove("c", "in").removed == []
    assert app.remove("c", Path("in/b.pdf")).quoting_chats == [second]
    assert [document.file for document in app.collection("c").documents] == ["a.pdf"]
    assert app.collection("c").watched == []
    assert app.remove("c").removed == ["a.pdf"]
    assert app.collections() == []


def test_bad_arguments_are_named_and_change_nothing(app):
    app.ask("c", "Who?", max_tokens=1)
    before = app.collections()
    for call, cause in [
        (lambda: Preread(""), "data_dir is ''"),
        (lambda: Preread("a.pdf"), "cannot be used"),
        (lambda: Preread(model=""), "model is ''"),
        (lambda: Preread(device="gpu"), "device is 'gpu'"),
        (lambda: Preread(weights=3), "weights is 3"),
        (lambda: Preread(kv_bits=5), "kv_bits is 5"),
        (lambda: Preread(context=0), "context is 0"),
        (lambda: app.add("c", ""), "paths is ''"),
        (lambda: app.add("c", []), "at least one"),
        (lambda: app.add(" ", "a.pdf"), "collection is ' '"),
        (lambda: app.ask("c", None), "question is None"),
        (lambda: app.ask("c", "Who?", only=[]), "only is"),
        (lambda: app.ask("c", "Who?", chat="none"), "no chat"),
        (lambda: app.stream("c", "Who?", max_tokens=0), "max_tokens is 0"),
        (lambda: app.ask_each("c", "Who?", output="t.pdf"), ".csv or .xlsx"),
        (lambda: app.ask_each("c", "Who?", output="no/t.csv"), "folder does not exist"),
        (lambda: app.remove("c", None), "file is None"),
        (lambda: app.remove("c", chat=None), "chat is None"),
        (lambda: app.remove("c", "a.pdf", chat="x"), "not both"),
        (lambda: Preread(kv_bits=8.0), "kv_bits is 8.0"),
        (lambda: app.add("c", "a\0b"), "NUL"),
        (lambda: app.ask("c", "Who?", chat="\udcff"), "no chat"),
        (lambda: app.export("c", chat=before[0].chats[0]), "chat is ChatInfo"),
        (lambda: app.export("c", format="pdf"), "a file for the PDF"),
        (lambda: app.export("c", "no/chat.md"), "No such file"),
    ]:
        with pytest.raises(PrereadError, match=cause):
            call()
    assert app.collections() == before


def test_home_and_numpys_integers_are_understood(app, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    write_pdf(Path("in/b.pdf"), "Two.")
    assert [each.file for each in app.add("w", ["~/in", "~$lock.docx"], watch=True).failed] == ["~$lock.docx"]
    assert app.ask("~/in/b.pdf", "Who?", max_tokens=np.int64(2)).stats.generated_tokens == 2
    app.remove("w", "~/in")
    assert app.collection("w").watched == []


def test_another_process_is_refused_and_not_left_waiting(app, monkeypatch):
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(PrereadError, match="in each process"):
        app.collections()
    monkeypatch.undo()


def test_closing_or_dropping_it_ends_its_thread(tmp_path):
    before = set(threading.enumerate())
    app = Preread()
    app.close()
    with pytest.raises(PrereadError, match="has been closed"):
        app.collections()
    Preread()
    gc.collect()
    assert set(threading.enumerate()) <= before


def test_closing_frees_the_model_and_hands_its_memory_back(tiny, tmp_path, parse_here, monkeypatch):
    def engines():
        return sum(type(each) is Engine for each in gc.get_objects())

    gc.collect()
    before, at_release = engines(), []
    with Preread(model=tiny()) as app:
        app.add("c", write_pdf(tmp_path / "a.pdf", "One."))
        assert engines() == before + 1
        monkeypatch.setattr(memory, "release_memory", lambda: at_release.append(engines()))
    assert at_release == [before]


def test_a_command_plans_once(run, parse_here, monkeypatch):
    plans, start = [], Planner.__init__
    monkeypatch.setattr(Planner, "__init__", lambda *given: plans.append(1) or start(*given))
    write_pdf(Path("b.pdf"), filler(200))
    asking = ("ask", "c", "Who?", "--max-tokens", 1)
    for command in (("add", "c", "a.pdf", "b.pdf"), asking, (*asking, "--each")):
        plans.clear()
        run(*command, "--context", 1024)
        assert len(plans) == 1


def test_the_released_names_and_parameters_stay():
    asking = {"collection", "only", "all", "max_tokens", "focus", "cache", "password"}
    options = {"device", "weights", "kv_bits", "context", "reserve", "ignore_estimate", "on_event"}
    for method, names in {
        Preread: {"data_dir", "model", *options},
        Preread.add: {"collection", "paths", "password", "watch", "lazy"},
        Preread.ask: {"question", "chat", *asking},
        Preread.stream: {"question", "chat", *asking},
        Preread.ask_each: {"questions", "output", *asking},
        Preread.collection: {"name"},
        Preread.remove: {"collection", "file", "chat", "with_chats"},
        Preread.export: {"collection", "output", "chat", "format"},
    }.items():
        assert names <= inspect.signature(method).parameters.keys()
    types = "AddResult Answer ChatInfo Citation Claim CollectionInfo Coverage DocumentInfo Export FailedFile FailedRow "
    types += "Notice PageRun Progress RemoveResult Row Stats Text VolumeCount"
    for name in types.split():
        assert getattr(preread, name).__name__ == name
