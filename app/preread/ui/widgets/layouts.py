"""A row, a column or a splitter is made in one call."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QSplitter, QVBoxLayout, QWidget

STRETCH = None  # among a box's parts: empty space that grows


def _box(
    kind: type[QHBoxLayout | QVBoxLayout],
    *parts: QWidget | QLayout | None,
    parent: QWidget | None = None,
    margins: tuple[int, int, int, int] | None = None,
    spacing: int | None = None,
    stretched: QWidget | QLayout | None = None,
) -> QBoxLayout:
    """Lay the parts out; `stretched` takes the spare room. Margins and spacing default to the style's."""
    box = kind() if parent is None else kind(parent)
    if margins is not None:
        box.setContentsMargins(*margins)
    if spacing is not None:
        box.setSpacing(spacing)
    for part in parts:
        if part is None:
            box.addStretch()
        elif isinstance(part, QLayout):
            box.addLayout(part, int(part is stretched))
        else:
            box.addWidget(part, int(part is stretched))
    return box


hbox = partial(_box, QHBoxLayout)
vbox = partial(_box, QVBoxLayout)


def splitter(orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
    made = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    for part in parts:
        made.addWidget(part)
    return made
