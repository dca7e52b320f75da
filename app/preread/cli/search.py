"""`preread search` lists a collection's best passages for a query, without the language model."""

import argparse

from preread.cli.console import Console
from preread.cli.opening import open_facade
from preread.export.markers import place


def run(arguments: argparse.Namespace, console: Console) -> int:
    with open_facade(arguments, console) as facade:
        given = arguments.query, arguments.limit, arguments.only, arguments.password, arguments.wait
        found = console.follow(facade.search_named(arguments.collection, *given))
    lines = [f"{place(hit)}\n  {' '.join(hit.quote.split())}" for hit in found.hits]
    console.result(found, "\n".join(lines) or "Nothing was found.")
    return 0
