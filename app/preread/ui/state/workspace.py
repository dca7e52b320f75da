"""The workspace adds files to the shelf, and follows watched folders and what other processes change."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from preread.api.facade import Facade
from preread.documents.discovery import display_name
from preread.events import Added, Notice, Parsing, Refused, Work
from preread.jobs import Ending, Job
from preread.library.documents import Document
from preread.library.rereading import Rereading
from preread.ui.state.model_control import ModelControl
from preread.ui.state.shelf import Shelf, without_ending
from preread.ui.state.worker import Worker

WATCH_MS = 5000
LIBRARY_MS = 1000
SNAPSHOT_MS = 30_000
_IMPORT_REPAINT_MS = 150  # small files arrive faster than a long list can be shown


class Workspace(Shelf):
    password_needed = Signal(int, object)  # the collection and the refusal

    def __init__(self, facade: Facade, model: ModelControl, parent: QObject) -> None:
        super().__init__(library := facade.library, model, parent)
        self._needs_recovering = facade.needs_recovering
        self.exporter = Worker(library.folder, self)  # an export waits for no import
        self.parsing: Parsing | None = None
        self._imports: dict[Job[Facade], int] = {}
        self._unwatched: set[int] = set()  # their import was cancelled, and a look at their folders would restart it
        self._repaint = QTimer(self, singleShot=True, interval=_IMPORT_REPAINT_MS)
        self._repaint.timeout.connect(self._show_import)
        self.erasing.connect(self._cancel_imports_to)
        model.model_opened.connect(self._model_opened)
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

    def is_queued(self, collection_id: int) -> bool:
        return self.prefills.is_queued(collection_id) or collection_id in self._imports.values()

    def _cancel_imports_to(self, collection_id: int) -> None:
        for job in [job for job, target in self._imports.items() if target == collection_id]:
            self.parser.jobs.cancel(job)

    def _keep_snapshot(self) -> None:
        def ended(ending: Ending) -> None:
            before, self._snapshot_problem = self._snapshot_problem, ending.error or ending.result
            if self._snapshot_problem not in (None, before):  # said once, and not at every try
                self.failed.emit(self._snapshot_problem)

        if self.parser.jobs.is_idle():
            self.parser.submit(lambda facade: facade.library.keep_snapshot(), ended)

    def _note_contents(self) -> None:
        self._stamps = self._library.stamps()[0], *self._stamps[1:]

    def look_at_library(self) -> None:
        """Show what the command line has changed. Prefilling that is left to it, or to the next question."""
        if self._imports or not self.parser.jobs.is_idle():
            return
        (contents, chats, caches), self._stamps = self._stamps, self._library.stamps()
        if contents != self._stamps[0]:
            if self.current is None:
                self._select_first()
            elif self.current_id is not None:
                self.prefills.plan_and_prefill(self.current_id, prefill=False)
            self.contents_changed.emit()
        if chats != self._stamps[1]:
            self.chats_changed.emit()
        if caches != self._stamps[2]:
            self.progressed.emit()

    def add_to_new_collection(self, paths: Sequence[Path], may_join: bool = True) -> None:
        """Name a collection after what was dropped. Where one has that name already, the files may join it."""

        def add() -> None:
            known = self._library.collections.find(name) if may_join else None
            self.select((known or self.create_collection(self.unused_name(name))).id)
            self.add(paths)

        first = paths[0].absolute()
        name = without_ending(display_name(first.parent if len(paths) > 1 else first))
        self.removals.then(add)

    def watch(self, folder: Path) -> None:
        """Add what it holds now, and from then on what is new or changed."""
        if self.current_id is None:
            self.create_collection(self._library.collections.unused_name(display_name(folder)))
        self._library.watches.add(self.current_id or 0, folder)
        self.contents_changed.emit()
        self.add([folder])

    def unwatch(self, folder: Path) -> None:
        self._library.watches.remove(self.current_id or 0, folder)
        self.contents_changed.emit()

    def _look_at_folders(self) -> None:
        target = self.current_id or 0

        def ended(ending: Ending) -> None:
            if ending.result and target == self.current_id and not self._imports:
                self._import(ending.result, target, None)

        is_idle = self.parser.jobs.is_idle() and not self.removals.is_busy
        if target not in self._unwatched and is_idle and self._library.watches.of(target):
            self.parser.submit(lambda facade: facade.changed_files(target), ended)

    def add(self, paths: Sequence[Path], collection_id: int | None = None, password: str | None = None) -> None:
        target = self.current_id if collection_id is None else collection_id
        if target is None:
            self.add_to_new_collection(paths)
        else:
            self._unwatched.discard(target)
            self._library.collections.set_paused(target, False)
            self.removals.then(lambda: self._import(paths, target, password))

    def _import(self, paths: Sequence[Path], target: int, password: str | None) -> None:
        def work(facade: Facade) -> Work[None]:
            facade.library.collections.detach(facade.library.collections.get(target))
            return facade.import_files(target, paths, password)

        self._follow_import(work, target)

    def recover_documents(self) -> None:
        if self._needs_recovering():
            self._follow_import(Facade.recover, self.current_id or 0)

    def parse_again(
        self, documents: Sequence[Document], password: str | None, then: Callable[[Rereading], object]
    ) -> None:
        self._follow_import(lambda facade: facade.parse_again(documents, password, None), documents[0].collection, then)

    def take_texts(self, rereading: Rereading) -> None:
        holders = (each for document in rereading.changed for each in self._library.documents.holding(document.digest))
        for collection_id in {document.collection for document in holders}:
            self.removing.emit(collection_id)
            self.prefills.forget(collection_id)
        self._follow_import(lambda facade: facade.take_texts(rereading), next(iter(rereading.texts)).collection)

    def _follow_import(
        self, work: Callable[[Facade], Work[Any]], target: int, then: Callable[[Any], object] = lambda result: None
    ) -> None:
        def happened(event: object) -> None:
            if not self._repaint.isActive():
                self._repaint.start()
            if isinstance(event, Parsing):
                self.parsing = event
            elif isinstance(event, Added) and event.replaced:
                self.removing.emit(target)
                self.prefills.forget(target)
            elif isinstance(event, Notice):
                self.noticed.emit(event.text)
            elif isinstance(event, Refused) and event.needs_password:
                self.password_needed.emit(target, event)
            elif isinstance(event, Refused):
                text = self.tr("{name} was not added: {reason}.")
                self.failed.emit(text.format(name=event.name, reason=event.reason))

        def ended(ending: Ending) -> None:
            del self._imports[job]
            self.parsing = None
            if ending.error is not None:
                self.failed.emit(ending.error)
            if self.current_id is None:
                self._select_first()
            self.prefills.plan_and_prefill(target)
            self._show_import()
            if ending.finished:
                then(ending.result)

        job = self.parser.submit(work, ended, happened)
        self._imports[job] = target

    def _show_import(self) -> None:
        self._repaint.stop()
        self.contents_changed.emit()
        self.progressed.emit()

    def cancel_imports(self) -> None:
        """Stop adding. What has been added is not prefilled until the user resumes."""
        self.noticed.emit(self.tr("Adding was cancelled. Files that are not in the list were not added."))
        for job, target in list(self._imports.items()):
            self._unwatched.add(target)
            self._library.collections.set_paused(target, True)
            self.parser.jobs.cancel(job)

    def resume(self) -> None:
        if self.current_id is not None:
            self._unwatched.discard(self.current_id)
            self._library.collections.set_paused(self.current_id, False)
            self.prefills.plan_and_prefill(self.current_id)

    def stop_timers(self) -> None:
        self.watch_timer.stop()
        self._repaint.stop()
        self._library_timer.stop()
        self.snapshot_timer.stop()

    def _model_opened(self) -> None:
        if self.current_id is not None and self.documents:
            self.prefills.plan_and_prefill(self.current_id)
        else:
            self.model.load()
        self.progressed.emit()
