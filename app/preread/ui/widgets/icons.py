"""The window's icons are Lucide's, from `resources/icons`, in the colours of the theme."""

from functools import cache

from PySide6.QtCore import QBuffer, QByteArray, QSize
from PySide6.QtGui import QIcon, QImage, QImageReader, QPixmap

from preread.shipped import resource
from preread.ui.widgets.theme import colours

SIZE = 16
_SCALES = (1, 2, 3)


def icon(name: str, colour: str = "text") -> QIcon:
    """Draw the icon in one of the theme's colours as it is now."""
    palette = colours()
    return _icon(name, palette[colour].name(), palette["working"].name())


@cache
def _icon(name: str, colour: str, disabled: str) -> QIcon:
    made = QIcon()
    for scale in _SCALES:
        made.addPixmap(QPixmap.fromImage(drawn(name, colour, SIZE * scale)))
        made.addPixmap(QPixmap.fromImage(drawn(name, disabled, SIZE * scale)), QIcon.Mode.Disabled)
    return made


def drawn(name: str, colour: str, pixels: int) -> QImage:
    buffer = QBuffer()
    buffer.setData(QByteArray(resource(f"icons/{name}.svg").read_bytes().replace(b"currentColor", colour.encode())))
    reader = QImageReader(buffer, b"svg")
    reader.setScaledSize(QSize(pixels, pixels))
    return reader.read()
