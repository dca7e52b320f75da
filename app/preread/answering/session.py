"""One model and the cache that it holds. It belongs to one thread."""

import gc
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from preread.answering.events import Loading, Measured, Notice, Prepared, Work
from preread.answering.heads import by_passage, pointing_heads
from preread.answering.lexical import Scores
from preread.answering.passages import Passages
from preread.answering.profile import Profile
from preread.answering.prompt import EMPTY_QUESTION
from preread.answering.volume import Volume, plan_volume
from preread.errors import PrereadError
from preread.library.library import Library
from preread.models.fingerprint import fingerprint

if TYPE_CHECKING:
    from preread.engine.cache import Cache, Mark
    from preread.engine.engine import Engine
    from preread.engine.gaze import Head

VERDICTS = "fast path verdicts"  # the name of a setting


@dataclass
class Held:
    """A volume in memory, and the earlier turns of a chat behind it."""

    volume: Volume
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
        self._held: Held | None = None

    @cached_property
    def fingerprint(self) -> str:
        known = self.library.settings.get("file digests", {})
        digests = dict(known)
        found = fingerprint(self.profile.folder, self.profile.placement, digests)
        if digests != known:
            self.library.settings.set("file digests", digests)
        return found

    @property
    def is_loaded(self) -> bool:
        return self._engine is not None

    def load(self) -> "Work[Engine]":
        if self._engine is None:
            yield Loading(self.profile.folder.name)
            from preread.engine.engine import Engine
            from preread.engine.paths import choose_paths
            from preread.engine.weights import SavedWeights

            profile = self.profile
            verdicts = (settings := self.library.settings).get(VERDICTS, {})
            paths, notices = choose_paths(
                profile.config, profile.shape, profile.placement, profile.hardware.name, verdicts, self._stop
            )
            if verdicts != settings.get(VERDICTS):
                settings.set(VERDICTS, verdicts)
            for notice in notices:
                yield Notice(notice)
            weights = SavedWeights(profile.folder)
            self._engine = Engine(weights, profile.config, profile.shape, profile.placement, paths, self._stop)
        if self._heads is None:
            from preread.engine.memory import release_memory

            self._heads = pointing_heads(self._engine, self.profile.prompter, self.library.settings, self.fingerprint)
            release_memory()
        return self._engine

    def unload(self) -> None:
        """Free the device. The next question loads the model again."""
        if self._engine is not None:
            self._engine = self._held = None
            gc.collect()  # a model's modules refer to each other
            self._drop_cache()

    def _drop_cache(self) -> None:
        from preread.engine.memory import release_memory

        self._held = None
        release_memory()

    def plan(self, collection_id: int) -> Volume:
        """Refuses, before any work, what cannot be read whole."""
        name = self.library.collections.get(collection_id).name
        volume = plan_volume(self.library, self.profile.prompter, self.fingerprint, collection_id)
        if not volume.documents:
            raise PrereadError(f'The collection "{name}" has no documents. Add one first.')
        if obstacle := self.profile.obstacle(volume.tokens):
            raise PrereadError(f'"{name}" cannot be read: {obstacle}.')
        return volume

    def prepare(self, volume: Volume, afresh: bool = False) -> Work[tuple[Held, Prepared]]:
        """Bring the volume's cache up to date, on disk and in memory."""
        segments = self.library.segments
        engine = yield from self.load()
        times = [segments.reading_time(link.key) for link in volume.links]
        held = self._held
        if held is not None and held.volume.links[-1].key == volume.links[-1].key and None not in times and not afresh:
            segments.use(volume.links)
            prefilled, restore_s, saved_s = 0, 0.0, sum(filter(None, times))
        else:
            from preread.answering.reading import Reader

            if held is not None:
                held = None
                self._drop_cache()  # two caches may not fit at once
            if not afresh and (known := segments.fingerprints(volume.collection)) and self.fingerprint not in known:
                yield Notice("The saved cache was made by another model, or at another precision. Reading again.")
            if caution := self.profile.caution(volume.tokens):
                yield Notice(caution)
            cache = engine.new_cache([len(piece.ids) for piece in volume.pieces], self.profile.placement.reserve)
            reader = Reader(self.library, self.profile, engine, volume, cache, afresh)
            yield from reader.run()
            self._held = held = self._hold(engine, volume, cache)
            prefilled, restore_s, saved_s = reader.prefilled_tokens, reader.restore_s, reader.saved_s
        measured = Measured(engine.weights_bytes, held.cache.document_bytes(), engine.memory_in_use())
        prepared = Prepared(volume.collection, volume.tokens, prefilled, restore_s, saved_s, measured)
        yield prepared
        return held, prepared

    def _hold(self, engine: "Engine", volume: Volume, cache: "Cache") -> Held:
        prompter, pages = self.profile.prompter, self.library.documents.pages
        passages = Passages(prompter, [(document.imported_as, pages(document)) for document in volume.documents])
        empty = prompter.vocabulary.text_ids(EMPTY_QUESTION)
        engine.make_room(cache, len(prompter.opening) + len(empty))
        cache.watch(self._heads or ())
        resting, mark = by_passage(passages, engine.look(cache, prompter.opening, empty)), cache.mark()
        return Held(volume, cache, passages, resting, mark, mark)
