"""A collection follows folders, and remembers the state in which each of their files was last seen."""

import os
from pathlib import Path

from preread.library.database import Database
from preread.unicode import well_formed


def stamp_of(path: Path) -> str:
    """Give a value that changes when the file does, or nothing where there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def stored_path(path: Path) -> bytes:
    """Give the path as bytes, since a name need not be valid text."""
    return os.fsencode(os.path.abspath(path))  # noqa: PTH100 (it drops "..", and keeps a link inside its folder)


class Watches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, collection_id: int) -> list[Path]:
        found = self._database.column("SELECT folder FROM watches WHERE collection = ? ORDER BY folder", collection_id)
        return [Path(os.fsdecode(folder)) for folder in found]

    def covers(self, collection_id: int, path: Path) -> bool:
        return any(Path(os.fsdecode(stored_path(path))).is_relative_to(folder) for folder in self.of(collection_id))

    def add(self, collection_id: int, folder: Path) -> None:
        self._database.run("INSERT OR IGNORE INTO watches VALUES (?, ?)", collection_id, stored_path(folder))

    def remove(self, collection_id: int, folder: Path) -> None:
        with self._database.transaction():
            statement = "DELETE FROM watches WHERE collection = ? AND folder = ?"
            self._database.run(statement, collection_id, stored_path(folder))
            for path in self._database.column("SELECT path FROM seen WHERE collection = ?", collection_id):
                if not self.covers(collection_id, Path(os.fsdecode(path))):
                    self._database.run("DELETE FROM seen WHERE collection = ? AND path = ?", collection_id, path)

    def seen(self, collection_id: int) -> dict[Path, str]:
        rows = self._database.run("SELECT path, stamp FROM seen WHERE collection = ?", collection_id)
        return {Path(os.fsdecode(path)): stamp for path, stamp in rows}

    def note(self, collection_id: int, path: Path, stamp: str, digest: str = "", problem: str = "") -> None:
        """Note a file as added, or as refused for a problem. Either way it is not tried again until it changes."""
        if self.covers(collection_id, path):
            statement = "INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?)"
            self._database.run(statement, collection_id, stored_path(path), stamp, digest, well_formed(problem))

    def problems(self, collection_id: int) -> dict[Path, str]:
        statement = "SELECT path, problem FROM seen WHERE collection = ? AND problem != '' ORDER BY path"
        return {Path(os.fsdecode(path)): problem for path, problem in self._database.run(statement, collection_id)}

    def forget(self, collection_id: int, digest: str) -> None:
        """Have the other files with this content looked at again."""
        self._database.run("DELETE FROM seen WHERE collection = ? AND digest = ?", collection_id, digest)
