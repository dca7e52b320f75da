"""A script's arguments get the checks that the command line's grammar gives a command's."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from preread.errors import PrereadError


def require(holds: bool, name: str, given: object, wanted: str) -> None:
    if not holds:
        raise PrereadError(f"{name} is {given!r}. It must be {wanted}.")


def filled(name: str, given: Any) -> str:
    """Refuse an empty name or path, which would pass for an absent one or for the current folder."""
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    require(isinstance(text, str) and bool(text.strip()), name, given, "a text that is not empty")
    return str(text)


def path_of(name: str, given: object) -> Path:
    """No shell has expanded a script's `~`."""
    return Path(filled(name, given)).expanduser()


def listed(name: str, given: object) -> list[object]:
    """Take one value as a list of one. An empty list is refused: it must not pass for all."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    require(bool(values), name, values, "at least one value")
    return values


def count(name: str, given: int | None) -> int | None:
    is_count = isinstance(given, int) and not isinstance(given, bool) and given > 0
    require(given is None or is_count, name, given, "a whole number of at least 1")
    return given
