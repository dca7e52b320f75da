"""The middle of the window shows one of these pages while there is no chat to show."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QScrollArea, QWidget

from preread.shipped import resource
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox


class Page(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        column = QWidget(maximumWidth=500)
        self._column = vbox(parent=column, spacing=14)
        self._column.addStretch(2)
        self._column.addStretch(3)
        icon = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        icon.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(56, 56))
        self._add(icon)
        self.headline = self._add_text("", "headline")
        self.text = self._add_text("", "muted")
        page = QWidget()
        page.setObjectName("page")
        hbox(column, parent=page)
        self.setWidget(page)

    def _add(self, widget: QWidget) -> None:
        self._column.insertWidget(self._column.count() - 1, widget)

    def _add_text(self, text: str, role: str) -> QLabel:
        made = label(text, role)
        made.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._add(made)
        return made

    def _add_buttons(self, *buttons: QWidget) -> QWidget:
        holder = QWidget()
        hbox(STRETCH, *buttons, STRETCH, parent=holder, margins=(0, 0, 0, 0))
        self._add(holder)
        return holder


class WelcomePage(Page):
    def __init__(self, add_files: Callable[[], object], add_sample: Callable[[], object]) -> None:
        super().__init__()
        self.headline.setText(self.tr("Drop documents here"))
        self.sample_button = button(self.tr("Try the sample"), add_sample)
        choose = button(self.tr("Choose documents…"), add_files, "primary")
        self._add_buttons(choose, self.sample_button)
        self.setFocusProxy(choose)

    def name_server(self, url: str | None) -> None:
        here = self.tr(
            "Preread reads them once and saves what it has read, so that answers start at once, today and after "
            "every restart. Your documents never leave this computer."
        )
        there = self.tr("Once you agree, their text is sent to {}, which answers your questions.")
        formats = self.tr("PDFs, scans, Word, slides, e-books, web pages or text. ")
        self.text.setText(formats + (there.format(url) if url else here))
