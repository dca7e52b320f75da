"""The status bar names the model and the device, and says where the user's text goes."""

from PySide6.QtWidgets import QStatusBar

from preread.ui.state.model_control import ModelControl, State
from preread.ui.widgets.labels import Line, label, plain_tooltip


class StatusBar(QStatusBar):
    def __init__(self, model: ModelControl) -> None:
        super().__init__(sizeGripEnabled=False)
        self._model = model
        self.status, self.destination = Line("small"), label(role="section", wrap=False)
        self.status.setContentsMargins(12, 2, 0, 2)
        self.destination.setContentsMargins(12, 2, 12, 2)
        self.addWidget(self.status, 1)
        self.addPermanentWidget(self.destination)
        for signal in (model.changed, model.model_opened):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        model, hardware, profile = self._model, self._model.hardware, self._model.profile
        states = {
            State.STARTING: self.tr("Starting…"),
            State.NO_MODEL: self.tr("No model yet"),
            State.UNLOADED: self.tr("Not loaded; the next question loads it"),
            State.LOADING: self.tr("Loading…"),
            State.READY: self.tr("Ready"),
        }
        parts, details = [states[model.state]], []
        if profile is not None:
            weights = profile.placement.weights
            parts.append(profile.short_name)
            details.append(self.tr("{} weights").format(weights if weights == "nf4" else f"{weights}-bit"))
            if weights in ("4", "nf4") and profile.options.weights == "auto":
                parts[-1] += self.tr(", compressed to fit")
                details[-1] += self.tr(", because {}-bit would not fit").format(8 if weights == "4" else 16)
        destination = self.tr("Your text stays on this computer")
        if (server := model.server) is not None:
            parts = [self.tr("Not connected; the next question tries")] if model.state is State.UNLOADED else parts
            parts += filter(None, [model.link.served.model if model.link else server.model])
            destination = self.tr("Your text goes to {}").format(server.url)
            destination += self.tr(", unencrypted") if server.exposure else ""
        elif hardware is not None:
            parts.append(self.tr("on the {}, because {}").format(hardware.name, hardware.reason))
        self.destination.setText(destination)
        self.status.setText(" · ".join(parts))
        self.status.setToolTip(plain_tooltip("\n".join([self.status.text(), *details])))
