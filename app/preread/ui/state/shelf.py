"""The shelf knows the collections and which is open. It names, ticks, moves and removes what they hold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from preread.documents.formats import named_format
from preread.library.chats import Chat
from preread.library.collections import DEFAULT_INSTRUCTIONS, Collection
from preread.library.documents import Document
from preread.library.library import Library
from preread.mcp.configuration import client_configuration
from preread.ui.state.model_control import ModelControl
from preread.ui.state.prefills import Prefills
from preread.ui.state.removals import Removal, Removals
from preread.ui.state.worker import Worker


class Shelf(QObject):
    contents_changed = Signal()  # collections or documents
    chats_changed = Signal()  # by another process, or with a document
    selected = Signal()
    removing = Signal(int)  # from this collection: before a document's file may go
    progressed = Signal()  # `parsing`, or anything of `prefills`
    noticed = Signal(str)
    failed = Signal(str)
    erasing = Signal(int)  # this collection

    def __init__(self, library: Library, model: ModelControl, parent: QObject) -> None:
        super().__init__(parent)
        self._library, self.model = library, model
        self.parser = Worker(library.folder, self)  # a queue of its own, so a drop during a prefill shows at once
        self.prefills, self.removals = Prefills(library, model, self.parser, self), Removals(library, self)
        ids = [collection.id for collection in library.collections.all()]
        last = library.settings.get("collection")
        self.current_id: int | None = last if last in ids else next(iter(ids), None)
        self.prefills.changed.connect(self.progressed)
        for signal in (self.contents_changed, self.chats_changed):
            self.removals.changed.connect(signal)
        for part in (self.prefills, self.removals):
            part.failed.connect(self.failed)

    @property
    def collections(self) -> list[Collection]:
        return [each for each in self._library.collections.all() if not self.removals.hides(Collection, each.id)]

    @property
    def current(self) -> Collection | None:
        return next((found for found in self.collections if found.id == self.current_id), None)

    @property
    def documents(self) -> list[Document]:
        return self.documents_of(self.current_id or 0)

    def documents_of(self, collection_id: int) -> list[Document]:
        documents, removals = self._library.documents.of(collection_id), self.removals
        return [each for each in documents if not removals.hides(Document, each.id)] if removals.is_busy else documents

    @property
    def needs_consent(self) -> bool:
        return bool(self.documents) and self.prefills.needs_consent(self.current_id or 0)

    @property
    def is_answerable(self) -> bool:
        return self.model.has_model and bool(self.documents) and not self.needs_consent

    def consent(self, collection_id: int, url: str) -> None:
        self.prefills.consent(collection_id, url)
        self.contents_changed.emit()

    def with_servers_note(self, question: str, collection_id: int) -> str:
        """Add to a question before a removal what that cannot reach."""
        return "\n\n".join([question, *self._library.sent.out_of_reach(collection_id)])

    def client_configuration(self, collection: Collection) -> str:
        return client_configuration(self._library.folder, collection.name)

    def watched(self, collection_id: int) -> list[Path]:
        return self._library.watches.of(collection_id)

    def unused_name(self, name: str) -> str:
        return self._library.collections.unused_name(name)

    def servers_of(self, collection_id: int) -> list[str]:
        return self._library.sent.servers(collection_id)

    def seconds_behind(self, document: Document) -> float:
        """Give how long it took to read the document, and those that were read behind it."""
        return self._library.segments.seconds_from([document])

    def quoting_chats(self, document: Document) -> int:
        return len(self._library.quoting_chats(document))

    def set_instructions(self, collection: Collection, text: str) -> None:
        self._library.collections.set_instructions(collection, None if text.strip() == DEFAULT_INSTRUCTIONS else text)

    @property
    def ticked(self) -> frozenset[int] | None:
        """Give the documents to ask, or None for all. A single document has no tick to take away."""
        documents = self.documents
        ticked = frozenset(document.id for document in documents if document.ticked)
        return None if len(documents) in (1, len(ticked)) else ticked

    @property
    def in_reach(self) -> frozenset[int]:
        """Give the documents to search, without one whose removal can still be undone."""
        return frozenset(each.id for each in self.documents) if (ticked := self.ticked) is None else ticked

    def tick(self, documents: Sequence[Document], ticked: bool) -> None:
        self._library.documents.tick(documents, ticked)
        self.contents_changed.emit()

    def select(self, collection_id: int | None) -> None:
        if collection_id == self.current_id:
            return
        if self.current_id is not None and not self.prefills.unsaved(self.current_id):
            self.prefills.stop(self.current_id)  # it was only being restored, and is not wanted now
        self.current_id = collection_id
        self._library.settings.set("collection", collection_id)
        self.selected.emit()
        if collection_id is not None:
            self.prefills.plan_and_prefill(collection_id)

    def create_collection(self, name: str) -> Collection:
        self.removals.free_name(name)
        collection = self._library.collections.create(name)
        self.contents_changed.emit()
        self.select(collection.id)
        return collection

    def rename(self, item: Collection | Document, name: str) -> None:
        self.removals.free_name(name)
        if isinstance(item, Collection):
            self._library.collections.rename(item, name)
        else:
            self._library.documents.rename(item, name)
        self.contents_changed.emit()

    def remove(self, item: Collection | Document, with_chats: bool = False) -> None:
        removal = self._removal(item) if isinstance(item, Collection) else self._removal_from(item, with_chats)
        self._hold(item.id if isinstance(item, Collection) else item.collection)
        self.removals.offer(removal)
        if self.current is None:
            self._select_first()

    def _hold(self, collection_id: int) -> None:
        self.removing.emit(collection_id)
        self.prefills.hold(collection_id)

    def _go_on(self, collection_id: int) -> None:
        self.prefills.release(collection_id)
        self.purge()

    def _removal(self, collection: Collection) -> Removal:
        def stop_work() -> None:
            self.prefills.forget(collection.id)
            self.erasing.emit(collection.id)

        def undone() -> None:
            self.select(collection.id)
            self.prefills.release(collection.id)

        return Removal(
            text=self.tr("“{}” was removed.").format(collection.name),
            hidden=frozenset([(Collection, collection.id)]),
            erase=lambda library: library.remove_collection(collection),
            name=collection.name,
            before=stop_work,
            after=lambda: self._go_on(collection.id),
            undone=undone,
        )

    def _removal_from(self, document: Document, with_chats: bool) -> Removal:
        chats = self._library.quoting_chats(document) if with_chats else []
        return Removal(
            text=self.tr("“{}” was removed.").format(document.name),
            hidden=frozenset([(Document, document.id), *((Chat, chat.id) for chat in chats)]),
            erase=lambda library: library.remove_document(document, with_chats),
            name=document.name,
            before=lambda: self.prefills.forget(document.collection),
            after=lambda: self._go_on(document.collection),
            undone=lambda: self.prefills.release(document.collection),
        )

    def move(self, document: Document, target: Collection | None) -> None:
        """Without a target, a collection is made for it."""

        def erase(library: Library) -> None:
            if library.documents.with_content(document.collection, document.digest):  # a second call finds it gone
                library.move_document(document, to)

        to = target or self._library.collections.create(self.unused_name(without_ending(document.name)))
        self._hold(document.collection)
        self.prefills.forget(to.id)
        self.removals.carry_out(replace(self._removal_from(document, with_chats=False), erase=erase))

    def purge(self) -> None:
        self.in_background(Library.purge)

    def in_background(self, work: Callable[[Library], object]) -> None:
        self.parser.submit(
            lambda facade: work(facade.library), lambda end: self.failed.emit(end.error) if end.error else None
        )

    def _select_first(self) -> None:
        self.select(next((other.id for other in self.collections), None))


def without_ending(name: str) -> str:
    return name.rpartition(".")[0] if named_format(Path(name)) else name
