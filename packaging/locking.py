"""Pin every package that the installed app runs on, with its hashes and its licence."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tools import PROJECT, WORK, run, tool

LOCK = PROJECT / "resources" / "packages.lock"
LICENCES = PROJECT / "resources" / "package-licences.txt"
_IN_INSTALLER = ("pyside6-essentials", "shiboken6", "platformdirs", "filelock")
_IN_INSTALLER_MARK = "  # in the installer"
_PLATFORMS = ("x86_64-manylinux_2_40", "x86_64-pc-windows-msvc")  # the first takes in the wheels for older systems
_HEAD = """# What the installed app runs on. `python3 packaging/build.py lock` writes this from pyproject.toml.
# Each build of torch has its own hash and pins its own CUDA libraries, so those are checked against their index.
"""


def lock() -> None:
    """A pin stays for as long as pyproject.toml allows it. Delete the lock to take the newest of everything."""
    compiling = tool("uv"), "pip", "compile", "--system-certs", "--python-version", "3.11", "--no-header"
    (pins := WORK / "pins.txt").write_text(LOCK.read_text() if LOCK.exists() else "")
    compiled = run(*compiling, "--universal", "--no-annotate", "-o", pins, "pyproject.toml")
    lines = [line for line in compiled.splitlines() if not re.match(r"nvidia-|cuda-|triton=", line)]
    lines = [line for line in lines if "python_full_version >= '3.12'" not in line]
    pins.write_text("\n".join(lines))
    hashes: dict[str, set[str]] = defaultdict(set)
    for platform in _PLATFORMS:
        pylock = run(*compiling, "--no-deps", "--python-platform", platform, "--format", "pylock.toml", pins)
        for package in (each for each in tomllib.loads(pylock)["packages"] if each["name"] != "torch"):
            hashes[package["name"]].update(wheel["hashes"]["sha256"] for wheel in package["wheels"])
    written = []
    for line in lines:
        name = line.partition("==")[0]
        written.append(with_hashes(line, hashes[name]) + _IN_INSTALLER_MARK * (name in _IN_INSTALLER))
    LOCK.write_text(_HEAD + "\n".join(written) + "\n")
    _list_licences(lines)


def with_hashes(requirement: str, hashes: Iterable[str]) -> str:
    return requirement + "".join(f" --hash=sha256:{each}" for each in sorted(hashes))


def _metadata(requirements: Iterable[str], *options: str) -> list[dict[str, Any]]:
    asking = "install", "-q", "--dry-run", "--ignore-installed", "--no-deps", "--report", "-", *options
    report = run(tool("pip"), *asking, *(line.split()[0] for line in requirements))
    return [each["metadata"] for each in json.loads(report)["install"]]


def _list_licences(requirements: list[str]) -> None:
    for_windows, lines = [line for line in requirements if line.endswith("; sys_platform == 'win32'")], []
    others = (line for line in requirements if line not in for_windows)
    for facts in (*_metadata(others), *_metadata(for_windows, "--platform", "win_amd64")):
        classified = [each.split(" :: ")[-1] for each in facts.get("classifier", []) if each.startswith("License ::")]
        short = "" if "\n" in (named := facts.get("license", "").strip()) else named  # some hold the whole text
        name, version = re.sub(r"[-_.]+", "-", facts["name"]).lower(), facts["version"].partition("+")[0]
        lines.append(f"{name} {version}: {facts.get('license_expression') or short or ', '.join(classified)}")
    head = "The packages that Preread runs on, each with the licence that it declares.\n\n"
    LICENCES.write_text(head + "\n".join(sorted(lines)) + "\n")


def pinned(in_installer: bool) -> list[str]:
    """Give the lines of the installer's own packages, or of the engine's."""
    lines = (line for line in LOCK.read_text().splitlines() if "==" in line)
    return [line.removesuffix(_IN_INSTALLER_MARK) for line in lines if (_IN_INSTALLER_MARK in line) == in_installer]
