"""Opening the library for a command."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from preread.cli.console import Console
from preread.library.library import Library
from preread.library.recovery import waiting


@contextmanager
def open_library(arguments: argparse.Namespace, console: Console) -> Iterator[Library]:
    """What a damaged database has cost is said, and made good, before the command goes on."""
    with Library(arguments.data_dir) as library:
        for notice in library.notices:
            console.notice(notice)
        if waiting(library.directory):
            from preread.answering.recovering import add_recovered
            from preread.documents.parser import Parser

            with Parser() as parser:
                console.follow(add_recovered(library, parser))
        yield library
