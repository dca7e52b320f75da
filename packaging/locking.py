"""Pinning every package that the installed app runs on."""

import re

from tools import PROJECT, run, tool

LOCK = PROJECT / "resources" / "packages.lock"
_IN_INSTALLER = ("pyside6-essentials", "pyside6-pdf", "shiboken6", "platformdirs", "filelock")
_IN_INSTALLER_MARK = "  # in the installer"
_HEAD = """# What the installed app runs on. `python3 packaging/build.py lock` writes this from pyproject.toml.
# A CUDA build of torch pins its own CUDA libraries.
"""


def lock() -> None:
    compiled = run(
        *(tool("uv"), "pip", "compile", "--system-certs", "--universal", "--python-version", "3.11"),
        *("--no-annotate", "--no-header", "pyproject.toml"),
    )
    lines = [line for line in compiled.splitlines() if not re.match(r"nvidia-|cuda-|triton=", line)]
    lines = [line + _IN_INSTALLER_MARK * (line.partition("==")[0] in _IN_INSTALLER) for line in lines]
    LOCK.write_text(_HEAD + "\n".join(line for line in lines if "python_full_version >= '3.12'" not in line) + "\n")


def pinned(in_installer: bool) -> list[str]:
    """The lines of the installer's own packages, or of the engine's."""
    lines = (line for line in LOCK.read_text().splitlines() if "==" in line)
    return [line.removesuffix(_IN_INSTALLER_MARK) for line in lines if (_IN_INSTALLER_MARK in line) == in_installer]
