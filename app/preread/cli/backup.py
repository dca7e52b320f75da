"""`preread backup` and `preread restore`."""

import argparse

from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.library.backup import back_up, restore, restored_notice
from preread.unicode import well_formed
from preread.units import format_bytes, format_count


def run_backup(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as library:
        count = console.follow(back_up(library, arguments.file))
    name, size = well_formed(str(arguments.file)), arguments.file.stat().st_size
    console.result(
        {"output": name, "documents": count, "bytes": size},
        f"Backed up {format_count(count, 'document')}, with the chats, to {name} ({format_bytes(size)}).",
    )
    return 0


def run_restore(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as library:
        restored, present = console.follow(restore(library, arguments.file))
    console.result({"restored": restored, "already_there": present}, restored_notice(restored, present))
    return 0
