"""These put small questions to the user. None blocks: each calls back when it is accepted."""

import platform
import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QMessageBox, QPlainTextEdit, QWidget

from preread.errors import PrereadError
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.version import __version__


class TextDialog(QDialog):
    """It stays open, and says why, while `take` refuses the text."""

    def __init__(
        self, parent: QWidget, title: str, prompt: str, field: QLineEdit | QPlainTextEdit, take: Callable[[str], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.field, self._take = field, take
        field.setAccessibleName(title)
        self.problem = label(role="problem")
        self.problem.hide()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        parts = label(prompt, selectable=True), field, self.problem, self.buttons
        vbox(*parts, parent=self, margins=(16, 16, 16, 16), spacing=10)
        show(self)

    def accept(self) -> None:
        try:
            self._take(self.field.text() if isinstance(self.field, QLineEdit) else self.field.toPlainText())
        except PrereadError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            super().accept()


def ask_line(parent: QWidget, title: str, prompt: str, text: str, take: Callable[[str], object]) -> TextDialog:
    field = QLineEdit(text)
    field.selectAll()
    return TextDialog(parent, title, prompt, field, take)


def ask_secret(parent: QWidget, title: str, prompt: str, take: Callable[[str], object]) -> TextDialog:
    return TextDialog(parent, title, prompt, QLineEdit(echoMode=QLineEdit.EchoMode.Password), take)


def confirm(parent: QWidget, question: str, verb: str, action: Callable[[], object]) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.NoIcon, verb, question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: action())
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    show(box)
    return box


class FailureDialog(QDialog):
    def __init__(self, parent: QWidget, details: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Unexpected error"))
        self.resize(640, 380)
        self.details = QPlainTextEdit(f"Preread {__version__}, {platform.platform()}\n\n{details}", readOnly=True)
        self.details.setAccessibleName(self.tr("Details"))
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        text = self.tr(
            "Something went wrong in Preread. Your documents and chats are safe, and you can go on. "
            "If you report it, look through the details first: they may name your files."
        )
        clipboard = QGuiApplication.clipboard()
        copy = button(self.tr("Copy the details"), lambda: clipboard.setText(self.details.toPlainText()))
        buttons = hbox(copy, STRETCH, button(self.tr("Close"), self.accept, "primary"))
        vbox(label(text), self.details, buttons, parent=self, margins=(16, 16, 16, 16), spacing=10)
        show(self)


def choose_paths(
    parent: QWidget, title: str, take: Callable[[list[Path]], object], file_filter: str | None = None
) -> None:
    """Ask for files that match the filter, or without one for a folder."""
    dialog = QFileDialog(parent, title, filter=file_filter or "")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if file_filter else QFileDialog.FileMode.Directory)
    dialog.accepted.connect(lambda: take([Path(name) for name in dialog.selectedFiles()]))
    show(dialog)


def choose_target(parent: QWidget, title: str, name: str, file_filter: str, take: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title, filter=file_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(re.findall(r"\*\.(\w+)", chosen)[0]))
    dialog.selectFile(re.sub(r'[\\/:*?"<>|]', " ", name))
    dialog.accepted.connect(lambda: take(Path(dialog.selectedFiles()[0])))
    show(dialog)


def show(dialog: QDialog) -> None:
    dialog.finished.connect(dialog.deleteLater)
    if dialog.testAttribute(Qt.WidgetAttribute.WA_Resized):
        dialog.resize(dialog.size().boundedTo(dialog.screen().availableSize() - QSize(16, 48)))
    dialog.open()
