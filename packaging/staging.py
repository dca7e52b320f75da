"""Every installer carries the app's folder: CPython, Qt, uv, the app and their licences."""

import hashlib
import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from locking import LICENCES, pinned, with_hashes
from tools import PACKAGING, PINNED, PROJECT, WORK, delete, imports_of, require, run, tool

INSTALLED_AT = "/opt/preread"

_QT_MODULES = ("Core", "Gui", "Widgets")
_QT_PLUGINS = re.compile(
    r"platforms/.*(xcb|wayland|windows|offscreen)|imageformats/.*(svg|ico)|iconengines|styles|platformthemes"
    r"|platforminputcontexts/.*(compose|ibus)|wayland-decoration|wayland-shell-integration/.*xdg"
)
_UNUSED_OF_PYTHON = (
    *("test", "idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3", "config-3*", "**/_test*", "**/xx*"),
    *("**/readline.*", "**/_curses*", "**/_tkinter*", "**/nis.*", "**/_crypt.*", "**/__pycache__"),
)


@dataclass(frozen=True)
class Platform:
    conda: str
    wheels: str
    library: str  # Python's, inside its folder
    suffix: str  # of a program


LINUX = Platform("linux-64", "x86_64-manylinux_2_34", "lib/python3.11", "")
WINDOWS = Platform("win-64", "x86_64-pc-windows-msvc", "Lib", ".exe")


def stage(platform: Platform, root: Path) -> None:
    require("micromamba", "objdump")
    delete(root)
    (licences := root / "licences").mkdir(parents=True)
    _add_python(platform, root / "python", licences)
    packages = root / "python" / platform.library / "site-packages"
    _add_packages(platform, packages, licences)
    (packages / "bin" / f"uv{platform.suffix}").replace(root / f"uv{platform.suffix}")
    delete(packages / "bin", packages / ".lock", packages / "uv", *packages.glob("uv-*"))
    _trim_qt(packages / "PySide6")
    shutil.copy(PROJECT / "resources/licences.txt", licences / "README.txt")
    shutil.copy(PROJECT / "resources/icons/LICENSE", licences / "Lucide.txt")
    shutil.copy(LICENCES, licences)
    if platform is LINUX:
        shutil.copy(PACKAGING / "linux" / "preread", root)
        library = root / "python" / platform.library  # read-only once installed, so it is compiled now
        run(
            *(root / "python/bin/python3.11", "-B", "-m", "compileall", "-q", "-f", "-s", root, "-p", INSTALLED_AT),
            *("--invalidation-mode", "unchecked-hash", library),
        )


def _add_python(platform: Platform, folder: Path, licences: Path) -> None:
    run(
        *("micromamba", "create", "-y", "-q", "--no-rc", "--no-deps", "--always-copy", "-c", "conda-forge"),
        *("-r", WORK / "conda", "-p", folder, "--platform", platform.conda),
        *("--relocate-prefix", f"{INSTALLED_AT}/python", *PINNED["packages"][platform.conda]),
    )
    # micromamba adds pip whatever it is told, and lays it out as on Linux.
    delete(*folder.glob("conda-meta/pip-*"), *folder.glob("lib/python3.11/site-packages/pip*"))
    if platform is WINDOWS:
        delete(folder / "lib", folder / "bin")
    for record in (json.loads(path.read_text()) for path in (folder / "conda-meta").glob("*.json")):
        spec = f"{record['name']}={record['version']}={record['build']}"
        if PINNED["packages"][platform.conda].get(spec) != record["sha256"]:  # micromamba has checked the file by it
            sys.exit(f"{spec} does not have the hash that python.toml pins.")
        own = licences / f"{record['name']}-{record['version']}"
        own.mkdir()
        (own / "LICENSE-NAME.txt").write_text(record["license"] + "\n")
        if (texts := Path(record["extracted_package_dir"], "info", "licenses")).is_dir():
            shutil.copytree(texts, own, dirs_exist_ok=True)
    for library in folder.glob("Library/bin/*.dll"):  # beside python.exe they need no search path
        library.replace(folder / library.name)
    unused = (
        "conda-meta",
        "include",
        "share",
        "man",
        "compiler_compat",
        "*-conda*",
        "Library",
        "libs",
        "Tools",
        "Scripts",
    )
    unused_files = (
        "lib/pkgconfig",
        "lib/cmake",
        "lib/*.a",
        "lib/libpython*",
        "**/*.pdb",
        "DLLs/_t[ek]*",
        "etc",
        "ssl/misc",
    )
    delete(*(path for pattern in (*unused, *unused_files) for path in folder.glob(pattern)))
    delete(*(path for pattern in _UNUSED_OF_PYTHON for path in (folder / platform.library).glob(pattern)))
    delete(*(path for path in folder.glob("bin/*") if path.name != "python3.11"))


def _add_packages(platform: Platform, packages: Path, licences: Path) -> None:
    delete(WORK / "wheel")
    run(tool("uv"), "build", "--system-certs", "--wheel", "-o", WORK / "wheel")
    _install(platform, packages, [*pinned(in_installer=True), with_hashes(f"uv=={PINNED['uv']}", PINNED["uv_hashes"])])
    [app] = (WORK / "wheel").glob("*.whl")
    _install(platform, packages, [with_hashes(app.as_uri(), [hashlib.sha256(app.read_bytes()).hexdigest()])])
    delete(*packages.glob("*.dist-info/direct_url.json"), *packages.glob("*.dist-info/uv_*.json"))
    for info in packages.glob("*.dist-info"):
        for kind in ("licenses", "sboms"):
            if (info / kind).is_dir():
                shutil.copytree(info / kind, licences / info.stem / kind)
    (licences / "Qt").mkdir()
    for name in ("LGPL-3", "GPL-3"):  # the LGPL is written as an addition to the GPL; Qt's wheels hold neither
        shutil.copy(Path("/usr/share/common-licenses", name), licences / "Qt" / f"{name}.txt")


def _install(platform: Platform, target: Path, requirements: list[str]) -> None:
    (listed := WORK / "requirements.txt").write_text("\n".join(requirements))
    run(
        *(tool("uv"), "pip", "install", "--system-certs", "--no-deps", "--link-mode", "copy", "--target", target),
        *("--python-version", "3.11", "--python-platform", platform.wheels, "--only-binary", ":all:"),
        *("--require-hashes", "-r", listed),
    )


def _trim_qt(folder: Path) -> None:
    """Keep the modules and plugins that the app uses, and the libraries that those need."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    binaries = {path.name.lower(): path for path in files if re.search(r"\.(so[.\d]*|dll|pyd)$", path.name)}
    kept = {path for path in files if path.parent == folder and path.suffix == ".py"}
    wanted = [path for path in binaries.values() if path.name.partition(".")[0] in (f"Qt{m}" for m in _QT_MODULES)]
    wanted += [path for path in binaries.values() if _QT_PLUGINS.match(path.as_posix().partition("/plugins/")[2])]
    while wanted:
        if (path := wanted.pop()) not in kept:
            kept.add(path)
            wanted += [binaries[name.lower()] for name in imports_of(path) if name.lower() in binaries]
    kept.update(path for path in files if path.suffix == ".py" and path.parent.name == "support")
    delete(*(path for path in files if path not in kept))
    for directory in sorted((path for path in folder.rglob("*") if path.is_dir()), reverse=True):
        if not any(directory.iterdir()):
            directory.rmdir()
