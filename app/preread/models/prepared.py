"""What a first start works out from a model's files is kept, so that later starts need neither it nor transformers."""

import json
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xxhash

from preread.atomic import atomic_path, make_private_folder
from preread.errors import PrereadError
from preread.models.folder import ModelFolder
from preread.version import __version__

PREPARED_FORMAT = "preread-prepared-1"
_LONGEST_WRITE_S = 600


def short_hash(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(parts).encode())


@dataclass(frozen=True)
class PreparedFiles:
    """These are one model's. All of them can be made again, and without a `root` none is kept."""

    root: Path | None
    model: str

    @property
    def path(self) -> Path | None:
        return None if self.root is None else self.root / short_hash(self.model)

    def remembered(self, name: str, folder: ModelFolder, sources: Iterable[str], make: Callable[[], Any]) -> Any:
        """Give what `make` gives, which JSON can hold. It runs again when one of the folder's `sources` has changed."""
        if self.path is None or not folder.has_weights():  # a model that is only looked at leaves nothing behind
            return make()
        path, stamp = self.path / f"{name}.json", _stamp(folder.path / source for source in sources)
        with suppress(OSError):
            head, _, content = path.read_bytes().partition(b"\n")
            if head == _head(stamp, content):
                return json.loads(content)
        content = json.dumps(make()).encode()
        with suppress(OSError):  # a full or read-only disk costs only the next start's time
            make_private_folder(self.path.parent)
            make_private_folder(self.path)
            with atomic_path(path, private=True) as written:
                written.write_bytes(_head(stamp, content) + b"\n" + content)
        return json.loads(content)

    def folder(self, kind: str, key: str) -> Path | None:
        """Give the place for files of this kind, and delete those of another key: their source has been replaced."""
        if self.path is None:
            return None
        folder = self.path / f"{kind}.{key}"
        for other in self.path.glob(f"{kind}.*"):
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)
        with suppress(OSError):  # the first write says why
            for each in (self.path.parent, self.path, folder):
                make_private_folder(each)
            for left in self.path.rglob("*.partial"):  # by a crash, or of another process that is writing now
                if time.time() - left.stat().st_mtime > _LONGEST_WRITE_S:
                    left.unlink()
        return folder

    def size(self) -> int:
        return 0 if self.path is None else size_of(self.path)

    def delete(self) -> int:
        return 0 if self.path is None else delete_prepared(self.path)


NOT_KEPT = PreparedFiles(None, "")


def size_of(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a temporary file has got its name meanwhile
            size += path.stat().st_size if path.is_file() else 0
    return size


def delete_prepared(folder: Path) -> int:
    """Give the bytes freed."""
    size = size_of(folder)
    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)
    except PermissionError as error:  # Windows keeps a file that is mapped
        raise PrereadError(
            f"The prepared weights in {folder} cannot be deleted: {error.strerror}. Unload the model, and try again."
        ) from error
    return size


def _stamp(sources: Iterable[Path]) -> str:
    digests = [xxhash.xxh3_64_hexdigest(path.read_bytes()) if path.is_file() else "" for path in sources]
    return short_hash(PREPARED_FORMAT, _versions(), digests)


@cache
def _versions() -> list[str]:
    return [__version__, version("transformers"), version("tokenizers")]


def _head(stamp: str, content: bytes) -> bytes:
    return json.dumps({"made_from": stamp, "xxh3_64": xxhash.xxh3_64_hexdigest(content)}).encode()
