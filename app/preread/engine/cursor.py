"""The cursor says how far a cache is filled before the current step, and holds what the step's layers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

Commit = Callable[[int], None]
"""It takes that many of a step's tokens into a layer's fixed state."""


@dataclass
class Cursor:
    segments: int = 0
    sealed: int = 0  # tokens in those segments
    open: int = 0  # tokens behind them
    is_guessing: bool = False  # the step holds guessed tokens, so fixed state must wait until they are judged
    commits: list[Commit] = field(default_factory=list)  # of the layers that wait
    # In a static step no shape may depend on the length: it has its tokens' positions, and sees so many open slots.
    static_positions: Tensor | None = None
    static_slots: int = 0
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def length(self) -> int:
        return self.sealed + self.open

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Make a value once in a step."""
        if key not in self._shared:
            self._shared[key] = make()
        found: T = self._shared[key]
        return found

    def positions(self, rows: int, device: torch.device) -> Tensor:
        if self.static_positions is not None:
            return self.static_positions
        return self.once(("positions", device), lambda: torch.arange(self.length, self.length + rows, device=device))

    def open_slots(self, rows: int, device: torch.device) -> Tensor:
        return self.once(("open slots", device), lambda: self.positions(rows, device) - self.sealed)

    def end_step(self) -> None:
        self.is_guessing, self.commits, self.static_positions = False, [], None
        self._shared = {}
