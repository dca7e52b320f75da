"""A library's contents are listed, removed and exported by the names that a user knows. No model is needed."""

from collections.abc import Callable
from pathlib import Path

from preread.api.results import ChatInfo, CollectionInfo, Export, RemoveResult, answer_of, info_of
from preread.errors import PrereadError
from preread.export.markers import chat_markdown
from preread.library.collections import Collection
from preread.library.finding import find_document
from preread.library.library import Library
from preread.library.watches import stored_path
from preread.unicode import well_formed


class Contents:
    def __init__(self, library: Library) -> None:
        self._library = library

    def collections(self) -> list[CollectionInfo]:
        return [self._info(collection) for collection in self._library.collections.all()]

    def collection(self, name: str) -> CollectionInfo:
        return self._info(self._library.collections.named(name))

    def _info(self, collection: Collection) -> CollectionInfo:
        library = self._library
        return CollectionInfo(
            name=collection.name,
            documents=[info_of(document) for document in library.documents.of(collection.id)],
            chats=[ChatInfo(chat.id, chat.title, chat.turn_count) for chat in library.chats.of(collection.id)],
            watched=[well_formed(str(folder)) for folder in library.watches.of(collection.id)],
            cache_bytes=library.segments.disk_bytes(collection.id),
        )

    def remove(
        self, name: str, file: str | None, chat: str | None, with_chats: Callable[[str, int], bool | None]
    ) -> RemoveResult:
        """Remove a chat, a watched folder's watch, a document or else the collection.

        `with_chats` is told a document's name and how many chats quote it, if any, and says whether they go too.
        """
        library, removed, quoting = self._library, [], []
        collection = library.collections.named(name)
        if chat is not None:
            library.remove_chat(library.chats.get(collection.id, chat).id)
        elif file is None:
            removed = library.documents.of(collection.id)
            library.remove_collection(collection)
        elif stored_path(Path(file)) in map(stored_path, library.watches.of(collection.id)):
            library.watches.remove(collection.id, Path(file))
        else:
            removed = [document := find_document(collection, library.documents.of(collection.id), file)]
            quoting = [each.id for each in library.quoting_chats(document)]
            takes_chats = bool(quoting and with_chats(document.name, len(quoting)))
            library.remove_document(document, takes_chats)
            quoting = [] if takes_chats else quoting
        library.purge()
        return RemoveResult(collection.name, [document.name for document in removed], quoting)

    def export(self, name: str, chat: str | None) -> Export:
        """Give a chat, by default the latest. No file is written yet."""
        library = self._library
        collection = library.collections.named(name)
        chats = library.chats.of(collection.id) if chat is None else [library.chats.get(collection.id, chat)]
        if not chats:
            raise PrereadError(f'"{collection.name}" has no chats yet.')
        turns = library.chats.turns(chats[0].id)
        answers = [answer_of(turn, chats[0].id) for turn in turns]
        return Export(
            collection.name, chats[0].id, answers, output=None, markdown=chat_markdown(collection.name, turns)
        )
