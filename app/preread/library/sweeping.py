"""Deleting what a crash has orphaned, and the last traces of what the user has removed."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from preread.atomic import PARTIAL
from preread.library.directory import CACHE_KINDS, DIGEST
from preread.library.settings import PURGE

if TYPE_CHECKING:
    from preread.library.library import Library

_CACHE_FILE = re.compile(r"[0-9a-f]{32}\.safetensors|\.tmp\w+")  # the second is safetensors' own temporary file
_ABANDONED_S = 24 * 3600


def sweep(library: "Library") -> None:
    """Only files with names that Preread gives are deleted. The caller holds the lock."""
    directory, database = library.directory, library.database
    if directory.journal.exists():  # of a transaction that had changed nothing yet; the next write deletes it
        library.settings.set("last crash", time.time())
    library.delete_unused()
    library.storage.empty_left_folders()
    digests = set(database.column("SELECT digest FROM contents"))
    _delete_others(directory.documents, DIGEST, digests)
    _delete_others(directory.names, DIGEST, digests)
    for folder in (directory.path, directory.backups):
        _delete_others(folder, PARTIAL, set())
    for kind in CACHE_KINDS:
        known = {f"{key}.safetensors" for key in database.column(f"SELECT key FROM {kind}")}
        _delete_others(library.storage.folder / kind, _CACHE_FILE, known)
    for folder in library.storage.folder.glob("preread-bench-*"):
        if folder.stat().st_mtime < time.time() - _ABANDONED_S:
            shutil.rmtree(folder)
    purge(library)


def _delete_others(folder: Path, ours: re.Pattern[str], known: set[str]) -> None:
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            if path.name not in known and (ours.fullmatch(path.name) or PARTIAL.fullmatch(path.name)):
                path.unlink(missing_ok=True)


def purge(library: "Library") -> None:
    """Older copies of the database hold the removed text, and so may the unused parts of its own pages."""
    if not library.settings.get(PURGE):
        return
    directory = library.directory
    with directory.writing():
        for copy in (*directory.backups.glob("library-*.sqlite3"), *directory.set_aside.glob("*/library.sqlite3*")):
            copy.unlink()
        library.database.run("VACUUM")
        library.settings.set(PURGE, False)
