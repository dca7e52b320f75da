"""One installed engine is in use, and the others are deleted."""

import atexit
import hashlib
import json
import os
import shutil
import site
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from preread.atomic import atomic_path, make_private_folder
from preread.shipped import resource

ENGINE_VARIABLE = "PREREAD_ENGINE"  # set in a process that runs on an installed engine
DOWNLOADS = "downloads"


def engine_pins() -> list[str]:
    """Give each as a line of requirements, with its hashes."""
    lines = resource("packages.lock").read_text("utf-8").splitlines()
    return [line for line in lines if "==" in line and not line.endswith("# in the installer")]


def without_hashes(pins: list[str]) -> list[str]:
    return [line.partition(" --hash=")[0] for line in pins]


def wanted_version() -> str:
    """Hash the pins, so that a release with the same packages needs no new engine."""
    return hashlib.sha256(repr((sys.version_info[:2], without_hashes(engine_pins()))).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Engine:
    folder: Path
    build: str
    version: str


class Engines:
    """The engines lie in the user's data directory, whichever library is open."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_data_path("preread", appauthor=False) / "engines"
        self.installing = FileLock(self.folder / "install.lock", timeout=0, mode=0o600)
        self._in_use: FileLock | None = None

    def make_folder(self) -> None:
        for folder in (self.folder.parent, self.folder):
            make_private_folder(folder, parents=True)

    def current(self) -> Engine | None:
        """Give the last engine that passed its checks. It may be an earlier release's."""
        try:
            saved = json.loads((self.folder / "current.json").read_text())
            engine = Engine(self.folder / saved["folder"], saved["build"], saved["version"])
        except (OSError, ValueError, KeyError):
            return None
        return engine if engine.folder.is_dir() else None

    def usable(self) -> Engine | None:
        return engine if (engine := self.current()) is not None and engine.version == wanted_version() else None

    def accept(self, engine: Engine) -> None:
        saved = {"folder": engine.folder.name, "build": engine.build, "version": engine.version}
        with atomic_path(self.folder / "current.json") as path:
            path.write_text(json.dumps(saved))

    def activate(self, folder: Path) -> None:
        """Put the engine's packages on the import path, behind the installer's."""
        self._in_use = FileLock(folder / f"in-use-{os.getpid()}.lock", timeout=0, mode=0o600)
        with suppress(Timeout, OSError):
            self._in_use.acquire()
        atexit.register(self._let_go)
        site.addsitedir(str(folder))
        os.environ[ENGINE_VARIABLE] = str(folder)
        os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "compiled"))  # the app's own folder may be read-only

    def _let_go(self) -> None:
        if self._in_use is not None:
            self._in_use.release()
            Path(self._in_use.lock_file).unlink(missing_ok=True)

    def delete_others(self) -> None:
        """Delete earlier and unfinished engines, unless a process runs on one or is installing."""
        with suppress(Timeout, OSError), self.installing:
            current = self.current()
            for folder in self.folder.glob("engine-*"):
                if current is None or folder != current.folder:
                    with suppress(Timeout):
                        for path in folder.glob("in-use-*.lock"):
                            FileLock(path, timeout=0).acquire().lock.release()
                        shutil.rmtree(folder, ignore_errors=True)
