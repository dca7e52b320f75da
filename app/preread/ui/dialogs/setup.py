"""This dialog sets up the installed app's engine. It needs nothing but Qt."""

import sys
import threading
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import Qt, QThread, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QLabel, QWidget

from preread.errors import PrereadError, describe
from preread.setup.builds import Build, builds, find_cards, recommend
from preread.setup.engines import Engines
from preread.setup.installing import Installing, build_of_wheels, bundled_wheels, free_bytes, install, needed_bytes
from preread.shipped import resource
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.ui.widgets.progress_card import ProgressCard
from preread.ui.widgets.theme import Theme
from preread.units import format_bytes


class _Installer(QThread):
    progressed = Signal(object)

    def __init__(self, folder: Path, build: Build, wheels: Path | None, parent: QWidget) -> None:
        super().__init__(parent)
        self._case = folder, build, wheels
        self.stop = threading.Event()
        self.error, self.succeeded = "", False

    def run(self) -> None:
        folder, build, wheels = self._case
        try:
            with closing(install(Engines(folder), build, wheels)) as work:
                for event in work:
                    if self.stop.is_set():
                        return
                    self.progressed.emit(event)
            self.succeeded = True
        except BaseException as error:
            self.error = describe(error)


class SetupDialog(QDialog):
    """It is accepted once an engine has been installed."""

    def __init__(self, engines: Engines, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._engines, self._wheels, old = engines, bundled_wheels(), engines.current()
        self._installer: _Installer | None = None
        self.setWindowTitle(self.tr("Set up Preread"))
        self.setWindowIcon(icon := QIcon(str(resource("icon.svg"))))
        self.setObjectName("page")
        self.resize(600, 470)
        picture = QLabel()
        picture.setPixmap(icon.pixmap(48, 48))
        headline = self.tr("One more step")
        about = self.tr(
            "Preread needs its engine, the libraries that run a language model on this computer. "
            "It is installed once, for you alone."
        )
        if old is not None:
            headline = self.tr("The engine") if engines.usable() else self.tr("The engine needs an update")
            about = self.tr("The old engine is kept until the new one has passed its checks. Your documents stay.")
        recommended, reason = recommend(find_cards())
        self.choice = QComboBox()
        self.choice.setAccessibleName(self.tr("Engine"))
        for build in builds().values():
            self.choice.addItem(build.title + (self.tr(" (recommended)") if build == recommended else ""), build.name)
        chosen = old.build if old and old.build in builds() else recommended.name
        self.choice.setCurrentIndex(self.choice.findData(chosen))
        self.choice.activated.connect(lambda: self._take_wheels(None))
        self.sizes, self.problem = label(role="muted"), label(role="problem", selectable=True)
        self.progress = ProgressCard()
        self.progress.hide()
        self.install_button = button(self.tr("Install"), self._start, "primary")
        self.install_button.setDefault(True)
        self._folder_button = button(self.tr("From a folder, offline…"), self._choose_folder, "quiet")
        introduction = picture, label(headline, "headline"), label(about), label(reason, "muted")
        buttons = hbox(self._folder_button, STRETCH, button(self.tr("Close"), self.reject), self.install_button)
        parts = *introduction, self.choice, self.sizes, self.problem, STRETCH, self.progress, buttons
        vbox(*parts, parent=self, margins=(32, 28, 32, 24), spacing=12)
        self._take_wheels(self._wheels)
        self.install_button.setFocus()

    @property
    def _build(self) -> Build:
        return builds()[self.choice.currentData()]

    def _choose_folder(self) -> None:
        prompts.choose_paths(self, self.tr("Choose the folder of wheels"), lambda paths: self._take_wheels(paths[0]))

    def _take_wheels(self, folder: Path | None) -> None:
        problem, self._wheels = "", None
        try:
            if folder is not None:
                if (index := self.choice.findData(name := build_of_wheels(folder))) < 0:
                    raise PrereadError(self.tr("Preread does not run on the {} build of torch.").format(name))
                self.choice.setCurrentIndex(index)
                self._wheels = folder
        except PrereadError as error:
            problem = str(error)
        source = self.tr("A download of about {}.").format(format_bytes(self._build.download_mib << 20))
        room = self.tr(" Setting it up takes about {} of the {} that is free on disk.").format(
            format_bytes(needed_bytes(self._build, self._wheels)), format_bytes(free_bytes(self._engines))
        )
        self.sizes.setText((self.tr("From {}, without network.").format(folder) if self._wheels else source) + room)
        self._show_state(problem)

    def _start(self) -> None:
        self._installer = _Installer(self._engines.folder, self._build, self._wheels, self)
        self._installer.progressed.connect(self._progressed, Qt.ConnectionType.QueuedConnection)
        self._installer.finished.connect(self._ended, Qt.ConnectionType.QueuedConnection)
        self._installer.start()
        self.setFocus()  # on no button, where a second key press would close or cancel
        self._show_state("")
        self._progressed(Installing(self.tr("Starting"), None))

    def _progressed(self, event: Installing) -> None:
        if self._installer is not None:
            share = -1 if event.share is None else event.share
            self.progress.present(f"{event.step}…", share, self.tr("Cancel"), self._installer.stop.set)

    def _ended(self) -> None:
        installer, self._installer = self._installer, None
        if installer is not None and installer.wait():
            self.progress.hide()
            self.install_button.setText(self.tr("Retry"))
            self._show_state(installer.error)
            if installer.succeeded:
                self.accept()
            else:
                self.install_button.setFocus()

    def _show_state(self, problem: str) -> None:
        show_if_any(self.problem, problem)
        for widget in (self.choice, self.install_button, self._folder_button):
            widget.setEnabled(self._installer is None)
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def done(self, result: int) -> None:
        if self._installer is not None:
            self._installer.stop.set()
            self._installer.wait()
        super().done(result)


def run_first_setup(engines: Engines) -> bool:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Preread")
    application.setDesktopFileName("preread")
    dialog = SetupDialog(engines)
    Theme(dialog, "system")
    return bool(dialog.exec())
