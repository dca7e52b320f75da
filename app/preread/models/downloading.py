"""A download's progress is defined apart from the hub's library, which is slow to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Downloading:
    model: str
    done_bytes: int
    total_bytes: int
