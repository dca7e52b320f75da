"""`preread [FILE...]` opens the window."""

import argparse

from preread.cli.console import Console
from preread.cli.opening import given_options
from preread.errors import PrereadError
from preread.library.library import default_data_dir
from preread.startup import has_display


def run(arguments: argparse.Namespace, console: Console) -> int:
    if not has_display():
        raise PrereadError("There is no display to open the window on. `preread --help` lists the commands.")
    from preread.ui.application import run_application  # the commands work where Qt is absent

    return run_application(arguments.data_dir or default_data_dir(), arguments.files, given_options(arguments))
