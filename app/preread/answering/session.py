"""One model and the caches that it holds. It belongs to one thread."""

import gc
import threading
from collections.abc import Container, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from preread.answering.chain import Chain, chain_of
from preread.answering.events import Loading, Measured, Notice, Prepared, Stage, Work
from preread.answering.heads import by_passage, pointing_heads
from preread.answering.lexical import Scores
from preread.answering.passages import Passages
from preread.answering.planning import Plan, Planner, Volume
from preread.answering.profile import Profile, save_options, saved_options
from preread.answering.prompt import EMPTY_QUESTION
from preread.errors import PrereadError
from preread.library.library import Library
from preread.library.segments import Scope
from preread.models.fingerprint import fingerprint, fingerprint_parts

if TYPE_CHECKING:
    from preread.answering.reading import Reader
    from preread.engine.cache import Cache, Mark
    from preread.engine.engine import Engine
    from preread.engine.gaze import Head
    from preread.engine.weights import Weights

VERDICTS = "fast path verdicts"  # the name of a setting
MOST_HELD = 3  # volumes in memory
SPARE_SHARE = 0.5  # of the memory that one volume leaves free, what the others may take


@dataclass
class Held:
    """A volume in memory, and the earlier turns of a chat behind it."""

    chain: Chain
    cache: "Cache"
    passages: Passages
    resting: Scores  # the watched heads' attention by passage, for a question that asks nothing
    documents_end: "Mark"
    turns_end: "Mark"
    turns: list[list[int]] = field(default_factory=list)


class Session:
    def __init__(self, library: Library, profile: Profile, stop: threading.Event | None = None) -> None:
        self.library, self.profile = library, profile
        self._stop = stop or threading.Event()
        self._engine: Engine | None = None
        self._heads: list[Head] | None = None
        self._held: dict[str, Held] = {}  # by signature, the least recently used first
        self._unfinished: tuple[str, Cache] | None = None  # a volume whose reading gave way between two chunks

    @cached_property
    def fingerprint(self) -> str:
        found = fingerprint(parts := self._parts())
        self.library.storage.describe_model(found, self.profile.description, parts)
        return found

    def _parts(self) -> dict[str, str]:
        known = self.library.settings.get("file digests", {})
        parts = fingerprint_parts(self.profile.folder, self.profile.placement, digests := dict(known))
        if digests != known:
            self.library.settings.set("file digests", digests)
        return parts

    def _differences(self, other: str) -> list[str]:
        """In what the model of another fingerprint differs from this one."""
        own, others = (self.library.storage.model_parts(each) for each in (self.fingerprint, other))
        return [name for name, value in own.items() if others.get(name) != value]

    @property
    def is_loaded(self) -> bool:
        return self._engine is not None

    def load(self) -> "Work[Engine]":
        if self._engine is None:
            yield Loading(self.profile.folder.name)
            from preread.engine.engine import Engine
            from preread.engine.paths import UnfitDevice, choose_paths

            profile = self.profile
            verdicts = (settings := self.library.settings).get(VERDICTS, {})
            try:
                paths, notices = choose_paths(
                    profile.config, profile.shape, profile.placement, profile.hardware.name, verdicts, self._stop
                )
            except UnfitDevice:
                save_options(settings, saved_options(settings, device="cpu"))
                raise
            if verdicts != settings.get(VERDICTS):
                settings.set(VERDICTS, verdicts)
            for notice in notices:
                yield Notice(notice)
            self._engine = Engine(self._weights(), profile.config, profile.shape, profile.placement, paths, self._stop)
        if self._heads is None:
            from preread.engine.memory import release_memory

            self._heads = pointing_heads(self._engine, self.profile.prompter, self.library.settings, self.fingerprint)
            release_memory()
        return self._engine

    def _weights(self) -> "Weights":
        from preread.engine.weights import SavedWeights

        if self.fingerprint != fingerprint(self._parts()):  # its caches would meet other weights
            name = self.profile.folder.name
            raise PrereadError(f"The files of {name} have changed since it was chosen. Start Preread again.")
        return SavedWeights(self.profile.folder)

    def let_go(self) -> None:
        """Of the volumes in memory."""
        self._held, self._unfinished = {}, None

    def unload(self) -> None:
        """Free the device. The next question loads the model again."""
        if self._engine is not None:
            from preread.engine.memory import release_memory

            self._engine = None
            self.let_go()
            gc.collect()  # a model's modules refer to each other
            release_memory()

    def planner(self, collection_id: int) -> Planner:
        return Planner(self.library, self.profile, collection_id, self.fingerprint)

    def plan(self, collection_id: int, only: Container[int] | None = None) -> Plan:
        """Of the collection, or of some of its documents. Refuses, before any work, what cannot be read."""
        name, planner = self.library.collections.get(collection_id).name, self.planner(collection_id)
        if not planner.documents:
            raise PrereadError(f'The collection "{name}" has no documents. Add one first.')
        if not (chosen := [document for document in planner.documents if only is None or document.id in only]):
            raise PrereadError(f'No document of "{name}" is ticked.')
        scope = Scope.ALONE if len(chosen) == 1 else Scope.SUBSET
        plan = planner.whole() if len(chosen) == len(planner.documents) else planner.of(chosen, scope)
        if obstacle := self.profile.obstacle(max(plan.sizes)):
            raise PrereadError(f'"{name}" cannot be read: {obstacle}.')
        return plan

    def read(self, volume: Volume, stage: Stage, plan: Plan) -> Work[int]:
        """Save the volume's cache without keeping it in memory; gives the tokens prefilled. The plan's others stay."""
        spared = self.library.segments.keys_up_to(
            self.fingerprint, [e.signature for v in plan.volumes for e in v.excerpts]
        )
        chain = chain_of(self.library, self.profile.prompter, self.fingerprint, volume)
        return (yield from self._fill(chain, False, stage, spared))[1].prefilled_tokens

    def prepare(self, volume: Volume, afresh: bool = False) -> Work[tuple[Held, Prepared]]:
        """Bring the volume's cache up to date, on disk and in memory."""
        segments = self.library.segments
        engine = yield from self.load()
        held = self._held.pop(volume.signature, None)
        is_same = held is not None and held.chain.volume == volume
        chain = (
            held.chain if held and is_same else chain_of(self.library, self.profile.prompter, self.fingerprint, volume)
        )
        times = [segments.reading_time(link.key) for link in chain.links]
        if held is not None and None not in times and not afresh:
            segments.use(chain.links)
            held.chain, prefilled, restore_s, saved_s = chain, 0, 0.0, sum(filter(None, times))
            work = 0.0, 0.0
        else:
            held = None
            cache, reader = yield from self._fill(chain, afresh, Stage(), frozenset())
            held = self._hold(engine, chain, cache)
            prefilled, restore_s, saved_s = reader.prefilled_tokens, reader.restore_s, reader.saved_s
            work = reader.prefill_s, reader.write_s
        self._held[volume.signature] = held
        others = sum(other.cache.size() for other in self._held.values() if other is not held)
        measured = Measured(engine.weights_bytes, held.cache.document_bytes(), engine.memory_in_use() - others)
        prepared = Prepared(volume.collection, volume.tokens, prefilled, restore_s, saved_s, measured, *work)
        yield prepared
        return held, prepared

    def _fill(self, chain: Chain, afresh: bool, stage: Stage, spared: Set[str]) -> "Work[tuple[Cache, Reader]]":
        engine, volume = (yield from self.load()), chain.volume
        from preread.answering.reading import Reader

        known = self.library.segments.fingerprints(volume.collection)
        if not afresh and known and self.fingerprint not in known:
            nearest = min(map(self._differences, sorted(known)), key=len)
            changed = ", ".join(nearest)
            yield Notice(
                f"The saved cache was made by another model or setting, which differs in its {changed}. Reading again."
            )
        if caution := self.profile.caution(volume.tokens):
            yield Notice(caution)
        if (cache := None if afresh else self._resumed(chain)) is None:
            self._make_room(volume.tokens)
            cache = engine.new_cache([len(piece.ids) for piece in chain.pieces], self.profile.placement.reserve)
        reader = Reader(self.library, self.profile, engine, chain, cache, afresh)
        try:
            yield from reader.run(stage, spared)
        except GeneratorExit:
            self._unfinished = self._unfinished if afresh else (volume.signature, cache)
            raise
        return cache, reader

    def _resumed(self, chain: Chain) -> "Cache | None":
        """The cache of an unfinished reading of this volume, if what it has saved is still there."""
        if self._unfinished is None or self._unfinished[0] != chain.volume.signature:
            return None
        (_, cache), self._unfinished = self._unfinished, None
        saved = (self.library.segments.reading_time(link.key) for link in chain.links[: cache.cursor.segments])
        return None if None in saved else cache

    def _make_room(self, tokens: int) -> None:
        """For one more volume. Those whose saved cache has gone, as with a removed document, go first."""
        from preread.engine.memory import release_memory

        found, segments = self.profile.estimate(tokens), self.library.segments
        spare = SPARE_SHARE * (found.free_bytes - found.total_bytes)
        if self._unfinished is not None and (spare := spare - self._unfinished[1].size()) < 0:
            self._unfinished = None
        kept = [key for key, held in self._held.items() if segments.reading_time(held.chain.links[-1].key) is not None]
        while kept and (len(kept) >= MOST_HELD or sum(self._held[key].cache.size() for key in kept) > spare):
            del kept[0]
        self._held = {key: self._held[key] for key in kept}
        release_memory()

    def _hold(self, engine: "Engine", chain: Chain, cache: "Cache") -> Held:
        prompter = self.profile.prompter
        passages = Passages(prompter, chain.texts)
        empty = prompter.vocabulary.text_ids(EMPTY_QUESTION)
        engine.make_room(cache, len(prompter.opening) + len(empty))
        cache.watch(self._heads or ())
        resting, mark = by_passage(passages, engine.look(cache, prompter.opening, empty)), cache.mark()
        return Held(chain, cache, passages, resting, mark, mark)
