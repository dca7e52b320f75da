"""The collections as the window sees them: importing files, counting their tokens and having them read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from preread.answering.events import Added, Measured, Notice, Parsing, Prepared, Reading, Refused, Work
from preread.answering.importing import add_files
from preread.answering.session import Session
from preread.answering.volume import count_tokens
from preread.answering.watching import new_or_changed
from preread.documents.discovery import display_name
from preread.documents.formats import named_format
from preread.documents.parser import Parser
from preread.library.collections import Collection
from preread.library.documents import Document
from preread.library.library import Library
from preread.ui.model_control import ModelControl, State
from preread.ui.worker import Ending, Job, Worker

WATCH_MS = 5000


class Workspace(QObject):
    contents_changed = Signal()  # collections or documents
    selected = Signal()
    removing = Signal()  # before a document's file may go
    progressed = Signal()  # `parsing`, `reading`, `tokens`, `measured` or what is read
    noticed = Signal(str)
    failed = Signal(str)
    password_needed = Signal(int, object)  # the collection and the refusal

    def __init__(self, library: Library, model: ModelControl, parent: QObject) -> None:
        super().__init__(parent)
        self.library, self.model = library, model
        self.parser = Worker(library.folder, self)  # a queue of its own, so a drop during a prefill shows at once
        self.parsing: Parsing | None = None
        self.reading: Reading | None = None
        self.tokens: dict[int, int] = {}  # by collection, once counted
        self.paused: set[int] = set()
        self._prepared: Prepared | None = None
        self._imports: dict[Job, int] = {}
        self._readings: dict[Job, int] = {}
        ids = [collection.id for collection in library.collections.all()]
        last = library.settings.get("collection")
        self.current_id: int | None = last if last in ids else next(iter(ids), None)
        model.model_opened.connect(self._model_opened)
        model.happened.connect(self._model_event)
        self.watch_timer = QTimer(self, interval=WATCH_MS)  # polling also works on network drives and in subfolders
        self.watch_timer.timeout.connect(self._look_at_folders)
        self.watch_timer.start()

    @property
    def current(self) -> Collection | None:
        return next((found for found in self.library.collections.all() if found.id == self.current_id), None)

    @property
    def documents(self) -> list[Document]:
        return [] if self.current_id is None else self.library.documents.of(self.current_id)

    @property
    def current_tokens(self) -> int:
        return self.tokens.get(self.current_id or 0, 0)

    @property
    def measured(self) -> Measured | None:
        """Only while it is of what the panel shows."""
        prepared = self._prepared
        if prepared is None or self.model.state is not State.READY:
            return None
        is_current = (prepared.collection, prepared.tokens) == (self.current_id, self.current_tokens)
        return prepared.measured if is_current else None

    def obstacle(self, collection_id: int) -> str | None:
        profile, tokens = self.model.profile, self.tokens.get(collection_id)
        return profile.obstacle(tokens) if profile is not None and tokens else None

    def read_documents(self) -> set[int]:
        return self.library.segments.read_documents(self.model.fingerprint)

    def is_queued(self, collection_id: int) -> bool:
        return collection_id in self._readings.values() or collection_id in self._imports.values()

    def select(self, collection_id: int | None) -> None:
        if collection_id == self.current_id:
            return
        if self.current_id is not None and self.read_documents().issuperset(d.id for d in self.documents):
            self._stop_reading(self.current_id)  # it was only being restored, and is not wanted now
        self.current_id = collection_id
        self.library.settings.set("collection", collection_id)
        self.selected.emit()
        if collection_id is not None:
            self._count_and_read(collection_id)

    def create_collection(self, name: str) -> Collection:
        collection = self.library.collections.create(name)
        self.contents_changed.emit()
        self.select(collection.id)
        return collection

    def rename(self, item: Collection | Document, name: str) -> None:
        if isinstance(item, Collection):
            self.library.collections.rename(item, name)
        else:
            self.library.documents.rename(item, name)
        self.contents_changed.emit()

    def remove(self, item: Collection | Document) -> None:
        collection_id = item.id if isinstance(item, Collection) else item.collection
        self.removing.emit()
        self._stop_reading(collection_id)
        self.tokens.pop(collection_id, None)
        if isinstance(item, Collection):
            for job in [job for job, target in self._imports.items() if target == item.id]:
                self.parser.cancel(job)
            self.library.remove_collection(item)
            if self.current_id == item.id:
                self.select(next((other.id for other in self.library.collections.all()), None))
        else:
            self.library.remove_document(item)
            self._count_and_read(collection_id)
        self.contents_changed.emit()

    def add_to_new_collection(self, paths: Sequence[Path]) -> None:
        """Named after what was dropped. Where a collection has that name already, they join it."""
        first = paths[0].absolute()
        name = display_name(first.parent if len(paths) > 1 else first)
        name = name.rpartition(".")[0] if named_format(Path(name)) else name
        collection = self.library.collections.find(name) or self.create_collection(name)
        self.select(collection.id)
        self.add(paths)

    def watch(self, folder: Path) -> None:
        """Add what it holds now, and from then on what is new or changed."""
        if self.current_id is None:
            self.create_collection(self.library.collections.unused_name(display_name(folder)))
        self.library.watches.add(self.current_id or 0, folder)
        self.contents_changed.emit()
        self.add([folder])

    def unwatch(self, folder: Path) -> None:
        self.library.watches.remove(self.current_id or 0, folder)
        self.contents_changed.emit()

    def _look_at_folders(self) -> None:
        target = self.current_id or 0

        def ended(ending: Ending) -> None:
            if ending.result and target == self.current_id and not self._imports:
                self.add(ending.result, target)

        if target not in self.paused and self.parser.is_idle() and self.library.watches.of(target):
            self.parser.submit(Job(lambda library: new_or_changed(library, target), ended))

    def add(self, paths: Sequence[Path], collection_id: int | None = None, password: str | None = None) -> None:
        target = self.current_id if collection_id is None else collection_id
        if target is None:
            self.add_to_new_collection(paths)
            return
        # Lack of memory refuses nothing here: the memory panel offers ways round it.
        profile = self.model.profile
        if profile is not None:
            profile = profile.with_options(replace(profile.options, ignore_estimate=True))

        def work(library: Library) -> Work[None]:
            library.collections.detach(library.collections.get(target))
            with Parser(self.parser.stop) as parser:
                yield from add_files(library, parser, target, paths, profile, password)

        def happened(event: object) -> None:
            if isinstance(event, Parsing):
                self.parsing = event
                self.progressed.emit()
            elif isinstance(event, Added):
                if event.replaced:
                    self.removing.emit()
                    self._stop_reading(target)
                self.contents_changed.emit()
            elif isinstance(event, Notice):
                self.noticed.emit(event.text)
            elif isinstance(event, Refused) and event.needs_password:
                self.password_needed.emit(target, event)
            elif isinstance(event, Refused):
                self.failed.emit(
                    self.tr("{name} was not added: {reason}.").format(name=event.name, reason=event.reason)
                )

        def ended(ending: Ending) -> None:
            del self._imports[job]
            self.parsing = None
            if ending.error is not None:
                self.failed.emit(ending.error)
            self._count_and_read(target)
            self.progressed.emit()

        self.paused.discard(target)
        job = self.parser.submit(Job(work, ended, happened))
        self._imports[job] = target

    def cancel(self) -> None:
        """Stop importing and reading. Finished segments stay saved."""
        self.paused.update(self._imports.values(), self._readings.values())
        self.paused.update([self.reading.collection] if self.reading is not None else [])
        if self._imports:
            self.noticed.emit(self.tr("Adding was cancelled. Files that are not in the list were not added."))
        for job in list(self._imports):
            self.parser.cancel(job)
        for job in list(self._readings):
            self.model.worker.cancel(job)

    def resume(self) -> None:
        if self.current_id is not None:
            self.paused.discard(self.current_id)
            self._count_and_read(self.current_id)

    def read_others_later(self, collection_id: int) -> None:
        """Move other collections' reading behind whatever the model's thread was last given."""
        self.paused.discard(collection_id)
        for other in dict.fromkeys(self._readings.values()):
            if other != collection_id:
                self._stop_reading(other)
                self._read(other)

    def reading_ended(self) -> None:
        self.reading = None
        self.progressed.emit()

    def _model_opened(self) -> None:
        self.tokens.clear()
        self._prepared = None
        if self.current_id is not None and self.documents:
            self._count_and_read(self.current_id)
        else:
            self.model.load()
        self.progressed.emit()

    def _model_event(self, event: object) -> None:
        if isinstance(event, Reading):
            self.reading = event
            self.progressed.emit()
        elif isinstance(event, Prepared):
            self._prepared = event
            self.reading_ended()

    def _count_and_read(self, collection_id: int) -> None:
        """The panel shows the cost before any prefill starts."""
        profile = self.model.profile
        if profile is None:
            return

        def ended(ending: Ending) -> None:
            if ending.error is not None:
                self.failed.emit(ending.error)
            elif ending.finished and profile is self.model.profile:
                self.tokens[collection_id] = ending.result
                self.progressed.emit()
                if ending.result and collection_id not in self.paused and not self.obstacle(collection_id):
                    self._read(collection_id)

        self.parser.submit(Job(lambda library: count_tokens(library, profile.prompter, collection_id), ended))

    def _read(self, collection_id: int) -> None:
        if any(target == collection_id and self.model.worker.is_waiting(job) for job, target in self._readings.items()):
            return

        def work(session: Session) -> Work[None]:
            if session.library.documents.of(collection_id):
                yield from session.prepare(session.plan(collection_id))

        def ended(ending: Ending) -> None:
            del self._readings[job]
            self.reading_ended()

        job = self.model.submit(work, ended)
        self._readings[job] = collection_id
        self.progressed.emit()

    def _stop_reading(self, collection_id: int) -> None:
        for job in [job for job, target in self._readings.items() if target == collection_id]:
            self.model.worker.cancel(job)
