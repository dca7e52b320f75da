"""The panel says whether the open collection fits, and under Details what it costs in memory, disk and time."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from preread.backends.local.profile import Profile
from preread.models.estimate import Estimate, fixed_state_bytes, formula, nearest_fit
from preread.models.placement import Options
from preread.ui.memory.part_sizes import PartSizes
from preread.ui.memory.room import Room
from preread.ui.memory.side_panel import SidePanel
from preread.ui.memory.what_if import WhatIf
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.stacked_bar import StackedBar
from preread.units import format_bytes, format_count, format_wait


class MemoryPanel(SidePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setAccessibleName(self.tr("Memory"))
        self.bar.setAccessibleName(self.tr("Memory in use"))
        self._workspace = workspace
        self._nearest: Options | None = None
        self.heading = label(self.tr("Memory"), "section")
        self.summary = label()
        self.estimated: dict[str, QLabel] = {}
        self.measured: dict[str, QLabel] = {}
        self.fit_button = button(self.tr("Use less memory"), self._take_nearest, "primary")
        self.fit_cost = label(role="small")
        self.overrule_button = button(self.tr("Read it anyway"), self._overrule, "quiet")
        self._part_sizes = PartSizes(workspace, self)
        self.sooner_button = button(self.tr("Answer sooner…"), self._offer_smaller_parts)
        self.tokens = label()
        self.token_bar = StackedBar(6, self.tr("Context in use"))
        self.reserve = label(role="small")
        self.volumes = label()
        self.formula = label(selectable=True)
        self.fixed_state = label(role="small")
        self.speed = label(role="strong")
        self.disk = label()
        self.prepared = label(role="small")
        self.what_if = WhatIf(workspace)
        self.trying = label(self.tr("This is only tried out. Apply it, or go back, under Details."), "small")
        for widget in (self.trying, self.fit_button, self.fit_cost, self.overrule_button, self.sooner_button):
            self._remedies.addWidget(widget)
        self.setTabOrder(self.close_button, self.fit_button)
        self.setTabOrder(self.fit_button, self.overrule_button)
        self.setTabOrder(self.overrule_button, self.sooner_button)
        self._add_section(self.heading, [self.summary, self._table()])
        for heading, widgets in (
            (self.tr("Context"), [self.volumes, self.tokens, self.token_bar, self.reserve, self.page_size]),
            (self.tr("Cache"), [self.formula, self.fixed_state, self.speed, self.disk, self.prepared]),
            (self.tr("What if"), [self.what_if]),
        ):
            self._add_section(label(heading, "section"), widgets)
        for signal in (workspace.progressed, workspace.contents_changed, workspace.model.changed, self.what_if.changed):
            signal.connect(self.refresh)
        self.refresh()

    def _table(self) -> QWidget:
        table = QWidget()
        grid = QGridLayout(table)
        grid.setContentsMargins(0, 4, 0, 0)
        grid.setVerticalSpacing(4)
        grid.setHorizontalSpacing(5)
        grid.setColumnStretch(1, 1)
        right = Qt.AlignmentFlag.AlignRight
        grid.addWidget(label(self.tr("Estimate"), "small", wrap=False), 0, 2, right)
        grid.addWidget(label(self.tr("Measured"), "small", wrap=False), 0, 3, right)
        names = {
            "weights": self.tr("Weights"),
            "cache": self.tr("Cache"),
            "working": self.tr("Working"),
            "total": self.tr("Total"),
        }
        for row, (part, name) in enumerate(names.items(), start=1):
            role = "strong" if part == "total" else ""
            if part != "total":
                swatch = StackedBar(10)
                swatch.setFixedWidth(10)
                swatch.show_parts([(part, 1)], 1)
                grid.addWidget(swatch, row, 0)
            grid.addWidget(label(name, role), row, 1)
            for column, cells in ((2, self.estimated), (3, self.measured)):
                cells[part] = label(role=role, wrap=False)
                grid.addWidget(cells[part], row, column, right)
        return table

    def refresh(self) -> None:
        shown, hardware = self.what_if.shown(), self._workspace.model.hardware
        self.details.setVisible(shown is not None)
        self.trying.setVisible(self.what_if.is_trying)
        self.sooner_button.setVisible(not self.what_if.is_trying and self._part_sizes.quicker() is not None)
        if hardware is not None:
            self.heading.setText(self.tr("Memory ({})").format(hardware.memory_name))
        if shown is None:
            self._show_only(self.tr("Memory"), self.tr("Once there is a model, this says how many pages fit."))
            for widget in (self.warning, self.fit_button, self.fit_cost, self.overrule_button):
                widget.hide()
            return
        profile, sizes = shown
        found, room = profile.estimate(max(sizes, default=0)), Room.of(self.what_if.plan, sizes, profile.volume_limit)
        self._show_answer(profile, found, room)
        self._show_memory(profile, found)
        self._show_warning(profile, found, room)
        self._show_context(profile, found, sizes)
        self._show_cache(profile, found)
        self._show_disk(profile, sizes)

    def _show_answer(self, profile: Profile, found: Estimate, room: Room) -> None:
        workspace, plan = self._workspace, self.what_if.plan
        # Where memory is short the system takes back what is mapped from a file, so that is not lacking.
        needed = min(found.total_bytes, found.free_bytes + found.lacking_bytes)
        cost = self.tr("Memory: {} of {}.").format(format_bytes(needed), format_bytes(found.free_bytes))
        self._show_room(room, cost)
        before = None if self.what_if.is_trying else workspace.prefills.before(workspace.current_id or 0)
        earlier = None if before is None else profile.estimate(max(before.sizes, default=0)).total_bytes
        self._show_before(before, plan, room, format_bytes(earlier) if earlier else "")
        parts = [("weights", found.weights_bytes), ("cache", found.kv_bytes), ("working", found.working_bytes)]
        self.bar.show_parts(list(parts), found.free_bytes, cost, earlier)
        if not found.fits_memory:
            is_overruled = profile.options.ignore_estimate
            self.answer.setText(self.tr("Too large, but read anyway") if is_overruled else self.tr("Does not fit"))
            self.meaning.setText(cost)
        elif plan is None and workspace.documents:
            self._show_only(self.tr("Counting the pages…"))

    def _show_memory(self, profile: Profile, found: Estimate) -> None:
        total, free = format_bytes(found.total_bytes), format_bytes(found.free_bytes)
        self.summary.setText(self.tr("{} of {} free {}").format(total, free, profile.hardware.memory_name))
        prefills = self._workspace.prefills
        measured = None if self.what_if.is_trying else prefills.measured(self._workspace.current_id or 0)
        for cells, figures in ((self.estimated, found), (self.measured, measured)):
            for part, cell in cells.items():
                field = "kv_bytes" if part == "cache" else f"{part}_bytes"
                cell.setText("–" if figures is None else format_bytes(getattr(figures, field)))

    def _show_warning(self, profile: Profile, found: Estimate, room: Room) -> None:
        """Warn where memory is short. `found` is the estimate of the largest volume."""
        wanted = profile.estimate(min(sum(room.sizes), profile.context_limit))
        is_short = not wanted.fits_memory and (not found.fits_memory or profile.volume_limit < wanted.tokens)
        options = profile.settled(profile.options)
        nearest = nearest_fit(profile.shape, profile.hardware, options, wanted.tokens) if is_short else None
        self._nearest, warning = nearest, ""
        if not found.fits_memory:
            warning = self.tr("That is {} more than is free.").format(format_bytes(found.lacking_bytes))
            warning += "" if nearest else self.tr(" No setting of this model fits: try a smaller one.")
        elif is_short:
            warning = self.tr("Reading more at once needs {} more than is free, so the parts are smaller.")
            warning = warning.format(format_bytes(wanted.lacking_bytes))
        elif profile.caution(found.tokens):
            warning = self.tr("{} handles about {} well. In more it may miss things.")
            warning = warning.format(profile.short_name, format_count(room.pages(profile.useful_context), "page"))
        show_if_any(self.warning, warning)
        show_if_any(self.fit_cost, "" if nearest is None else self._cost_of(nearest, profile))
        self.fit_button.setVisible(nearest is not None)
        self.overrule_button.setVisible(is_short and not profile.options.ignore_estimate)

    def _cost_of(self, nearest: Options, profile: Profile) -> str:
        if nearest.weights == profile.placement.weights and nearest.kv_bits == 8:
            return self.tr("It reads the documents again, and answers come more slowly.")
        return self.tr("It reads the documents again, and answers may be slower or a little less exact.")

    def _show_context(self, profile: Profile, found: Estimate, sizes: list[int]) -> None:
        placement, text = profile.placement, self.tr("{:,} tokens in {:,} volumes, read one at a time. The largest:")
        self.volumes.setText(text.format(sum(sizes), len(sizes)))
        self.volumes.setVisible(len(sizes) > 1)
        self.tokens.setText(self.tr("{:,} of {:,} tokens").format(found.tokens, placement.context))
        parts: list[tuple[str, float]] = [("cache", found.tokens), ("working", placement.reserve)]
        self.token_bar.show_parts(parts, placement.context, self.tokens.text())
        self.reserve.setText(self.tr("Another {:,} are kept for the chat.").format(placement.reserve))

    def _show_cache(self, profile: Profile, found: Estimate) -> None:
        placement = profile.placement
        self.formula.setText(formula(profile.shape, placement.kv_bits, found.tokens))
        fixed = fixed_state_bytes(profile.shape, placement)
        extras = [self.tr("{} of fixed state").format(format_bytes(fixed))] if fixed else []
        extras += [self.tr("the scales of quantisation")] if placement.kv_bits < 16 else []
        self.fixed_state.setText(self.tr("Plus {}.").format(self.tr(" and ").join(extras)))
        self.fixed_state.setVisible(bool(extras))
        show_if_any(self.speed, profile.small_cache_cost(found.tokens) or "")

    def _show_disk(self, profile: Profile, sizes: list[int]) -> None:
        workspace, current, is_trying = self._workspace, self._workspace.current_id or 0, self.what_if.is_trying
        text = self.tr("The model's prepared weights take another {} of disk, for all collections.")
        show_if_any(self.prepared, text.format(format_bytes(size)) if (size := profile.prepared_bytes) else "")
        saved = 0 if is_trying else workspace.prefills.disk_bytes(current)
        if not is_trying and not workspace.prefills.unsaved(current):
            self.disk.setText(self.tr("On disk: {}").format(format_bytes(saved)))
        else:
            whole = workspace.prefills.forecast(profile, current, sizes)
            text = self.tr("On disk: {} of {}\nReading it all: {}, once")
            duration = format_wait(whole.seconds)
            self.disk.setText(text.format(format_bytes(saved), format_bytes(whole.disk_bytes), duration))

    def _take_nearest(self) -> None:
        if self._nearest is not None:
            self._workspace.model.use(self._nearest)

    def _offer_smaller_parts(self) -> None:
        if (size := self._part_sizes.quicker()) is not None:
            self._part_sizes.ask(size)

    def _overrule(self) -> None:
        if (shown := self.what_if.shown()) is not None:
            self._workspace.model.use(replace(shown[0].options, ignore_estimate=True))
