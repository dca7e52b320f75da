"""Build an installer into dist/, on x86-64 Debian or Ubuntu. docs/installers.md says what each holds."""

import argparse
import re
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

from locking import lock, pinned
from staging import INSTALLED_AT, LINUX, WINDOWS, stage
from tools import PACKAGING, PROJECT, WORK, delete, require, run, tool

DIST = PROJECT / "dist"
VERSION = re.findall(r'__version__ = "(.+)"', (PROJECT / "app/preread/version.py").read_text())[0]


def build_deb() -> Path:
    require("dpkg-deb")
    root, linux = WORK / "deb", PACKAGING / "linux"
    delete(root)
    stage(LINUX, root / INSTALLED_AT.lstrip("/"))
    for source, target in (
        (linux / "preread.desktop", "usr/share/applications/preread.desktop"),
        (linux / "app.preread.Preread.metainfo.xml", "usr/share/metainfo/app.preread.Preread.metainfo.xml"),
        (PROJECT / "resources/icon.svg", "usr/share/icons/hicolor/scalable/apps/preread.svg"),
        (PROJECT / "resources/licences.txt", "usr/share/doc/preread/copyright"),
    ):
        (root / target).parent.mkdir(parents=True)
        shutil.copyfile(source, root / target)
    for folder in ("usr/bin", "DEBIAN"):
        (root / folder).mkdir()
    (root / "usr/bin/preread").symlink_to(f"{INSTALLED_AT}/preread")
    size = sum(path.lstat().st_size for path in root.rglob("*")) >> 10
    (root / "DEBIAN/control").write_text((linux / "control").read_text().format(version=VERSION, size=size))
    run("chmod", "-R", "u=rwX,go=rX", root)
    target_file = DIST / f"preread_{VERSION}_amd64.deb"
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z1", "--build", root, target_file)
    return target_file


def build_tar(wheels: Path | None) -> Path:
    def as_anybodys(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    stage(LINUX, root := WORK / "tar" / "preread")
    target = DIST / f"preread-{VERSION}-linux-x86_64{'-offline' if wheels else ''}.tar.gz"
    with tarfile.open(target, "w:gz", compresslevel=1 if wheels else 6) as archive:
        archive.add(root, "preread", filter=as_anybodys)
        if wheels:
            archive.add(wheels, "preread/wheels", filter=as_anybodys)
    return target


def build_windows() -> Path:
    require("makensis")
    stage(WINDOWS, root := WORK / "windows")
    for name in ("preread.cmd", "preread.ico"):
        shutil.copy(PACKAGING / "windows" / name, root)
    target = DIST / f"preread-{VERSION}-setup.exe"
    run(
        "makensis",
        "-WX",
        f"-DVERSION={VERSION}",
        f"-DROOT={root}",
        f"-DTARGET={target}",
        PACKAGING / "windows/preread.nsi",
    )
    return target


def build_wheels(torch: Path | None) -> Path:
    """Gather the CPU engine for Linux. Without a wheel of torch, pip must be set up to find its CPU build."""
    target, listed = DIST / "wheels", WORK / "engine.txt"
    delete(target)
    pip, lines = tool("pip"), pinned(in_installer=False)
    [pin] = (line for line in lines if line.startswith("torch=="))
    listed.write_text("\n".join(line for line in lines if line != pin))
    platforms = [f"--platform=manylinux_2_{minor}_x86_64" for minor in range(17, 35)]
    platforms += ["--platform=manylinux2014_x86_64", "--platform=linux_x86_64"]
    for wanted in (["--require-hashes", "-r", str(listed)], [str(torch.resolve()) if torch else f"{pin}+cpu"]):
        run(pip, "download", "--no-deps", "--python-version", "3.11", *platforms, "-d", target, *wanted)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=("deb", "tar", "windows", "wheels", "offline", "lock"))
    parser.add_argument("--torch", metavar="WHEEL", type=Path, help="for wheels and offline: torch's CPU build")
    arguments = parser.parse_args()
    DIST.mkdir(exist_ok=True)
    if arguments.target == "lock":
        lock()
        return
    builders: dict[str, Callable[[], Path]] = {
        "deb": build_deb,
        "tar": lambda: build_tar(None),
        "windows": build_windows,
        "wheels": lambda: build_wheels(arguments.torch),
        "offline": lambda: build_tar(build_wheels(arguments.torch)),
    }
    built = builders[arguments.target]()
    size = sum(path.stat().st_size for path in (built.iterdir() if built.is_dir() else [built]))
    print(f"{built.relative_to(PROJECT)}: {size / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
