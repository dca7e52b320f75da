"""A build needs some programs: uv is installed for it, and the others are named."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent
PROJECT = PACKAGING.parent
WORK = PROJECT / "build"
PINNED = tomllib.loads((PACKAGING / "python.toml").read_text())

_SOURCES = {
    "micromamba": "micromamba, from its makers",
    "objdump": "Debian's binutils",
    "dpkg-deb": "Debian's dpkg",
    "makensis": "Debian's nsis",
    "wine": "Debian's wine and wine64",
}


def require(*programs: str) -> None:
    if missing := [f"{name} ({_SOURCES[name]})" for name in programs if not shutil.which(name)]:
        sys.exit(f"This needs {' and '.join(missing)}.")


def run(*command: str | Path) -> str:
    result = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return result.stdout


def tool(name: str) -> Path:
    """Give `uv` or `pip` of the build's own environment."""
    folder = WORK / f"tools-{PINNED['uv']}"
    if not (folder / "bin" / "uv").exists():
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin" / "pip", "install", "-q", f"uv=={PINNED['uv']}", "pip>=25")  # it reports licences
    return folder / "bin" / name


def imports_of(binary: Path) -> set[str]:
    """Give the libraries that an ELF or a PE file names."""
    return set(re.findall(r"^\s*(?:NEEDED|DLL Name:)\s+(\S+)$", run("objdump", "-p", binary), re.MULTILINE))


def delete(*paths: Path) -> None:
    for path in paths:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
