"""A side panel opens with its answer and a bar, and folds the engine's figures away."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from preread.ui.memory.room import Room
from preread.ui.widgets.buttons import tool
from preread.ui.widgets.fold import Fold
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import hbox, vbox
from preread.ui.widgets.stacked_bar import StackedBar
from preread.units import format_count
from preread.volumes.planning import Plan

_LEAST_WIDTH, _WIDTH, _LEAST_HEIGHT = 200, 250, 48


class SidePanel(QScrollArea):
    hide_asked = Signal()
    height_changed = Signal()  # of `sizeHint`

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setMinimumWidth(_LEAST_WIDTH)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._height = 0
        self.answer, self.meaning, self.before = label(role="strong"), label(role="small"), label(role="small")
        self.bar = StackedBar(8)
        self.warning = label(role="problem")
        self.page_size = label(role="small")
        self.close_button = tool("x", self.tr("Hide this panel"), self.hide_asked.emit)
        body = QWidget()
        self._figures = vbox(parent=body, margins=(0, 0, 0, 8))
        self.details = Fold(self.tr("Details"), body)
        top = hbox(self.answer, self.close_button, spacing=2, stretched=self.answer)
        top.setAlignment(self.close_button, Qt.AlignmentFlag.AlignTop)
        self._remedies = vbox(spacing=4)
        self._page = QFrame()
        self._page.setObjectName("side")
        parts = top, self.bar, self.meaning, self.before, self.warning, self._remedies, self.details
        vbox(*parts, parent=self._page, margins=(12, 8, 10, 2), spacing=4).addStretch(1)
        self.setWidget(self._page)
        self.setTabOrder(self.close_button, self.details.toggle)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, self._page.heightForWidth(self.width()))

    def minimumSizeHint(self) -> QSize:
        return QSize(_LEAST_WIDTH, _LEAST_HEIGHT)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A scroll area watches its page."""
        if event.type() == QEvent.Type.LayoutRequest:
            self._follow_height()
        return super().eventFilter(watched, event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._follow_height()

    def _follow_height(self) -> None:
        height, policy = self.sizeHint().height(), Qt.ScrollBarPolicy
        # A scroll bar narrows the page, which makes it taller, and so would keep itself needed.
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOff if height <= self.height() else policy.ScrollBarAsNeeded
        )
        if height != self._height:
            self._height = height
            self.updateGeometry()
            self.height_changed.emit()

    def _add_section(self, heading: QWidget, widgets: Sequence[QWidget]) -> None:
        self._figures.addSpacing(6)
        for widget in (heading, *widgets):
            self._figures.addWidget(widget)

    def _show_only(self, answer: str, meaning: str = "") -> None:
        """Say why there are no figures yet."""
        self.answer.setText(answer)
        show_if_any(self.meaning, meaning)
        for widget in (self.bar, self.before):
            widget.hide()

    def _show_room(self, room: Room, cost: str) -> None:
        if room.parts > 1:
            answer = self.tr("Fits, in {:,} parts").format(room.parts)
            meaning = self.tr("Up to {} at a time. A question opens the parts that it needs.")
            meaning = meaning.format(format_count(room.pages(max(room.sizes)), "page"))
        elif room.parts:
            answer = self.tr("Fits. Room for about {}").format(format_count(room.spare_pages, "more page"))
            answer = answer if room.spare_pages else self.tr("Fits, with no page to spare")
            meaning = self.tr("All is read at once. Past that room, it is read in parts.")
        else:
            answer = self.tr("Room for about {}").format(format_count(room.pages(room.limit), "page"))
            meaning = self.tr("That is at 350 words a page. Any more are read in parts.")
        self.answer.setText(answer)
        show_if_any(self.meaning, f"{meaning}\n{cost}")
        self.bar.show()
        basis = self.tr("A page counts as {:,.0f} tokens, as in these documents.")
        basis = basis if room.own_page_tokens else self.tr("A page counts as {:,.0f} tokens, or about 350 words.")
        self.page_size.setText(basis.format(room.page_tokens))

    def _show_before(self, before: Plan | None, now: Plan | None, room: Room, cost: str = "") -> None:
        """Say what the collection was like before the files that are still to be read."""
        self.before.setVisible(before is not None)
        if before is None or now is None:
            return
        was = Room(before.sizes, room.limit, room.own_page_tokens)  # in the same pages, or the two would not compare
        state = self.tr("room for about {} like these").format(format_count(was.spare_pages, "page"))
        state = format_count(was.parts, "part") if was.parts > 1 else state
        added = len({each.id for each in now.documents} - {each.id for each in before.documents})
        text = self.tr("Before adding {}: {}.")
        self.before.setText(text.format(format_count(added, "document"), ", ".join(filter(None, [state, cost]))))
