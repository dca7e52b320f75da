"""The models page lists, downloads, switches, deletes and unloads."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QSpinBox, QTreeWidget, QTreeWidgetItem, QWidget

from preread.errors import PrereadError
from preread.models import hub
from preread.models.catalogue import recommendations
from preread.models.installed import Listed
from preread.ui.state.model_control import ModelControl, State
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox
from preread.ui.widgets.progress_card import ProgressCard
from preread.units import format_bytes


class ModelsDialog(QDialog):
    def __init__(self, model: ModelControl, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model
        self._listed: list[Listed] = []
        self.setWindowTitle(self.tr("Models"))
        self.resize(880, 500)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName(self.tr("Models"))
        self.table.setHeaderLabels(
            [self.tr("Model"), self.tr("Size"), self.tr("Handles well"), self.tr("Tested with"), self.tr("State")]
        )
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.problem = label(role="problem", selectable=True)
        self.progress = ProgressCard()
        self.use_button = button(self.tr("Use"), lambda: self._use(self._chosen().name), "primary")
        self.download_button = button(self.tr("Download"), lambda: model.fetch(self._chosen().name))
        self.delete_button = button(self.tr("Delete…"), self._delete)
        self.unload_button = button(self.tr("Unload now"), model.unload)
        self.idle = QSpinBox(maximum=1440, value=round(model.idle_minutes), suffix=self.tr(" min"))
        self.idle.setSpecialValueText(self.tr("never"))
        self.idle.setAccessibleName(self.tr("Unload the model when idle for"))
        self.idle.valueChanged.connect(model.set_idle_minutes)
        about = label(self.tr("Each model keeps its own cache, so switching back reads nothing again."), "muted")
        from_hub = button(self.tr("From Hugging Face…"), self._from_hub)
        from_folder = button(self.tr("From a folder…"), self._from_folder)
        choosing = hbox(self.use_button, self.download_button, self.delete_button, STRETCH, from_hub, from_folder)
        idle_label = label(self.tr("Unload the model when idle for"), wrap=False)
        unloading = hbox(idle_label, self.idle, self.unload_button, STRETCH, button(self.tr("Close"), self.accept))
        parts = about, self.table, self.problem, self.progress, choosing, unloading
        vbox(*parts, parent=self, margins=(16, 16, 16, 16), spacing=10, stretched=self.table)
        self.table.currentItemChanged.connect(self._enable)
        model.changed.connect(self.refresh)
        model.model_opened.connect(self.refresh)
        model.offer_problem = ""
        self.refresh()

    def refresh(self) -> None:
        model = self._model
        self._listed = model.known_models()
        for index, listed in enumerate(self._listed):
            item = self.table.topLevelItem(index) or QTreeWidgetItem(self.table)
            for column, text in enumerate(self._cells(listed)):
                item.setText(column, text)
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if not self.table.currentIndex().isValid():
            self.choose(model.options.model or next(iter(model.offers), ""))
        show_if_any(self.problem, model.offer_problem)
        self.progress.present_download(model.download, model.downloader.jobs.cancel_all)
        self._enable()

    def choose(self, name: str) -> None:
        row = next((index for index, listed in enumerate(self._listed) if listed.name == name), 0)
        self.table.setCurrentIndex(self.table.model().index(row, 0))

    def _cells(self, listed: Listed) -> list[str]:
        entry, hardware, states = listed.entry, self._model.hardware, []
        if self._is_in_use(listed):
            states.append(self.tr("In use"))
        elif listed.downloaded:
            states.append(self.tr("On this computer"))
        elif listed.partly_downloaded:
            states.append(self.tr("Partly downloaded"))
        if hardware is not None and entry is recommendations(hardware)[0]:
            states.append(self.tr("Recommended"))
        if entry is None:
            size = format_bytes(listed.disk_bytes) if listed.disk_bytes else ""
            return [listed.name, size, "", "", " · ".join(states)]
        states += [self.tr("Needs a token")] if entry.gated and not listed.downloaded else []
        return [
            listed.name,
            format_bytes(entry.download_bytes + (0 if listed.downloaded else self._model.companion_bytes)),
            self.tr("{}k of {}k tokens").format(entry.useful_context // 1024, entry.context // 1024),
            self.tr("real weights") if entry.run_with_real_weights else self.tr("random weights"),
            " · ".join(states),
        ]

    def _is_in_use(self, listed: Listed) -> bool:
        return self._model.profile is not None and listed.name == self._model.options.model

    def _chosen(self) -> Listed:
        return self._listed[max(self.table.currentIndex().row(), 0)]

    def _enable(self) -> None:
        listed, idle = self._chosen(), self._model.download is None
        self.use_button.setText(self.tr("Use") if listed.downloaded else self.tr("Download and use"))
        self.use_button.setEnabled(not self._is_in_use(listed) and (idle or listed.downloaded))
        self.download_button.setText(self.tr("Resume download") if listed.partly_downloaded else self.tr("Download"))
        self.download_button.setEnabled(idle and not listed.downloaded)
        self.delete_button.setEnabled(idle and listed.disk_bytes > 0 and not self._is_in_use(listed))
        self.unload_button.setEnabled(self._model.state is State.READY)

    def _use(self, name: str) -> None:
        self._model.use(self._model.options_for(name))

    def _delete(self) -> None:
        listed = self._chosen()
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
