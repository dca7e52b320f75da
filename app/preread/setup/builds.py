"""Which build of torch this machine needs."""

import subprocess
import tomllib
from dataclasses import dataclass

from preread.shipped import resource

NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


@dataclass(frozen=True)
class Card:
    name: str
    driver: int
    capability: float


@dataclass(frozen=True)
class Build:
    name: str
    title: str
    download_mib: int
    installed_mib: int
    least_driver: int = 0
    capabilities: tuple[float, float] | None = None  # None: it needs no card

    def serves(self, card: Card) -> bool:
        low, high = self.capabilities or (1, 0)
        return card.driver >= self.least_driver and low <= card.capability <= high


def builds() -> dict[str, Build]:
    table = tomllib.loads(resource("builds.toml").read_text("utf-8"))
    return {name: Build(name, **entry) for name, entry in table.items()}


def find_cards() -> list[Card]:
    """By the program that comes with NVIDIA's driver."""
    command = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        said = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True, creationflags=NO_CONSOLE)
        rows = (line.rsplit(", ", 2) for line in said.stdout.splitlines())
        return [Card(name, int(driver.partition(".")[0]), float(capability)) for name, driver, capability in rows]
    except (OSError, subprocess.SubprocessError, ValueError):
        return []


def recommend(cards: list[Card]) -> tuple[Build, str]:
    """And why."""
    known = builds()
    if not cards:
        return known["cpu"], "No NVIDIA GPU with a recent driver was found, so Preread will use the CPU."
    card = max(cards, key=lambda each: each.capability)
    found = f"Found {card.name}, with driver {card.driver} and compute capability {card.capability}."
    if build := next((each for each in known.values() if each.serves(card)), None):
        return build, found
    drivers = [
        each.least_driver for each in known.values() if each.serves(Card("", each.least_driver, card.capability))
    ]
    cause = f"It needs driver {min(drivers)} or later" if drivers else "That card is too old"
    return known["cpu"], f"{found} {cause}, so Preread will use the CPU."
