"""These tests play Windows' behaviour, to check what only that system needs."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from preread import atomic, programs, startup
from preread.cli.launcher import launch
from preread.cli.main import main
from preread.library.library import Library
from preread.setup.engines import Engines


@pytest.fixture
def windows(monkeypatch):
    for module in (atomic, programs):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(atomic, "_RENAME_PAUSES_S", (0, 0, 0))


@pytest.mark.parametrize(("refusals", "text"), [(3, "new"), (4, "old")])
def test_a_rename_waits_for_a_scanner_but_not_for_ever(windows, monkeypatch, tmp_path, refusals, text):
    replace, left = Path.replace, [PermissionError(13, "Access is denied")] * refusals

    def refused_at_first(source, target):
        if left:
            raise left.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refused_at_first)
    (tmp_path / "file").write_text("old")
    with suppress(PermissionError), atomic.atomic_path(tmp_path / "file") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "file").read_text() == text


def test_no_folder_is_made_for_its_owner_alone(windows, monkeypatch, tmp_path):
    modes, mkdir = [], Path.mkdir
    monkeypatch.setattr(Path, "mkdir", lambda path, mode=0o777, **more: modes.append(mode) or mkdir(path, mode, **more))
    with Library(tmp_path / "data") as library:
        library.keep_snapshot()
    Engines(tmp_path / "data" / "engines").make_folder()
    assert len(modes) > 6
    assert 0o700 not in modes


def test_no_program_is_taken_from_the_current_folder(windows, monkeypatch, tmp_path):
    for folder in (tmp_path, tmp_path / "bin"):
        folder.mkdir(exist_ok=True)
        (folder / "tesseract.exe").touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(tmp_path / "bin")]))
    assert programs.find_program("tesseract", programs.search_path()) == str(tmp_path / "bin" / "tesseract.exe")


@pytest.mark.parametrize(
    ("start", "shown"),
    [
        (lambda: __import__("a_missing_library"), "No module named 'a_missing_library'"),
        (lambda: launch(["setup", "--wheels", ""]), "it is empty"),
        (lambda: main(["list", "absent"]), "There is no collection"),
        (lambda: main(["list"]), None),
    ],
)
def test_a_failed_start_without_a_console_is_shown(monkeypatch, start, shown):
    boxes = []
    monkeypatch.setattr(startup, "_show_error", boxes.append)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "stderr", None)
    assert (startup.run_visibly(start) == 0) == (shown is None)
    assert len(boxes) == (0 if shown is None else 1)
    for box in boxes:
        assert shown in box
