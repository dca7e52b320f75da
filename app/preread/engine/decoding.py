"""A decoding is one answer on its way: the tokens that are known and not yet taken, and what is guessed to follow."""

from collections import deque
from collections.abc import Container, Sequence
from itertools import takewhile

from preread.engine.cache import Cache
from preread.engine.drafting import Drafter
from preread.errors import PrereadError


class Decoding:
    def __init__(self, cache: Cache, end_ids: Container[int], drafter: Drafter | None, limit: int | None) -> None:
        self.cache, self._end_ids, self._drafter, self._left = cache, end_ids, drafter, limit
        self.ready: deque[int] = deque()
        self.has_ended = limit == 0
        self.error: BaseException | None = None  # that has ended it
        self._last = 0  # the only token that is not in the cache

    def add(self, tokens: Sequence[int]) -> None:
        for token in tokens:
            if token < 0:
                self.fail(
                    PrereadError("The model overflowed its 16-bit numbers on this question. Choose another model.")
                )
            self.has_ended |= token in self._end_ids
            if self.has_ended:
                return
            self.ready.append(token)
            self._last = token
            if self._drafter is not None:
                self._drafter.add(token)
            if self._left is not None:
                self._left -= 1
                self.has_ended = not self._left

    def fail(self, error: BaseException) -> None:
        self.has_ended, self.error = True, error

    def next_ids(self, most_rows: int, least_chance: float) -> list[int]:
        """Give the last token, and behind it those that are guessed."""
        most_rows = min(most_rows, self.cache.room - self.cache.cursor.open, self._left or most_rows)
        return [self._last, *(self._drafter.guess(most_rows - 1, least_chance) if self._drafter is not None else ())]

    def settle(self, fed: Sequence[int], chosen: Sequence[int]) -> None:
        """Keep the right guesses in the cache. `chosen` holds the likeliest token behind each that was fed."""
        right = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(fed[1:], chosen, strict=False)))
        self.cache.advance(1 + right)
        self.add(chosen[: 1 + right])
