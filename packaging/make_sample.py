"""Write resources/sample.pdf from packaging/sample/handbook.md, in which `---` ends a page."""

from pathlib import Path

from PySide6.QtCore import QMarginsF
from PySide6.QtGui import QFont, QGuiApplication, QPageLayout, QPageSize, QPainter, QPdfWriter, QTextDocument

HERE = Path(__file__).resolve().parent


def main() -> None:
    application = QGuiApplication(["make_sample", "-platform", "offscreen"])
    writer = QPdfWriter(str(HERE.parent / "resources" / "sample.pdf"))
    writer.setTitle("Heron Weather Station: Owner's Handbook")
    writer.setResolution(96)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A5))
    writer.setPageMargins(QMarginsF(16, 16, 16, 16), QPageLayout.Unit.Millimeter)
    painter = QPainter(writer)
    for number, markdown in enumerate((HERE / "sample" / "handbook.md").read_text("utf-8").split("\n---\n")):
        if number:
            writer.newPage()
        page = QTextDocument()
        page.setDefaultFont(QFont("Noto Sans", 10))
        page.setMarkdown(markdown)
        page.setTextWidth(writer.width())
        page.drawContents(painter)
    painter.end()
    application.shutdown()


if __name__ == "__main__":
    main()
