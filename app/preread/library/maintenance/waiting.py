"""Files that have outlasted their database wait in recovered/ to be added again."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from preread.atomic import atomic_path, rename
from preread.library.copies import Names
from preread.library.directory import Directory
from preread.library.maintenance.mending import UNNAMED


@dataclass(frozen=True)
class Recovered:
    path: Path
    collections: tuple[str, ...]

    def finish(self, keep_in: Path | None = None) -> None:
        if keep_in is not None:
            rename(self.path, keep_in / self.path.name)
        self.path.unlink(missing_ok=True)  # first: a file must never be without its list
        shutil.rmtree(self.path.parents[1], ignore_errors=True)

    def withdraw_from(self, collection: str) -> None:
        if others := [name for name in self.collections if name != collection]:
            with atomic_path(self.path.parents[1] / "collections", private=True) as listed:
                listed.write_text(json.dumps(others))
        else:
            self.finish()


def file_name(name: str, digest: str) -> str:
    """Make a file's name from a document's. Its ending tells the kinds of text apart."""
    return Path(name).name.lstrip(".") or digest[:12]


def place_to_wait(directory: Directory, digest: str, names: Names) -> Path:
    """Give recovered/<digest>/file/<its name> for the caller to fill. A list of its collections lies beside that."""
    names = names or [(UNNAMED, "")]
    folder = directory.recovered / digest
    directory.make_folder(folder / "file")
    with atomic_path(folder / "collections", private=True) as listed:
        listed.write_text(json.dumps(list(dict.fromkeys(collection for collection, _ in names))))
    return folder / "file" / file_name(names[0][1], digest)


def waiting(directory: Directory) -> list[Recovered]:
    """Give the files in the order of their import."""
    found = []
    for path in directory.recovered.glob("*/file/[!.]*"):
        with suppress(FileNotFoundError):  # another process has just added it
            collections = tuple(json.loads((path.parents[1] / "collections").read_text()))
            found.append((path.stat().st_mtime_ns, Recovered(path, collections)))
    return [recovered for _, recovered in sorted(found, key=lambda pair: pair[0])]
