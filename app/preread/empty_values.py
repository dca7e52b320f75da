"""An empty argument, as an unset shell variable leaves it, must not pass for an absent one or the current folder."""

import argparse
from pathlib import Path


def refuse_empty_values(parser: argparse.ArgumentParser) -> None:
    """Guard every argument without a type, and every path. One that may be empty says `type=str`."""
    parser.register("type", None, _filled)
    parser.register("type", Path, lambda given: Path(_filled(given)))


def _filled(given: str) -> str:
    if not given.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return given
