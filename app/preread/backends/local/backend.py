"""The local back end loads its model only when it is needed: importing the engine alone takes seconds."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from preread.backends.local.forecast import forecast, unsaved_spans
from preread.backends.local.profile import Profile
from preread.backends.protocol import Generation, Message, OpenVolume
from preread.child import run_out
from preread.errors import IsCancelled, PrereadError, never
from preread.events import Loading, Notice, Prepared, Work
from preread.library.library import Library
from preread.models.fingerprint import fingerprint, fingerprint_parts
from preread.volumes.planning import Plan, Volume

if TYPE_CHECKING:
    from preread.backends.local.pool import VolumePool
    from preread.backends.local.primed import Primed
    from preread.engine.engine import Engine
    from preread.engine.weights import Weights

_WRITING_COST = 5  # of a written token on the CPU, in prefilled ones
_GPU_WRITING_S = 0.03  # a guess


class LocalBackend:
    has_attention, volumes_at_once = True, 1

    def __init__(self, library: Library, profile: Profile, is_cancelled: IsCancelled = never) -> None:
        self.library, self.profile, self._is_cancelled = library, profile, is_cancelled
        self.sizing, self.obstacle = profile.sizing, profile.obstacle
        self._engine: Engine | None = None
        self._pool: VolumePool | None = None
        self._primed: Primed | None = None
        self.takes_steps, self.can_think = profile.shape.takes_steps, profile.prompter.can_think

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

    def batch_size(self, volume: Volume) -> int:
        return self.profile.batch_size(volume.tokens)

    def count_turn(self, question: str, answer: str) -> int:
        return len(self.profile.prompter.turn_ids(question, answer))

    def count_message(self, message: Message) -> int:
        prompter = self.profile.prompter
        return len(prompter.opening) + len(prompter.message_ids(message.text)) + len(prompter.begun_ids(message))

    def spell(self, ids: Sequence[int]) -> str:
        return self.profile.prompter.tokenizer.decode(ids, special=True)

    def ready_volumes(self, plan: Plan) -> list[Volume]:
        saved = self.library.segments.saved_excerpts(plan.collection, self.fingerprint)
        return [volume for volume in plan.volumes if volume.signature in saved]

    def open(self, volume: Volume, afresh: bool = False) -> Work[OpenVolume]:
        pool = yield from self.pool()
        from preread.backends.local.volume import LocalVolume

        return LocalVolume(pool.engine, self.profile.prompter, *(yield from pool.prepare(volume, afresh)))

    def open_bare(self) -> Work[OpenVolume]:
        pool = yield from self.pool()
        from preread.backends.local.volume import LocalVolume

        return LocalVolume(pool.engine, self.profile.prompter, pool.bare(), Prepared(0, self.sizing.system_tokens))

    def seconds(self, volumes: Sequence[Volume], afresh: bool, prefilled: int, written: int) -> float:
        profile, collections = self.profile, set() if afresh else {volume.collection for volume in volumes}
        saved = {key for each in collections for key in self.library.segments.saved_excerpts(each, self.fingerprint)}
        token_s = profile.shape.prefill_flops(0, 1) / profile.prefill_rate(self.library.settings)
        written_s = _WRITING_COST * token_s if profile.placement.on_cpu else _GPU_WRITING_S
        opening_s = forecast(profile, self.library.settings, unsaved_spans(volumes, saved)).seconds
        return opening_s + prefilled * token_s + written * written_s

    def prime(self, primer: str) -> None:
        self._primers().tail(primer)

    def weigh(self, primer: str, text: str, choices: Sequence[str]) -> NDArray[np.float32]:
        return self._primers().weigh(primer, text, choices)

    def complete(self, primer: str, text: str, limit: int) -> Generation:
        return self._primers().complete(primer, text, limit)

    def _primers(self) -> "Primed":
        from preread.backends.local.primed import Primed

        self._primed = self._primed or Primed(run_out(self.pool()).engine, self.profile, self.fingerprint)
        return self._primed

    @property
    def is_loaded(self) -> bool:
        return self._engine is not None

    def load(self) -> Work[None]:
        yield from self.pool()

    def pool(self) -> "Work[VolumePool]":
        """Give the pool of volumes, after loading and calibrating the model where that is still to do."""
        self._engine = self._engine or (yield from self._load_engine())
        if self._pool is None:
            from preread.backends.local.heads import retrieval_heads
            from preread.backends.local.pool import VolumePool
            from preread.engine.memory import release_memory

            heads = retrieval_heads(self._engine, self.profile, self.library.settings, self.fingerprint)
            self._pool = VolumePool(self.library, self.profile, self.fingerprint, self._engine, heads)
            release_memory()
        while self._engine.notices:
            yield Notice(self._engine.notices.pop(0))
        return self._pool

    def _load_engine(self) -> "Work[Engine]":
        yield Loading(self.profile.folder.name)
        from preread.backends.local.starting import start_engine

        weights, digest = self._weights()
        return (yield from start_engine(self.profile, self.library.settings, weights, digest, self._is_cancelled))

    def _weights(self) -> "tuple[Weights, str]":
        """Give the weights, and what tells them from any others."""
        from preread.engine.weights import SavedWeights

        if self.fingerprint != fingerprint(parts := self._parts()):  # its caches would meet other weights
            name = self.profile.folder.name
            raise PrereadError(f"The files of {name} have changed since it was chosen. Start Preread again.")
        return SavedWeights(self.profile.folder, self.profile.prepared), f"{parts['weights']} {parts['config']}"

    def hand_over(self, successor: "LocalBackend") -> bool:
        """Give it the loaded model if only the size of the volumes differs, and say whether that was so."""
        ours, theirs = self.profile.placement, successor.profile.placement
        resized = replace(ours, context=theirs.context, reserve=theirs.reserve)
        if ours == theirs or resized != theirs or self.fingerprint != successor.fingerprint:
            return False
        successor._engine = self._engine
        self._engine = self._pool = self._primed = None
        return True

    def unload(self) -> None:
        """Free the device. The next question loads the model again."""
        if self._engine is not None:
            from preread.engine.memory import release_memory

            self._engine = self._pool = self._primed = None
            gc.collect()  # a model's modules refer to each other
            release_memory()
