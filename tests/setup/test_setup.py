"""The real uv, on two tiny wheels that the test makes."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PySide6.QtCore import Qt

from preread.cli.launcher import launch
from preread.errors import PrereadError
from preread.setup import builds, engines, installing
from preread.setup.builds import Card, recommend
from preread.setup.engines import Engines
from preread.setup.installing import install
from preread.shipped import resource
from preread.ui.setup_dialog import SetupDialog
from tests.desk import finish

CPU = builds.builds()["cpu"]
DOCTOR = "import sys; sys.path.insert(0, sys.argv[1]); import torch, small; sys.exit(small.FAULT)"


def write_wheel(folder, name, version, code="", needs=""):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def pins(monkeypatch):
    pinned = ["torch==2.0", "small==1"]
    for module in (engines, installing):
        monkeypatch.setattr(module, "engine_pins", lambda: pinned)
    return pinned


@pytest.fixture
def wheels(tmp_path, monkeypatch, pins):
    (folder := tmp_path / "my wheels é").mkdir()
    write_wheel(folder, "torch", "2.0+cpu", needs="Requires-Dist: filelock\n")
    for version, fault in (("1", None), ("2", "preread: nf4 product: no kernel image"), ("3", None)):
        write_wheel(folder, "small", version, f"FAULT = {fault!r}")
    monkeypatch.setattr(installing, "app_folder", lambda: Path(sys.executable).parent)
    monkeypatch.setattr(installing, "doctor_command", lambda engine, *_: [sys.executable, "-c", DOCTOR, engine.folder])
    return folder


@pytest.fixture
def store(tmp_path):
    return Engines(tmp_path / "home" / "engines")


def folders(store):
    return list(store.folder.glob("engine-*"))


@pytest.mark.parametrize(
    ("card", "build", "reason"),
    [
        (None, "cpu", "No NVIDIA GPU"),
        ((590, 8.6), "cu130", "driver 590"),
        ((590, 12.0), "cu130", "capability 12.0"),
        ((550, 8.9), "cu126", "driver 550"),
        ((590, 6.1), "cu126", "capability 6.1"),
        ((570, 12.0), "cpu", "needs driver 580"),
        ((510, 7.5), "cpu", "needs driver 528"),
        ((590, 5.2), "cpu", "too old"),
    ],
)
def test_the_build_follows_driver_and_capability(card, build, reason):
    found, why = recommend([Card("A card", *card)] if card else [])
    assert (found.name, reason in why) == (build, True)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_cards_are_read_from_the_drivers_program(tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA GeForce RTX 3060, 581.42.01, 8.6'")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert builds.find_cards() == [Card("NVIDIA GeForce RTX 3060", 581, 8.6)]


def test_the_old_engine_stays_until_a_new_one_has_passed(store, wheels, pins):
    first = finish(install(store, CPU, wheels))
    assert (store.usable(), (first.folder / "torch.py").exists()) == (first, True)
    for version, cause in ((2, r"(?s)failed its checks.*no kernel image"), (9, "must hold a wheel of each")):
        pins[1] = f"small=={version}"
        with pytest.raises(PrereadError, match=cause):
            finish(install(store, CPU, wheels))
        assert (store.current(), store.usable(), folders(store)) == (first, None, [first.folder])
    pins[1] = "small==3"
    cancelled = install(store, CPU, wheels)
    next(cancelled)
    with pytest.raises(PrereadError, match="Another Preread"):
        finish(install(Engines(store.folder), CPU, wheels))
    cancelled.close()
    assert folders(store) == [first.folder]
    second = finish(install(store, CPU, wheels))
    assert (store.usable(), folders(store)) == (second, [second.folder])


def test_too_little_disk_is_said_first(store, wheels, monkeypatch):
    monkeypatch.setattr(installing, "free_bytes", lambda engines: 1 << 20)
    with pytest.raises(PrereadError, match="where 1 MiB is free"):
        next(install(store, CPU, wheels))


def test_the_page_shows_a_failure_and_retries(qtbot, store, wheels, pins):
    pins[1] = "small==2"
    page = SetupDialog(store)
    qtbot.addWidget(page)
    page.show()
    assert page.sizes.text().startswith("A download of about")
    page._take_wheels(wheels.parent)
    assert "no wheel of torch" in page.problem.text()
    page._take_wheels(wheels)
    qtbot.mouseClick(page.install_button, Qt.MouseButton.LeftButton)
    assert page.progress.button.text() == "Cancel"
    qtbot.waitUntil(page.install_button.isEnabled, timeout=60_000)
    assert ("no kernel image" in page.problem.text(), page.install_button.text()) == (True, "Retry")
    pins[1] = "small==1"
    with qtbot.waitSignal(page.accepted, timeout=60_000):
        qtbot.mouseClick(page.install_button, Qt.MouseButton.LeftButton)
    assert store.usable().build == "cpu"


def test_the_command_line_says_when_there_is_no_engine_and_sets_one_up(wheels, store, monkeypatch, capsys):
    monkeypatch.setattr("preread.cli.launcher.Engines", lambda: store)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    assert (launch(["list"]), "run `preread setup`" in capsys.readouterr().err) == (1, True)
    assert (launch(["setup", "--wheels", str(wheels)]), store.usable().build) == (0, "cpu")


def test_the_page_needs_only_what_the_installer_carries():
    code = "import sys, preread.cli.launcher, preread.ui.setup_dialog; print(*{m.split('.')[0] for m in sys.modules})"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    others = {name for name in modules if name not in sys.stdlib_module_names and not name.startswith("_")}
    assert others - {"shibokensupport", "signature_bootstrap"} == {
        "preread",
        "PySide6",
        "shiboken6",
        "platformdirs",
        "filelock",
    }


def test_the_lock_pins_what_the_project_asks_for():
    lines = (line.partition("  #")[0] for line in resource("packages.lock").read_text().splitlines() if "==" in line)
    locked = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines)}
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        assert locked[canonicalize_name(wanted.name)] in wanted.specifier
