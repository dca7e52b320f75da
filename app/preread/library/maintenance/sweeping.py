"""Delete what a crash has orphaned."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from preread.atomic import PARTIAL
from preread.library.database import Database, Unavailable
from preread.library.directory import CACHE_KINDS, DIGEST, Directory

_CACHE_FILE = re.compile(r"[0-9a-f]{32}\.safetensors|\.tmp\w+")  # the second is safetensors' own temporary file
_ABANDONED_S = 24 * 3600


def delete_orphans(database: Database, directory: Directory, caches: Path) -> None:
    """Delete only files with names that Preread gives. The caller holds the lock."""
    digests = set(database.column("SELECT digest FROM contents"))
    _delete_others(directory.documents, DIGEST, digests)
    _delete_others(directory.names, DIGEST, digests)
    with suppress(Unavailable), directory.snapshotting(patience_s=0):  # else a snapshot is being written
        _delete_others(directory.snapshot.parent, PARTIAL, set())
    for folder in (directory.path, directory.backups):
        _delete_others(folder, PARTIAL, set())
    for kind in CACHE_KINDS:
        known = {f"{key}.safetensors" for key in database.column(f"SELECT key FROM {kind}")}
        _delete_others(caches / kind, _CACHE_FILE, known)
    for folder in caches.glob("preread-bench-*"):
        if folder.stat().st_mtime < time.time() - _ABANDONED_S:
            shutil.rmtree(folder)


def _delete_others(folder: Path, ours: re.Pattern[str], known: set[str]) -> None:
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            if path.name not in known and (ours.fullmatch(path.name) or PARTIAL.fullmatch(path.name)):
                path.unlink(missing_ok=True)
