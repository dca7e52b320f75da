"""The pool keeps the volumes that were used last in memory, and brings in the others."""

from collections.abc import Set
from dataclasses import replace

from preread.backends.local.chain import Chain, chain_of
from preread.backends.local.forecast import forecast
from preread.backends.local.prefill import Prefill
from preread.backends.local.profile import Profile
from preread.backends.local.token_map import TokenMap
from preread.backends.local.volume import ResidentVolume
from preread.engine.attention_scores import Head
from preread.engine.cache import Cache
from preread.engine.engine import Engine
from preread.engine.memory import release_memory
from preread.events import Measured, Notice, Prepared, Stage, Work
from preread.library.library import Library
from preread.library.segments import Scope
from preread.units import format_wait
from preread.volumes.planning import Volume

MOST_RESIDENT = 3
SPARE_SHARE = 0.5  # of the memory that one volume leaves free, what the others may take


class VolumePool:
    def __init__(self, library: Library, profile: Profile, fingerprint: str, engine: Engine, heads: list[Head]) -> None:
        self._library, self._profile, self._fingerprint = library, profile, fingerprint
        self.engine, self._heads = engine, heads
        self._resident: dict[str, ResidentVolume] = {}  # by signature, the least recently used first
        self._unfinished: tuple[str, Cache] | None = None  # a volume whose prefill gave way between two chunks
        self._bare: ResidentVolume | None = None

    def clear(self) -> None:
        """Drop every volume that is in memory."""
        self._resident, self._unfinished = {}, None

    def bare(self) -> ResidentVolume:
        """Give the system text alone, as a volume. It is kept, since a prefill of it takes a second on a CPU."""
        if self._bare is None:
            tokens = TokenMap(self._profile.prompter, ())
            self.engine.feed(cache := self.engine.new_cache([len(tokens.ids)], len(tokens.ids)), tokens.ids)
            cache.seal()
            chain = Chain(Volume(0, (), len(tokens.ids), Scope.COLLECTION, 0), (), tokens, ())
            self._bare = ResidentVolume(self.engine, self._profile.prompter, chain, cache)
        return self._bare

    def chain(self, volume: Volume) -> Chain:
        return chain_of(self._library, self._profile.prompter, self._fingerprint, volume)

    def prepare(self, volume: Volume, afresh: bool = False) -> Work[tuple[ResidentVolume, Prepared]]:
        """Bring the volume's cache up to date, on disk and in memory."""
        segments, resident = self._library.segments, self._resident.pop(volume.signature, None)
        chain = resident.chain if resident and resident.chain.volume == volume else self.chain(volume)
        times = [segments.prefill_seconds(link.key) for link in chain.links]
        if resident is not None and None not in times and not afresh:
            segments.use(chain.links)
            resident.chain = chain
            prepared = Prepared(volume.collection, volume.tokens, saved_s=sum(filter(None, times)))
        else:
            resident = None  # its memory is needed
            cache, prepared = yield from self.fill(chain, Stage(), frozenset(), afresh)
            cache.watch(self._heads)
            resident = ResidentVolume(self.engine, self._profile.prompter, chain, cache)
        others = sum(other.cache.size() for other in self._resident.values())
        self._resident[volume.signature] = resident
        in_use = self.engine.memory_in_use() - others
        prepared = replace(prepared, measured=Measured(self.engine.parts.size, resident.cache.document_bytes(), in_use))
        yield prepared
        return resident, prepared

    def fill(self, chain: Chain, stage: Stage, spared: Set[str], afresh: bool = False) -> Work[tuple[Cache, Prepared]]:
        """Restore or prefill a cache that the pool does not keep. The segments with `spared` keys stay on disk."""
        volume, profile = chain.volume, self._profile
        known = self._library.segments.fingerprints(volume.collection)
        if not afresh and known and self._fingerprint not in known:
            nearest = min(map(self._differences, sorted(known)), key=len)
            changed = ", ".join(nearest)
            seconds = forecast(profile, self._library.settings, [range(volume.tokens)]).seconds
            yield Notice(
                f"The saved cache was made by another model or setting, which differs in its {changed}. Reading again. "
                f"That takes {format_wait(seconds)}."
            )
        if caution := profile.caution(volume.tokens):
            yield Notice(caution)
        if (cache := None if afresh else self._resumed(chain)) is None:
            self._make_room(volume.tokens)
            cache = self.engine.new_cache([len(piece.ids) for piece in chain.pieces], profile.placement.reserve)
        try:
            return cache, (
                yield from Prefill(self._library, profile, self.engine, chain, cache, afresh).run(stage, spared)
            )
        except GeneratorExit:
            if not afresh:
                self._unfinished = volume.signature, cache
            raise

    def _differences(self, other: str) -> list[str]:
        """Name what the model of another fingerprint differs in."""
        ours, theirs = (self._library.storage.model_parts(each) for each in (self._fingerprint, other))
        return [name for name, value in ours.items() if theirs.get(name) != value]

    def _resumed(self, chain: Chain) -> Cache | None:
        """Give the cache of an unfinished prefill of this volume, if what it has saved is still there."""
        if self._unfinished is None or self._unfinished[0] != chain.volume.signature:
            return None
        (_, cache), self._unfinished = self._unfinished, None
        saved = (self._library.segments.prefill_seconds(link.key) for link in chain.links[: cache.cursor.segments])
        return None if None in saved else cache

    def _make_room(self, tokens: int) -> None:
        """Free memory for one more volume. Those whose saved cache has gone, as with a removed document, go first."""
        found, seconds = self._profile.estimate(tokens), self._library.segments.prefill_seconds
        spare = SPARE_SHARE * (found.free_bytes - found.total_bytes) - (self._bare.cache.size() if self._bare else 0)
        if self._unfinished is not None and (spare := spare - self._unfinished[1].size()) < 0:
            self._unfinished = None
        kept = [key for key, each in self._resident.items() if seconds(each.chain.links[-1].key) is not None]
        while kept and (len(kept) >= MOST_RESIDENT or sum(self._resident[key].cache.size() for key in kept) > spare):
            del kept[0]
        self._resident = {key: self._resident[key] for key in kept}
        release_memory()
