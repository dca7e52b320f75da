"""One page's parsed text is shown, with highlights."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from preread.ui.viewer.page_view import HIGHLIGHT

Span = tuple[int, int]


class PageText(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.setObjectName("page")
        self.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.setAccessibleName(self.tr("The text that was read"))
        self.setAcceptDrops(False)  # a file that lands here is the window's
        self.document().setDocumentMargin(12)

    def show_text(self, text: str, spans: Sequence[Span]) -> None:
        """Highlight the spans, and scroll to the first."""
        self.setPlainText(text)
        marks: list[QTextEdit.ExtraSelection] = []
        for span in spans:
            start, end = (len(text[:edge].encode("utf-16-le")) // 2 for edge in span)  # Qt's units
            mark, cursor = QTextEdit.ExtraSelection(), QTextCursor(self.document())
            cursor.setPosition(start)
            if not marks:
                self.setTextCursor(cursor)
                self.centerCursor()
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            mark.cursor = cursor
            mark.format.setBackground(HIGHLIGHT)
            mark.format.setForeground(Qt.GlobalColor.black)
            marks.append(mark)
        self.setExtraSelections(marks)
