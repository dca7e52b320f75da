"""`preread storage` shows, limits, clears and moves the caches."""

import argparse
from pathlib import Path

from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.library.database import Unwritable
from preread.unicode import well_formed
from preread.units import format_bytes, parse_bytes


def run(arguments: argparse.Namespace, console: Console) -> int:
    try:
        return _run(arguments, console)
    except Unwritable:
        if arguments.action != "clear":
            raise
        return _run(arguments, console)  # the files are gone, so a library that lacked room for its upgrade has it now


def _run(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as facade:
        storage, value = facade.library.storage, arguments.value
        before, unprepared = storage.used_bytes(), 0
        if arguments.action == "clear":
            storage.clear(None if value is None else facade.library.collections.named(value).id)
        elif arguments.action == "clear-prepared":
            unprepared = storage.clear_prepared()
        elif arguments.action == "limit":
            storage.set_limit(None if value == "auto" else parse_bytes(value))
        elif arguments.action == "move":
            console.follow(storage.move(None if value == "home" else Path(value)))
        usage, used, limit, free = storage.usage(), storage.used_bytes(), storage.limit(), storage.free_bytes()
        folder, prepared = well_formed(str(storage.folder)), storage.prepared_bytes()
    lines = [f"{each.collection_name}: {format_bytes(each.bytes)} ({each.model})" for each in usage]
    lines += [f"Deleted {format_bytes(before - used)} of caches."] if used < before else []
    lines += [f"{format_bytes(used)} of at most {format_bytes(limit)} in {folder}, where {format_bytes(free)} is free."]
    lines += [f"Deleted {format_bytes(unprepared)} of prepared weights."] if unprepared else []
    lines += [f"The models' prepared weights take another {format_bytes(prepared)}."] if prepared else []
    console.result(
        {
            "folder": folder,
            "used_bytes": used,
            "limit_bytes": limit,
            "free_bytes": free,
            "freed_bytes": max(0, before - used) + unprepared,
            "prepared_bytes": prepared,
            "caches": [{"collection": u.collection_name, "model": u.model, "bytes": u.bytes} for u in usage],
        },
        "\n".join(lines),
    )
    return 0
