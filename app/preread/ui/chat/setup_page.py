"""The first run shows this page until there is a model."""

from PySide6.QtCore import Signal

from preread.models import hub
from preread.models.catalogue import entry_for, recommendations
from preread.ui.chat.pages import Page
from preread.ui.state.model_control import ModelControl, State
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.download_card import DownloadCard
from preread.ui.widgets.labels import show_if_any
from preread.units import format_bytes, short_name


class SetupPage(Page):
    """The first run recommends one model, and downloads nothing until it is asked to."""

    others_asked = Signal()
    server_asked = Signal()

    def __init__(self, model: ModelControl) -> None:
        super().__init__()
        self._model = model
        self.problem = self._add_text("", "problem")
        self.offer = self._add_text("", "title")
        self.good_for = self._add_text("", "")
        self.details = self._add_text("", "muted")
        self.use_button = button("", lambda: model.use(model.options_for(model.offers[0])), "primary")
        self._choices = self._add_buttons(
            self.use_button,
            button(self.tr("Other models…"), self.others_asked.emit),
            button(self.tr("Use a folder…"), self._choose_folder),
        )
        self._server = self._add_buttons(button(self.tr("Use your team's server…"), self.server_asked.emit, "quiet"))
        self.progress = DownloadCard()
        self._add(self.progress)
        self.setFocusProxy(self.use_button)
        model.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        model, hardware = self._model, self._model.hardware
        for widget in (
            self.offer,
            self.good_for,
            self.details,
            self._choices,
            self._server,
            self.problem,
            self.progress,
        ):
            widget.setVisible(model.state is State.NO_MODEL)
        if hardware is None or model.state is not State.NO_MODEL:
            looking, checking = (
                self.tr("Looking at what this computer can run…"),
                self.tr("Checking the model's files, once…"),
            )
            self.headline.setText(self.tr("Starting"))
            self.text.setText(looking if hardware is None else checking)
            return
        self.headline.setText(self.tr("Choose a model"))
        where = self.tr("A model reads your documents and answers. It runs on this computer, which has {} free for it.")
        self.text.setText(where.format(format_bytes(hardware.free_bytes)))
        for choices in (self._choices, self._server):
            choices.setVisible(model.download is None)
        show_if_any(self.problem, model.offer_problem)
        self.progress.present_download(model.download, model.download_seconds_left, model.downloader.jobs.cancel_all)
        if model.download is None:
            self._show_offer(model.offers[0])
        elif not model.download.total_bytes:  # it has just been asked for; its helpers come with their sizes
            self._show_offer(model.download.model)

    def _show_offer(self, name: str) -> None:
        model, entry, is_here = self._model, entry_for(name), hub.is_downloaded(name)
        size = format_bytes(entry.download_bytes + model.companion_bytes) if entry is not None else ""
        is_best = model.hardware is not None and entry is recommendations(model.hardware)[0]
        offer = self.tr("Recommended: {}") if is_best else self.tr("Next best: {}")
        is_chosen = entry is None or name == model.options.model or name != model.offers[0]
        self.offer.setText(short_name(name) if is_chosen else offer.format(short_name(name)))
        show_if_any(self.good_for, entry.good_for if entry is not None else "")
        remote = self.tr("It is downloaded once, from Hugging Face.")
        if model.misses_companions:
            remote = self.tr("It is downloaded once, from Hugging Face, with helpers that search and check.")
        source = self.tr("It is already on this computer.") if is_here else remote
        self.details.setText(f"{model.speed_of(name) or ''}\n{source}".strip())
        self.use_button.setText(self.tr("Use this model") if is_here else self.tr("Download {}").format(size).strip())

    def _choose_folder(self) -> None:
        title, model = self.tr("Choose a model's folder"), self._model
        prompts.choose_paths(self, title, lambda paths: model.use(model.options_for(str(paths[0]))))
