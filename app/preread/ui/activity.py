"""What is being done in the background, how long it will take, and the way to cancel it."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QVBoxLayout

from preread.answering.profile import short_name
from preread.models.downloading import Downloading
from preread.ui.buttons import button
from preread.ui.conversation import Conversation
from preread.ui.labels import label
from preread.ui.model_control import State
from preread.ui.table import Table
from preread.ui.workspace import Workspace
from preread.units import format_bytes, format_duration


class ProgressCard(QFrame):
    """A line of text over a bar, beside one button."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.text = label()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName(self.tr("Progress"))
        self._action: Callable[[], object] | None = None
        self.button = button("", lambda: self._action and self._action())
        lines = QVBoxLayout()
        lines.addWidget(self.text)
        lines.addWidget(self.bar)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(14, 10, 10, 10)
        layout.setSpacing(14)
        layout.addLayout(lines, 1)
        layout.addWidget(self.button)

    def present(
        self, text: str, share: float | None, verb: str = "", action: Callable[[], object] | None = None
    ) -> None:
        """A share of None has no bar, and a negative one a bar without an end."""
        self.text.setText(text)
        self.bar.setVisible(share is not None)
        self.bar.setRange(0, 0 if share is not None and share < 0 else 1000)
        self.bar.setValue(round(1000 * max(share or 0, 0)))
        self._action = action
        self.button.setText(verb)
        self.button.setVisible(action is not None)
        self.show()

    def present_download(self, download: Downloading, cancel: Callable[[], object]) -> None:
        name, done, total = short_name(download.model), download.done_bytes, download.total_bytes
        if total:
            text = self.tr("Downloading {}: {} of {}").format(name, format_bytes(done), format_bytes(total))
        else:
            text = self.tr("Asking Hugging Face for {}…").format(name)
        self.present(text, done / total if total else -1, self.tr("Cancel"), cancel)


class Activity(ProgressCard):
    def __init__(self, workspace: Workspace, conversation: Conversation, table: Table) -> None:
        super().__init__()
        self._workspace, self._conversation, self._table = workspace, conversation, table
        for signal in (workspace.progressed, workspace.selected, workspace.contents_changed, workspace.model.changed):
            signal.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        workspace, model, cancel = self._workspace, self._workspace.model, self.tr("Cancel")
        current, readings = workspace.current_id or 0, workspace.readings
        if (parsing := workspace.parsing) is not None:
            text = self.tr("Opening {} ({} of {})").format(parsing.name, parsing.number, parsing.count)
            done, count = parsing.pages or (0, 1)
            text += self.tr(", page {:,} of {:,}").format(done, count) if done else ""
            share = (parsing.number - 1 + done / count) / parsing.count if done or parsing.count > 1 else -1
            self.present(text, share, cancel, workspace.cancel_imports)
        elif (reading := readings.reading) is not None:
            volume = self.tr(" (volume {:,} of {:,})").format(*reading.volume) if reading.volume else ""
            text = self.tr("Reading {}: {:,} of {:,} tokens, about {} left").format(
                reading.document.name + volume,
                reading.done_tokens,
                reading.total_tokens,
                format_duration(max(reading.seconds_left, 1)),
            )
            verb = self.tr("Pause") if self._conversation.pending is None and not self._table.is_running else cancel
            self.present(text, reading.done_tokens / reading.total_tokens, verb, self._pause)
        elif model.state is State.LOADING and model.profile is not None:
            self.present(self.tr("Loading {}…").format(model.profile.short_name), -1)
        elif model.profile is None:
            self.hide()
        elif model.download is not None:
            self.present_download(model.download, model.downloader.cancel_all)
        elif obstacle := readings.obstacle(current):
            self.present(self.tr("This collection cannot be read: {}.").format(obstacle), None)
        elif not workspace.is_queued(current) and (unread := readings.unread(current)):
            count = len(readings.plans[current].volumes)
            state = self.tr("What was read so far is saved.")
            if count > 1:
                state = self.tr("{:,} of {:,} volumes are read; a question reads those that it needs.")
            text = self.tr("Reading is paused. ") + state.format(count - len(unread), count)
            self.present(text, None, self.tr("Resume"), workspace.resume)
        else:
            self.hide()

    def _pause(self) -> None:
        self._workspace.readings.pause()
        self._conversation.stop()  # either would go on reading
        self._table.stop()
