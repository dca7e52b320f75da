"""A text view is read-only and as tall as its content, and it loads nothing."""

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QImage, QResizeEvent, QTextCursor, QTextOption, QWheelEvent
from PySide6.QtWidgets import QTextBrowser

from preread.export.markdown import inert, settled_length
from preread.export.pdf import MARKDOWN, blank_image


class TextView(QTextBrowser):
    height_changed = Signal(int)

    def __init__(self, accessible_name: str, scale: float = 1.1) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("answer")
        self.source_text = ""
        self._settled = 0, 0  # where the blocks that cannot change end, in that text and in the document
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
            self.source_text, self._settled = text, (0, 0)
            self.document().setMarkdown(inert(text), MARKDOWN)  # with HTML on, `List<int>` would lose its end

    def show_growing(self, text: str) -> None:
        """Show Markdown that arrives piece by piece. Only its last blocks are parsed again; the others stay."""
        if not text.startswith(self.source_text):
            self._settled = 0, 0
        if text != self.source_text:
            self.source_text, (start, position) = text, self._settled
            if settled := settled_length(text[start:]):
                start, position = start + settled, self._write_from(position, text[start : start + settled])
            self._settled = start, position
            self._write_from(position, text[start:])

    def _write_from(self, position: int, markdown: str) -> int:
        """Replace all behind the position, and give the new end."""
        cursor = QTextCursor(self.document())
        if position:
            cursor.setPosition(position)
            last_format = cursor.blockFormat()
            cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
            cursor.insertMarkdown(f"x\n\n{inert(markdown)}", MARKDOWN)  # a first block would lose its format
            cursor.setPosition(position)
            cursor.deleteChar()
            cursor.setBlockFormat(last_format)  # Qt changes that of the empty block behind a table
        else:
            self.document().setMarkdown(inert(markdown), MARKDOWN)
        return self.document().characterCount() - 1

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
