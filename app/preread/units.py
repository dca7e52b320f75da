"""Sizes, times, counts and names are put in a user's words."""

import re
from collections.abc import Sequence

from preread.errors import PrereadError

# Below so many seconds, a wait is rounded to so many.
_WAIT_STEPS = (5, 1), (20, 5), (60, 10), (600, 60), (3600, 300), (4 * 3600, 1800), (float("inf"), 3600)


def format_bytes(size: float) -> str:
    if size < 1024:
        return f"{size:.0f} B"
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        size /= 1024
        if size < 1024 or unit == "TiB":
            break
    digits = f"{size:.0f}" if size >= 100 else f"{size:.1f}".removesuffix(".0")
    return f"{digits} {unit}"


def parse_bytes(text: str) -> int:
    """Take both 20GB and 20GiB for 20 x 1024^3, as sizes are shown."""
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])I?B?|B)", text.strip().upper())):
        raise PrereadError(f'"{text}" is not a size. Give one with its unit, such as 500MB or 20GB.')
    return round(float(match[1]) * (1 << 10 * " KMGT".index(match[2] or " ")))


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds:.2f} s"
    if seconds < 10:
        return f"{seconds:.1f} s"
    whole = round(seconds)
    if whole < 90:
        return f"{whole} s"
    if whole < 600:
        return f"{whole // 60} min {whole % 60} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def format_wait(seconds: float) -> str:
    """Round a guess as a person would say it."""
    step = next(step for below, step in _WAIT_STEPS if seconds < below)
    hours, rest = divmod(step * max(1, round(seconds / step)), 3600)
    parts = (hours, "h"), (rest // 60, "min"), (rest % 60, "s")
    return "about " + " ".join(f"{count} {unit}" for count, unit in parts if count)


def round_down(count: float) -> int:
    """Keep two figures of an estimate, and never promise more than it."""
    step = 10 ** max(0, len(str(int(count))) - 2)
    return int(count // step * step)


def short_name(model: str) -> str:
    return model.replace("\\", "/").rstrip("/").rpartition("/")[2]


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_names(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def format_ranges(numbers: Sequence[int]) -> str:
    """Write rising numbers with their runs joined: 1, 3-5."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
