"""Choose the build of torch that this machine needs."""

import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass

from preread.programs import NO_CONSOLE, find_program, search_path
from preread.shipped import resource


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
    system = "windows" if sys.platform == "win32" else "linux"
    return {
        name: Build(name, **entry | {"least_driver": entry.get("least_driver", {}).get(system, 0)})
        for name, entry in table.items()
    }


def find_cards() -> list[Card]:
    """Ask the program that comes with NVIDIA's driver."""
    if (program := find_program("nvidia-smi", search_path())) is None:
        return []
    command = [program, "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        said = subprocess.run(command, capture_output=True, timeout=20, check=False, creationflags=NO_CONSOLE)
    except (OSError, subprocess.SubprocessError):
        return []
    # A card that the driver no longer serves gives "[N/A]" or an error, and must not hide the others.
    rows = re.findall(r"^(.+), (\d+)[.\d]*, (\d+\.\d+)\s*$", said.stdout.decode(errors="replace"), re.MULTILINE)
    return [Card(name, int(driver), float(capability)) for name, driver, capability in rows]


def recommend(cards: list[Card]) -> tuple[Build, str]:
    """Give the build for these cards, and the reason for it."""
    known = builds()
    if not cards:
        return known["cpu"], "No NVIDIA GPU with a recent driver was found, so Preread will use the CPU."
    card = max(cards, key=lambda each: each.capability)
    found = f"Found {card.name}, with driver {card.driver} and compute capability {card.capability}."
    if serving := [each for each in known.values() if each.serves(card)]:
        build = max(serving, key=lambda each: sum(map(each.serves, cards)))  # the first of those that serve the most
        unserved = [other.name for other in cards if not build.serves(other)]
        return build, found + (f" This engine does not serve {', '.join(unserved)}." if unserved else "")
    drivers = [b.least_driver for b in known.values() if b.serves(Card("", b.least_driver, card.capability))]
    cause = f"It needs driver {min(drivers)} or later" if drivers else "That card is too old"
    return known["cpu"], f"{found} {cause}, so Preread will use the CPU."
