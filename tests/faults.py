"""Run real commands in forked children, and kill each or fail its writes from the nth on. Then check the store.

`python -m tests.faults MODE MODEL FOLDER` prints how many trials each command had. It is a process of its own, with
one thread, because a fork is safe only there, and a fresh process for each trial would take seconds.
"""

import contextlib
import errno
import gc
import io
import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import threading
import time
from functools import cache
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from safetensors import safe_open
from tqdm import tqdm

from preread.api import facade
from preread.cli.main import main
from preread.engine import files
from preread.library import schema
from preread.library.library import Library
from preread.models import hardware
from tests.desk import InProcessParser
from tests.pdfs import filler, write_pdf
from tests.remembering import remember_checks

RANDOM_KILLS = 50
ASK = ["ask", "c", "Who?", "--max-tokens", "3", "--no-focus"]
COMMANDS = {
    "add": ["add", "c", "new.pdf"],
    "ask": ASK,
    "remove": ["remove", "c", "a.pdf"],
    "evict": ["storage", "limit", "200KB"],
    "move": ["storage", "move", "drive"],
    "migrate": ["list"],
}
FAILURES = {"full": (errno.ENOSPC, sqlite3.SQLITE_FULL), "read-only": (errno.EROFS, sqlite3.SQLITE_READONLY)}
CLEAR = {"full": ("No space left", "disk is full"), "read-only": ("Read-only file system", "is read-only")}


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([*arguments, "--json", "--data-dir", "data"])
    return SimpleNamespace(status=status, json=json.loads(out.getvalue() or "null"), err=err.getvalue())


def sabotage(mode, first):
    """Fail from the write numbered `first` on. A file of the cache fails half written."""
    steps, save_file, connect = count(), files.save_file, sqlite3.connect

    def step(in_sqlite=False, frees_space=False):
        if (frees_space and mode == "full") or next(steps) < first:
            return
        os.write(REACHED, b"x")
        if mode == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        number, code = FAILURES[mode]
        error = sqlite3.OperationalError() if in_sqlite else OSError(number, os.strerror(number))
        error.sqlite_errorcode = code
        raise error

    def audit(event, arguments):
        is_opened = event == "open" and arguments[2] & os.O_CREAT and not str(arguments[0]).endswith((".pyc", ".lock"))
        if is_opened or event in ("os.rename", "os.remove", "os.rmdir"):
            step(frees_space=event in ("os.remove", "os.rmdir"))

    def save_half(tensors, path, metadata):
        save_file(tensors, path, metadata)
        os.truncate(path, path.stat().st_size // 2)
        step()
        save_file(tensors, path, metadata)

    class Connection(sqlite3.Connection):
        def execute(self, statement, *values):
            writes = statement.startswith(("INSERT", "UPDATE", "DELETE", "WITH", "VACUUM")) and not self.in_transaction
            if writes or statement == "COMMIT" or statement.lstrip().startswith("ALTER"):
                step(in_sqlite=True)
            return super().execute(statement, *values)

    files.save_file = save_half
    sqlite3.connect = lambda *given, **named: connect(*given, **named, factory=Connection)
    sys.addaudithook(audit)


def in_child(name, prepare=lambda: None, kill_after=None):
    """Say whether the fault was reached, and give the command's result unless it was killed."""
    global REACHED
    (reached, REACHED), (result, writing) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            prepare()
            os.write(writing, json.dumps(vars(run(*COMMANDS[name]))).encode())
        finally:
            os._exit(0)
    for end in (REACHED, writing):
        os.close(end)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    with os.fdopen(result) as told, os.fdopen(reached) as marks:
        said = told.read()
        os.waitpid(child, 0)
        return bool(marks.read()), said and SimpleNamespace(**json.loads(said))


def reset(name):
    for folder in ("data", "drive"):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree("before", "data")
    Path("drive").mkdir()
    del schema.MIGRATIONS[RELEASED:]
    if name == "migrate":
        schema.MIGRATIONS.append("ALTER TABLE documents ADD later; ALTER TABLE chats RENAME updated TO updated")


def cache_files():
    return [
        path for root in ("data", "drive") for path in Path(root).rglob("*.safetensors") if "prepared" not in path.parts
    ]


def contents():
    """Give the documents and the number of turns after a start. Each file must have its row, and each row its file."""
    with Library(Path("data")) as library:
        documents = library.documents.of(1)
        assert library.notices == []
        assert library.database.column("PRAGMA integrity_check") == ["ok"]
        expected = {library.folder / kind / d.digest for d in documents for kind in ("documents", "names")}
        for kind in ("segments", "checkpoints"):
            keys = library.database.column(f"SELECT key FROM {kind}")
            expected |= {library.storage.folder / kind / f"{key}.safetensors" for key in keys}
        expected |= {Path("data", *path.parts[1:]) for path in Path("before/prepared").rglob("*.safetensors")}
        found = {path.resolve() for root in ("data", "drive") for path in Path(root).rglob("*") if path.is_file()}
        found = {path for path in found if path.suffix not in (".lock", ".sqlite3", ".json")}
        strays = found ^ {path.resolve() for path in expected}
        assert not strays, strays
        assert all(library.documents.text(document).pages for document in documents)
        return [document.name for document in documents], sum(chat.turn_count for chat in library.chats.of(1))


def outcome(name):
    """Finish the command and ask. Give the answer, and the checksum of each segment that it came from."""
    if name != "ask" and (name != "remove" or "a.pdf" in contents()[0]):
        assert run(*COMMANDS[name]).status == 0
    if name == "evict":
        run("storage", "limit", "auto")
    answer = run(*ASK, "--show-prompt")
    assert answer.status == 0, answer.err
    checksums = {}
    for path in (path for path in cache_files() if path.parent.name == "segments"):
        with safe_open(path, "pt") as file:
            checksums[path.name] = file.metadata()["xxh3_128"]
    return answer.json["prompt_ids"], answer.json["answer_ids"], checksums


def check(name, result, expected):
    saved = {path.name for path in cache_files() if path.parent.name == "segments"}
    documents, turns = contents()
    kept = {path.name for path in cache_files() if path.parent.name == "segments"}
    after = {"add": ["a.pdf", "b.pdf", "new.pdf"], "remove": ["b.pdf"]}.get(name, ["a.pdf", "b.pdf"])
    has_finished = result and result.status == 0
    assert documents == after if has_finished else documents in (after, ["a.pdf", "b.pdf"])
    assert turns == 1 + (name == "ask") if has_finished else turns in (1, 1 + (name == "ask"))
    if name not in ("remove", "evict"):
        assert len(saved - kept) <= (name == "add")
    stamps = {path: path.stat().st_mtime_ns for path in cache_files() if path.parent.name == "segments"}
    assert outcome(name) == expected
    if name in ("add", "ask", "migrate"):  # what was saved is not read again
        assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def trials(mode):
    expected, lengths, counts = {}, {}, {}
    for name in COMMANDS:
        reset(name)
        expected[name] = outcome(name)
        reset(name)
        began = time.monotonic()
        in_child(name)
        lengths[name] = time.monotonic() - began
    if mode == "random":
        chance = random.Random(0)
        for name in chance.choices(list(COMMANDS), [5, 2, 1, 1, 1, 1], k=RANDOM_KILLS):
            reset(name)
            check(name, in_child(name, kill_after=chance.random() * lengths[name])[1], expected[name])
            counts[name] = counts.get(name, 0) + 1
        return counts
    for name in COMMANDS:
        for first in count():
            print(name, first, file=sys.stderr)
            reset(name)
            reached, result = in_child(name, lambda first=first: sabotage(mode, first))
            if mode != "kill":
                assert result.status == 0 or any(words in result.err for words in CLEAR[mode]), result.err
            check(name, result, expected[name])
            if not reached:
                counts[name] = first
                break
    return counts


if __name__ == "__main__":
    mode, os.environ["PREREAD_MODEL"], folder = sys.argv[1:]
    os.chdir(folder)
    tqdm.set_lock(threading.RLock())  # its own is shared by forks, and one that is killed would keep it for ever
    hardware._measure_flops = cache(hardware._measure_flops)  # each trial would time the same product
    remember_checks(setattr)
    RELEASED = len(schema.MIGRATIONS)
    facade.Parser = lambda is_cancelled: contextlib.nullcontext(InProcessParser())
    write_pdf(Path("new.pdf"), filler(210, 2))
    assert run("add", "c", str(write_pdf(Path("a.pdf"), "One.")), str(write_pdf(Path("b.pdf"), "Two."))).status == 0
    assert run(*ASK).status == 0
    shutil.move("data", "before")
    gc.freeze()  # a collection in a fork would copy every page
    print(json.dumps(trials(mode)))
