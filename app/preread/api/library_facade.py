"""This part of the facade needs no model, so its commands start without waiting for a model's libraries."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from preread.api.results import (
    ChatInfo,
    CollectionInfo,
    Export,
    FailedFile,
    RemoveResult,
    RereadResult,
    answer_of,
    info_of,
)
from preread.documents.parser import Parser
from preread.errors import IsCancelled, PrereadError, never
from preread.events import Notice, Work
from preread.export.markers import chat_markdown
from preread.importing.recovering import needs_recovering, recover_documents
from preread.importing.rereading import parse_again, take_texts
from preread.library.chats import Turn
from preread.library.collections import Collection
from preread.library.database import DamagedDatabase
from preread.library.documents import Document
from preread.library.finding import find_document
from preread.library.library import Library
from preread.library.rereading import Rereading
from preread.library.watches import stored_path
from preread.unicode import well_formed


class LibraryFacade:
    """It belongs to the thread that opened it. Only a process's first one mends damage and sweeps up."""

    def __init__(self, data_dir: Path, is_cancelled: IsCancelled = never, is_first: bool = True) -> None:
        self.library, self._is_cancelled = Library(data_dir, is_first, is_cancelled), is_cancelled

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.library.close()

    def start(self) -> Work[None]:
        """Name any damage that opening has found, and make it good."""
        yield from map(Notice, self.library.notices)
        yield from self.recover()

    def needs_recovering(self) -> bool:
        return needs_recovering(self.library)

    def recover(self) -> Work[None]:
        if self.needs_recovering():
            with Parser(self._is_cancelled) as parser:
                yield from recover_documents(self.library, parser)

    def keep_snapshot(self) -> Work[None]:
        """Take one if it is due. Damage is only named, since the work before has been done."""
        try:
            notice = self.library.keep_snapshot()
        except DamagedDatabase as error:
            notice = str(error)
        if notice:
            yield Notice(notice)

    def collections(self) -> list[CollectionInfo]:
        return [self._info(collection) for collection in self.library.collections.all()]

    def collection(self, name: str) -> CollectionInfo:
        return self._info(self.library.collections.named(name))

    def _info(self, collection: Collection) -> CollectionInfo:
        library = self.library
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
        library, removed, quoting = self.library, [], []
        collection = library.collections.named(name)
        warnings = library.sent.out_of_reach(collection.id)
        if chat is not None:
            library.remove_chat(library.chats.get(collection.id, chat).id)
        elif file is None:
            removed = library.documents.of(collection.id)
            library.remove_collection(collection)
        elif stored_path(Path(file)) in map(stored_path, library.watches.of(collection.id)):
            library.watches.remove(collection.id, Path(file))
            warnings = []
        else:
            removed = [document := find_document(collection, library.documents.of(collection.id), file)]
            quoting = [each.id for each in library.quoting_chats(document)]
            takes_chats = bool(quoting and with_chats(document.name, len(quoting)))
            library.remove_document(document, takes_chats)
            quoting = [] if takes_chats else quoting
        library.purge()
        return RemoveResult(collection.name, [document.name for document in removed], quoting, warnings)

    def parse_again(self, documents: Sequence[Document], password: str | None, encoding: str | None) -> Work[Rereading]:
        with Parser(self._is_cancelled) as parser:
            return (yield from parse_again(self.library, parser, documents, password, encoding))

    def take_texts(self, rereading: Rereading) -> Work[None]:
        return take_texts(self.library, rereading)

    def reread(
        self,
        name: str,
        files: Sequence[str],
        password: str | None,
        encoding: str | None,
        dry_run: bool,
        agree: Callable[[], object] = lambda: None,
    ) -> Work[RereadResult]:
        """Read these documents again, or else those of an older reader. `agree` may raise once the cost is said."""
        if encoding and not files:
            raise PrereadError("Name the documents that are in this encoding.")
        collection = self.library.collections.named(name)
        documents = self.library.documents.of(collection.id)
        named = list(dict.fromkeys(find_document(collection, documents, file) for file in files))
        found = yield from self.parse_again(named or [d for d in documents if d.has_older_reader], password, encoding)
        yield from map(Notice, [*map(str, found.failed), *([found.cost] if found.texts else [])])
        if not dry_run:
            if found.seconds:
                agree()
            yield from self.take_texts(found)
        return RereadResult(
            collection=collection.name,
            changed=[document.name for document in found.changed],
            unchanged=[document.name for document in found.texts if document not in found.changed],
            failed=[FailedFile(failure.document.name, failure.reason) for failure in found.failed],
            seconds=found.seconds,
        )

    def export(self, name: str, chat: str | None) -> tuple[Export, list[Turn]]:
        """Give a chat, by default the latest, and its turns to write a file from."""
        library = self.library
        collection = library.collections.named(name)
        chats = library.chats.of(collection.id) if chat is None else [library.chats.get(collection.id, chat)]
        if not chats:
            raise PrereadError(f'"{collection.name}" has no chats yet.')
        turns = library.chats.turns(chats[0].id)
        answers = [answer_of(turn, chats[0].id) for turn in turns]
        markdown = chat_markdown(collection.name, turns)
        return Export(collection.name, chats[0].id, answers, output=None, markdown=markdown), turns
