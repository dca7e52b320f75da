"""What the model reasoned before its answer is folded away above it."""

from PySide6.QtWidgets import QWidget

from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import vbox


class Thought(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.text = label(role="muted", selectable=True)
        self.text.setContentsMargins(7, 0, 14, 0)
        self.toggle = button("", lambda: self._unfold(self.text.isHidden()), "quiet")
        vbox(self.toggle, self.text, parent=self, margins=(7, 0, 0, 0), spacing=2)
        self._unfold(False)

    def show_thought(self, thought: str) -> None:
        self.text.setText(thought.strip())
        self.setVisible(bool(thought.strip()))

    def _unfold(self, is_open: bool) -> None:
        self.text.setVisible(is_open)
        self.toggle.setText(self.tr("Hide the thinking") if is_open else self.tr("Show the thinking"))
