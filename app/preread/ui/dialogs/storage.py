"""The storage page shows what the caches take, and limits, clears and moves them."""

from pathlib import Path

from PySide6.QtCore import QDateTime, QLocale, Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QSpinBox, QTreeWidget, QTreeWidgetItem, QWidget

from preread.jobs import Ending
from preread.library.storage import Moving, Usage
from preread.ui.state.upkeep import Task
from preread.ui.state.window_state import WindowState
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.ui.widgets.progress_card import ProgressCard
from preread.ui.widgets.stacked_bar import StackedBar
from preread.units import format_bytes


class StorageDialog(QDialog):
    def __init__(self, state: WindowState, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._upkeep, self._disk = state.workspace, state.upkeep, state.upkeep.disk()
        self._task: Task | None = None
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
        self.limit.setValue(-(-(self._disk.chosen_limit or 0) >> 30))
        self._clear_buttons = [
            button(self.tr("Clear…"), lambda: self._clear([self._chosen()])),
            button(self.tr("Clear all…"), lambda: self._clear(self._disk.caches)),
        ]
        self._back_button = button(self.tr("Move back"), lambda: self.move_to(None))
        self._idle_buttons = [
            button(self.tr("Set"), lambda: self._run(self._upkeep.set_limit(self.limit.value() << 30 or None))),
            button(self.tr("Move to another drive…"), self._choose_folder),
            self._back_button,
        ]
        self.prepared = label()
        self.prepared_button = button(self.tr("Delete…"), self._clear_prepared)
        self.prepared_button.setAccessibleName(self.tr("Delete the prepared weights"))
        preparing = hbox(self.prepared, self.prepared_button, stretched=self.prepared)
        about = self.tr(
            "A cache is the model's saved reading of your documents. Over the limit, those used longest ago go first. "
            "Documents and chats always stay."
        )
        set_button, *move_buttons = self._idle_buttons
        moving = hbox(*self._clear_buttons, STRETCH, *move_buttons)
        close = button(self.tr("Close"), self.accept)
        limiting = hbox(label(self.tr("Limit"), wrap=False), self.limit, set_button, STRETCH, close)
        parts = self.summary, self.bar, self.table, label(about, "muted"), self.problem, self.progress, moving
        vbox(*parts, preparing, limiting, parent=self, margins=(16, 16, 16, 16), spacing=10, stretched=self.table)
        self.refresh()

    def refresh(self) -> None:
        self._disk = disk = self._upkeep.disk()
        used, limit, free = disk.used, disk.limit, disk.free
        text = self.tr("The caches take {} of at most {}, in {}, where {} is free.")
        self.summary.setText(text.format(format_bytes(used), format_bytes(limit), disk.folder, format_bytes(free)))
        self.bar.show_parts([("cache", used)], limit, self.summary.text())
        self.table.clear()
        for each in self._disk.caches:
            when = QLocale().toString(QDateTime.fromSecsSinceEpoch(int(each.last_used)), QLocale.FormatType.ShortFormat)
            item = QTreeWidgetItem(self.table, [each.collection_name, each.model, format_bytes(each.bytes), when])
            item.setTextAlignment(2, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        for widget in (*self._clear_buttons, *self._idle_buttons):
            widget.setEnabled(self._task is None and (bool(self._disk.caches) or widget in self._idle_buttons))
        text = self.tr("The models' prepared weights take another {}. They make each start quick.")
        self.prepared.setText(text.format(format_bytes(disk.prepared)))
        self.prepared_button.setEnabled(self._task is None)
        for part in (self.prepared, self.prepared_button):
            part.setVisible(disk.prepared > 0)
        self._back_button.setVisible(disk.is_moved)
        self.progress.hide()

    def move_to(self, target: Path | None) -> None:
        self._run(self._upkeep.move(target), is_move=True)

    def done(self, result: int) -> None:
        if self._is_moving:
            self._cancel()
        self._task = None  # its end then reports to the window
        super().done(result)

    def _chosen(self) -> Usage:
        return self._disk.caches[max(self.table.currentIndex().row(), 0)]

    def _choose_folder(self) -> None:
        prompts.choose_paths(self, self.tr("Move the caches to"), lambda paths: self.move_to(paths[0]))

    def _clear(self, chosen: list[Usage]) -> None:
        size = min(sum(each.bytes for each in chosen), self._disk.used)
        question = self.tr("Clear {} of caches?\n\nDocuments are read again when a question needs them.")
        question = question.format(format_bytes(size))
        prompts.confirm(self, question, self.tr("Clear"), lambda: self._run(self._upkeep.clear(chosen)))

    def _clear_prepared(self) -> None:
        question = self.tr("Delete {} of prepared weights?\n\nEach model prepares its own again when it is next used.")
        question = question.format(format_bytes(self._disk.prepared))
        prompts.confirm(self, question, self.tr("Delete"), lambda: self._run(self._upkeep.clear_prepared()))

    def _run(self, task: Task, is_move: bool = False) -> None:
        """Follow the task. Closing the page cancels only a move."""
        self._task, self._is_moving = task, is_move

        def moved(event: Moving) -> None:
            if self._task is task:
                done, total = event.done_bytes, event.total_bytes
                text = self.tr("Moving: {} of {}").format(format_bytes(done), format_bytes(total))
                self.progress.present(text, done / max(total, 1), self.tr("Cancel"), self._cancel)

        def ended(ending: Ending) -> None:
            self._workspace.prefills.prefill_ended()
            if self._task is task:
                self._task = None
                self.problem.setText(ending.error or "")
                self.problem.setVisible(ending.error is not None)
                self.refresh()
            elif ending.error is not None:
                self._workspace.failed.emit(ending.error)

        task.happened.connect(moved)
        task.ended.connect(ended)
        self.refresh()

    def _cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()
