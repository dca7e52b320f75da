"""`preread reread` parses stored documents again with today's reader."""

import argparse

from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.errors import PrereadError
from preread.units import format_count


def run(arguments: argparse.Namespace, console: Console) -> int:
    def agree() -> None:
        if console.confirm("Go on?") is False:
            raise PrereadError("Nothing was changed.")

    with open_library(arguments, console) as facade:
        given = arguments.collection, arguments.files, arguments.password, arguments.encoding
        done = console.follow(facade.reread(*given, dry_run=arguments.dry_run, agree=agree))
    count = format_count(len(done.changed) + len(done.unchanged), "document")
    if not (done.changed or done.unchanged or done.failed):
        text = f'No document of "{done.collection}" was read by an older version. Name one to read it again anyway.'
    elif arguments.dry_run:
        text = f"Nothing was changed. Of {count}, {len(done.changed):,} would get another text."
    else:
        text = f"Read {count} again; {len(done.changed):,} got another text."
    console.result(done, text)
    return 1 if done.failed else 0
