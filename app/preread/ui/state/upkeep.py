"""The storage page and the backups get their figures here, and start their jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from preread.api.facade import Facade
from preread.library.backups.restoring import restore
from preread.library.backups.writing import back_up
from preread.library.library import Library
from preread.library.storage import Usage
from preread.ui.state.worker import Worker
from preread.ui.state.workspace import Workspace


@dataclass(frozen=True)
class Disk:
    caches: list[Usage]
    used: int
    limit: int
    chosen_limit: int | None
    free: int
    folder: Path
    is_moved: bool
    prepared: int


class Task(QObject):
    happened = Signal(object)
    ended = Signal(object)

    def __init__(self, worker: Worker, work: Callable[[Facade], Any]) -> None:
        super().__init__(worker)
        self.cancel = partial(worker.jobs.cancel, worker.submit(work, self.ended.emit, self.happened.emit))
        self.ended.connect(self.deleteLater)


class Upkeep:
    """Caches are changed in the model's thread, so that none is being saved meanwhile."""

    def __init__(self, library: Library, workspace: Workspace) -> None:
        self._storage, self._parser, self._model = library.storage, workspace.parser, workspace.model
        self._exporter = workspace.exporter

    def disk(self) -> Disk:
        storage = self._storage
        return Disk(
            caches=storage.usage(),
            used=storage.used_bytes(),
            limit=storage.limit(),
            chosen_limit=storage.chosen_limit,
            free=storage.free_bytes(),
            folder=storage.folder,
            is_moved=storage.is_moved,
            prepared=storage.prepared_bytes(),
        )

    def move(self, target: Path | None) -> Task:
        return Task(self._model.worker, lambda facade: facade.library.storage.move(target))

    def set_limit(self, size: int | None) -> Task:
        return Task(self._model.worker, lambda facade: facade.library.storage.set_limit(size))

    def clear(self, caches: Sequence[Usage]) -> Task:
        def work(facade: Facade) -> None:
            for each in caches:
                facade.library.storage.clear(each.collection, each.fingerprint)
                if each.fingerprint == in_use:  # or it would be prefilled again at once
                    facade.library.collections.set_paused(each.collection, True)

        in_use = self._model.fingerprint
        return Task(self._model.worker, work)

    def clear_prepared(self) -> Task:
        self._model.unload()  # its weights are mapped from those files
        return Task(self._model.worker, lambda facade: facade.library.storage.clear_prepared())

    def back_up(self, path: Path) -> Task:
        return Task(self._parser, lambda facade: back_up(facade.library, path))

    def export(self, write: Callable[[], object]) -> Task:
        return Task(self._exporter, lambda facade: write())

    def restore(self, path: Path) -> Task:
        return Task(self._parser, lambda facade: restore(facade.library, path))
