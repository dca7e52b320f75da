"""A profile is all that is known of a chosen model on this machine before its weights are loaded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from preread.backends.local.prompt import Prompter
from preread.errors import PrereadError
from preread.events import Notice, Work
from preread.library.library import Library
from preread.library.settings import Settings
from preread.models import hub
from preread.models.catalogue import entry_for, recommendations
from preread.models.estimate import (
    Estimate,
    automatic_weights,
    disk_bytes,
    estimate,
    fork_bytes,
    place,
    prepared_bytes,
    small_cache_slowdown,
)
from preread.models.folder import ModelFolder
from preread.models.hardware import Hardware, detect_hardware
from preread.models.placement import SEGMENT_TOKENS, Options, Placement
from preread.models.prepared import NOT_KEPT, PreparedFiles
from preread.models.reading_rate import guessed_rate, rate_setting
from preread.models.shape import Shape, read_config, read_shape
from preread.models.tokenizer_apart import open_tokenizer
from preread.units import format_bytes, short_name
from preread.volumes.sizing import Sizing

MOST_IN_A_BATCH = 8


@dataclass(frozen=True)
class Profile:
    options: Options
    folder: ModelFolder
    shape: Shape
    hardware: Hardware
    placement: Placement
    prepared: PreparedFiles = NOT_KEPT
    auto_weights: str | None = None  # what "auto" has come to, for this model and device

    @cached_property
    def config(self) -> Any:
        """Give transformers', whose import takes seconds."""
        return read_config(self.folder)

    @cached_property
    def prompter(self) -> Prompter:
        return Prompter(open_tokenizer(self.folder, self.prepared), self.folder.name)

    @cached_property
    def sizing(self) -> Sizing:
        prompter = self.prompter
        return Sizing(
            identity=prompter.identity,
            count_tokens=lambda text: len(prompter.tokenizer.text_ids(text)),
            system_tokens=len(prompter.system_ids),
            context=self.placement.context,
            reserve=self.placement.reserve,
            context_limit=self.context_limit,
            volume_limit=self.volume_limit,
            ignores_memory=self.options.ignore_estimate,
        )

    def with_options(self, options: Options) -> "Profile":
        """Give the same model at another precision or context."""
        return replace(self, options=options, placement=place(self.shape, self.hardware, self.settled(options)))

    def settled(self, options: Options) -> Options:
        """Hold "auto" to its first choice: it follows free memory, and another precision needs other caches."""
        return (
            replace(options, weights=self.auto_weights) if options.weights == "auto" and self.auto_weights else options
        )

    def keep_auto_weights(self, settings: Settings) -> None:
        name = _auto_setting(self.folder, self.hardware)
        if self.hardware.device != "mps" and self.options.weights == "auto" and settings.get(name) is None:
            settings.set(name, self.placement.weights)

    def estimate(self, tokens: int, documents: int = 1) -> Estimate:
        return estimate(self.shape, self.placement, self.hardware, tokens, documents)

    def disk_bytes(self, tokens: int, documents: int = 1) -> int:
        return disk_bytes(self.shape, self.placement, tokens, documents)

    @property
    def prepared_bytes(self) -> int:
        return prepared_bytes(self.shape, self.placement)

    def small_cache_cost(self, tokens: int) -> str | None:
        """Say what an 8- or 4-bit cache costs in speed, with a volume of this size."""
        if self.placement.kv_bits == 16:
            return None
        cost = f"The {self.placement.kv_bits}-bit cache saves memory and costs speed"
        if not self.hardware.is_gpu or (slowdown := small_cache_slowdown(self.shape, self.placement, tokens)) < 1.05:
            return f"{cost}: the longer the documents, the slower an answer is written."
        return f"{cost}: with {tokens:,} tokens, expect an answer to take {slowdown:.1f} times as long to write."

    @property
    def context_limit(self) -> int:
        """Limit a volume's tokens to what the model handles well, unless the user has named a context."""
        entry, limit = entry_for(self.folder.name), self.placement.document_limit
        return limit if entry is None or self.options.context else min(limit, entry.useful_context)

    @cached_property
    def volume_limit(self) -> int:
        """Limit them to the memory at hand too. That goes down in steps, so that a little less changes nothing."""
        steps = [size << shift for shift in range(14) for size in (SEGMENT_TOKENS, SEGMENT_TOKENS * 3 // 2)]
        limits = [self.context_limit, *(step for step in reversed(steps) if step < self.context_limit)]
        return next((limit for limit in limits if not self.obstacle(limit)), limits[-1])

    def obstacle(self, tokens: int) -> str | None:
        """Say why a volume of this size does not fit, with the numbers."""
        found = self.estimate(tokens)
        if not found.fits_memory and not self.options.ignore_estimate:
            return (
                f"{self.short_name} with {tokens:,} tokens needs about {format_bytes(found.total_bytes)} of "
                f"{self.hardware.memory_name}, and {format_bytes(found.free_bytes)} is free. "
                "Use fewer cache bits or a smaller model, or overrule the estimate"
            )
        return None

    def batch_size(self, tokens: int) -> int:
        """Give as many answers at once as fit beside a volume. A card's graph holds the step of one."""
        if not self.placement.on_cpu:
            return 1
        found = self.estimate(tokens)
        spare = max(0, found.free_bytes - found.total_bytes + found.paged_bytes)
        return min(MOST_IN_A_BATCH, 1 + spare // (2 * fork_bytes(self.shape, self.placement)))

    @property
    def useful_context(self) -> int:
        entry = entry_for(self.folder.name)
        return self.shape.context if entry is None else entry.useful_context

    def caution(self, tokens: int) -> str | None:
        entry = entry_for(self.folder.name)
        if entry is None or not entry.useful_context < tokens <= self.placement.document_limit:
            return None
        return (
            f"{self.short_name} takes {entry.context:,} tokens but handles about {entry.useful_context:,} well. "
            f"At {tokens:,} it may miss things."
        )

    @property
    def description(self) -> str:
        weights = self.placement.weights + ("" if self.placement.weights == "nf4" else "-bit")
        return f"{self.short_name}, {weights} weights, {self.placement.kv_bits}-bit cache"

    @property
    def short_name(self) -> str:
        return short_name(self.folder.name)

    def prefill_rate(self, settings: Settings) -> float:
        """Give the prefill's arithmetic a second, as last timed on this machine, or else as guessed."""
        token_flops = self.shape.prefill_flops(0, 1)
        return self.timed_rate(settings) or guessed_rate(self.hardware, self.placement.weights, token_flops)

    def timed_rate(self, settings: Settings) -> float | None:
        return None if (rate := settings.get(self._rate_setting)) is None else float(rate)

    def remember_prefill_rate(self, settings: Settings, rate: float) -> None:
        settings.set(self._rate_setting, rate)

    @property
    def _rate_setting(self) -> str:
        return rate_setting(self.hardware, self.folder.name, self.placement.weights, self.placement.kv_bits)


def describe_model(
    options: Options, folder: ModelFolder, hardware: Hardware, library: Library | None = None
) -> Profile:
    """With a `library`, use and keep what makes its starts quick and its caches last."""
    prepared = NOT_KEPT if library is None else PreparedFiles(library.directory.prepared, folder.name)
    shape, options = read_shape(folder, prepared), replace(options, model=folder.name)
    placement = place(shape, hardware, options)
    chosen = (
        _auto_weights(library, folder, hardware, placement.compute) if library and hardware.device != "mps" else None
    )
    if chosen is None and options.weights == "auto":
        chosen = placement.weights
    return Profile(options, folder, shape, hardware, placement, prepared, chosen).with_options(options)


def _auto_setting(folder: ModelFolder, hardware: Hardware) -> str:
    return f"auto weights:{' + '.join(sorted(hardware.name.split(' + ')))}:{folder.name}"


def _auto_weights(library: Library, folder: ModelFolder, hardware: Hardware, compute: str) -> str | None:
    """Before a choice has been noted, the model's latest cache that "auto" could have made stands for it."""
    if (chosen := library.settings.get(_auto_setting(folder, hardware))) is not None:
        return str(chosen)
    caches = [each for each in library.storage.usage() if each.model.startswith(f"{short_name(folder.name)}, ")]
    for cache in sorted(caches, key=lambda each: -each.last_used):
        weights, its_compute, _ = library.storage.model_parts(cache.fingerprint)["precision"].split()
        if weights in automatic_weights(hardware) and its_compute == compute:
            return weights
    return None


def open_model(options: Options, with_weights: bool, library: Library | None = None) -> Work[Profile]:
    """Download what is missing. With no model named, take the first recommended one that the hub will serve."""
    hardware = detect_hardware(options.device)
    if options.model is not None:
        return (yield from fetch_model(options, options.model, hardware, with_weights, library))
    entries = recommendations(hardware)
    yield Notice(f"No model has been chosen. Recommended for this machine: {entries[0].id}.")
    for entry, fallback in zip(entries, [*entries[1:], None], strict=True):
        try:
            return (yield from fetch_model(options, entry.id, hardware, with_weights, library))
        except hub.ModelUnavailable as error:
            yield Notice(f"{error} Taking {fallback.id} instead." if fallback else str(error))
    raise PrereadError("No recommended model could be downloaded. Check the connection, or name a model's folder.")


def fetch_model(
    options: Options, model: str, hardware: Hardware, with_weights: bool, library: Library | None = None
) -> Work[Profile]:
    profile = describe_model(options, hub.fetch_description(model), hardware, library)
    if with_weights:
        _ = profile.prompter  # an unusable template is refused before the gigabytes
        yield from hub.fetch_weights(profile.folder)
    return profile
