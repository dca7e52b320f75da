"""`preread list` and `preread remove`."""

import argparse
from pathlib import Path
from typing import Any

from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.library.collections import Collection
from preread.library.documents import Document
from preread.library.finding import find_document
from preread.library.library import Library
from preread.library.watches import stored_path
from preread.unicode import well_formed
from preread.units import format_bytes, format_count


def run_list(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as library:
        if arguments.collection is None:
            listed = [_contents(library, collection) for collection in library.collections.all()]
            console.result({"collections": listed}, "\n".join(map(_summary, listed)) or "There are no collections yet.")
            return 0
        found = _contents(library, library.collections.named(arguments.collection))
    lines = [_summary(found)]
    for document in found["documents"]:
        lines += [f"  {document['file']}: {format_count(document['pages'], document['unit'])}"]
        lines += [f"    {warning}" for warning in document["warnings"]]
    lines += [f"  watching {folder}" for folder in found["watched"]]
    lines += [f"  chat {chat['id']}: {' '.join(chat['title'].split())[:80]}" for chat in found["chats"]]
    console.result(found, "\n".join(lines))
    return 0


def _contents(library: Library, collection: Collection) -> dict[str, Any]:
    documents, chats = library.documents.of(collection.id), library.chats.of(collection.id)
    return {
        "name": collection.name,
        "documents": [
            {"file": d.name, "pages": d.page_count, "unit": d.unit, "warnings": d.warnings} for d in documents
        ],
        "chats": [{"id": chat.id, "title": chat.title, "turns": chat.turn_count} for chat in chats],
        "watched": [well_formed(str(folder)) for folder in library.watches.of(collection.id)],
        "cache_bytes": library.segments.disk_bytes(collection.id),
    }


def _summary(contents: dict[str, Any]) -> str:
    counts = f"{format_count(len(contents['documents']), 'document')}, {format_count(len(contents['chats']), 'chat')}"
    return f"{contents['name']}: {counts}, {format_bytes(contents['cache_bytes'])} of cache"


def run_remove(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as library:
        collection = library.collections.named(arguments.collection)
        removed, kept = [], []
        if arguments.chat is not None:
            library.remove_chat(library.chats.get(collection.id, arguments.chat).id)
            text = f"Deleted the chat {arguments.chat}."
        elif arguments.file is None:
            removed = library.documents.of(collection.id)
            library.remove_collection(collection)
            text = f'Removed "{collection.name}", with its documents, chats and cache.'
        elif stored_path(Path(arguments.file)) in map(stored_path, library.watches.of(collection.id)):
            library.watches.remove(collection.id, Path(arguments.file))
            text = f'"{collection.name}" no longer watches {arguments.file}. Its documents stay.'
        else:
            removed = [find_document(collection, library.documents.of(collection.id), arguments.file)]
            kept = _remove_document(arguments, console, library, removed[0])
            text = f'Removed {removed[0].name} from "{collection.name}".'
        library.purge()
    names = [document.name for document in removed]
    console.result({"collection": collection.name, "removed": names, "quoting_chats": kept}, text)
    return 0


def _remove_document(
    arguments: argparse.Namespace, console: Console, library: Library, document: Document
) -> list[str]:
    """Gives the chats that still quote it. Without the user's word, none is deleted."""
    quoting = [chat.id for chat in library.quoting_chats(document)]
    chats = format_count(len(quoting), "chat")
    choice = arguments.with_chats
    if quoting and choice is None:
        choice = console.confirm(f"Words of {document.name} stand in {chats}. Delete those too?")
    library.remove_document(document, with_chats=bool(choice))
    if quoting and not choice:
        console.notice(
            f"Words of {document.name} still stand in {chats}: {', '.join(quoting)}. "
            "`preread remove COLLECTION --chat ID` deletes one."
        )
    return [] if choice else quoting
