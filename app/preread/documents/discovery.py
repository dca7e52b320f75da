"""From what the user dropped to the files to read."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from preread.documents.formats import TEXTUAL, format_of, named_format
from preread.documents.text import UnreadableFile
from preread.unicode import well_formed
from preread.units import format_count

_NAMED_IN_A_NOTICE = 10


@dataclass(frozen=True)
class Found:
    files: tuple[Path, ...]
    passed_over: tuple[Path, ...]  # what the folders hold besides documents

    def passed_over_notice(self) -> str:
        names = [display_name(path) for path in self.passed_over[:_NAMED_IN_A_NOTICE]]
        more = len(self.passed_over) - len(names)
        listed = ", ".join(names) + (f" and {more:,} more" if more else "")
        return f"Passed over {format_count(len(self.passed_over), 'file')} in other formats: {listed}."


def display_name(path: Path) -> str:
    return well_formed(path.name or str(path))


def find_files(paths: Iterable[Path]) -> Found:
    """Open folders recursively. A path that gives nothing to read is kept, so that it fails by name."""
    files: list[Path] = []
    passed_over: list[Path] = []
    for path in paths:
        inside = _walk(path) if os.path.isdir(path) else []  # noqa: PTH112 (Path.is_dir raises on a denied parent)
        wanted = {entry: None for entry in inside if _is_meant(entry)}
        files += wanted or [path]
        passed_over += [entry for entry in inside if entry not in wanted]
    return Found(tuple(dict.fromkeys(files)), tuple(passed_over))


def _walk(root: Path) -> list[Path]:
    entries: list[Path] = []
    seen = {root.resolve()}
    walk = os.walk(root, followlinks=True, onerror=lambda error: entries.append(Path(error.filename)))
    for folder, folders, names in walk:
        real = {Path(folder, name).resolve(): name for name in folders}
        entries += [Path(folder, name) for name in folders if name.startswith(".")]
        # Links can form a loop, and hidden folders hold programs' own files.
        folders[:] = [name for target, name in real.items() if target not in seen and not name.startswith(".")]
        seen.update(real)
        entries += [Path(folder, name) for name in names]
    return sorted(entries, key=_natural_order)


def _natural_order(path: Path) -> str:
    """Chapter 2 before chapter 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path).casefold())


def _is_meant(path: Path) -> bool:
    """Text counts only under a document's name: a folder's scripts and settings are text too."""
    if path.name.startswith((".", "~$")):  # hidden, or what macOS and Word leave beside the real files
        return False
    try:
        return named_format(path) is not None or format_of(path) not in TEXTUAL
    except UnreadableFile:
        return os.path.isdir(path)  # noqa: PTH112
