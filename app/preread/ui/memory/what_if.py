"""Another model or precision is tried on the estimate, before anything is loaded."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from preread.backends.local.forecast import even_sizes
from preread.backends.local.profile import Profile
from preread.jobs import Ending
from preread.models import hub
from preread.models.placement import KV_BITS_CHOICES, Options
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import vbox
from preread.units import short_name
from preread.volumes.planning import Plan


class WhatIf(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._model = workspace, workspace.model
        self._other: tuple[Profile, Plan] | None = None  # another model than the open one, and its volumes
        self._lacks_description = False  # of the model in the box
        self.model_box, self.weights_box, self.bits_box = QComboBox(), QComboBox(), QComboBox()
        self.fetch_note = label(role="muted")
        weights = {
            "auto": self.tr("Automatic"),
            "16": self.tr("16-bit"),
            "8": self.tr("8-bit"),
            "4": self.tr("4-bit"),
            "nf4": self.tr("4-bit (nf4)"),
        }
        for value, text in weights.items():
            self.weights_box.addItem(text, value)
        for bits in KV_BITS_CHOICES:
            self.bits_box.addItem(self.tr("{}-bit").format(bits), bits)
        self.apply_button = button("", self._apply, "primary")
        self.fetch_button = button(self.tr("Fetch its description"), lambda: self._look_up(may_fetch=True), "primary")
        self.reset_button = button(self.tr("Back"), self.reset, "quiet")
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for text, box in (
            (self.tr("Model"), self.model_box),
            (self.tr("Weights"), self.weights_box),
            (self.tr("Cache"), self.bits_box),
        ):
            box.setAccessibleName(text)
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.activated.connect((lambda: self._look_up(may_fetch=False)) if box is self.model_box else self._refresh)
            layout.addRow(label(text, wrap=False), box)
        layout.addRow(self.fetch_note)
        layout.addRow(vbox(self.apply_button, self.fetch_button, self.reset_button))
        for signal in (self._model.model_opened, workspace.selected):
            signal.connect(self.reset)
        workspace.contents_changed.connect(lambda: self._other and self.reset())
        self._model.model_opened.connect(self._model.look_for_models)
        self._model.models_listed.connect(lambda: self._fill_models(self.model_box.currentData()))
        self.reset()

    def shown(self) -> tuple[Profile, list[int]] | None:
        """Give the model as the boxes would hold it, and the sizes of the open collection's volumes."""
        if self._model.profile is None:
            return None
        planned, plan = self._other[0] if self._other else self._model.profile, self.plan
        chosen = replace(planned.options, weights=self.weights_box.currentData(), kv_bits=self.bits_box.currentData())
        profile = planned if chosen == planned.options else planned.with_options(chosen)
        sizes = plan.sizes if plan else []
        is_alike = profile.volume_limit == planned.volume_limit
        return profile, sizes if is_alike else even_sizes(sum(sizes), profile.volume_limit)

    @property
    def plan(self) -> Plan | None:
        return self._other[1] if self._other else self._workspace.prefills.plans.get(self._collection_id)

    @property
    def _collection_id(self) -> int:
        return self._workspace.current_id or 0

    @property
    def is_trying(self) -> bool:
        return (shown := self.shown()) is not None and shown[0].options != self._model.options

    def reset(self) -> None:
        options = self._model.options
        self._other, self._lacks_description = None, False
        self._fill_models(options.model)
        self.weights_box.setCurrentIndex(self.weights_box.findData(options.weights))
        self.bits_box.setCurrentIndex(self.bits_box.findData(options.kv_bits))
        self._refresh()

    def _fill_models(self, chosen: str | None) -> None:
        """The model in use is there even before the list has come."""
        self.model_box.clear()
        downloaded = {listed.name: listed.downloaded for listed in self._model.listed}
        for name, is_here in (downloaded | ({chosen: downloaded.get(chosen, True)} if chosen else {})).items():
            text = short_name(name) if is_here else self.tr("{} (not downloaded)").format(short_name(name))
            self.model_box.addItem(text, name)
        self.model_box.view().setMinimumWidth(self.model_box.view().sizeHintForColumn(0) + 32)
        self.model_box.setCurrentIndex(self.model_box.findData(chosen))

    def _look_up(self, may_fetch: bool) -> None:
        """Describe the model in the box. Choosing one never uses the network: only the button does."""
        name, hardware, collection_id = self.model_box.currentData(), self._model.hardware, self._collection_id
        options: Options = self._model.options_for(name)
        self._lacks_description = not may_fetch and hub.is_hub_id(name) and hub.find_model(name) is None
        if name == self._model.options.model or hardware is None or self._lacks_description:
            self._other = None
            self._refresh()
            return

        def ended(ending: Ending) -> None:
            if (name, collection_id) != (self.model_box.currentData(), self._collection_id):
                return
            if ending.finished:
                self._other = ending.result
                self._refresh()
            else:
                self._workspace.failed.emit(ending.error or "")
                self.reset()

        for pressed in (self.apply_button, self.fetch_button):
            pressed.setEnabled(False)
        self._workspace.prefills.plan_other(options, hardware, collection_id, ended)

    def _refresh(self) -> None:
        is_here = self._other is None or self._other[0].folder.has_weights()
        self.apply_button.setText(self.tr("Apply") if is_here else self.tr("Download and apply"))
        lacks, name = self._lacks_description, short_name(self.model_box.currentData() or "")
        note = self.tr(
            "The figures are still those of the model in use. Those of {} need a few megabytes from the web."
        )
        self.fetch_note.setText(note.format(name))
        self.fetch_note.setVisible(lacks)
        for shown, is_wanted in ((self.apply_button, self.is_trying and not lacks), (self.fetch_button, lacks)):
            shown.setEnabled(True)
            shown.setVisible(is_wanted)
        self.reset_button.setVisible(self.is_trying or lacks)
        self.changed.emit()

    def _apply(self) -> None:
        if (shown := self.shown()) is not None:
            self.apply_button.setEnabled(False)
            self._model.use(shown[0].options)
