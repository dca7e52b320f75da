"""The collections as the window sees them: which is open, and what is added to it or removed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from preread.answering.events import Added, Notice, Parsing, Refused, Work
from preread.answering.importing import add_files
from preread.answering.recovering import needs_recovering, recover_documents
from preread.answering.watching import new_or_changed
from preread.documents.discovery import display_name
from preread.documents.formats import named_format
from preread.documents.parser import Parser
from preread.errors import PrereadError
from preread.library.collections import Collection
from preread.library.copies import damaged_copy_notice
from preread.library.documents import Document
from preread.library.library import Library
from preread.ui.model_control import ModelControl
from preread.ui.readings import Readings
from preread.ui.worker import Ending, Job, Worker

WATCH_MS = 5000
LIBRARY_MS = 1000
SNAPSHOT_MS = 30_000
_LOCK_PATIENCE_S = 5  # the window stands still meanwhile
_IMPORT_REPAINT_MS = 150  # small files arrive faster than a long list can be shown


class Workspace(QObject):
    contents_changed = Signal()  # collections or documents
    chats_changed = Signal()  # by another process, or with a document
    selected = Signal()
    removing = Signal(int)  # from this collection: before a document's file may go
    progressed = Signal()  # `parsing`, or anything of `readings`
    noticed = Signal(str)
    failed = Signal(str)
    password_needed = Signal(int, object)  # the collection and the refusal

    def __init__(self, library: Library, model: ModelControl, parent: QObject) -> None:
        super().__init__(parent)
        self.library, self.model = library, model
        self.parser = Worker(library.folder, self)  # a queue of its own, so a drop during a prefill shows at once
        self.parsing: Parsing | None = None
        self.readings = Readings(library, model, self.parser, self)
        self._imports: dict[Job, int] = {}
        self._unwatched: set[int] = set()  # their import was cancelled, and a look at their folders would restart it
        self._repaint = QTimer(self, singleShot=True, interval=_IMPORT_REPAINT_MS)
        self._repaint.timeout.connect(self._show_import)
        ids = [collection.id for collection in library.collections.all()]
        last = library.settings.get("collection")
        self.current_id: int | None = last if last in ids else next(iter(ids), None)
        model.model_opened.connect(self._model_opened)
        self.readings.changed.connect(self.progressed)
        self.readings.failed.connect(self.failed)
        self.watch_timer = QTimer(self, interval=WATCH_MS)  # polling also works on network drives and in subfolders
        self.watch_timer.timeout.connect(self._look_at_folders)
        self.watch_timer.start()
        self._stamps = library.stamps()
        self.contents_changed.connect(self._note_contents)
        self._library_timer = QTimer(self, interval=LIBRARY_MS)
        self._library_timer.timeout.connect(self.look_at_library)
        self._library_timer.start()
        self._snapshot_problem: str | None = None
        self.snapshot_timer = QTimer(self, interval=SNAPSHOT_MS)
        self.snapshot_timer.timeout.connect(self._keep_snapshot)
        self.snapshot_timer.start()

    @property
    def current(self) -> Collection | None:
        return next((found for found in self.library.collections.all() if found.id == self.current_id), None)

    @property
    def documents(self) -> list[Document]:
        return [] if self.current_id is None else self.library.documents.of(self.current_id)

    @property
    def ticked(self) -> frozenset[int] | None:
        """The documents to ask; None is all. A single document has no tick to take away."""
        documents = self.documents
        ticked = frozenset(document.id for document in documents if document.ticked)
        return None if len(documents) in (1, len(ticked)) else ticked

    def tick(self, documents: Sequence[Document], ticked: bool) -> None:
        self.library.documents.tick(documents, ticked)
        self.contents_changed.emit()

    def is_queued(self, collection_id: int) -> bool:
        return self.readings.is_queued(collection_id) or collection_id in self._imports.values()

    def select(self, collection_id: int | None) -> None:
        if collection_id == self.current_id:
            return
        if self.current_id is not None and not self.readings.unread(self.current_id):
            self.readings.stop(self.current_id)  # it was only being restored, and is not wanted now
        self.current_id = collection_id
        self.library.settings.set("collection", collection_id)
        self.selected.emit()
        if collection_id is not None:
            self.readings.plan_and_read(collection_id)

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

    def remove(self, item: Collection | Document, with_chats: bool = False) -> None:
        try:
            with self.library.directory.writing(_LOCK_PATIENCE_S):
                self._remove(item, with_chats)
        except PrereadError as error:
            self.failed.emit(str(error))

    def _remove(self, item: Collection | Document, with_chats: bool) -> None:
        collection_id = item.id if isinstance(item, Collection) else item.collection
        self.removing.emit(collection_id)
        self.readings.forget(collection_id)
        if isinstance(item, Collection):
            for job in [job for job, target in self._imports.items() if target == item.id]:
                self.parser.cancel(job)
            self.library.remove_collection(item)
            if self.current_id == item.id:
                self._select_first()
        else:
            self.library.remove_document(item, with_chats)
            self.chats_changed.emit()
            self.readings.plan_and_read(collection_id)
        self.purge()
        self.contents_changed.emit()

    def purge(self) -> None:
        self._in_background(Library.purge)

    def _keep_snapshot(self) -> None:
        def ended(ending: Ending) -> None:
            before, self._snapshot_problem = self._snapshot_problem, ending.error or ending.result
            if self._snapshot_problem not in (None, before):  # said once, and not at every try
                self.failed.emit(self._snapshot_problem)

        if self.parser.is_idle():
            self.parser.submit(Job(Library.keep_snapshot, ended))

    def delete_orphans(self) -> None:
        """Another process cannot delete a file on Windows while this one shows it."""
        self._in_background(Library.sweep)

    def check_copy(self, document: Document) -> None:
        def work(library: Library) -> None:
            if not library.copies.is_sound(document.digest) and library.documents.with_content(
                document.collection, document.digest
            ):
                raise PrereadError(damaged_copy_notice(document.name))

        self._in_background(work)

    def _in_background(self, work: Callable[[Library], object]) -> None:
        self.parser.submit(Job(work, lambda ending: self.failed.emit(ending.error) if ending.error else None))

    def _note_contents(self) -> None:
        self._stamps = self.library.stamps()[0], *self._stamps[1:]

    def look_at_library(self) -> None:
        """For what the command line has changed. Reading that is left to it, or to the next question."""
        if self._imports or not self.parser.is_idle():
            return
        (contents, chats, caches), self._stamps = self._stamps, self.library.stamps()
        if contents != self._stamps[0]:
            if self.current is None:
                self._select_first()
            elif self.current_id is not None:
                self.readings.plan_and_read(self.current_id, read=False)
            self.contents_changed.emit()
        if chats != self._stamps[1]:
            self.chats_changed.emit()
        if caches != self._stamps[2]:
            self.progressed.emit()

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
                self._import(ending.result, target, None)

        if target not in self._unwatched and self.parser.is_idle() and self.library.watches.of(target):
            self.parser.submit(Job(lambda library: new_or_changed(library, target), ended))

    def add(self, paths: Sequence[Path], collection_id: int | None = None, password: str | None = None) -> None:
        target = self.current_id if collection_id is None else collection_id
        if target is None:
            self.add_to_new_collection(paths)
        else:
            self._unwatched.discard(target)
            self.library.collections.set_paused(target, False)
            self._import(paths, target, password)

    def _import(self, paths: Sequence[Path], target: int, password: str | None) -> None:
        def work(library: Library) -> Work[None]:
            library.collections.detach(library.collections.get(target))
            with Parser(self.parser.stop) as parser:
                yield from add_files(library, parser, target, paths, password)

        self._follow_import(work, target)

    def recover_documents(self) -> None:
        def work(library: Library) -> Work[None]:
            with Parser(self.parser.stop) as parser:
                yield from recover_documents(library, parser)

        if needs_recovering(self.library):
            self._follow_import(work, self.current_id or 0)

    def _follow_import(self, work: Callable[[Library], Work[None]], target: int) -> None:
        def happened(event: object) -> None:
            if not self._repaint.isActive():
                self._repaint.start()
            if isinstance(event, Parsing):
                self.parsing = event
            elif isinstance(event, Added) and event.replaced:
                self.removing.emit(target)
                self.readings.forget(target)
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
            if self.current_id is None:
                self._select_first()
            self.readings.plan_and_read(target)
            self._show_import()

        job = self.parser.submit(Job(work, ended, happened))
        self._imports[job] = target

    def _select_first(self) -> None:
        self.select(next((other.id for other in self.library.collections.all()), None))

    def _show_import(self) -> None:
        self._repaint.stop()
        self.contents_changed.emit()
        self.progressed.emit()

    def cancel_imports(self) -> None:
        """What has been added is not read until the user resumes."""
        self.noticed.emit(self.tr("Adding was cancelled. Files that are not in the list were not added."))
        for job, target in list(self._imports.items()):
            self._unwatched.add(target)
            self.library.collections.set_paused(target, True)
            self.parser.cancel(job)

    def resume(self) -> None:
        if self.current_id is not None:
            self._unwatched.discard(self.current_id)
            self.library.collections.set_paused(self.current_id, False)
            self.readings.plan_and_read(self.current_id)

    def stop_timers(self) -> None:
        self.watch_timer.stop()
        self._repaint.stop()
        self._library_timer.stop()
        self.snapshot_timer.stop()

    def _model_opened(self) -> None:
        if self.current_id is not None and self.documents:
            self.readings.plan_and_read(self.current_id)
        else:
            self.model.load()
        self.progressed.emit()
