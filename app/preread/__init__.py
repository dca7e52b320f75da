"""Preread reads your documents once and answers questions about them on your own machine.

The names exported here are the whole public Python interface; every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from preread.errors import PrereadError
from preread.version import __version__

if TYPE_CHECKING:
    from preread.api.results import (
        AddResult,
        Answer,
        Calculation,
        ChatInfo,
        CheckResult,
        Citation,
        Claim,
        CollectionInfo,
        Coverage,
        DocumentInfo,
        Export,
        FailedFile,
        FailedRow,
        Notice,
        PageRun,
        Progress,
        RemoveResult,
        RereadResult,
        Row,
        SearchResult,
        Stats,
        Text,
        VolumeCount,
    )
    from preread.api.scripts import Preread

__all__ = [
    "AddResult",
    "Answer",
    "Calculation",
    "ChatInfo",
    "CheckResult",
    "Citation",
    "Claim",
    "CollectionInfo",
    "Coverage",
    "DocumentInfo",
    "Export",
    "FailedFile",
    "FailedRow",
    "Notice",
    "PageRun",
    "Preread",
    "PrereadError",
    "Progress",
    "RemoveResult",
    "RereadResult",
    "Row",
    "SearchResult",
    "Stats",
    "Text",
    "VolumeCount",
    "__version__",
]


if not TYPE_CHECKING:  # or a checker would accept every name

    def __getattr__(name: str) -> object:
        """Import the interface at its first use: the installer starts from here before any library is there."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("preread.api.scripts" if name == "Preread" else "preread.api.results"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
