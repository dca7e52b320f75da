"""The models page lists, downloads, switches, deletes and unloads."""

from PySide6.QtCore import QMargins, QSize, Qt
from PySide6.QtWidgets import QDialog, QScrollArea, QWidget

from preread.errors import PrereadError
from preread.models import hub
from preread.models.catalogue import recommendations
from preread.models.installed import Listed
from preread.ui.dialogs.model_list import ModelList, ModelRow
from preread.ui.state.model_control import ModelControl, State
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.download_card import DownloadCard
from preread.ui.widgets.fold import Fold
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.units import format_bytes, short_name

_SIZE = QSize(760, 600)


class ModelsDialog(QDialog):
    def __init__(self, model: ModelControl, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model
        self._listed: dict[str, Listed] = {}
        self.setWindowTitle(self.tr("Models"))
        self.list = ModelList()
        self.problem = label(role="problem", selectable=True)
        self.progress = DownloadCard()
        self.use_button = button(self.tr("Use"), lambda: self._use(self.list.chosen), "primary")
        self.download_button = button(self.tr("Download"), lambda: model.fetch(self.list.chosen))
        self.delete_button = button(self.tr("Delete…"), self._delete)
        self.unload_button = button(self.tr("Unload now"), model.unload, "quiet")
        self.figures = label(role="small", selectable=True)
        body = QWidget()
        hbox(self.figures, self.unload_button, parent=body, margins=(0, 0, 0, 0), stretched=self.figures)
        self.details = Fold(self.tr("Details"), body)
        about = label(self.tr("Going back to a model needs no new reading."), "muted")
        from_hub = button(self.tr("From Hugging Face…"), self._from_hub, "quiet")
        from_folder = button(self.tr("From a folder…"), self._from_folder, "quiet")
        page = QWidget()
        parts = hbox(about, from_hub, from_folder, stretched=about), self.problem, self.list, self.details
        vbox(*parts, parent=page, margins=(0, 0, 0, 0), spacing=6, stretched=self.list)
        scrolled = QScrollArea(widgetResizable=True)
        scrolled.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scrolled.setWidget(page)
        page.setAutoFillBackground(False)
        close = button(self.tr("Close"), self.accept)
        choosing = hbox(self.use_button, self.download_button, self.delete_button, STRETCH, close)
        vbox(scrolled, self.progress, choosing, parent=self, margins=(14, 12, 14, 12), spacing=6, stretched=scrolled)
        self.resize(_SIZE.boundedTo(self.screen().availableSize().shrunkBy(QMargins(10, 30, 10, 10))))
        self.list.currentItemChanged.connect(self._show_chosen)
        for signal in (model.changed, model.model_opened, model.models_listed):
            signal.connect(self.refresh)
        model.offer_problem = ""
        model.look_for_models()
        self.refresh()
        self.list.setFocus()

    def refresh(self) -> None:
        model = self._model
        suited = [entry.id for entry in recommendations(model.hardware)] if model.hardware else []
        ranked = sorted(
            model.listed, key=lambda each: (each.name not in suited[:1], not each.downloaded, each.name not in suited)
        )
        self._listed = {listed.name: listed for listed in ranked}
        chosen = self.list.chosen or model.options.model or ""
        self.list.show_rows([self._row(listed, suited) for listed in ranked], chosen)
        show_if_any(self.problem, model.offer_problem)
        self.progress.present_download(model.download, model.download_seconds_left, model.downloader.jobs.cancel_all)
        self._show_chosen()

    def choose(self, name: str) -> None:
        self.list.choose(name)

    def _row(self, listed: Listed, suited: list[str]) -> ModelRow:
        entry, model = listed.entry, self._model
        states = [self.tr("Recommended")] if listed.name in suited[:1] else []
        size = entry.download_bytes if entry is not None else listed.disk_bytes
        if listed.downloaded:
            states.append(self.tr("In use") if self._is_in_use(listed) else self.tr("On this computer"))
            states += [format_bytes(size)] if size else []
        else:
            states += [self.tr("Partly downloaded")] if listed.partly_downloaded else []
            states += (
                [self.tr("{} download").format(format_bytes(size + model.listed_companion_bytes))] if entry else []
            )
        notes = [str(model.speed_of(listed.name) or self.tr("Its speed is shown while it is in use."))]
        if entry is not None and (hardware := model.hardware) is not None:
            needed = entry.gpu_gib if hardware.is_gpu else entry.cpu_gib
            if needed is not None and needed * (1 << 30) > hardware.free_bytes:
                notes.append(self.tr("It needs more memory than is free."))
            elif needed is None and not hardware.is_gpu:
                notes.append(self.tr("Not advised without a graphics card."))
            notes += [self.tr("Needs a Hugging Face account.")] if entry.gated and not listed.downloaded else []
        good_for = entry.good_for if entry else self.tr("Not from Preread's list. Its answers have not been measured.")
        return ModelRow(listed.name, short_name(listed.name), " · ".join(states), good_for, " ".join(notes))

    def _is_in_use(self, listed: Listed) -> bool:
        return self._model.profile is not None and listed.name == self._model.options.model

    def _show_chosen(self) -> None:
        listed, idle = self._listed.get(self.list.chosen), self._model.download is None
        self.unload_button.setEnabled(self._model.state is State.READY)
        if listed is None:
            for pressed in (self.use_button, self.download_button, self.delete_button):
                pressed.setEnabled(False)
            return
        self.figures.setText(self._figures_of(listed))
        self.use_button.setText(self.tr("Use") if listed.downloaded else self.tr("Download and use"))
        self.use_button.setEnabled(not self._is_in_use(listed) and (idle or listed.downloaded))
        self.download_button.setText(self.tr("Resume download") if listed.partly_downloaded else self.tr("Download"))
        self.download_button.setEnabled(idle and not listed.downloaded)
        self.delete_button.setEnabled(idle and listed.disk_bytes > 0 and not self._is_in_use(listed))

    def _figures_of(self, listed: Listed) -> str:
        lines = [listed.name]
        if (entry := listed.entry) is not None:
            text = self.tr("It takes {:,} tokens, and is given up to {:,} at once. ")
            tested = self.tr("Its family has run with random weights only.")
            tested = self.tr("It has run with its real weights.") if entry.run_with_real_weights else tested
            lines.append(text.format(entry.context, entry.useful_context) + tested)
        if (hardware := self._model.hardware) is not None:
            text = self.tr(
                "Models run on the {}, because {}. Speeds are for pages of 350 words, in a 12-page document."
            )
            lines.append(text.format(hardware.name, hardware.reason))
        return "\n".join(lines)

    def _use(self, name: str) -> None:
        self._model.use(self._model.options_for(name))

    def _delete(self) -> None:
        listed = self._listed[self.list.chosen]
        question = self.tr("Delete {} ({})?\n\nIt lies in the Hugging Face cache, which other programs may share.")
        question = question.format(listed.name, format_bytes(listed.disk_bytes + listed.prepared_bytes))
        prompts.confirm(self, question, self.tr("Delete"), lambda: self._model.delete(listed.name))

    def _from_hub(self) -> None:
        def take(text: str) -> None:
            name = text.strip().removeprefix("https://huggingface.co/").rstrip("/")
            if not hub.is_hub_id(name):
                raise PrereadError(self.tr("A Hugging Face id has the form owner/name."))
            self._use(name)

        prompts.ask_line(self, self.tr("Model from Hugging Face"), self.tr("The model's id, as owner/name:"), "", take)

    def _from_folder(self) -> None:
        prompts.choose_paths(self, self.tr("Choose a model's folder"), lambda paths: self._use(str(paths[0])))
