"""A forecast says what prefilling some volumes will cost, before any work."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from preread.backends.local.profile import Profile
from preread.library.settings import Settings
from preread.units import format_bytes, format_count, format_wait
from preread.volumes.planning import Volume


@dataclass(frozen=True)
class Forecast:
    volumes: int
    tokens: int
    seconds: float
    disk_bytes: int

    def __str__(self) -> str:
        return (
            f"{format_count(self.volumes, 'volume')}, {self.tokens:,} tokens: "
            f"{format_wait(self.seconds)} and {format_bytes(self.disk_bytes)} of disk"
        )


def forecast(profile: Profile, settings: Settings, spans: Sequence[range], documents: int = 1) -> Forecast:
    """Forecast these spans of positions, each in a volume of its own of up to so many documents."""
    flops = sum(profile.shape.prefill_flops(span.start, span.stop) for span in spans)
    disk = sum(profile.disk_bytes(len(span), documents) for span in spans)
    return Forecast(len(spans), sum(map(len, spans)), flops / profile.prefill_rate(settings), disk)


def unsaved_spans(volumes: Iterable[Volume], saved: Collection[str]) -> list[range]:
    """Give what lies behind each volume's last saved excerpt. `saved` holds the signatures of those."""
    spans = []
    for volume in volumes:
        start = volume.tokens
        for excerpt in reversed(volume.excerpts):
            if excerpt.signature in saved:
                break
            start -= excerpt.cut.tokens
        else:
            start = 0
        spans += [range(start, volume.tokens)] if start < volume.tokens else []
    return spans


def even_sizes(tokens: int, limit: int) -> list[int]:
    """Size the volumes of text whose pages are not known. Real ones are more, since they end at pages and overlap."""
    full, rest = divmod(tokens, limit)
    return [limit] * full + ([rest] if rest else [])
