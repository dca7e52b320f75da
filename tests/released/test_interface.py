"""The Python names, the shared options and the exit statuses are those of release 0.1.0."""

import re
import sys
from pathlib import Path

import pytest

import preread as package
from preread import PrereadError, __version__

COMMANDS = "add ask export text estimate list remove storage backup restore models doctor bench eval"


def test_the_package_exports_its_error_and_its_version(preread):
    assert {"PrereadError", "__version__"} <= set(package.__all__)
    assert issubclass(PrereadError, Exception)
    assert re.match(r"\d+\.\d+\.\d+", __version__)
    assert preread("--version").out == f"preread {__version__}\n"


def test_preread_debug_lets_the_error_through(preread, monkeypatch):
    monkeypatch.setenv("PREREAD_DEBUG", "1")
    with pytest.raises(PrereadError, match="nowhere"):
        preread("list", "nowhere")


@pytest.mark.parametrize("command", COMMANDS.split())
def test_every_command_takes_the_shared_options(preread, command):
    shown = preread(command, "--help").out
    assert shown.startswith(f"usage: preread {command} ")
    assert "--data-dir DIR" in shown
    assert "--json" in shown


def test_the_data_dir_option_comes_before_the_environment(preread, library):
    assert len(preread("list", "--json").json["collections"]) == 2
    assert preread("list", "--data-dir", "other", "--json").json["collections"] == []
    assert preread("--data-dir", "other", "--json", "list").json["collections"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a test move the user's data directory")
def test_the_default_is_the_users_data_directory(preread, monkeypatch, tmp_path):
    monkeypatch.delenv("PREREAD_DATA_DIR")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    preread("list")
    assert Path("share/preread/library.sqlite3").is_file()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("add c documents --model absent", "absent"),
        ("ask nowhere Who?", "nowhere"),
        ("ask flat Who? --chat absent", "absent"),
        ("ask flat Who? --only absent.pdf", "absent.pdf"),
        ("ask flat --questions absent.txt", "absent.txt"),
        ("export flat --chat absent", "absent"),
        ("text absent.pdf", "absent.pdf"),
        ("estimate --tokens 1 --device cuda:99", "cuda:99"),
        ("list nowhere", "nowhere"),
        ("remove flat absent.pdf", "absent.pdf"),
        ("storage limit much", "much"),
        ("backup absent/backup.zip", "absent"),
        ("restore documents/lease.pdf", "lease.pdf"),
        ("models delete llama", "llama"),
        ("doctor --tokens 9000", "9,000"),
        ("bench --text absent.json", "absent.json"),
        ("eval documents/keys.md", "keys.md"),
    ],
)
def test_a_failure_exits_with_1_and_one_line_on_stderr(preread, library, command, cause):
    failed = preread(*command.split(), status=1)
    line = failed.err.splitlines()[-1]
    assert line.startswith("preread: ")
    assert cause in line
    assert failed.err.count("preread: ") == 1


@pytest.mark.parametrize(
    "command",
    [
        "lsit",
        "list --no-such-option",
        "add c",
        "ask c",
        "ask c Who? --questions file",
        "ask c --questions file --chat id",
        "ask c Who? --each --chat id",
        "ask c Who? -o table.csv",
        "ask c Who? --each -o table.txt",
        "ask c Who? --max-tokens 0",
        "ask c Who? --device gpu",
        "ask c Who? --weights 3",
        "ask c Who? --kv-bits 2",
        "export c --format pdf",
        "export c --format html",
        "text",
        "estimate",
        "estimate file --tokens 1",
        "remove c file --chat id",
        "storage limit",
        "storage move",
        "backup",
        "restore",
        "models use",
        "doctor --shape unknown",
        "bench --tokens 1,x",
        "eval file --arms unknown",
    ],
)
def test_wrong_usage_exits_with_2(preread, command):
    refused = preread(*command.split(), status=2)
    assert refused.err.startswith("usage: preread")
    assert refused.out == ""
