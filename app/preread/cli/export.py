"""`preread export`."""

import argparse

from preread.answering.markers import chat_markdown
from preread.cli.answers import turn_as_json
from preread.cli.console import Console
from preread.cli.opening import open_library
from preread.errors import PrereadError
from preread.ui.export import export_chat, format_of


def run(arguments: argparse.Namespace, console: Console) -> int:
    with open_library(arguments, console) as library:
        collection = library.collections.named(arguments.collection)
        chats = (
            [library.chats.get(collection.id, arguments.chat)] if arguments.chat else library.chats.of(collection.id)
        )
        if not chats:
            raise PrereadError(f'"{collection.name}" has no chats yet.')
        turns = library.chats.turns(chats[0].id)
    result = {"collection": collection.name, "chat": chats[0].id, "turns": [turn_as_json(turn) for turn in turns]}
    if (path := arguments.output) is None:
        console.result(result, chat_markdown(collection.name, turns).rstrip())
    else:
        export_chat(path, arguments.format or format_of(path), collection.name, turns)
        console.result(result | {"output": str(path)}, f"Exported the chat {chats[0].id} to {path}.")
    return 0
