"""The activity card says what is being done in the background and how long it will take, and can cancel it."""

from functools import partial

from PySide6.QtCore import QTimer

from preread.events import Embedding, Parsing, Prefilling
from preread.ui.state.conversation import Conversation
from preread.ui.state.model_control import State
from preread.ui.state.pace import Pace
from preread.ui.state.table import Table
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.download_card import DownloadCard
from preread.units import format_bytes, format_count
from preread.volumes.planning import Plan, Volume

_TICK_MS = 1000
_GRACE_S = 3  # that a start may take longer than the last one before the card says so


class Activity(DownloadCard):
    def __init__(self, workspace: Workspace, conversation: Conversation, table: Table) -> None:
        super().__init__()
        self._workspace, self._conversation, self._table = workspace, conversation, table
        self._pace = Pace()
        self._tick = QTimer(self, singleShot=True, interval=_TICK_MS)  # a start tells nothing as it goes
        self._tick.timeout.connect(lambda: self.refresh() if self.isVisible() else None)
        for signal in (workspace.progressed, workspace.selected, workspace.contents_changed, workspace.model.changed):
            signal.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        workspace, model, prefills = self._workspace, self._workspace.model, self._workspace.prefills
        if workspace.parsing is not None:
            self._show_parsing(workspace.parsing)
        elif prefills.progress is not None:
            self._show_prefill(prefills.progress)
        elif prefills.embedding is not None:
            self._show_embedding(prefills.embedding)
        elif model.state is State.LOADING and model.profile is not None:
            self._show_start(model.profile.short_name, model.prepared_share)
        else:
            self._pace.forget()  # a pause is not part of the pace
            self._show_standstill()

    def _show_parsing(self, parsing: Parsing) -> None:
        text = self.tr("Opening {} ({} of {})").format(parsing.name, parsing.number, parsing.count)
        done, count = parsing.pages or (0, 1)
        if done:
            text += self.tr(", page {:,} of {:,}").format(done, count)
            left = self.time_left(self._pace.seconds_left((parsing.name, parsing.number), done, count))
            text += self.tr("{} for this file").format(left) if left and parsing.number < parsing.count else left
        share = (parsing.number - 1 + done / count) / parsing.count if done or parsing.count > 1 else -1
        self.present(text, share, self.tr("Cancel"), self._workspace.cancel_imports)

    def _show_prefill(self, prefill: Prefilling) -> None:
        plan = self._workspace.prefills.plans.get(prefill.collection)
        is_part = prefill.volume is None and plan is not None and len(plan.volumes) > 1  # others may follow
        whole, part = self.tr("Reading: {}% done{}. Now at {}"), self.tr("Reading one part: {}% done{}. Now at {}")
        text = (part if is_part else whole).format(
            100 * prefill.done_tokens // prefill.total_tokens,
            self.time_left(prefill.seconds_left),
            prefill.document.name,
        )
        is_awaited = self._conversation.pending is not None or self._table.is_running
        verb = self.tr("Cancel") if is_awaited else self.tr("Pause")
        self.present(text, prefill.done_tokens / prefill.total_tokens, verb, self._pause)

    def _show_embedding(self, embedding: Embedding) -> None:
        done, total = embedding.done_pages, embedding.total_pages
        text = self.tr("Making the pages searchable: {:,} of {:,}").format(done, total)
        text += self.time_left(self._pace.seconds_left(("embedding", total), done, total))
        self.present(text, done / total, self.tr("Pause"), self._pause)

    def _show_start(self, name: str, prepared: float | None) -> None:
        start = self._workspace.prefills.start
        if prepared is not None:
            left = self.time_left(self._pace.seconds_left(("preparing", name), prepared, 1))
            text = self.tr("Preparing {}: {:.0%} done{}. A check follows. Both happen only once.")
            self.present(text.format(name, prepared, left), prepared, self.tr("Cancel"), self._stop_loading)
            return
        if start.has_prepared:
            text = self.tr("Checking {} on this computer. This happens only once.").format(name)
        elif start.is_first:
            text = self.tr("Starting {} for the first time. Later starts are quicker.").format(name)
        elif (seconds := start.seconds_left) is not None and seconds < -_GRACE_S:
            text = self.tr("Starting {}. It is taking longer than last time.").format(name)
        else:
            text = self.tr("Starting {}{}…").format(name, self.time_left(seconds))
        self.present(text, -1)
        self._tick.start()

    def _show_standstill(self) -> None:
        """Say what keeps the open collection from being read, if anything, or else show a download."""
        workspace, model, prefills = self._workspace, self._workspace.model, self._workspace.prefills
        current = workspace.current_id or 0
        if not model.has_model:
            self.hide()
        elif workspace.needs_consent and (server := model.server) and (collection := workspace.current):
            text = self.tr(
                "Send “{}” to {}? That server would get the text of its documents, also of those that you add later, "
                "and your questions. Nothing has been sent yet."
            )
            text = " ".join(filter(None, [text.format(collection.name, server.url), server.exposure]))
            self.present(text, None, self.tr("Send it"), partial(workspace.consent, current, server.url))
        elif model.download is not None:
            self.present_download(model.download, model.download_seconds_left, model.downloader.jobs.cancel_all)
        elif prefills.obstacle(current) and (profile := model.profile):
            lack = format_bytes(profile.estimate(max(prefills.plans[current].sizes)).lacking_bytes)
            text = self.tr(
                "This collection cannot be read: {} needs {} more memory than is free. "
                "Choose a smaller model, or see what the memory panel offers."
            )
            self.present(text.format(profile.short_name, lack), None)
        elif not workspace.is_queued(current) and (unsaved := prefills.unsaved(current)):
            self.present(self._paused(prefills.plans[current], unsaved), None, self.tr("Resume"), workspace.resume)
        else:
            self.hide()

    def _paused(self, plan: Plan, unsaved: list[Volume]) -> str:
        if len(plan.volumes) == 1:
            return self.tr("Reading is paused. What was read so far is saved.")
        unread = {volume.signature for volume in unsaved}
        done, _ = plan.pages_in(volume for volume in plan.volumes if volume.signature not in unread)
        total = format_count(sum(document.pages_with_text for document in plan.documents), "page")
        return self.tr("Reading is paused at {:,} of {}. A question reads those that it needs.").format(done, total)

    def _stop_loading(self) -> None:
        self._pause()
        self._workspace.model.unload()

    def _pause(self) -> None:
        self._workspace.prefills.pause()
        self._conversation.cancel()  # either would go on prefilling
        self._table.stop()
