"""Every control that is pressed is one kind of button, with words, an icon or both."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy

from preread.ui.widgets.icons import icon
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox

_COMMAND_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class Button(QPushButton):
    _icon_name = ""

    def show_icon(self, name: str) -> None:
        self._icon_name = name
        if name:
            self.setIcon(icon(name, "on_accent" if self.property("role") == "primary" else "icon"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Outside a dialog, Qt would take only the space bar."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not event.modifiers() & _COMMAND_KEYS:
            self.click()
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:
            self.show_icon(self._icon_name)  # light became dark


class WrappingButton(Button):
    """It is as wide as its column, and its words take the lines that they need. Pressing it hands them on."""

    def __init__(self, take: Callable[[str], object]) -> None:
        super().__init__(autoDefault=False)
        self.words = label()
        self._box = hbox(self.words, parent=self, margins=(12, 8, 12, 8))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        self.clicked.connect(lambda: take(self.words.text()))

    def show_text(self, text: str) -> None:
        self.words.setText(text)
        self.setAccessibleName(text)
        self.setVisible(bool(text))

    def sizeHint(self) -> QSize:
        return self._box.minimumSize()


def button(text: str, action: Callable[[], object], role: str = "", icon: str = "") -> Button:
    """Make a button whose `role` is "primary" for the next thing to do, "quiet" for a small one, or empty."""
    made = Button(text, autoDefault=False)
    made.setProperty("role", role)
    made.show_icon(icon)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    made.clicked.connect(lambda: action())
    return made


def tool(icon: str, name: str, action: Callable[[], object], keys: str = "") -> Button:
    """Make a button that shows its icon alone, and says its name and its keys in a tooltip."""
    made = button("", action, "tool", icon)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setAccessibleName(name)
    made.setToolTip(f"{name} ({keys})" if keys else name)
    return made
