"""`preread check` verifies the user's own sentences against a collection."""

import argparse

from preread.api.results import result_of
from preread.cli.console import Console
from preread.cli.lines import read_lines
from preread.cli.opening import open_facade
from preread.errors import PrereadError
from preread.export.markers import tally, with_sources


def run(arguments: argparse.Namespace, console: Console) -> int:
    texts = [arguments.text] if arguments.claims is None else read_lines(arguments.claims, "texts", console.notice)
    status = 0
    with open_facade(arguments, console) as facade:
        where = console.follow(facade.address(arguments.collection, arguments.only, arguments.password))
        for text in texts:
            try:
                checked = console.follow(facade.check(where.collection, text, where.only))
            except PrereadError as error:
                if arguments.claims is None:
                    raise
                status = 1
                console.error(f'"{text[:60]}": {error}')
                if console.as_json:  # the lines stay in step with the texts
                    console.result({"text": text, "error": str(error)}, "")
            else:
                console.result(result_of(checked), f"{with_sources(checked)}\n\n{tally(checked.evidence)}.\n")
    return status
