"""The storage page: what the caches take, their limit, clearing and moving."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QDateTime, QLocale, Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QSpinBox, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from preread.library.library import Library
from preread.library.storage import Moving, Usage
from preread.ui import dialogs
from preread.ui.buttons import button, button_row
from preread.ui.labels import label
from preread.ui.progress_card import ProgressCard
from preread.ui.stacked_bar import StackedBar
from preread.ui.worker import Ending, Job
from preread.ui.workspace import Workspace
from preread.units import format_bytes


class StorageDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._storage = workspace, workspace.library.storage
        self._usage: list[Usage] = []
        self._job: Job | None = None
        self._is_moving = False
        self.setWindowTitle(self.tr("Storage"))
        self.resize(780, 480)
        self.summary, self.bar = label(selectable=True), StackedBar(10, self.tr("Disk in use"))
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName(self.tr("Caches"))
        self.table.setHeaderLabels([self.tr("Collection"), self.tr("Model"), self.tr("Size"), self.tr("Last used")])
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.problem, self.progress = label(role="problem", selectable=True), ProgressCard()
        self.problem.hide()
        self.limit = QSpinBox(maximum=100_000, suffix=self.tr(" GiB"))
        self.limit.setSpecialValueText(self.tr("half of the free space"))
        self.limit.setAccessibleName(self.tr("Limit"))
        self.limit.setValue(-(-(self._storage.chosen_limit or 0) >> 30))
        self._clear_buttons = [
            button(self.tr("Clear…"), lambda: self._clear([self._usage[max(self.table.currentIndex().row(), 0)]])),
            button(self.tr("Clear all…"), lambda: self._clear(self._usage)),
        ]
        self._back_button = button(self.tr("Move back"), lambda: self.move_to(None))
        self._idle_buttons = [
            button(self.tr("Set"), lambda: self._set_limit(self.limit.value() << 30 or None)),
            button(self.tr("Move to another drive…"), self._choose_folder),
            self._back_button,
        ]
        about = self.tr("Over the limit, the caches used longest ago go first. Documents and chats always stay.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 16, 16, 16)
        layout.setSpacing(10)
        for widget in (self.summary, self.bar, self.table, label(about, "muted"), self.problem, self.progress):
            layout.addWidget(widget, widget is self.table)
        limiting = [label(self.tr("Limit"), wrap=False), self.limit, self._idle_buttons[0]]
        layout.addLayout(button_row(self._clear_buttons, self._idle_buttons[1:]))
        layout.addLayout(button_row(limiting, [button(self.tr("Close"), self.accept)]))
        self.refresh()

    def refresh(self) -> None:
        storage, self._usage = self._storage, self._storage.usage()
        used, limit, free = storage.used_bytes(), storage.limit(), storage.free_bytes()
        text = self.tr("The caches take {} of at most {}, in {}, where {} is free.")
        self.summary.setText(text.format(format_bytes(used), format_bytes(limit), storage.folder, format_bytes(free)))
        self.bar.show_parts([("cache", used)], limit, self.summary.text())
        self.table.clear()
        for each in self._usage:
            when = QLocale().toString(QDateTime.fromSecsSinceEpoch(int(each.last_used)), QLocale.FormatType.ShortFormat)
            item = QTreeWidgetItem(self.table, [each.collection_name, each.model, format_bytes(each.bytes), when])
            item.setTextAlignment(2, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        for widget in (*self._clear_buttons, *self._idle_buttons):
            widget.setEnabled(self._job is None and (bool(self._usage) or widget in self._idle_buttons))
        self._back_button.setVisible(storage.is_moved)
        self.progress.hide()

    def move_to(self, target: Path | None) -> None:
        self._run(lambda library: library.storage.move(target), is_move=True)

    def done(self, result: int) -> None:
        if self._is_moving:
            self._cancel()
        self._job = None  # its end then reports to the window
        super().done(result)

    def _choose_folder(self) -> None:
        dialogs.choose_paths(self, self.tr("Move the caches to"), lambda paths: self.move_to(paths[0]))

    def _set_limit(self, size: int | None) -> None:
        self._run(lambda library: library.storage.set_limit(size))

    def _clear(self, chosen: list[Usage]) -> None:
        def work(library: Library) -> None:
            for each in chosen:
                library.storage.clear(each.collection, each.fingerprint)
                if each.fingerprint == in_use:  # or it would be read again at once
                    library.collections.set_paused(each.collection, True)

        in_use, size = self._workspace.model.fingerprint, min(sum(u.bytes for u in chosen), self._storage.used_bytes())
        question = self.tr("Clear {} of caches?\n\nDocuments are read again when a question needs them.")
        dialogs.confirm(self, question.format(format_bytes(size)), self.tr("Clear"), lambda: self._run(work))

    def _run(self, work: Callable[[Library], Any], is_move: bool = False) -> None:
        """In the model's thread, so that nothing is being saved meanwhile. Closing the page cancels only a move."""
        self._is_moving = is_move

        workspace = self._workspace

        def moved(event: Moving) -> None:
            if self._job is job:
                text = self.tr("Moving: {} of {}").format(
                    format_bytes(event.done_bytes), format_bytes(event.total_bytes)
                )
                self.progress.present(
                    text, event.done_bytes / max(event.total_bytes, 1), self.tr("Cancel"), self._cancel
                )

        def ended(ending: Ending) -> None:
            workspace.readings.reading_ended()
            if self._job is job:
                self._job = None
                self.problem.setText(ending.error or "")
                self.problem.setVisible(ending.error is not None)
                self.refresh()
            elif ending.error is not None:
                workspace.failed.emit(ending.error)

        self._job = job = self._workspace.model.worker.submit(Job(work, ended, moved))
        self.refresh()

    def _cancel(self) -> None:
        if self._job is not None:
            self._workspace.model.worker.cancel(self._job)
