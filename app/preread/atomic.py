"""Preread writes every file in one way, so that whoever opens it finds all of it or none."""

import os
import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial(-journal)?")

_RENAME_PAUSES_S = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


def make_private_folder(path: Path, parents: bool = False) -> None:
    """Make the folder. On Windows it inherits its rights: 0o700, used as administrator, would lock the user out."""
    path.mkdir(mode=0o777 if sys.platform == "win32" else 0o700, parents=parents, exist_ok=True)


def rename(source: Path, target: Path) -> None:
    """Replace the target. On Windows a virus scanner or an indexer holds a new file for a moment, so it waits."""
    for pause in _RENAME_PAUSES_S if sys.platform == "win32" else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


@contextmanager
def temporary_path(folder: Path) -> Iterator[Path]:
    """Give a name whose file does not outlast the block. After a crash, the library's sweep knows it by `PARTIAL`."""
    temporary = folder / f".{uuid.uuid4().hex}.partial"
    try:
        yield temporary
    finally:
        if temporary.exists():  # a read-only folder refuses even to unlink nothing
            temporary.unlink()


@contextmanager
def atomic_path(path: Path, private: bool = False) -> Iterator[Path]:
    """Give a temporary name to write to; then sync it, rename it and sync the folder."""
    with temporary_path(path.parent) as temporary:
        try:
            if private:
                temporary.touch(0o600)
            yield temporary
            _sync(temporary, os.O_RDWR)
            rename(temporary, path)
        except OSError as error:
            if error.filename in (None, str(temporary)):
                error.filename = str(path)
            raise
    if os.name == "posix":  # Windows cannot open a folder
        _sync(path.parent, os.O_RDONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
