"""`preread backup` writes the library to one file, and `preread restore` adds such a file's collections."""

import argparse

from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.library.backups.restoring import restore
from preread.library.backups.writing import back_up
from preread.unicode import well_formed
from preread.units import format_bytes, format_count


def run_backup(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as facade:
        done = console.follow(back_up(facade.library, arguments.file))
    name, size = well_formed(str(done.path)), done.path.stat().st_size
    for problem in done.problems:
        console.error(problem)
    what = "what is sound" if done.problems else f"{format_count(done.documents, 'document')}, with the chats,"
    console.result(
        {"output": name, "documents": done.documents, "bytes": size, "damaged": done.damaged},
        f"Backed up {what} to {name} ({format_bytes(size)}).",
    )
    return 1 if done.problems else 0


def run_restore(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as facade:
        done = console.follow(restore(facade.library, arguments.file))
        console.follow(facade.recover())
    for problem in done.problems:
        console.error(problem)
    result = {"restored": done.collections, "already_there": done.present, "damaged": done.damaged}
    console.result(result, done.notice())
    return 1 if done.problems else 0
