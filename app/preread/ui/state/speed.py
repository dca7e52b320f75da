"""A model's speed of reading is told in pages."""

from dataclasses import dataclass

from PySide6.QtCore import QCoreApplication

from preread.units import format_count, round_down


@dataclass(frozen=True)
class Speed:
    pages_a_minute: float
    is_measured: bool

    def __str__(self) -> str:
        if self.pages_a_minute >= 1:
            pace, pages = QCoreApplication.translate("Speed", "{} a minute"), self.pages_a_minute
        else:
            pace, pages = QCoreApplication.translate("Speed", "{} an hour"), max(1, 60 * self.pages_a_minute)
        if self.is_measured:
            line = QCoreApplication.translate("Speed", "Reads about {} here (measured).")
        else:
            line = QCoreApplication.translate("Speed", "Reads about {} here (estimated).")
        return line.format(pace.format(format_count(round_down(pages), "page")))
