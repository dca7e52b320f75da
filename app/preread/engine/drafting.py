"""The next tokens are guessed from the text before them, since answers copy their source."""

from collections.abc import Sequence

import numpy as np

_BY_MATCH = (0, 1, 2, 3, 4, 4, 4, 4, 7)  # how many tokens to guess, by the length of the run that matches
_PATIENCE = 3  # each such number of misses in a row asks for a match that is one token longer


class Drafter:
    """A drafter follows the longest run of the latest tokens that stood before; of several, the latest."""

    def __init__(self, *texts: Sequence[int]) -> None:
        self._ids = np.concatenate([np.asarray(text, np.int64) for text in texts])
        self._ends = self._lengths = np.zeros(0, np.int64)  # of the runs that match
        self._misses = 0

    def add(self, token: int) -> None:
        ends = np.flatnonzero(self._ids == token)
        lengths = np.ones_like(ends)
        _, now, before = np.intersect1d(ends, self._ends + 1, assume_unique=True, return_indices=True)
        lengths[now] += self._lengths[before]
        self._ids, self._ends, self._lengths = np.append(self._ids, token), ends, lengths

    def guess(self, most: int) -> list[int]:
        if not len(self._ends):
            return []
        best = len(self._ends) - 1 - int(self._lengths[::-1].argmax())
        match, start = int(self._lengths[best]) - self._misses // _PATIENCE, self._ends[best] + 1
        count = _BY_MATCH[min(max(match, 0), len(_BY_MATCH) - 1)]
        return [int(token) for token in self._ids[start : start + min(count, most)]]

    def note(self, hit: bool) -> None:
        """Record whether a guess began rightly."""
        self._misses = 0 if hit else self._misses + 1
