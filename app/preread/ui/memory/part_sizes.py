"""A question waits until its part has been read, so on a slow computer the user may want smaller parts."""

from dataclasses import dataclass, replace

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMessageBox, QWidget

from preread.backends.local.forecast import even_sizes
from preread.backends.local.profile import Profile
from preread.events import LONG_JOB_S
from preread.ui.memory.room import Room
from preread.ui.state.workspace import Workspace
from preread.ui.widgets import prompts
from preread.units import format_count, format_wait

_CONTEXTS = 32_768, 16_384, 8_192
_LONG_PART_S = 600


@dataclass(frozen=True)
class PartSize:
    context: int | None  # None is as much as the model handles well
    pages: int
    part_s: float  # to read the open collection's largest part
    whole_s: float  # to read all of it


class PartSizes(QObject):
    """These are the choices for the local model in use, with their times for the open collection."""

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self._parent = workspace, parent

    def choices(self) -> list[PartSize]:
        """Give them from the largest down."""
        if (profile := self._workspace.model.profile) is None:
            return []
        most = profile.with_options(replace(profile.options, context=None)).context_limit
        contexts = {each for each in _CONTEXTS if 2 * (profile.options.reserve or 0) < each < most}
        if self.context:
            contexts.add(self.context)
        return [self._size(profile, each) for each in (None, *sorted(contexts, reverse=True))]

    @property
    def context(self) -> int | None:
        return self._workspace.model.options.context

    def quicker(self) -> PartSize | None:
        """Give the size to offer, while a part that takes long is still to be read."""
        profile, prefills = self._workspace.model.profile, self._workspace.prefills
        sizes = [volume.tokens for volume in prefills.unsaved(self._workspace.current_id or 0)]
        if profile is None or not sizes or (seconds := prefills.seconds(profile, [max(sizes)])) < _LONG_PART_S:
            return None
        smaller = [each for each in self.choices() if each.part_s < seconds / 2]
        return next((each for each in smaller if each.part_s < LONG_JOB_S), smaller[-1] if smaller else None)

    def ask(self, size: PartSize) -> QMessageBox:
        """Say what the change costs before it is made."""
        model = self._workspace.model
        text = self.tr("Read up to {} at a time?").format(format_count(size.pages, "page"))
        if size.whole_s:
            times = self.tr("In this collection a part then takes {} to read, and all of it {}.")
            text += "\n\n" + times.format(format_wait(size.part_s), format_wait(size.whole_s))
        text += "\n\n" + self.tr(
            "With smaller parts answers start sooner, and the model sees fewer pages together. This holds for all "
            "collections: those whose parts change are read again. The earlier reading is kept while the disk has "
            "room, so you can go back in Settings."
        )
        options = replace(model.options, context=size.context)
        return prompts.confirm(self._parent, text, self.tr("Change the parts"), lambda: model.use(options))

    def _size(self, profile: Profile, context: int | None) -> PartSize:
        tried = profile.with_options(replace(profile.options, context=context))
        prefills = self._workspace.prefills
        plan = prefills.plans.get(self._workspace.current_id or 0)
        sizes = even_sizes(sum(plan.sizes) if plan else 0, tried.volume_limit)
        pages = Room.of(plan, sizes, tried.volume_limit).pages(tried.volume_limit)
        return PartSize(
            context, pages, part_s=prefills.seconds(tried, sizes[:1]), whole_s=prefills.seconds(tried, sizes)
        )
