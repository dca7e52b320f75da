"""A check's verdict is remembered, unless its failure may pass."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version

from preread.engine.memory import is_out_of_memory
from preread.engine.probes import Disagreement
from preread.errors import describe
from preread.models.prepared import short_hash
from preread.version import __version__

Verdicts = dict[str, str]
"""Each check's verdict is why it failed, or an empty string."""

_EDITION = 3  # of the checks and the paths


@cache
def _versions() -> list[str]:
    return [__version__, *map(version, ("torch", "transformers", "bitsandbytes"))]


def case_of(*facts: object) -> str:
    """Name what a verdict holds for."""
    return short_hash(facts, _EDITION, _versions())


def judged(verdicts: Verdicts, key: str, check: Callable[[], object]) -> tuple[str, bool]:
    """Give why the check fails, if it does, and whether that is for good.

    A wrong result is. Lack of memory never is, and any other failure is once it has come twice.
    """
    if key in verdicts:
        return verdicts[key], True
    once = f"{key}, once"
    try:
        check()
        verdicts[key] = ""
    except Exception as error:
        if is_out_of_memory(error):
            return "memory ran out", False
        if not isinstance(error, Disagreement) and once not in verdicts:
            verdicts[once] = describe(error)
            return verdicts[once], False
        verdicts[key] = describe(error)
    verdicts.pop(once, None)
    return verdicts[key], True


def step_down_notice(name: str, cause: str, is_for_good: bool) -> str:
    later = "" if is_for_good else " The next start tries again."
    return f"The {name} is not used, because its check failed ({cause}). A slower way stands in.{later}"
