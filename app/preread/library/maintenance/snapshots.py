"""The database's snapshot is a checked copy from which damage is mended."""

import shutil
import time
from contextlib import closing, suppress

from preread.atomic import atomic_path, make_private_folder
from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.directory import Directory
from preread.library.maintenance.integrity import SMALL_BYTES, is_sound, recorded_sums

NO_ROOM = "The disk has no room for a snapshot of the library, so damage could cost its latest changes."

_BYTES_A_SECOND = 1 << 19  # a large database waits for its next snapshot in proportion to its size


class Snapshots:
    def __init__(self, database: Database, directory: Directory) -> None:
        self._database, self._directory = database, directory

    def is_due(self) -> bool:
        path = self._directory.snapshot
        if self._database.refusal is not None:
            return False
        with suppress(PrereadError, FileNotFoundError):
            size, age = self._directory.database.stat().st_size, time.time() - path.stat().st_mtime
            with closing(Database(path, is_copy=True)) as snapshot:
                is_recent = size > SMALL_BYTES and 0 <= age < size / _BYTES_A_SECOND
                is_same = recorded_sums(snapshot) == recorded_sums(self._database)
                return snapshot.version() != self._database.version() or not (is_recent or is_same)
        return True

    def take(self, with_text: bool = True) -> bool:
        """Say whether the disk had room. The last one stays unless the new one is sound. The caller holds the lock."""
        directory = self._directory
        if shutil.disk_usage(directory.path).free < 2 * directory.database.stat().st_size:  # leave some for the user
            return False
        make_private_folder(directory.snapshot.parent)
        with atomic_path(directory.snapshot, private=True) as path:
            self._database.copy_to(path)
            with closing(Database(path, is_copy=True)) as copy:
                if not is_sound(copy, with_text):
                    raise self._database.damage("a copy of it failed its checks")
        return True
