"""From what the user dropped to the files to read."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from preread.documents.text import UnreadableFile
from preread.unicode import well_formed
from preread.units import format_count

HEADER_BYTES = 1024  # PDF readers accept the header anywhere in the first kibibyte
_NAMED_IN_A_NOTICE = 10


@dataclass(frozen=True)
class Found:
    files: tuple[Path, ...]
    passed_over: tuple[Path, ...]  # what the folders hold besides PDFs

    def passed_over_notice(self) -> str:
        names = [display_name(path) for path in self.passed_over[:_NAMED_IN_A_NOTICE]]
        more = len(self.passed_over) - len(names)
        listed = ", ".join(names) + (f" and {more:,} more" if more else "")
        return f"Passed over {format_count(len(self.passed_over), 'file')} not in PDF format: {listed}."


def display_name(path: Path) -> str:
    return well_formed(path.name or str(path))


def check_pdf(path: Path) -> None:
    """Raise, with the cause, unless `path` is a readable file that begins like a PDF."""
    try:
        if path.is_dir():
            next(path.iterdir(), None)  # raises where the folder may not be listed
            raise UnreadableFile("the folder holds no PDF files")
        path.stat()
        if not path.is_file():
            raise UnreadableFile("it is a device or a pipe, not a file")
        with path.open("rb") as file:
            start = file.read(HEADER_BYTES)
    except FileNotFoundError:
        raise UnreadableFile("the file does not exist") from None
    except OSError as error:
        raise UnreadableFile(f"it cannot be opened ({error.strerror})") from error
    if not start:
        raise UnreadableFile("the file is empty")
    if b"%PDF-" not in start:
        raise UnreadableFile("it is not a PDF file; export or print it as a PDF first")


def find_files(paths: Iterable[Path]) -> Found:
    """Open folders recursively. A path that gives nothing to read is kept, so that it fails by name."""
    files: list[Path] = []
    passed_over: list[Path] = []
    for path in paths:
        inside = _walk(path) if os.path.isdir(path) else []  # noqa: PTH112 (Path.is_dir raises on a denied parent)
        wanted = {entry: None for entry in inside if _meant_as_pdf(entry)}
        files += wanted or [path]
        passed_over += [entry for entry in inside if entry not in wanted]
    return Found(tuple(dict.fromkeys(files)), tuple(passed_over))


def _walk(root: Path) -> list[Path]:
    entries: list[Path] = []
    seen = {root.resolve()}
    walk = os.walk(root, followlinks=True, onerror=lambda error: entries.append(Path(error.filename)))
    for folder, folders, names in walk:
        real = {Path(folder, name).resolve(): name for name in folders}
        folders[:] = [name for target, name in real.items() if target not in seen]  # links can form a loop
        seen.update(real)
        entries += [Path(folder, name) for name in names]
    return sorted(entries, key=_natural_order)


def _natural_order(path: Path) -> str:
    """Chapter 2 before chapter 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path).casefold())


def _meant_as_pdf(path: Path) -> bool:
    if path.name.startswith("._"):  # macOS leaves these attribute files beside the real ones
        return False
    try:
        check_pdf(path)
    except UnreadableFile:
        return path.suffix.lower() == ".pdf" or os.path.isdir(path)  # noqa: PTH112
    return True
