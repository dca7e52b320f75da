"""The viewer's tools stand in two rows that fit a narrow pane."""

from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from preread.documents.text import Page, Unit
from preread.ui.viewer.finder import Finder
from preread.ui.viewer.page_box import PageBox, place_name
from preread.ui.widgets.buttons import tool
from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.layouts import hbox, vbox


class Actions(Protocol):
    def toggle_outline(self) -> None: ...
    def go_back(self) -> None: ...
    def go_forward(self) -> None: ...
    def zoom(self, steps: int) -> None: ...
    def fit_width(self) -> None: ...
    def toggle_text(self) -> None: ...
    def put_away(self) -> None: ...


class Caption(QLabel):
    """It gives way to the tools, and ends in dots where it is cut."""

    def __init__(self, role: str) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setContentsMargins(6, 0, 4, 0)
        font = self.font()
        font.setBold(role == "strong")
        self.setFont(font)

    def say(self, text: str, in_full: str) -> None:
        self.setText(text)
        self.setToolTip(in_full and plain_tooltip(in_full))

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.contentsRect().width())
        with QPainter(self) as painter:
            painter.drawText(self.contentsRect(), Qt.AlignmentFlag.AlignVCenter, shown)


class Toolbar(QWidget):
    def __init__(self, actions: Actions, finder: Finder) -> None:
        super().__init__()
        self.title, self.page_box, self.page_label = Caption("strong"), PageBox(), Caption("muted")
        self.outline = tool("list-tree", self.tr("Outline"), actions.toggle_outline)
        self.back = tool("arrow-left", self.tr("Back"), actions.go_back, "Alt+Left")
        self.forward = tool("arrow-right", self.tr("Forward"), actions.go_forward, "Alt+Right")
        self.fit = tool("move-horizontal", self.tr("Fit the width"), actions.fit_width)
        self.text = tool("scan-text", self.tr("The text that the model reads"), actions.toggle_text)
        self.outline.setCheckable(True)
        self.text.setCheckable(True)
        header = hbox(
            *(self.outline, self.back, self.forward, self.title),
            tool("zoom-out", self.tr("Zoom out"), lambda: actions.zoom(-1), "Ctrl+-"),
            tool("zoom-in", self.tr("Zoom in"), lambda: actions.zoom(1), "Ctrl++"),
            *(self.fit, self.text),
            tool("x", self.tr("Close the document"), actions.put_away, "Ctrl+W"),
            spacing=0,
            stretched=self.title,
        )
        finding = hbox(finder.field, finder.count, *finder.tools, spacing=2, stretched=finder.field)
        below = hbox(self.page_box, self.page_label, finding, spacing=0, stretched=self.page_label)
        below.setStretchFactor(finding, 1)
        vbox(header, below, parent=self, margins=(0, 0, 0, 0), spacing=4)

    def show_page(self, page: Page, count: int) -> None:
        name, of_all = place_name(page), self.tr("of {:,}").format(count)
        label = "".join(name.partition("(")[1:])
        self.page_box.show_number(page.number)
        self.page_label.say((f"{label} {of_all}" if page.unit is Unit.PAGE else f"{of_all} {label}").strip(), name)
