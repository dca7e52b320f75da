"""Read-only text that is as tall as its content, and loads nothing."""

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QImage, QResizeEvent, QTextDocument, QTextOption, QWheelEvent
from PySide6.QtWidgets import QTextBrowser

from preread.answering.markdown import inert

MARKDOWN = QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML


def blank_image() -> QImage:
    """Given nothing for a resource, Qt would load a local image that the text names; given an image, it stops."""
    blank = QImage(1, 1, QImage.Format.Format_ARGB32)
    blank.fill(Qt.GlobalColor.transparent)
    return blank


class TextView(QTextBrowser):
    height_changed = Signal(int)

    def __init__(self, accessible_name: str, scale: float = 1.1) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("answer")
        self.source_text = ""
        self.setAccessibleName(accessible_name)
        self.setAcceptDrops(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * scale)
        self.setFont(font)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def show_markdown(self, text: str) -> None:
        if text != self.source_text:
            self.source_text = text
            self.document().setMarkdown(inert(text), MARKDOWN)  # with HTML on, `List<int>` would lose its end

    def show_plain(self, text: str) -> None:
        if text != self.source_text:
            self.source_text = text
            self.setPlainText(text)

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        return blank_image()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the transcript scrolls

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        size, bar = self.document().size(), self.horizontalScrollBar()
        too_wide = size.width() > self.viewport().width() + 1  # a line of code, or a table
        self.setFixedHeight(round(size.height()) + 2 + (bar.sizeHint().height() if too_wide else 0))
        self.height_changed.emit(self.height())
