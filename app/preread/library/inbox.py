"""A data directory has one window: a second launch leaves its files here for the first. No socket is opened."""

import json
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from preread.atomic import atomic_path, make_private_folder
from preread.library.directory import Directory

_PATIENCE_S = 15  # the open window may be closing


class Inbox:
    def __init__(self, directory: Directory) -> None:
        self._folder = directory.path / "inbox"
        self._lock = directory.window_lock

    def claim(self, files: Sequence[Path]) -> bool:
        """Say whether this process is to show the window. If not, the open one has the files, or will take them."""
        if self._try_lock():
            return True
        make_private_folder(self._folder)
        letter = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex}.json"
        with atomic_path(letter) as written:
            written.write_text(json.dumps([str(path.absolute()) for path in files]))
        deadline = time.monotonic() + _PATIENCE_S
        while letter.exists() and time.monotonic() < deadline:
            if self._try_lock():
                letter.unlink(missing_ok=True)
                return True
            time.sleep(0.05)
        return False

    def release(self) -> None:
        self._lock.release(force=True)

    def take(self) -> list[list[Path]]:
        """Give the files of each later launch. One without any only asks to see the window."""
        launches = []
        for letter in sorted(self._folder.glob("*.json")):
            with suppress(FileNotFoundError):
                content = letter.read_text()
                letter.unlink()
                launches.append([Path(name) for name in json.loads(content)])
        return launches

    def _try_lock(self) -> bool:
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        return True
