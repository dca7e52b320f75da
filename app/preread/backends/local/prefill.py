"""A cache is filled with a volume: what is saved and sound is restored, and the rest is prefilled and saved."""

import time
from collections.abc import Set

from preread.backends.local.chain import Chain, Piece
from preread.backends.local.checkpoints import milestones
from preread.backends.local.profile import Profile
from preread.engine.cache import Cache
from preread.engine.engine import Engine
from preread.engine.files import DamagedCache, Label, load_tensors, save_tensors
from preread.engine.memory import OutOfMemory, release_memory
from preread.events import Notice, Prefilling, Prepared, Stage, Work
from preread.library.library import Library
from preread.models.estimate import checkpoint_interval, fixed_state_bytes
from preread.units import format_bytes

_SMALLEST_CHUNK = 16
_MOST_UNSAVED_S = 300  # of prefill between two checkpoints, however few the tokens
_TIMED_TOKENS = 256  # a shorter prefill says little about the rate


class Prefill:
    """It makes one pass over a volume, from where its cache stands. With `afresh` nothing is restored or saved."""

    def __init__(self, library: Library, profile: Profile, engine: Engine, chain: Chain, cache: Cache, afresh: bool):
        self._library, self._profile, self._engine, self._cache = library, profile, engine, cache
        self._chain, self._pieces, self._afresh, self._stage = chain, chain.pieces, afresh, Stage()
        self._segments = library.segments
        self._needs_checkpoints = profile.shape.has_fixed_state
        keys = [] if afresh else [link.key for link in chain.links]
        times = {index: self._segments.prefill_seconds(key) for index, key in enumerate(keys)}
        self._saved = {index: seconds for index, seconds in times.items() if seconds is not None}
        self._resumable = {
            i for i in self._saved if not self._needs_checkpoints or self._segments.has_checkpoint(keys[i])
        }
        self._interval = checkpoint_interval(profile.shape, profile.placement)
        self._milestones = milestones(self._pieces, self._interval)
        self._flops = self._prefill_s = self._write_s = 0.0
        self._expected_rate = profile.prefill_rate(library.settings)  # which the stage's later time rests on
        self._was_timed = profile.timed_rate(library.settings) is not None
        self._prefilled_tokens = 0
        self._resumed = 0  # tokens of the piece in hand that an earlier pass has prefilled
        self._restore_s = self._saved_s = 0.0

    def run(self, stage: Stage, spared: Set[str]) -> Work[Prepared]:
        """`spared` are the keys of other segments that must not make room for these."""
        self._stage = stage
        if not self._afresh:
            self._library.storage.require_folder()
            self._segments.use(self._chain.links)
            yield from self._make_room(spared)
        while (index := self._cache.cursor.segments) < len(self._pieces):
            if not self._cache.cursor.open and (end := self._restorable_end(index)) > index:
                yield from self._restore(index, end)
            else:
                yield from self._prefill(index)
        return Prepared(
            collection=self._chain.volume.collection,
            tokens=self._chain.volume.tokens,
            prefilled_tokens=self._prefilled_tokens,
            restore_s=self._restore_s,
            saved_s=self._saved_s,
            prefill_s=self._prefill_s,
            write_s=self._write_s,
        )

    def _restorable_end(self, start: int) -> int:
        """Fixed state is known at checkpoints only, so saved segments count up to the last one in reach."""
        end = index = start
        while index in self._saved:
            index += 1
            if index - 1 in self._resumable:
                end = index
                if not self._needs_checkpoints:
                    break
        return end

    def _unsaved(self) -> list[Piece]:
        unsaved, index = [], self._cache.cursor.segments
        while index < len(self._pieces):
            end = self._restorable_end(index)
            if end == index:
                unsaved.append(self._pieces[index])
            index = max(end, index + 1)
        return unsaved

    def _make_room(self, spared: Set[str]) -> Work[None]:
        unsaved, profile = self._unsaved(), self._profile
        tokens, keys = sum(len(piece.ids) for piece in unsaved), {piece.link.key for piece in unsaved}
        # The volume's last one is in `disk_bytes`. While a later one is written, the one before it is still there.
        more = sum(self._pieces[at].link.key in keys for at in self._milestones) - 1 + (len(unsaved) > 1)
        needed = tokens and profile.disk_bytes(tokens) + more * fixed_state_bytes(profile.shape, profile.placement)
        if needed and (
            freed := self._library.storage.make_room(needed, spared | {link.key for link in self._chain.links})
        ):
            yield Notice(f"To make room, {format_bytes(freed)} of the caches that were used longest ago were deleted.")

    def _restore(self, start: int, end: int) -> Work[None]:
        began, before, pinned = time.perf_counter(), self._cache.mark(), self._engine.paths.pinned
        try:
            for index in range(start, end):
                self._engine.check_cancelled()
                link, kind = self._pieces[index].link, "cache"
                label = Label(link.fingerprint, link.key)
                load_tensors(self._segments.path(link.key), label, self._cache.segment(index), pinned)
            if self._needs_checkpoints:
                kind = "checkpoint"
                load_tensors(self._segments.checkpoint_path(link.key), label, self._cache.state(), pinned)
        except DamagedCache as damage:
            self._cache.rewind(before)
            self._resumable.discard(index)
            if kind == "cache":
                del self._saved[index]
            yield Notice(
                f"A piece of the saved {kind} of {self._pieces[index].document.name} {damage}. It will be rebuilt."
            )
            return
        self._cache.seek(end)
        self._saved_s += sum(self._saved[index] for index in range(start, end))
        self._restore_s += time.perf_counter() - began

    def _prefill(self, index: int) -> Work[None]:
        piece, engine, before = self._pieces[index], self._engine, self._cache.mark()
        unsaved, resumed = (
            [piece, *(later for later in self._unsaved() if later is not piece)],
            self._cache.cursor.length,
        )
        self._resumed = resumed - piece.start
        while True:
            yield self._progress(unsaved, 0.0)
            began = time.perf_counter()
            try:
                for _ in engine.prefill(self._cache, piece.ids[self._resumed :]):
                    engine.wait()
                    yield self._progress(unsaved, time.perf_counter() - began)
                break
            except OutOfMemory:
                if engine.chunk_tokens <= _SMALLEST_CHUNK:
                    engine.chunk_tokens = engine.placement.chunk_tokens
                    raise
            release_memory()  # outside the handler, whose traceback holds the failed step's tensors
            self._cache.rewind(before)
            engine.chunk_tokens //= 2
            yield Notice("Memory ran short. Reading goes on in smaller steps, which is slower.")
        seconds = time.perf_counter() - began
        self._cache.seal()
        self._prefilled_tokens += piece.end - resumed
        self._flops += self._profile.shape.prefill_flops(resumed, piece.end)
        self._prefill_s += seconds
        if not self._afresh:
            self._save(index, seconds * len(piece.ids) / max(1, piece.end - resumed))
            self._write_s += time.perf_counter() - began - seconds
            if self._prefilled_tokens >= _TIMED_TOKENS:
                rate = self._flops / (self._prefill_s + self._write_s)
                self._profile.remember_prefill_rate(self._library.settings, rate)

    def _save(self, index: int, seconds: float) -> None:
        link = self._pieces[index].link
        label = Label(link.fingerprint, link.key)
        self._saved[index] = seconds
        with_checkpoint = self._needs_checkpoints and self._is_checkpoint_due(index)
        with self._library.directory.writing():
            save_tensors(self._segments.path(link.key), label, self._cache.segment(index))
            if with_checkpoint:
                save_tensors(self._segments.checkpoint_path(link.key), label, self._cache.state())
            self._segments.record(link, seconds, with_checkpoint)
            if with_checkpoint:
                self._resumable.add(index)
                kept = {self._pieces[at].link.key for at in self._milestones}
                self._segments.thin_checkpoints(self._chain.links[:index], kept)

    def _is_checkpoint_due(self, index: int) -> bool:
        since = range(max((at for at in self._resumable if at < index), default=-1) + 1, index + 1)
        tokens, seconds = sum(len(self._pieces[at].ids) for at in since), sum(self._saved.get(at, 0) for at in since)
        return index in self._milestones or tokens >= self._interval or seconds >= _MOST_UNSAVED_S

    def _progress(self, unsaved: list[Piece], seconds: float) -> Prefilling:
        """`unsaved` starts with the piece in hand, on which `seconds` have been spent."""
        piece, position, cost = unsaved[0], self._cache.cursor.length, self._profile.shape.prefill_flops
        stage, start = self._stage, piece.start + self._resumed
        flops, before = self._flops + cost(start, position), stage.done_tokens + self._prefilled_tokens
        is_timed = self._prefilled_tokens + position - start >= _TIMED_TOKENS
        rate = flops / (self._prefill_s + self._write_s + seconds) if is_timed else self._expected_rate
        left = (
            sum(cost(max(later.start, position), later.end) for later in unsaved) + stage.later_s * self._expected_rate
        )
        return Prefilling(
            collection=self._chain.volume.collection,
            document=piece.document,
            document_share=(position - piece.document_span.start) / len(piece.document_span),
            done_tokens=before + position - start,
            total_tokens=max(1, before + sum(len(later.ids) for later in unsaved) - self._resumed + stage.later_tokens),
            seconds_left=left / rate if is_timed or self._was_timed else 0,
            volume=stage.volume,
        )
