"""The data directory's layout, its privacy, and the lock that keeps its files in step with the database."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from preread.errors import PrereadError

CACHE_KINDS = ("segments", "checkpoints")
DIGEST = re.compile(r"[0-9a-f]{64}")

_ALWAYS = ("documents", "names", *CACHE_KINDS)
_PATIENCE_S = 600  # another process may be moving gigabytes


class Directory:
    """Belongs to one thread, as its lock does."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.expanduser()
        self.database, self.journal = path / "library.sqlite3", path / "library.sqlite3-journal"
        self.documents, self.names = path / "documents", path / "names"
        self.backups, self.set_aside, self.recovered = path / "backups", path / "set-aside", path / "recovered"
        self._lock = FileLock(path / "write.lock", mode=0o600)
        self.window_lock = FileLock(path / "window.lock", mode=0o600, is_singleton=True)  # the open window holds it
        self.cache_folders = path / "cache-folders.json"  # each that the caches were moved to, for recovery
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not any(path.iterdir()):  # one that holds other things is not Preread's to close
                with suppress(PermissionError):
                    path.chmod(0o700)
            for name in _ALWAYS:
                (path / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise PrereadError(f"The data directory {path} cannot be used: {error.strerror}.") from error

    @contextmanager
    def writing(self, patience_s: float = _PATIENCE_S) -> Iterator[None]:
        """Held while a file and its row change together. Take it before a transaction, never inside one."""
        try:
            self._lock.acquire(timeout=patience_s)
        except Timeout:
            raise PrereadError(f"Another Preread is writing to {self.path}. Try again when it has finished.") from None
        except OSError as error:
            raise PrereadError(f"The data directory {self.path} cannot be written to: {error.strerror}.") from error
        try:
            yield
        finally:
            self._lock.release()

    def handed_back(self, digest: str) -> Path:
        """The folder of a recovered file that could not be added again."""
        return self.set_aside / "files" / digest[:12]

    def stored_digests(self) -> set[str]:
        return {path.name for path in self.documents.iterdir() if DIGEST.fullmatch(path.name)}
