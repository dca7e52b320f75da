"""What is being done in the background, how long it will take, and the way to cancel it."""

from preread.ui.conversation import Conversation
from preread.ui.model_control import State
from preread.ui.progress_card import ProgressCard
from preread.ui.table import Table
from preread.ui.workspace import Workspace
from preread.units import format_duration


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
