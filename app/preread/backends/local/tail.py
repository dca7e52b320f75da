"""Several prompts are tried behind one place in a cache. What two of them begin with alike is prefilled once."""

from collections.abc import Container, Iterator, Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from preread.engine.cache import Cache, Mark
from preread.engine.engine import Engine


class Tail:
    def __init__(self, engine: Engine, cache: Cache, base: Mark) -> None:
        self._engine, self._cache, self._base = engine, cache, base
        self._held: list[int] = []  # in the cache behind `base`
        self.prefilled_tokens = 0

    def clear(self) -> None:
        self._held = []
        self._cache.rewind(self._base)

    def weigh(self, prompt: Sequence[int], tokens: Sequence[int]) -> NDArray[np.float32]:
        """Give the log-probability of each of these as the next token."""
        *_, logits = self._engine.prefill(self._cache, self._unseen(prompt, 0))
        self._held = list(prompt)
        return np.asarray(logits.float().log_softmax(0)[list(tokens)].cpu().numpy(), np.float32)

    def decode(
        self, prompt: Sequence[int], limit: int, end_ids: Container[int], source: Sequence[int]
    ) -> Iterator[int]:
        """Continue the prompt greedily. `source` is what stands before it, from which tokens are guessed."""
        unseen = self._unseen(prompt, limit)
        tokens, fed = self._engine.decode(self._cache, unseen, end_ids, [*source, *self._held], limit), unseen
        for token in tokens:
            self._held += fed
            fed = [token]  # it is fed only when the next is asked for
            yield token

    def _unseen(self, prompt: Sequence[int], more: int) -> Sequence[int]:
        """Cut the cache back to what the prompt begins with, and give the rest. Fixed state cannot be cut."""
        pairs = () if self._engine.shape.has_fixed_state else zip(self._held, prompt[:-1], strict=False)
        shared = [held for held, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
        self.clear()
        self._cache.cursor.open += len(shared)
        self._held = shared
        self._engine.make_room(self._cache, self._base.cursor.open + len(prompt) + more)
        self.prefilled_tokens += len(prompt) - len(shared)
        return prompt[len(shared) :]
