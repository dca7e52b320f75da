"""`preread add`."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

from preread.answering.events import Added, Event, Refused
from preread.answering.importing import add_files
from preread.answering.profile import Profile
from preread.answering.session import Session
from preread.answering.volume import count_tokens
from preread.cli.console import Console
from preread.cli.model_options import open_profile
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
    profile: Profile,
    collection: Collection,
    paths: list[Path],
    password: str | None,
) -> Imported:
    imported = Imported()
    with Parser() as parser:
        console.follow(add_files(library, parser, collection.id, paths, profile, password), imported.note)
    return imported


def run(arguments: argparse.Namespace, console: Console) -> int:
    with Library(arguments.data_dir) as library:
        profile = open_profile(arguments, console, library, with_weights=True)
        existing = library.collections.find(arguments.collection)
        collection = existing or library.collections.create(arguments.collection)
        for folder in (path for path in arguments.paths if arguments.watch and path.is_dir()):
            library.watches.add(collection.id, folder)
        imported = import_paths(console, library, profile, collection, arguments.paths, arguments.password)
        session, prefilled = Session(library, profile), 0
        if imported.documents:
            library.collections.detach(collection)
            prefilled = console.follow(session.prepare(session.plan(collection.id)))[1].prefilled_tokens
        elif existing is None and not library.watches.of(collection.id):
            library.remove_collection(collection)
        tokens = count_tokens(library, profile.prompter, collection.id)
        size = library.segments.disk_bytes(collection.id, session.fingerprint)
    lines = [f"{document.name}: {format_count(document.page_count, document.unit)}" for document in imported.documents]
    summary = (
        f'"{collection.name}" holds {tokens:,} tokens; {prefilled:,} were read now. Its cache is {format_bytes(size)}.'
    )
    console.result(
        {
            "collection": collection.name,
            "documents": [{"file": d.name, "pages": d.page_count, "warnings": d.warnings} for d in imported.documents],
            "failed": [{"file": refused.name, "reason": refused.reason} for refused in imported.failed],
            "tokens": tokens,
            "prefilled_tokens": prefilled,
            "cache_bytes": size,
        },
        "\n".join([*lines, summary]) if lines else "Nothing was added.",
    )
    return 1 if imported.failed else 0
