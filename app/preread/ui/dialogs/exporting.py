"""A chat, or one answer, is saved as a file that the user names."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from preread.export.chat import export_turns
from preread.jobs import Ending
from preread.library.chats import Turn
from preread.ui.state.window_state import WindowState
from preread.ui.widgets import prompts


def choose_export(parent: QWidget, state: WindowState, turns: Sequence[Turn], first: str = "docx") -> None:
    """The file's ending decides its format. `first` is the one on offer."""
    workspace, turns = state.workspace, list(turns)
    if (collection := workspace.current) is None:
        return

    def take(path: Path) -> None:
        def ended(ending: Ending) -> None:
            if ending.error is not None:
                workspace.failed.emit(parent.tr("Nothing was exported: {}").format(ending.error))
            elif ending.finished:
                workspace.noticed.emit(parent.tr("Exported to {}.").format(path))

        ending = path.suffix.lower()[1:]
        file_format = ending if ending in kinds else first
        state.upkeep.export(lambda: export_turns(path, file_format, collection.name, turns)).ended.connect(ended)

    kinds = {"docx": parent.tr("Word memo"), "pdf": parent.tr("PDF"), "md": parent.tr("Markdown")}
    filters = ";;".join(f"{kinds[kind]} (*.{kind})" for kind in dict.fromkeys([first, *kinds]))
    title = parent.tr("Export the answer") if len(turns) == 1 else parent.tr("Export the chat")
    prompts.choose_target(parent, title, f"{collection.name}.{first}", filters, take)
