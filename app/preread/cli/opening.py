"""Opening the library for a command."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from preread.answering.recovering import needs_recovering, recover_documents
from preread.cli.console import Console
from preread.documents.parser import Parser
from preread.errors import PrereadError
from preread.library.database import DamagedDatabase
from preread.library.library import Library, default_data_dir


@contextmanager
def open_library(arguments: argparse.Namespace, console: Console) -> Iterator[Library]:
    """Damage is named and made good before the command goes on, and what it has changed goes into the snapshot."""
    with Library(arguments.data_dir or default_data_dir()) as library:
        for notice in library.notices:
            console.notice(notice)
        recover(console, library)
        try:
            yield library
        except DamagedDatabase:
            raise
        except (PrereadError, OSError):
            _keep_snapshot(console, library)
            raise
        _keep_snapshot(console, library)


def recover(console: Console, library: Library) -> None:
    if needs_recovering(library):
        with Parser() as parser:
            console.follow(recover_documents(library, parser))


def _keep_snapshot(console: Console, library: Library) -> None:
    try:
        if notice := library.keep_snapshot():
            console.notice(notice)
    except DamagedDatabase as error:  # the command itself has done its work
        console.notice(str(error))
