"""`preread add`."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from preread.answering.events import Added, Event, Refused
from preread.answering.forecast import forecast, unread_spans
from preread.answering.importing import add_files
from preread.answering.planning import Plan
from preread.answering.prereading import preread
from preread.answering.session import Session
from preread.cli.console import Console
from preread.cli.model_options import open_profile
from preread.cli.opening import open_library
from preread.documents.parser import Parser
from preread.library.collections import Collection
from preread.library.documents import Document
from preread.library.library import Library
from preread.units import format_bytes, format_count


@dataclass
class Imported:
    documents: list[Document] = field(default_factory=list)
    failed: list[Refused] = field(default_factory=list)

    def note(self, event: Event) -> None:
        if isinstance(event, Added) and all(event.document.id != known.id for known in self.documents):
            self.documents.append(event.document)
        elif isinstance(event, Refused):
            self.failed.append(event)


def import_paths(
    console: Console,
    library: Library,
    collection: Collection,
    paths: list[Path],
    password: str | None,
    replacing: Sequence[Document] = (),
) -> Imported:
    imported = Imported()
    with Parser() as parser:
        console.follow(add_files(library, parser, collection.id, paths, password, replacing), imported.note)
    return imported


def announce(console: Console, session: Session, plans: Sequence[Plan], lead: str) -> None:
    """The plan before the work, where there are several volumes."""
    volumes, library = [volume for plan in plans for volume in plan.volumes], session.library
    spans = unread_spans(volumes, library.segments.read_excerpts(plans[0].collection, session.fingerprint))
    if spans and len(volumes) > 1:
        console.notice(f"{lead}: {forecast(session.profile, library.settings, spans)}.")


def run(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as library:
        profile = open_profile(arguments, console, library, with_weights=True)
        existing = library.collections.find(arguments.collection)
        collection = existing or library.collections.ensure(arguments.collection)
        for folder in (path for path in arguments.paths if arguments.watch and path.is_dir()):
            library.watches.add(collection.id, folder)
        imported = import_paths(console, library, collection, arguments.paths, arguments.password)
        session, prefilled = Session(library, profile), 0
        if imported.documents:
            library.collections.detach(collection)
            library.collections.set_paused(collection.id, arguments.lazy)
            plan = session.plan(collection.id)
            announce(console, session, [plan], "Left to read as questions need it" if arguments.lazy else "To read")
            prefilled = 0 if arguments.lazy else console.follow(preread(session, plan))
        sizes = session.planner(collection.id).whole().sizes
        if existing is None:
            library.collections.discard_if_empty(collection)
        size = library.segments.disk_bytes(collection.id, session.fingerprint)
    lines = [f"{document.name}: {format_count(document.page_count, document.unit)}" for document in imported.documents]
    volumes = f" in {len(sizes):,} volumes" if len(sizes) > 1 else ""
    summary = (
        f'"{collection.name}" holds {sum(sizes):,} tokens{volumes}; {prefilled:,} were read now. '
        f"Its cache is {format_bytes(size)}."
    )
    console.result(
        {
            "collection": collection.name,
            "documents": [{"file": d.name, "pages": d.page_count, "warnings": d.warnings} for d in imported.documents],
            "failed": [{"file": refused.name, "reason": refused.reason} for refused in imported.failed],
            "tokens": sum(sizes),
            "volumes": len(sizes),
            "prefilled_tokens": prefilled,
            "cache_bytes": size,
        },
        "\n".join([*lines, summary]) if lines else "Nothing was added.",
    )
    return 1 if imported.failed else 0
