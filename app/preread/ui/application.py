"""The window starts here."""

import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from preread.errors import PrereadError, describe
from preread.library.directory import Directory
from preread.library.inbox import Inbox
from preread.ui.interpreter import share_the_interpreter
from preread.ui.window import MainWindow
from preread.version import __version__


def open_window(data_dir: Path, files: Sequence[Path], overrides: dict[str, Any]) -> MainWindow:
    window = MainWindow(data_dir, overrides)
    window.show()
    if files:
        window.workspace.add_to_new_collection(files)
    return window


def make_application() -> QApplication:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Preread")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("preread")
    QIcon.setThemeSearchPaths([":/icons"])  # Qt's own file dialog would stop the window to search the system's
    share_the_interpreter(application)
    return application


def run_application(data_dir: Path, files: Sequence[Path], overrides: dict[str, Any]) -> int:
    application = make_application()
    try:
        inbox = Inbox(Directory(data_dir))
        if not inbox.claim(files):
            return 0
        window = open_window(data_dir, files, overrides)
    except (PrereadError, OSError) as error:
        is_seen = sys.stderr.isatty() or isinstance(sys.stderr, io.StringIO)  # the second is `run_visibly`'s
        if application.platformName() != "offscreen" and not is_seen:
            box = QMessageBox(QMessageBox.Icon.Critical, "Preread", describe(error))  # nobody would see stderr
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.exec()
        raise
    sys.excepthook = lambda kind, error, trace: window.report(error)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, application.closeAllWindows))
    application.aboutToQuit.connect(window.close)
    try:
        return application.exec()
    finally:
        inbox.release()
