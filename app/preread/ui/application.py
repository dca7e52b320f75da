"""Starting the window."""

import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from preread import __version__
from preread.errors import PrereadError, describe
from preread.ui.window import MainWindow


def open_window(data_dir: Path, files: Sequence[Path], overrides: dict[str, Any]) -> MainWindow:
    window = MainWindow(data_dir, overrides)
    window.show()
    if files:
        window.workspace.add_to_new_collection(files)
    return window


def run_application(data_dir: Path, files: Sequence[Path], overrides: dict[str, Any]) -> int:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Preread")
    application.setApplicationVersion(__version__)
    window = open_window(data_dir, files, overrides)

    def show_error(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not isinstance(error, PrereadError):
            traceback.print_exception(error)
        window.chat.problems.add(describe(error))

    sys.excepthook = show_error
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, application.closeAllWindows))
    heartbeat = QTimer(interval=250)  # Python handles a signal only while it runs
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    application.aboutToQuit.connect(window.close)
    return application.exec()
