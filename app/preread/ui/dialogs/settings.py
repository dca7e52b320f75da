"""The settings take effect as they are changed."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QScrollArea, QSpinBox, QWidget

from preread.library.settings import FOCUS, THINK
from preread.ui.memory.part_sizes import PartSizes
from preread.ui.state.window_state import WindowState
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.ui.widgets.theme import Theme
from preread.units import format_count


class SettingsDialog(QDialog):
    def __init__(
        self, state: WindowState, theme: Theme, pages: Mapping[str, Callable[[], object]], parent: QWidget
    ) -> None:
        """`pages` are the further dialogs, by their names."""
        super().__init__(parent)
        self._state, self._theme = state, theme
        self.setWindowTitle(self.tr("Settings"))
        self.resize(540, 380)
        self.appearance = QComboBox()
        for name, text in (
            ("system", self.tr("As the system")),
            ("light", self.tr("Light")),
            ("dark", self.tr("Dark")),
        ):
            self.appearance.addItem(text, name)
        self.appearance.setCurrentIndex(self.appearance.findData(state.preference("appearance", "system")))
        self.appearance.currentIndexChanged.connect(self._set_appearance)
        self.idle = QSpinBox(maximum=1440, value=round(state.model.idle_minutes), suffix=self.tr(" min"))
        self.idle.setSpecialValueText(self.tr("never"))
        self.idle.valueChanged.connect(state.model.set_idle_minutes)
        self._part_sizes, self.parts = PartSizes(state.workspace, self), QComboBox()
        self.parts.activated.connect(self._choose_parts)
        state.model.model_opened.connect(self._show_parts)
        self._show_parts()
        form = QFormLayout()
        form.setSpacing(8)
        for text, field in (
            (self.tr("Appearance"), self.appearance),
            (self.tr("Unload an idle model after"), self.idle),
            (self.tr("Read at once"), self.parts),
        ):
            field.setAccessibleName(text)
            form.addRow(label(text, wrap=False), field)
        page, scroller = QWidget(), QScrollArea(widgetResizable=True)
        page.setObjectName("page")
        self.setObjectName("page")
        self._column = vbox(form, parent=page, margins=(0, 0, 0, 0), spacing=2)
        self.focus = self._switch(
            self.tr("Focus on the key sentences"),
            self.tr("Without it, answers start sooner and are right less often."),
            state.preference(FOCUS, True),
            lambda on: state.set_preference(FOCUS, on),
        )
        self.think = self._switch(
            self.tr("Think before answering"),
            self.tr("Answers take much longer.") if state.model.can_think else self.tr("This model cannot."),
            state.preference(THINK, False),
            lambda on: state.set_preference(THINK, on),
        )
        self.think.setEnabled(state.model.can_think)
        self.overview = self._switch(
            self.tr("Offer an overview and questions"),
            self.tr("They are made once, while the model has nothing else to do."),
            state.overviews.is_wanted,
            state.overviews.set_wanted,
        )
        self._column.addStretch()
        scroller.setWidget(page)
        others = (button(text, show) for text, show in pages.items())
        buttons = hbox(*others, STRETCH, button(self.tr("Close"), self.accept, "primary"))
        vbox(scroller, buttons, parent=self, margins=(20, 20, 20, 16), spacing=12, stretched=scroller)

    def _switch(self, text: str, about: str, is_on: bool, take: Callable[[bool], object]) -> QCheckBox:
        box, note = QCheckBox(text), label(about, "small")
        box.setChecked(is_on)
        box.setAccessibleDescription(about)
        box.toggled.connect(take)
        note.setContentsMargins(22, 0, 0, 0)
        self._column.addSpacing(14)
        for widget in (box, note):
            self._column.addWidget(widget)
        return box

    def _show_parts(self) -> None:
        self.parts.clear()
        for size in self._part_sizes.choices():
            text = self.tr("Up to {}") if size.context else self.tr("All that the model handles well ({})")
            self.parts.addItem(text.format(format_count(size.pages, "page")), size)
            if size.context == self._part_sizes.context:
                self.parts.setCurrentIndex(self.parts.count() - 1)
        self.parts.setEnabled(self.parts.count() > 1)

    def _choose_parts(self) -> None:
        if (size := self.parts.currentData()).context != self._part_sizes.context:
            self._part_sizes.ask(size).finished.connect(self._show_parts)

    def _set_appearance(self) -> None:
        self._state.set_preference("appearance", name := self.appearance.currentData())
        self._theme.choose(name)
