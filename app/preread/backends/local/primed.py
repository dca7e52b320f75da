"""A primer is prefilled once into a small cache of its own, so that a step behind it costs only its own few tokens."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preread.backends.local.prompt import Prompter
from preread.backends.local.tail import Tail
from preread.backends.protocol import Generation
from preread.engine.engine import Engine
from preread.events import Exchange


class Primed:
    def __init__(self, engine: Engine, prompter: Prompter) -> None:
        self._engine, self._prompter, self._tokenizer = engine, prompter, prompter.tokenizer
        self._tails: dict[str, Tail] = {}  # the least recently used first

    def weigh(self, primer: str, text: str, choices: Sequence[str]) -> NDArray[np.float32]:
        return self.tail(primer).weigh(self._tokenizer.text_ids(text), self._prompter.first_ids(choices))

    def complete(self, primer: str, text: str, limit: int) -> Generation:
        tokenizer, written = self._tokenizer, list[int]()
        primed, ids = self._ids(primer), tokenizer.text_ids(text)
        for token in self.tail(primer).decode(ids, limit, self._prompter.end_ids, primed):
            written.append(token)
            if "\n" in tokenizer.decode([token]):
                break
        line, end, _ = tokenizer.decode(written).partition("\n")
        is_whole = end or len(written) < limit
        return Generation(line.strip() if is_whole else "", Exchange((*primed, *ids), tuple(written)), len(ids))

    def _ids(self, primer: str) -> list[int]:
        return [*self._tokenizer.start_ids(), *self._tokenizer.text_ids(primer)]

    def tail(self, primer: str) -> Tail:
        if (tail := self._tails.pop(primer, None)) is None:
            while len(self._tails) >= self._engine.placement.kept_primers:
                del self._tails[next(iter(self._tails))]
            ids = self._ids(primer)
            self._engine.feed(cache := self._engine.new_cache([], len(ids)), ids)
            tail = Tail(self._engine, cache, cache.mark())
        self._tails[primer] = tail
        return tail
