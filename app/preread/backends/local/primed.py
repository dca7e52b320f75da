"""A primer is prefilled once into a small cache of its own, so that a step behind it costs only its own few tokens."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from preread.backends.local.profile import Profile
from preread.backends.local.tail import Tail
from preread.backends.protocol import Generation
from preread.engine.cache import Cache
from preread.engine.engine import Engine
from preread.engine.files import DamagedCache, Label, load_tensors, save_tensors
from preread.errors import PrereadError
from preread.events import Exchange
from preread.models.prepared import short_hash
from preread.version import __version__


class Primed:
    """A CPU takes seconds for a primer, so there it is saved. Primers are Preread's own text, never a user's."""

    def __init__(self, engine: Engine, profile: Profile, fingerprint: str) -> None:
        self._engine, self._prompter, self._tokenizer = engine, profile.prompter, profile.prompter.tokenizer
        self._tails: dict[str, Tail] = {}  # the least recently used first
        self._fingerprint, self._folder, placement = fingerprint, None, profile.placement
        if placement.on_cpu:
            kind = f"primers-{placement.weights}-{placement.kv_bits}"
            self._folder = profile.prepared.folder(kind, short_hash(fingerprint, __version__))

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
            cache = self._cache_of(self._ids(primer))
            tail = Tail(self._engine, cache, cache.mark())
        self._tails[primer] = tail
        return tail

    def _cache_of(self, ids: Sequence[int]) -> Cache:
        label = Label(self._fingerprint, short_hash(ids))
        path = None if self._folder is None else self._folder / f"{label.key}.safetensors"
        if path is not None:
            with suppress(DamagedCache):  # as when it has not been saved yet
                load_tensors(path, label, (cache := self._engine.new_cache([], len(ids))).opened(len(ids)))
                cache.advance(len(ids))
                return cache
        self._engine.feed(cache := self._engine.new_cache([], len(ids)), ids)
        if path is not None:
            with suppress(OSError, PrereadError):  # a full disk costs only the next start's time
                save_tensors(path, label, cache.opened(len(ids)))
        return cache
