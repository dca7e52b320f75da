"""Some files are Preread's own. No export lands on one, and no folder's scan takes one for a document."""

import os
import re
from pathlib import Path

from preread.errors import PrereadError

DATABASE = "library.sqlite3"
EVALUATION = "evaluation.jsonl"
REPORT = "doctor.json"

_IN_A_DATA_DIRECTORY = re.compile(
    r"library\.sqlite3(-\w+)?|\w+\.lock|cache-folders\.json|evaluation\.jsonl|doctor\.json"
    r"|documents|names|segments|checkpoints|prepared|snapshots|backups|set-aside|recovered|engines|inbox"
)
_ANYWHERE = re.compile(r"preread-cache-[0-9a-f]{8}|models--.+--.+")  # caches that were moved, and downloaded models


def is_own_entry(path: Path) -> bool:
    """Judge the path's last part alone. Any data directory counts, not only the open one."""
    if _IN_A_DATA_DIRECTORY.fullmatch(path.name.lower()):
        names = "names" if path.name.islower() else "NAMES"  # the second is found only where the disk ignores case
        return os.path.lexists(path.parent / DATABASE) and os.path.lexists(path.parent / names)
    return _ANYWHERE.fullmatch(path.name) is not None


def is_own(path: Path) -> bool:
    """Judge where the path leads, and where it stands if it is a link."""
    places = Path(os.path.realpath(path)), Path(os.path.realpath(path.parent), path.name)
    return any(is_own_entry(part) for place in places for part in (place, *place.parents))


def check_target(path: Path) -> None:
    if is_own(path):
        raise PrereadError(f"{path} is a place of Preread's own files, so nothing was written. Choose another.")
