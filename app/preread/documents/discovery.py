"""Find the files to parse among what the user has dropped."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from preread.documents.formats import TEXTUAL, format_of, named_format
from preread.documents.text import UnreadableFile
from preread.own_files import is_own, is_own_entry
from preread.unicode import well_formed
from preread.units import format_count, format_names

_OF_THE_SYSTEM = {"$recycle.bin", "recycler", "system volume information", "lost+found", "__macosx"}
# These are FILE_ATTRIBUTE_OFFLINE, _RECALL_ON_OPEN and _RECALL_ON_DATA_ACCESS.
_IN_THE_CLOUD_ON_WINDOWS = 0x1000 | 0x40000 | 0x400000
_IN_THE_CLOUD_ON_MACOS = 0x40000000  # SF_DATALESS


class Passed(StrEnum):
    """A folder's scan leaves an entry alone for one of these reasons."""

    OTHER_FORMAT = "in other formats"
    OWN = "of Preread's own"
    IN_THE_CLOUD = "kept only in the cloud, which opening would download"


@dataclass(frozen=True)
class Found:
    files: tuple[Path, ...]
    passed_over: Mapping[Passed, Sequence[Path]]

    def notices(self) -> Iterator[str]:
        for why, paths in self.passed_over.items():
            names = format_names([display_name(path) for path in paths])
            yield f"Passed over {format_count(len(paths), 'file')} {why}: {names}."


def display_name(path: Path) -> str:
    return well_formed(path.name or str(path))


def is_in_the_cloud(path: Path) -> bool:
    """Say whether it is only a placeholder, as OneDrive and iCloud leave them. Asking does not fetch it."""
    try:
        status = path.lstat()
    except OSError:
        return False
    on_windows = getattr(status, "st_file_attributes", 0) & _IN_THE_CLOUD_ON_WINDOWS
    return bool(on_windows or getattr(status, "st_flags", 0) & _IN_THE_CLOUD_ON_MACOS)


def find_files(paths: Iterable[Path]) -> Found:
    """Open folders recursively. A path that gives nothing to parse is kept, so that it fails by name."""
    files: list[Path] = []
    passed_over: dict[Passed, list[Path]] = defaultdict(list)
    for path in paths:
        wanted: list[Path] = []
        # Path.is_dir would raise on a denied parent.
        for entry in sorted(_walk(path), key=_natural_order) if os.path.isdir(path) else []:  # noqa: PTH112
            if (why := _why_not(entry)) is None:
                wanted.append(entry)
            else:
                passed_over[why].append(entry)
        files += wanted or [path]
    return Found(tuple(dict.fromkeys(files)), dict(passed_over))


def _walk(root: Path) -> Iterator[Path]:
    """Give the files, and the folders that are not entered. os.walk would recurse, and overflow in deep folders."""
    folders, seen = [root], set[tuple[int, int] | Path]()
    while folders:
        folder = folders.pop()
        try:
            status = folder.stat()
            # Links can form a loop. Some network drives number no file.
            if (identity := (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()) in seen:
                continue
            seen.add(identity)
            entries = sorted(folder.iterdir(), reverse=True)
        except OSError:
            yield folder
            continue
        for entry in entries:
            if os.path.isdir(entry) and not (_is_hidden(entry) or _is_own(entry)):  # noqa: PTH112
                folders.append(entry)
            else:
                yield entry


def _natural_order(path: Path) -> str:
    """Sort chapter 2 before chapter 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path).casefold())


def _is_hidden(path: Path) -> bool:
    """Say whether it is a program's or a system's file, such as macOS and Word keep beside the real ones."""
    return path.name.startswith((".", "~$")) or path.name.casefold() in _OF_THE_SYSTEM


def _is_own(path: Path) -> bool:
    return is_own_entry(path) or (os.path.islink(path) and is_own(path))  # noqa: PTH114


def _why_not(path: Path) -> Passed | None:
    """Give the reason to pass it over. Text needs a document's name, since scripts and settings are text too."""
    if _is_own(path):
        return Passed.OWN
    if _is_hidden(path):
        return Passed.OTHER_FORMAT
    if is_in_the_cloud(path):
        return Passed.OTHER_FORMAT if named_format(path) is None else Passed.IN_THE_CLOUD
    try:
        is_meant = named_format(path) is not None or format_of(path) not in TEXTUAL
    except UnreadableFile:  # what cannot even be looked at, such as a path that is too long, must fail by name
        is_meant = os.path.isdir(path) or not os.path.lexists(path)  # noqa: PTH112
    return None if is_meant else Passed.OTHER_FORMAT
