"""The real uv installs two tiny wheels that the test makes."""

import hashlib
import os
import subprocess
import sys
import threading
import tomllib
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, unquote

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
from preread.ui.dialogs.setup import SetupDialog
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
def pins():
    """Give the pins without their hashes, which `wheels` adds."""
    return ["torch==2.0", "small==1"]


@pytest.fixture
def wheels(tmp_path, monkeypatch, pins):
    (folder := tmp_path / "my wheels é").mkdir()
    write_wheel(folder, "torch", "2.0+cpu", "#" * 200_000, needs="Requires-Dist: filelock\nRequires-Dist: small\n")
    for version, fault in (("1", None), ("2", "preread: nf4 product: no kernel image"), ("3", None)):
        write_wheel(folder, "small", version, f"FAULT = {fault!r}")
    hashes = "".join(f" --hash=sha256:{sha256(path)}" for path in folder.glob("small-*"))
    for module in (engines, installing):
        monkeypatch.setattr(module, "engine_pins", lambda: [pins[0], pins[1] + hashes])
    monkeypatch.setattr(installing, "app_folder", lambda: Path(sys.executable).parent)
    monkeypatch.setattr(installing, "doctor_command", lambda engine, *_: [sys.executable, "-c", DOCTOR, engine.folder])
    return folder


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def index(wheels, monkeypatch, no_pauses):
    """Serve a package index on loopback. It sends torch up to the byte `reach`, and spoils it if told to."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_GET(self):
            name, first = unquote(self.path.strip("/")), int(self.headers.get("Range", "bytes=0-")[6:-1])
            if name.endswith(".metadata"):
                with zipfile.ZipFile(wheels / name.removesuffix(".metadata")) as wheel:
                    body = wheel.read(next(each for each in wheel.namelist() if each.endswith("METADATA")))
            elif name.endswith(".whl"):
                body = (wheels / name).read_bytes()[first:]
            else:
                link = '<a href="/{}#sha256={}" data-core-metadata="true">wheel</a>'
                body = "".join(link.format(quote(p.name), sha256(p)) for p in wheels.glob(f"{name}-*")).encode()
            self.send_response(206 if first else 200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET" and name.startswith("torch") and name.endswith(".whl"):
                server.starts.append(first)
                body = (bytes(len(body)) if server.spoil else body)[: server.reach - first]
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.starts, server.reach, server.spoil = [], 1 << 30, False
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(installing, "torch_index", lambda build: [])
    yield server
    server.shutdown()
    server.server_close()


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
        ((525, 7.5), "cu126", "driver 525"),
        ((510, 7.5), "cpu", "needs driver 525"),
        ((590, 5.2), "cpu", "too old"),
    ],
)
def test_the_build_follows_driver_and_capability(card, build, reason, monkeypatch):
    monkeypatch.setattr(builds, "sys", SimpleNamespace(platform="linux"))
    found, why = recommend([Card("A card", *card)] if card else [])
    assert found.name == build
    assert reason in why


def test_windows_needs_a_later_driver(monkeypatch):
    monkeypatch.setattr(builds, "sys", SimpleNamespace(platform="win32"))
    assert "needs driver 528" in recommend([Card("A card", 525, 7.5)])[1]


@pytest.mark.parametrize(("newer", "older", "build"), [(8.6, 6.1, "cu126"), (12.0, 6.1, "cu130"), (8.6, 3.5, "cu130")])
def test_the_build_serves_the_newest_card_and_if_it_can_the_others(newer, older, build):
    found, why = recommend([Card("Old", 590, older), Card("New", 590, newer)])
    assert found.name == build
    assert ("does not serve Old" in why) == (build == "cu130")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_cards_are_read_from_the_drivers_program(tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\necho 'GT 710, 581.42.01, [N/A]\nNVIDIA GeForce RTX 3060, 581.42.01, 8.6'; exit 15"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert builds.find_cards() == [Card("NVIDIA GeForce RTX 3060", 581, 8.6)]


def test_the_old_engine_stays_until_a_new_one_has_passed(store, wheels, pins):
    first = finish(install(store, CPU, wheels))
    assert store.usable() == first
    assert (first.folder / "torch.py").exists()
    for version, cause in ((2, r"(?s)failed its checks.*no kernel image"), (9, "must hold a wheel of each")):
        pins[1] = f"small=={version}"
        with pytest.raises(PrereadError, match=cause):
            finish(install(store, CPU, wheels))
        assert store.current() == first
        assert store.usable() is None
        assert folders(store) == [first.folder]
    pins[1] = "small==3"
    cancelled = install(store, CPU, wheels)
    next(cancelled)
    with pytest.raises(PrereadError, match="Another Preread"):
        finish(install(Engines(store.folder), CPU, wheels))
    cancelled.close()
    assert folders(store) == [first.folder]
    second = finish(install(store, CPU, wheels))
    assert store.usable() == second
    assert folders(store) == [second.folder]


def test_a_retry_goes_on_from_the_last_byte_of_torch(store, index):
    index.reach = 90_000
    with pytest.raises(PrereadError, match="what has arrived is kept"):
        finish(install(store, CPU))
    index.reach, index.starts = 1 << 30, []
    assert (finish(install(store, CPU)).folder / "torch.py").exists()
    assert index.starts == [90_000]
    assert not (store.folder / "downloads").exists()


def test_a_wheel_without_its_hash_is_never_installed(store, wheels, index):
    index.spoil = True
    with pytest.raises(PrereadError, match="arrived damaged"):
        finish(install(store, CPU))
    write_wheel(wheels, "small", "1", "FAULT = None  # another")
    with pytest.raises(PrereadError, match="not the one that this release was made with"):
        finish(install(Engines(store.folder / "other"), CPU, wheels))
    assert store.current() is None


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
    assert "no kernel image" in page.problem.text()
    assert page.install_button.text() == "Retry"
    pins[1] = "small==1"
    with qtbot.waitSignal(page.accepted, timeout=60_000):
        qtbot.mouseClick(page.install_button, Qt.MouseButton.LeftButton)
    assert store.usable().build == "cpu"


def test_the_command_line_says_when_there_is_no_engine_and_sets_one_up(wheels, store, monkeypatch, capsys):
    monkeypatch.setattr("preread.cli.launcher.Engines", lambda: store)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    assert launch(["list"]) == 1
    assert "run `preread setup`" in capsys.readouterr().err
    assert launch(["setup", "--wheels", str(wheels)]) == 0
    assert store.usable().build == "cpu"


def test_the_page_needs_only_what_the_installer_carries():
    code = "import sys, preread.cli.launcher, preread.ui.dialogs.setup; print(*{m.split('.')[0] for m in sys.modules})"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    others = {name for name in modules if name not in sys.stdlib_module_names and not name.startswith("_")}
    assert others - {"shibokensupport", "signature_bootstrap"} == {
        "preread",
        "PySide6",
        "shiboken6",
        "platformdirs",
        "filelock",
    }


def locked_lines():
    return [line for line in resource("packages.lock").read_text().splitlines() if "==" in line]


def locked_versions():
    return dict(line.split()[0].split("==") for line in locked_lines())


def test_the_lock_pins_what_the_project_asks_for():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        assert locked_versions()[canonicalize_name(wanted.name)] in wanted.specifier


def test_every_package_but_torch_has_its_hashes():
    assert [line for line in locked_lines() if " --hash=sha256:" not in line] == [
        f"torch=={locked_versions()['torch']}"
    ]


def test_every_locked_package_is_in_the_notices_with_a_licence():
    lines = resource("package-licences.txt").read_text().splitlines()[2:]
    licences = dict(line.split(": ", 1) for line in lines)
    assert set(licences) == {f"{name} {version}" for name, version in locked_versions().items()}
    assert [name for name, licence in licences.items() if not licence or licence.startswith(("GPL", "AGPL"))] == []
