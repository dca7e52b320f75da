"""With a server, the panel says what fits its context, and under Details how its cache is doing."""

from preread.ui.memory.room import Room
from preread.ui.memory.side_panel import SidePanel
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.stacked_bar import StackedBar
from preread.units import format_count


class ServerPanel(SidePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setAccessibleName(self.tr("Server"))
        self.bar.setAccessibleName(self.tr("Room in use on the server"))
        self._workspace = workspace
        self.address, self.served = label(selectable=True), label(role="small")
        self.last_hit, self.all_hits = label(), label(role="small")
        self.hit_bar = StackedBar(6, self.tr("From the server's cache"))
        self.volumes, self.tokens, self.reserve = label(), label(), label(role="small")
        for heading, widgets in (
            (self.tr("Server"), [self.address, self.served]),
            (self.tr("The server's cache"), [self.last_hit, self.hit_bar, self.all_hits]),
            (self.tr("The server's context"), [self.volumes, self.tokens, self.reserve, self.page_size]),
        ):
            self._add_section(label(heading, "section"), widgets)
        for signal in (workspace.progressed, workspace.selected, workspace.contents_changed, workspace.model.changed):
            signal.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        workspace, model, current = self._workspace, self._workspace.model, self._workspace.current_id or 0
        if model.server is None:
            return
        self.address.setText(model.server.url)
        show_if_any(self.warning, model.server.exposure or "")
        self.details.setVisible((link := model.link) is not None)
        if link is None:
            self._show_only(self.tr("Not connected"), model.server.url)
            return
        self.served.setText(f"{link.served.model} · {link.served.program}")
        plan, sizing = workspace.prefills.plans.get(current), link.sizing
        sizes = plan.sizes if plan else []
        text = self.tr("{:,} tokens in {:,} volumes. The largest:")
        show_if_any(self.volumes, text.format(sum(sizes), len(sizes)) if len(sizes) > 1 else "")
        self.tokens.setText(self.tr("{:,} of {:,} tokens").format(largest := max(sizes, default=0), sizing.context))
        self.reserve.setText(self.tr("Another {:,} are kept for the chat.").format(sizing.reserve))
        self._show_hits(current)
        room, before = Room.of(plan, sizes, sizing.volume_limit), workspace.prefills.before(current)
        self._show_room(room, self.tr("The server reads it."))
        self._show_before(before, plan, room)
        earlier = None if before is None else max(before.sizes, default=0)
        self.bar.show_parts([("cache", largest)], sizing.volume_limit, self.answer.text(), earlier)
        if workspace.needs_consent:
            self._show_only(self.tr("Not sent yet"), self.tr("Once you agree, this says how many pages fit."))
        elif plan is None and workspace.documents:
            self._show_only(self.tr("Counting the pages…"))

    def _show_hits(self, collection_id: int) -> None:
        hits = self._workspace.model.hits(collection_id)
        told = [(hit.cached_tokens, hit.prompt_tokens) for hit in hits if hit.cached_tokens is not None]
        self.hit_bar.setVisible(bool(told))
        self.all_hits.setVisible(len(told) > 1)
        if not told:
            self.last_hit.setText(self.tr("The server has not told its hits.") if hits else self.tr("No question yet."))
            return
        cached, sent = told[-1]
        text = self.tr("The last request found {:,} of its {:,} tokens there: {:.0%}.")
        self.last_hit.setText(text.format(cached, sent, cached / sent))
        self.hit_bar.show_parts([("cache", cached)], sent, self.last_hit.text())
        share = sum(cached for cached, _ in told) / sum(sent for _, sent in told)
        self.all_hits.setText(self.tr("{:.0%} over {} so far.").format(share, format_count(len(told), "request")))
