"""Markdown is laid out as the pages of a PDF."""

import sys

from PySide6.QtCore import QBuffer, QLocale, QMarginsF, Qt, QUrl
from PySide6.QtGui import (
    QFontDatabase,
    QGuiApplication,
    QImage,
    QPageLayout,
    QPageSize,
    QPdfWriter,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)

from preread.errors import PrereadError

MARKDOWN = QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML
_OF_A_LINK = (
    QTextFormat.Property.IsAnchor,
    QTextFormat.Property.AnchorHref,
    QTextFormat.Property.ForegroundBrush,
    QTextFormat.Property.TextUnderlineStyle,
)


def blank_image() -> QImage:
    """Give an image for any resource: given nothing, Qt would load a local image that the text names."""
    blank = QImage(1, 1, QImage.Format.Format_ARGB32)
    blank.fill(Qt.GlobalColor.transparent)
    return blank


class _Document(QTextDocument):
    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        return blank_image()


def _unlink(block: QTextBlock) -> None:
    """Remove the links that Qt makes of every address in Markdown: a document's text must lead nowhere."""
    cursor = QTextCursor(block)
    for run in (run for run in block.textFormats() if run.format.isAnchor()):
        plain = run.format
        for mark in _OF_A_LINK:
            plain.clearProperty(mark)
        cursor.setPosition(block.position() + run.start)
        cursor.setPosition(block.position() + run.start + run.length, QTextCursor.MoveMode.KeepAnchor)
        cursor.setCharFormat(plain)


def pdf_of(title: str, markdown: str) -> bytes:
    if QGuiApplication.instance() is None:  # on the command line; Qt keeps it, and needs it for fonts
        QGuiApplication(["preread", *(["-platform", "offscreen"] if sys.platform == "linux" else [])])
    if not QFontDatabase.families():
        raise PrereadError("This computer has no fonts to write a PDF with. Export as Markdown.")
    document, buffer = _Document(), QBuffer()
    font = document.defaultFont()
    font.setPointSize(10)
    document.setDefaultFont(font)
    document.setMarkdown(markdown, MARKDOWN)
    block = document.begin()
    while block.isValid():
        _unlink(block)
        layout = block.blockFormat()
        layout.setNonBreakableLines(False)  # a long line of code would run off the page
        layout.setTopMargin(14 if layout.headingLevel() else layout.topMargin())
        QTextCursor(block).setBlockFormat(layout)
        block = block.next()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("Preread")
    is_metric = QLocale().measurementSystem() is not QLocale.MeasurementSystem.ImperialUSSystem
    size = QPageSize(QPageSize.PageSizeId.A4 if is_metric else QPageSize.PageSizeId.Letter)
    writer.setPageLayout(QPageLayout(size, QPageLayout.Orientation.Portrait, QMarginsF()))  # printing adds 2 cm
    document.print_(writer)
    return bytes(buffer.data().data())
