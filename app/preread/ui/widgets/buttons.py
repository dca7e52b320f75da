"""Every control that is pressed is one kind of button, with words, an icon or both."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QPushButton, QSizePolicy

from preread.ui.widgets.icons import icon


class Button(QPushButton):
    _icon_name = ""

    def show_icon(self, name: str) -> None:
        self._icon_name = name
        if name:
            self.setIcon(icon(name, "on_accent" if self.property("role") == "primary" else "text"))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:
            self.show_icon(self._icon_name)  # light became dark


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
