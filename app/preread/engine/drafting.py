"""The next tokens are guessed from the text before them, since answers copy their source."""

from collections.abc import Sequence

import numpy as np

# From SmolLM3-3B's answers: how often a sole candidate is right, behind a run of one token and behind a longer one.
_AFTER_ONE, _AFTER_MORE = 0.62, 0.87
_VOTES, _LONGEST = 4.0, 8  # each matching token multiplies a place's votes by so much, up to this many


class Drafter:
    """Each place where the latest tokens stood before votes for what followed there."""

    def __init__(self, *texts: Sequence[int]) -> None:
        self._ids = np.concatenate([np.asarray(text, np.int64) for text in texts])
        self._ends = self._lengths = np.zeros(0, np.int64)  # of the runs that match

    def add(self, token: int) -> None:
        ends = np.flatnonzero(self._ids == token)
        lengths = np.ones_like(ends)
        _, now, before = np.intersect1d(ends, self._ends + 1, assume_unique=True, return_indices=True)
        lengths[now] += self._lengths[before]
        self._ids, self._ends, self._lengths = np.append(self._ids, token), ends, lengths

    def guess(self, most: int, least_chance: float) -> list[int]:
        """Give tokens for as long as all of them together have this chance of being right."""
        ends, lengths, guessed, chance = self._ends, self._lengths, list[int](), 1.0
        while len(guessed) < most and (goes_on := ends + 1 < len(self._ids)).any():
            ends, lengths = ends[goes_on] + 1, lengths[goes_on]
            tokens, choices = np.unique(self._ids[ends], return_inverse=True)
            votes = np.bincount(choices, _VOTES ** np.minimum(lengths, _LONGEST))
            agrees = choices == (best := votes.argmax())
            ends, lengths = ends[agrees], lengths[agrees] + 1
            chance *= votes[best] / votes.sum() * (_AFTER_MORE if lengths.max() > 2 else _AFTER_ONE)
            if chance < least_chance:
                break
            guessed.append(int(tokens[best]))
        return guessed
