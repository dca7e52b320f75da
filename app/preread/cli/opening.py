"""A command opens the facade with its own options."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from preread.api.facade import Facade
from preread.cli.console import Console
from preread.errors import PrereadError
from preread.library.database import DamagedDatabase
from preread.library.library import default_data_dir
from preread.models.placement import Options


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Options)}
    return {name: value for name, value in given.items() if value is not None}


@contextmanager
def open_facade(arguments: argparse.Namespace, console: Console) -> Iterator[Facade]:
    """Name and mend damage before the command goes on, and put what the command has changed into the snapshot."""
    with Facade(arguments.data_dir or default_data_dir(), overrides=given_options(arguments)) as facade:
        console.follow(facade.start())
        try:
            yield facade
        except DamagedDatabase:
            raise
        except (PrereadError, OSError):
            console.follow(facade.keep_snapshot())
            raise
        console.follow(facade.keep_snapshot())
