"""The caches on disk are limited, evicted, cleared and moved. None of that touches documents or chats."""

import json
import shutil
import uuid
from collections.abc import Container, Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preread.atomic import atomic_path, make_private_folder
from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.directory import CACHE_KINDS, Directory
from preread.library.segments import Segments
from preread.library.settings import CACHE_FOLDER, Settings
from preread.models.prepared import delete_prepared, size_of
from preread.units import format_bytes

DEFAULT_SHARE = 0.5  # of the space that would be free without the caches
_LIMIT, _LEFT = "cache limit", "cache folders to empty"  # the names of settings
_SIZES = "SELECT key, parent, fingerprint, last_used, segments.bytes + ifnull(checkpoints.bytes, 0) AS size "
_SIZES += "FROM segments LEFT JOIN checkpoints USING (key)"


class NoRoom(PrereadError):
    """The disk, or the limit, leaves no room for a cache."""


@dataclass(frozen=True)
class Usage:
    """A usage is one collection's cache under one model. Collections that begin alike each count shared bytes."""

    collection: int
    collection_name: str
    fingerprint: str
    model: str
    bytes: int
    last_used: float


@dataclass(frozen=True)
class Moving:
    done_bytes: int
    total_bytes: int


class Storage:
    def __init__(self, database: Database, settings: Settings, segments: Segments, directory: Directory) -> None:
        self._database, self._settings, self._segments = database, settings, segments
        self._directory, self._home = directory, directory.path

    @property
    def folder(self) -> Path:
        return self._segments.folder

    @property
    def is_moved(self) -> bool:
        return self.folder != self._home

    def used_bytes(self) -> int:
        return int(self._database.column(f"SELECT total(size) FROM ({_SIZES})")[0])

    def prepared_bytes(self) -> int:
        """Give what the models' prepared files take. They stay in the data directory, and outside the limit."""
        return size_of(self._directory.prepared)

    def clear_prepared(self) -> int:
        return delete_prepared(self._directory.prepared)

    def free_bytes(self) -> int:
        """Give the free space, which is 0 while the caches' drive is not there."""
        return shutil.disk_usage(self.folder).free if self.folder.is_dir() else 0

    @property
    def chosen_limit(self) -> int | None:
        limit: int | None = self._settings.get(_LIMIT)
        return limit

    def limit(self) -> int:
        chosen = self.chosen_limit
        return round(DEFAULT_SHARE * (self.free_bytes() + self.used_bytes())) if chosen is None else chosen

    def set_limit(self, size: int | None) -> None:
        """Set the limit, or the default for None. What exceeds it goes at once."""
        self._directory.make_room_to_delete()
        self._settings.set(_LIMIT, size)
        if self.folder.is_dir():
            self._segments.delete(self._oldest(self.used_bytes() - self.limit(), ())[0])

    def describe_model(self, fingerprint: str, name: str, parts: dict[str, str]) -> None:
        """Remember the model's name, and the `parts` that its fingerprint was made of."""
        if self._settings.get(f"model:{fingerprint}") != (known := {"name": name, "parts": parts}):
            self._settings.set(f"model:{fingerprint}", known)

    def model_parts(self, fingerprint: str) -> dict[str, str]:
        return dict(self._model(fingerprint)["parts"])

    def _model(self, fingerprint: str) -> Any:
        return self._settings.get(f"model:{fingerprint}", {"name": fingerprint, "parts": {}})

    def usage(self) -> list[Usage]:
        rows = self._database.run(
            "SELECT collection, name, fingerprint, total(size), max(last_used) "
            "FROM (SELECT DISTINCT collection, key FROM segment_uses JOIN documents ON id = document) "
            f"JOIN ({_SIZES}) USING (key) JOIN collections ON id = collection GROUP BY 1, 3 ORDER BY 4 DESC"
        )
        return [
            Usage(collection, name, model, self._model(model)["name"], int(size), last_used)
            for collection, name, model, size, last_used in rows
        ]

    def require_folder(self) -> None:
        if not self.folder.is_dir():
            raise PrereadError(
                f"The caches' folder {self.folder} is not there. Connect its drive, or move the caches elsewhere."
            )

    def make_room(self, size: int, spared: Container[str]) -> int:
        """Evict what was used longest ago, under any model, and give its size. Where that cannot do, nothing goes."""
        used, free, limit = self.used_bytes(), self.free_bytes(), self.limit()
        keys, freed = self._oldest(max(used + size - limit, size - free), spared)
        if size > free + freed:
            raise NoRoom(
                f"The cache needs {format_bytes(size)} more in {self.folder}, "
                f"where {format_bytes(free)} is free. Free some space and try again."
            )
        if used - freed + size > limit:
            raise NoRoom(
                f"The cache needs {format_bytes(size)} more, and the caches' limit of {format_bytes(limit)} has no "
                "room for that. Raise it on the storage page, or with `preread storage limit`."
            )
        self._segments.delete(keys)
        return freed

    def _oldest(self, size: int, spared: Container[str]) -> tuple[list[str], int]:
        """Choose what to evict. A chain goes from its end, since a segment is of no use without those before it."""
        rows = self._database.run(_SIZES) if size > 0 else []
        parents = {key: parent for key, parent, *_ in rows}
        ranks = {key: (last_used, 0) for key, _, _, last_used, _ in rows}  # then how far its chain goes on
        for key in set(parents) - set(parents.values()):
            while (parent := parents[key]) in parents:
                ranks[parent], key = max(ranks[parent], (ranks[key][0], ranks[key][1] + 1)), parent
        keys, freed = [], 0
        for key, *_, segment_bytes in sorted(rows, key=lambda row: ranks[row[0]]):
            if freed < size and key not in spared:
                keys.append(key)
                freed += segment_bytes
        return keys, freed

    def clear(self, collection_id: int | None = None, fingerprint: str | None = None) -> int:
        """Delete the caches, and give the bytes that were freed. What another collection shares stays."""
        chosen = (
            "document IN (SELECT id FROM documents WHERE collection = ifnull(?1, collection)) "
            "AND key IN (SELECT key FROM segments WHERE fingerprint = ifnull(?2, fingerprint))"
        )
        freed = f"SELECT key FROM segments WHERE key NOT IN (SELECT key FROM segment_uses WHERE NOT ({chosen}))"
        with self._directory.writing():
            before = self.used_bytes()
            # Files first, against the rule: a full disk has no room to change a row until they are gone.
            self._segments.unlink(self._database.column(freed, collection_id, fingerprint))
            self._directory.make_room_to_delete()
            with self._database.transaction():
                self._database.run(f"DELETE FROM segment_uses WHERE {chosen}", collection_id, fingerprint)
                self._segments.drop_unused()
            return before - self.used_bytes()

    def move(self, target: Path | None) -> Generator[Moving, None, None]:
        """Move to a new folder in `target`, or for None to the data directory. Old files stay until all are copied."""
        old, total = self.folder, self.used_bytes()
        new = self._home if target is None else target.expanduser().resolve() / f"preread-cache-{uuid.uuid4().hex[:8]}"
        if new == old:
            return
        if not new.parent.is_dir():
            raise PrereadError(f"The caches cannot be moved to {target}: it is not a folder.")
        if old.is_dir() and total > (free := shutil.disk_usage(new.parent if target else new).free):
            raise NoRoom(f"The caches take {format_bytes(total)}, and {format_bytes(free)} is free in {new.parent}.")
        with self._directory.writing():
            self._settings.set(_LEFT, [*self._settings.get(_LEFT, []), str(old.absolute()), str(new.absolute())])
            if target is not None:
                noted = json.dumps([*_former_folders(self._directory), str(new)])
                with atomic_path(self._directory.cache_folders, private=True) as note:
                    note.write_text(noted)
            try:
                yield from self._copy(old, new, total)
                self._settings.set(CACHE_FOLDER, None if target is None else str(new))
            finally:
                self.empty_left_folders()
            self._segments.forget_missing()

    def _copy(self, old: Path, new: Path, total: int) -> Generator[Moving, None, None]:
        for folder in (new, *(new / kind for kind in CACHE_KINDS)):
            make_private_folder(folder)
        done = 0
        for path in (path for kind in CACHE_KINDS for path in sorted((old / kind).glob("*.safetensors"))):
            yield Moving(min(done, total), total)
            with atomic_path(new / path.relative_to(old), private=True) as copy:
                shutil.copyfile(path, copy)
            done += path.stat().st_size

    def empty_left_folders(self) -> None:
        """Empty the one of a move's two folders that is not in use. One whose drive is away waits for its return."""
        left = [Path(name) for name in self._settings.get(_LEFT, [])]
        away = [str(folder) for folder in left if not folder.is_dir()]
        for folder in (folder for folder in left if folder.resolve() != self.folder.resolve()):
            for path in (path for kind in CACHE_KINDS for path in (folder / kind).glob("*")):
                if path.suffix in (".safetensors", ".partial"):
                    path.unlink(missing_ok=True)
            is_home = folder.resolve() == self._home.resolve()
            for emptied in () if is_home else (*(folder / kind for kind in CACHE_KINDS), folder):
                with suppress(OSError):  # it is not there, or holds what the user put into it
                    emptied.rmdir()
        if len(away) < len(left):
            self._settings.set(_LEFT, away)


def _former_folders(directory: Directory) -> list[str]:
    return list(json.loads(directory.cache_folders.read_text())) if directory.cache_folders.exists() else []


def remember_former_folders(settings: Settings, directory: Directory) -> None:
    """Note where the caches lay, after the loss of the settings that knew it."""
    if former := _former_folders(directory):
        settings.set(_LEFT, former)
