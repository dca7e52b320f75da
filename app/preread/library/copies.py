"""The library keeps a copy of each file, and a note from which the copy finds its place if the database is lost."""

import hashlib
import json
import random
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from preread.atomic import atomic_path
from preread.documents.text import UnreadableFile
from preread.library.database import Database
from preread.library.directory import Directory

Names = list[tuple[str, str]]
"""Each pair is a collection that holds a file, and the name that the file was added under there."""

_SAMPLED_BYTES = 16 << 20


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged_copy_notice(name: str) -> str:
    return f"The library's copy of {name} is damaged or missing. Add the original file again to mend it."


def names_from(note: bytes) -> Names:
    """Give the names in the note, or none if it is damaged."""
    try:
        return [(str(collection), str(name)) for collection, name in json.loads(note)]
    except (ValueError, TypeError):
        return []


def noted_names(directory: Directory, digest: str) -> Names:
    try:
        return names_from((directory.names / digest).read_bytes())
    except FileNotFoundError:
        return []


def names_by_digest(database: Database) -> dict[str, Names]:
    found = defaultdict(list)
    statement = "SELECT digest, collections.name, imported_as FROM documents JOIN collections ON collections.id = "
    for digest, collection, name in database.run(statement + "collection ORDER BY documents.id"):
        found[digest].append((collection, name))
    return dict(found)


class Copies:
    """Whoever changes them holds the directory's lock."""

    def __init__(self, database: Database, directory: Directory) -> None:
        self._database, self._directory = database, directory

    def path(self, digest: str) -> Path:
        return self._directory.documents / digest

    def is_sound(self, digest: str) -> bool:
        try:
            return file_digest(self.path(digest)) == digest
        except OSError:
            return False

    def spot_check(self) -> list[str]:
        """Name the documents whose copies are missing, or damaged among as many as can be read in a moment."""
        names = dict(self._database.run("SELECT digest, name FROM documents"))
        left, damaged = _SAMPLED_BYTES, []
        for digest in random.sample(list(names), len(names)):
            size = self.path(digest).stat().st_size if self.path(digest).is_file() else 0
            if size <= left:
                left -= size
                damaged += [] if self.is_sound(digest) else [names[digest]]
        return sorted(damaged)

    def store(self, content: IO[bytes], digest: str) -> None:
        """Store the content, or replace a damaged copy. `digest` is what the content was when it was parsed."""
        if self.is_sound(digest):
            return
        with atomic_path(self.path(digest), private=True) as copy:
            with copy.open("wb") as file:
                shutil.copyfileobj(content, file)
            if file_digest(copy) != digest:
                raise UnreadableFile("the file changed while it was being read; add it again")

    def delete_if_unused(self, digest: str) -> None:
        if not self._database.run("SELECT 1 FROM contents WHERE digest = ?", digest):
            for folder in (self._directory.names, self._directory.documents):
                with suppress(PermissionError):  # Windows keeps a file that a window shows; that window sweeps it
                    (folder / digest).unlink(missing_ok=True)

    def note(self, digest: str, names: Sequence[tuple[str, str]]) -> None:
        with atomic_path(self._directory.names / digest, private=True) as note:
            note.write_text(json.dumps(list(dict.fromkeys(names))))

    def update_notes(self) -> None:
        """Make each say what the database does, so that none keeps the name of what has been removed."""
        for digest, names in names_by_digest(self._database).items():
            if noted_names(self._directory, digest) != names:
                try:
                    self.note(digest, names)
                except OSError:  # on a full disk no note is better than the old one
                    (self._directory.names / digest).unlink(missing_ok=True)
