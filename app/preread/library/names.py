"""Collections and documents have names that are neither empty nor taken."""

from collections.abc import Container
from itertools import count
from pathlib import PurePath

from preread.errors import PrereadError
from preread.unicode import well_formed


def checked_name(name: str) -> str:
    if not name.strip():
        raise PrereadError("A name cannot be empty.")
    return well_formed(name.strip())


def unused_name(name: str, taken: Container[str]) -> str:
    """Give `name`, or the first of "name (2).pdf", "name (3).pdf" ... that is free."""
    suffix = PurePath(name).suffix
    numbered = (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
    return next(candidate for candidate in numbered if candidate not in taken) if name in taken else name
