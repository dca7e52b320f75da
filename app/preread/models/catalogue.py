"""The catalogue lists the models that Preread offers, and says which suit a machine."""

import tomllib
from dataclasses import dataclass
from functools import cache

from preread.models.hardware import Hardware
from preread.shipped import resource


@dataclass(frozen=True)
class Entry:
    """resources/catalogue.toml explains each field."""

    id: str
    shape: str
    download_gb: float
    context: int
    useful_context: int
    run_with_real_weights: bool
    good_for: str
    token_gflop: float
    gpu_gib: float | None = None
    cpu_gib: float | None = None
    cores: int = 1
    gated: bool = False

    @property
    def download_bytes(self) -> int:
        return round(self.download_gb * 1e9)

    def suits(self, hardware: Hardware) -> bool:
        needed = self.gpu_gib if hardware.is_gpu else self.cpu_gib
        fast_enough = hardware.is_gpu or hardware.cores >= self.cores
        return needed is not None and needed * (1 << 30) <= hardware.free_bytes and fast_enough


@cache
def catalogue() -> tuple[Entry, ...]:
    return tuple(Entry(**entry) for entry in tomllib.loads(resource("catalogue.toml").read_text("utf-8"))["model"])


def entry_for(model: str) -> Entry | None:
    return next((entry for entry in catalogue() if entry.id == model), None)


def recommendations(hardware: Hardware) -> list[Entry]:
    """Give at least one entry, the best first. Each of the others is the fallback for the one before."""
    return [entry for entry in catalogue() if entry.suits(hardware)]
