"""`preread list`, `remove` and `export` work on the library's contents."""

import argparse

from preread.api.results import CollectionInfo
from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.export.chat import export_turns
from preread.library.rereading import OLDER_READER
from preread.units import format_bytes, format_count


def run_list(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as facade:
        if arguments.collection is None:
            listed = facade.collections()
            console.result({"collections": listed}, "\n".join(map(_summary, listed)) or "There are no collections yet.")
            return 0
        found = facade.collection(arguments.collection)
    lines = [_summary(found)]
    for document in found.documents:
        lines += [f"  {document.file}: {format_count(document.pages, document.unit)}"]
        lines += [f"    {warning}" for warning in document.warnings]
        lines += [f"    {OLDER_READER} `preread reread` reads it again."] if document.older_reader else []
    lines += [f"  watching {folder}" for folder in found.watched]
    lines += [f"  chat {chat.id}: {' '.join(chat.title.split())[:80]}" for chat in found.chats]
    console.result(found, "\n".join(lines))
    return 0


def _summary(collection: CollectionInfo) -> str:
    counts = f"{format_count(len(collection.documents), 'document')}, {format_count(len(collection.chats), 'chat')}"
    return f"{collection.name}: {counts}, {format_bytes(collection.cache_bytes)} of cache"


def run_remove(arguments: argparse.Namespace, console: Console) -> int:
    def with_chats(name: str, count: int) -> bool | None:
        """Get the user's word, without which no chat is deleted."""
        if arguments.with_chats is not None:
            return bool(arguments.with_chats)
        return console.confirm(f"Words of {name} stand in {format_count(count, 'chat')}. Delete those too?")

    with open_library(arguments, console) as facade:
        done = facade.remove(arguments.collection, arguments.file, arguments.chat, with_chats)
    if arguments.chat is not None:
        text = f"Deleted the chat {arguments.chat}."
    elif arguments.file is None:
        text = f'Removed "{done.collection}", with its documents, chats and cache.'
    elif done.removed:
        text = f'Removed {done.removed[0]} from "{done.collection}".'
    else:
        text = f'"{done.collection}" no longer watches {arguments.file}. Its documents stay.'
    if chats := done.quoting_chats:
        console.notice(
            f"Words of {done.removed[0]} still stand in {format_count(len(chats), 'chat')}: {', '.join(chats)}. "
            "`preread remove COLLECTION --chat ID` deletes one."
        )
    for warning in done.warnings:
        console.notice(warning)
    console.result(done, text)
    return 0


def run_export(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as facade:
        export, kept = facade.export(arguments.collection, arguments.chat)
    turns = [{key: value for key, value in vars(turn).items() if key != "chat"} for turn in export.turns]
    result = {"collection": export.collection, "chat": export.chat, "turns": turns}
    if (path := arguments.output) is None:
        console.result(result, export.markdown.rstrip())
    else:
        export_turns(path, arguments.format, export.collection, kept)
        console.result(result | {"output": str(path)}, f"Exported the chat {export.chat} to {path}.")
    return 0
