"""A profile is all that is known of a chosen model on this machine before its weights are loaded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from preread.backends.local.prompt import Prompter
from preread.errors import PrereadError
from preread.events import Notice, Work
from preread.library.settings import Settings
from preread.models import hub
from preread.models.catalogue import entry_for, recommendations
from preread.models.estimate import Estimate, disk_bytes, estimate, place
from preread.models.folder import ModelFolder
from preread.models.hardware import Hardware, detect_hardware
from preread.models.placement import SEGMENT_TOKENS, Options, Placement
from preread.models.shape import Shape, read_config, shape_of
from preread.models.tokenizer import Tokenizer
from preread.units import format_bytes, short_name
from preread.volumes.sizing import Sizing

_PREFILL_EFFICIENCY = 0.75  # of a bare matrix product's rate, until a real prefill has been timed


@dataclass(frozen=True)
class Profile:
    options: Options
    folder: ModelFolder
    config: Any  # transformers'
    shape: Shape
    hardware: Hardware
    placement: Placement

    @cached_property
    def prompter(self) -> Prompter:
        return Prompter(Tokenizer(self.folder), self.folder.name)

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
        return replace(self, options=options, placement=place(self.shape, self.hardware, options))

    def estimate(self, tokens: int) -> Estimate:
        return estimate(self.shape, self.placement, self.hardware, tokens)

    def disk_bytes(self, tokens: int) -> int:
        return disk_bytes(self.shape, self.placement, tokens)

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
        """Give the prefill's arithmetic a second, as last measured on this machine."""
        return float(settings.get(self._rate_setting, self.hardware.flops * _PREFILL_EFFICIENCY))

    def remember_prefill_rate(self, settings: Settings, rate: float) -> None:
        settings.set(self._rate_setting, rate)

    @property
    def _rate_setting(self) -> str:
        return f"reading rate:{self.hardware.name}:{self.folder.name}:{self.placement.weights}:{self.placement.kv_bits}"


def describe_model(options: Options, folder: ModelFolder, hardware: Hardware) -> Profile:
    config = read_config(folder)
    shape = shape_of(config)
    return Profile(
        replace(options, model=folder.name), folder, config, shape, hardware, place(shape, hardware, options)
    )


def open_model(options: Options, with_weights: bool) -> Work[Profile]:
    """Download what is missing. With no model named, take the first recommended one that the hub will serve."""
    hardware = detect_hardware(options.device)
    if options.model is not None:
        return (yield from fetch_model(options, options.model, hardware, with_weights))
    entries = recommendations(hardware)
    yield Notice(f"No model has been chosen. Recommended for this machine: {entries[0].id}.")
    for entry, fallback in zip(entries, [*entries[1:], None], strict=True):
        try:
            return (yield from fetch_model(options, entry.id, hardware, with_weights))
        except hub.ModelUnavailable as error:
            yield Notice(f"{error} Taking {fallback.id} instead." if fallback else str(error))
    raise PrereadError("No recommended model could be downloaded. Check the connection, or name a model's folder.")


def fetch_model(options: Options, model: str, hardware: Hardware, with_weights: bool) -> Work[Profile]:
    profile = describe_model(options, hub.fetch_description(model), hardware)
    if with_weights:
        _ = profile.prompter  # an unusable template is refused before the gigabytes
        yield from hub.fetch_weights(profile.folder)
    return profile
