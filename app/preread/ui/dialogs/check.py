"""A pasted text is checked sentence by sentence. The window stays in reach, so that a marker can open its page."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QScrollArea, QStackedWidget, QWidget

from preread.export.markers import tally, with_sources
from preread.ui.chat.answer_view import AnswerView
from preread.ui.chat.sources import Sources
from preread.ui.state.text_check import TextCheck
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox


class CheckDialog(QDialog):
    def __init__(self, check: TextCheck, parent: QWidget) -> None:
        super().__init__(parent)
        self._check = check
        self.setWindowTitle(self.tr("Check a text"))
        self.setObjectName("page")
        self.resize(600, 460)
        self.state, self.problem = label(), label(role="problem", selectable=True)
        self.field = QPlainTextEdit(tabChangesFocus=True)
        self.field.setAccessibleName(self.tr("The text to check"))
        self.field.setPlaceholderText(self.tr("Paste a draft, a summary or another program's answer."))
        self.view, self.sources = AnswerView(), Sources()
        self.sources.citation_clicked.connect(self.view.citation_clicked)
        page, scroller = QWidget(), QScrollArea(widgetResizable=True)
        page.setObjectName("page")
        vbox(self.view, self.sources, STRETCH, parent=page, margins=(0, 4, 4, 4))
        scroller.setWidget(page)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._pages = QStackedWidget()
        for widget in (self.field, scroller):
            self._pages.addWidget(widget)
        self.check_button = button(self.tr("Check"), lambda: check.start(self.field.toPlainText()), "primary")
        self.check_button.setShortcut(QKeySequence("Ctrl+Return"))
        self.edit_button, self.copy_button = button("", check.clear), button(self.tr("Copy"), self._copy)
        buttons = hbox(
            self.copy_button, STRETCH, button(self.tr("Close"), self.reject), self.edit_button, self.check_button
        )
        parts = self.state, self.problem, self._pages, buttons
        vbox(*parts, parent=self, margins=(20, 16, 20, 16), spacing=10, stretched=self._pages)
        self.field.textChanged.connect(self._refresh)
        check.changed.connect(self._refresh)
        self.rejected.connect(check.clear)
        self._refresh()

    def _refresh(self) -> None:
        check, result = self._check, self._check.result
        state = self.tr("Each sentence is compared with the ticked documents of the open collection.")
        if result is not None:
            self.view.show_turn(result)
            self.sources.show_sources(result.evidence)
            state = self.tr("{}. Click a number to see its page.").format(tally(result.evidence))
        elif check.is_running:
            state = self.tr("Waiting for the model…")
            if check.progress is not None:
                state = self.tr("Checking sentence {:,} of {:,}…").format(check.progress.number, check.progress.count)
        self.state.setText(state)
        show_if_any(self.problem, "\n".join(result.evidence.warnings) if result else check.problem)
        is_editing = result is None and not check.is_running
        self._pages.setCurrentIndex(int(result is not None))
        self.field.setReadOnly(not is_editing)
        self.check_button.setVisible(is_editing)
        self.check_button.setEnabled(bool(self.field.toPlainText().strip()))
        self.edit_button.setText(self.tr("Stop") if check.is_running else self.tr("Edit the text"))
        self.edit_button.setVisible(not is_editing)
        self.copy_button.setVisible(result is not None)
        (self.field if result is None else self.view).setFocus()

    def _copy(self) -> None:
        if self._check.result is not None:
            QGuiApplication.clipboard().setText(with_sources(self._check.result))
