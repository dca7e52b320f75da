"""The data directory is private, and a lock keeps its files in step with the database."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from preread.atomic import make_private_folder
from preread.errors import Cancelled, IsCancelled, PrereadError, never
from preread.library.database import Unavailable, Unwritable
from preread.own_files import DATABASE

CACHE_KINDS = ("segments", "checkpoints")
DIGEST = re.compile(r"[0-9a-f]{64}")
PATIENCE_S = 600  # another process may be moving gigabytes

_ALWAYS = ("documents", "names", *CACHE_KINDS)


class Directory:
    """A directory belongs to one thread, as its locks do. `own_files` must know each name that it gives."""

    def __init__(self, path: Path, is_cancelled: IsCancelled = never) -> None:
        """Cancelling ends a wait for a lock."""
        self.path = path = path.expanduser()
        self.database, self.journal = path / DATABASE, path / f"{DATABASE}-journal"
        self.snapshot = path / "snapshots" / DATABASE
        self.documents, self.names = path / "documents", path / "names"
        self.prepared = path / "prepared"  # what is kept of each model for a quick start
        self.backups, self.set_aside, self.recovered = path / "backups", path / "set-aside", path / "recovered"
        self._is_cancelled = is_cancelled
        self._write_lock = FileLock(path / "write.lock", mode=0o600)
        self._snapshot_lock = FileLock(path / "snapshot.lock", mode=0o600)
        self.window_lock = FileLock(path / "window.lock", mode=0o600, is_singleton=True)  # the open window holds it
        self.cache_folders = path / "cache-folders.json"  # each that the caches were moved to, for recovery
        try:
            make_private_folder(path, parents=True)
            if not any(path.iterdir()):  # one that holds other things is not Preread's to close
                with suppress(PermissionError):
                    path.chmod(0o700)
            for name in () if self.database.exists() and not os.access(path, os.W_OK) else _ALWAYS:
                make_private_folder(path / name)
        except OSError as error:
            raise PrereadError(f"The data directory {path} cannot be used: {error.strerror}.") from error

    def writing(self, patience_s: float = PATIENCE_S) -> AbstractContextManager[None]:
        """Hold the lock while a file and its row change together. Take it before a transaction, never inside one."""
        return self._holding(self._write_lock, patience_s)

    def snapshotting(self, patience_s: float = PATIENCE_S) -> AbstractContextManager[None]:
        """Hold the lock while copies of the database are made or erased. Never take `writing` inside it."""
        return self._holding(self._snapshot_lock, patience_s)

    @contextmanager
    def _holding(self, lock: BaseFileLock, patience_s: float) -> Iterator[None]:
        try:
            lock.acquire(timeout=patience_s, cancel_check=self._is_cancelled)
        except Timeout:
            if self._is_cancelled():
                raise Cancelled from None
            raise Unavailable(f"Another Preread is writing to {self.path}. Try again when it has finished.") from None
        except OSError as error:
            raise Unwritable(f"The data directory {self.path} cannot be written to: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def make_room_to_delete(self) -> None:
        """Give up the snapshot on a full disk: deleting rows needs a journal, at worst as large as the database."""
        if self.snapshot.exists() and shutil.disk_usage(self.path).free < self.database.stat().st_size:
            self.snapshot.unlink(missing_ok=True)

    def make_folder(self, folder: Path) -> None:
        """Make one inside the directory. Those on the way to it are private too, which `mkdir` would not see to."""
        for made in reversed((folder, *folder.parents)):
            if self.path in made.parents:
                make_private_folder(made)

    def handed_back(self, digest: str) -> Path:
        """Give the folder for a recovered file that could not be added again."""
        return self.set_aside / "files" / digest[:12]

    def stored_digests(self) -> set[str]:
        return {path.name for path in self.documents.glob("*") if DIGEST.fullmatch(path.name)}
