"""This benchmark does a job in the real window, from a drop to an export, and times the window's pauses.

python -m preread.ui.pauses FOLDER FILE... --ask QUESTION --each QUESTION --model MODEL
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMessageBox

from preread.empty_values import refuse_empty_values
from preread.startup import configure_process

MOST_PAUSE_MS = 100
_TICK_MS, _QUIET_S, _SCROLLS = 5, 0.4, 40

Step = str | Callable[[], object] | None
"""A job tells the name of its next step, or what it waits for, or nothing to let the window take its events."""


class Job:
    def __init__(self, arguments: argparse.Namespace) -> None:
        from preread.ui.application import open_window  # only after the process is configured

        self._arguments, self._folder = arguments, arguments.folder
        self.window = open_window(
            self._folder / "library", (), {"model": arguments.model, "context": arguments.context}
        )
        self._busy_at = 0.0

    def steps(self) -> Iterator[Step]:
        window = self.window
        yield "Start the model"
        yield self._is_quiet
        yield from self._read()
        for question in self._arguments.ask:
            yield from self._ask(question)
        yield "Export the chat"
        window.menus.export_actions[0].trigger()
        yield from self._save("chat.docx")
        yield from self._look_around()
        if self._arguments.each:
            yield from self._ask_each()
        yield "Open Settings, Models and Help"
        for show in (window.menus.show_settings, window.menus.show_models, window.menus.show_help):
            show()
            yield self._is_quiet
            self._dialog(QDialog).reject()
        yield "Remove a document, and undo that"
        window.workspace.remove(window.workspace.documents[-1])
        yield self._is_quiet
        window.menus.undo_action.trigger()
        yield self._is_quiet

    def _read(self) -> Iterator[Step]:
        window, data = self.window, QMimeData()
        yield "Drop, read, and make the overview"
        data.setUrls([QUrl.fromLocalFile(str(path.absolute())) for path in self._arguments.files])
        point = QPointF(window.rect().center())
        rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        for event in (QDragEnterEvent(point, *rest), QDropEvent(point, *rest)):
            QApplication.sendEvent(window, event)
        prefills = window.workspace.prefills
        yield lambda: prefills.progress or prefills.embedding or self._is_quiet()
        end = time.monotonic() + 60 * self._arguments.read_minutes
        yield lambda: time.monotonic() > end or self._is_quiet()
        prefills.pause()
        yield self._is_quiet

    def _ask(self, question: str) -> Iterator[Step]:
        window = self.window
        yield "Ask"
        window.chat.composer.field.setPlainText(question)
        window.chat.composer.send_button.click()
        yield self._is_quiet
        for box in filter(QMessageBox.isVisible, window.findChildren(QMessageBox)):  # of a long job
            box.buttons()[0 if box.buttons()[0] is not box.defaultButton() else 1].click()
            yield self._is_quiet
        yield "Open a citation"
        for citation in (each for turn in window.conversation.turns[-1:] for each in turn.evidence.citations[:1]):
            window.chat.transcript.citation_clicked.emit(citation, [citation])
            yield self._is_quiet

    def _look_around(self) -> Iterator[Step]:
        window, viewer = self.window, self.window.viewer
        yield "Open the longest document, and scroll"
        viewer.show_document(max(window.workspace.documents, key=lambda document: document.page_count))
        yield self._is_quiet
        bar = viewer.view.verticalScrollBar()
        for _ in range(_SCROLLS):
            bar.setValue(bar.value() + bar.pageStep())
            yield None
        yield "Find, zoom and open the outline"
        viewer.find_field.setText("e")
        yield self._is_quiet
        viewer.zoom(1)
        viewer.toggle_outline()
        yield self._is_quiet
        viewer.put_away()
        yield "Search the documents"
        window.state.search.start(self._arguments.ask[0])
        yield self._is_quiet
        window.state.search.clear()

    def _ask_each(self) -> Iterator[Step]:
        window, page = self.window, self.window.chat.table
        yield "Ask each"
        window.table.show(True)
        page.field.setPlainText("\n".join(self._arguments.each))
        yield self._is_quiet
        page.ask_button.click()
        yield self._is_quiet
        yield "Export the table"
        page.export("xlsx")
        yield from self._save("table.xlsx")
        window.table.show(False)

    def _save(self, name: str) -> Iterator[Step]:
        yield self._is_quiet
        dialog = self._dialog(QFileDialog)
        assert isinstance(dialog, QFileDialog)
        (path := self._folder.absolute() / name).unlink(missing_ok=True)
        dialog.hide()
        dialog.selectFile(str(path))
        dialog.accept()
        yield self._is_quiet

    def _dialog(self, kind: type[QDialog]) -> QDialog:
        return next(filter(QDialog.isVisible, self.window.findChildren(kind)))

    def _is_quiet(self) -> bool:
        """Say whether no thread has had work for a while, since this was last true."""
        now = time.monotonic()
        if not self._busy_at or not all(worker.jobs.is_idle() for worker in self.window.state.workers):
            self._busy_at = now
        is_quiet = now - self._busy_at > _QUIET_S
        self._busy_at = 0.0 if is_quiet else self._busy_at
        return is_quiet


class Stopwatch:
    """A pause is the time between two ticks of a quick timer. The job's own actions fall into those pauses."""

    def __init__(self, steps: Iterator[Step]) -> None:
        self.pauses: dict[str, list[float]] = {}
        self._steps, self._name, self._last = steps, "", 0.0
        self._awaited: Callable[[], object] | None = None
        self.timer = QTimer(interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)

    def _tick(self) -> None:
        last, self._last = self._last, time.perf_counter()
        if self._name:
            self.pauses.setdefault(self._name, []).append(1000 * (self._last - last))
        if self._awaited is None or self._awaited():
            step = next(self._steps, QApplication.quit)
            self._name = step if isinstance(step, str) else self._name
            self._awaited = step if callable(step) else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    refuse_empty_values(parser)
    parser.add_argument("folder", type=Path, help="a folder of its own, for a library and the exports")
    parser.add_argument("files", metavar="file", nargs="+", type=Path)
    parser.add_argument("--model", required=True, help="one that is on this computer")
    parser.add_argument("--context", metavar="TOKENS", type=int, help="use less than the model's context")
    parser.add_argument("--ask", metavar="QUESTION", action="append", required=True)
    parser.add_argument("--each", metavar="QUESTION", action="append", help="for each document, in a table")
    parser.add_argument("--read-minutes", type=float, default=600, help="after which reading is paused")
    arguments = parser.parse_args()
    configure_process()
    from preread.ui.application import make_application

    application, job = make_application(), Job(arguments)
    watch, failures = Stopwatch(job.steps()), list[BaseException]()
    sys.excepthook = lambda kind, error, trace: failures.append(error)
    watch.timer.start()
    application.exec()
    sys.excepthook = sys.__excepthook__
    problems = job.window.chat.problems.messages
    job.window.close()
    if failures:
        raise failures[0]
    print(f"{'Step':<40}{'Took, s':>9}{'Longest pause, ms':>19}{f'Over {MOST_PAUSE_MS} ms':>13}")
    for name, pauses in watch.pauses.items():
        over = sum(pause > MOST_PAUSE_MS for pause in pauses)
        print(f"{name:<40}{sum(pauses) / 1000:>9.1f}{max(pauses):>19.0f}{over:>13}")
    print(*problems, sep="\n", end="\n" * bool(problems), file=sys.stderr)
    longest = max(map(max, watch.pauses.values()))
    return int(bool(problems) or longest > MOST_PAUSE_MS)


if __name__ == "__main__":
    sys.exit(main())
