"""The window is light or dark. Every colour is the system palette's, or derived from it."""

from string import Template

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from preread.shipped import resource

Role = QPalette.ColorRole
APPEARANCES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}


def is_dark() -> bool:
    return QGuiApplication.palette().color(Role.Window).lightness() < 128


def colours() -> dict[str, QColor]:
    palette, dark = QGuiApplication.palette(), is_dark()
    base, text = palette.color(Role.Base), palette.color(Role.Text)
    accent = palette.color(QPalette.ColorGroup.Active, Role.Highlight)
    problem = QColor("#ff8f87" if dark else "#b3261e")
    return {
        "base": base,
        "text": text,
        "side": _mix(base, text, 0.04),
        "line": _mix(base, text, 0.16),
        "icon": _mix(base, text, 0.78),
        "muted": _mix(base, text, 0.66),
        "accent": accent,
        "accent_hover": _mix(accent, text, 0.15),
        "on_accent": palette.color(QPalette.ColorGroup.Active, Role.HighlightedText),
        "link": _mix(accent, text, 0.3),
        "tint": _mix(base, accent, 0.22 if dark else 0.13),
        "problem": problem,
        "problem_tint": _mix(base, problem, 0.12),
        "doubt": QColor("#f5c06a" if dark else "#7a4b00"),
        "doubt_tint": _mix(base, QColor("#e8960c"), 0.18),
        # The memory bar's parts; they differ in lightness too, for those who do not see hue.
        "weights": QColor("#5b9bf0" if dark else "#2a62b8"),
        "cache": QColor("#f5b44c" if dark else "#e8960c"),
        "working": _mix(base, text, 0.42),
    }


def _mix(first: QColor, second: QColor, share: float) -> QColor:
    channels = ((first.red(), second.red()), (first.green(), second.green()), (first.blue(), second.blue()))
    red, green, blue = (round(a + (b - a) * share) for a, b in channels)
    return QColor(red, green, blue)


class Theme(QObject):
    def __init__(self, window: QWidget, appearance: str) -> None:
        super().__init__(window)
        self._window = window
        self.choose(appearance)
        # Queued: the palette changes only after the signal.
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle, Qt.ConnectionType.QueuedConnection)

    def choose(self, appearance: str) -> None:
        QApplication.setPalette(QPalette())  # the system's again
        QGuiApplication.styleHints().setColorScheme(APPEARANCES[appearance])
        if appearance != "system" and is_dark() != (appearance == "dark"):  # a bare X11 desktop ignores the wish
            QApplication.setPalette(_own_palette(appearance == "dark"))
        self._restyle()

    def _restyle(self) -> None:
        sheet = Template(resource("style.qss").read_text("utf-8"))
        self._window.setStyleSheet(sheet.substitute({name: colour.name() for name, colour in colours().items()}))


def _own_palette(dark: bool) -> QPalette:
    palette = QPalette(QColor("#36383d" if dark else "#efefef"), QColor("#2a2c30" if dark else "#efefef"))
    text, base = QColor("#e8e9eb" if dark else "#000000"), QColor("#1e1f22" if dark else "#ffffff")
    palette.setColor(Role.Base, base)
    palette.setColor(Role.Highlight, QColor("#2f74c9"))
    palette.setColor(Role.HighlightedText, QColor("#ffffff"))
    palette.setColor(Role.PlaceholderText, _mix(base, text, 0.55))
    palette.setColor(Role.Link, QColor("#8ab8f5" if dark else "#2a62b8"))
    for role in (Role.Text, Role.WindowText, Role.ButtonText):
        palette.setColor(role, text)
        palette.setColor(QPalette.ColorGroup.Disabled, role, _mix(base, text, 0.4))
    return palette
