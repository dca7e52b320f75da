"""This is all that one window knows, from its opening of the library to its end."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject

from preread.api.facade import Facade
from preread.errors import PrereadError
from preread.library.inbox import Inbox
from preread.ui.state.conversation import Conversation
from preread.ui.state.model_control import ModelControl
from preread.ui.state.originals import Originals
from preread.ui.state.overviews import Overviews
from preread.ui.state.search import Search
from preread.ui.state.table import Table
from preread.ui.state.text_check import TextCheck
from preread.ui.state.upkeep import Upkeep
from preread.ui.state.workspace import Workspace


class WindowState(QObject):
    def __init__(self, data_dir: Path, overrides: dict[str, Any]) -> None:
        self._facade = facade = Facade(data_dir)
        super().__init__()
        library = facade.library
        self.notices, self.inbox = library.notices, Inbox(library.directory)
        self.preference, self.set_preference = library.settings.get, library.settings.set
        self.model = ModelControl(library, overrides, self)
        self.workspace = Workspace(facade, self.model, self)
        self.conversation = Conversation(library, self.workspace, self)
        self.overviews = Overviews(library, self.workspace, self.conversation, self)
        self.table = Table(library, self.workspace, self)
        self.text_check = TextCheck(self.workspace, self)
        self.search = Search(library, self.workspace, self)
        self.originals = Originals(library, self.workspace)
        self.upkeep = Upkeep(library, self.workspace)
        self.workers = (
            self.model.worker,
            self.model.downloader,
            self.model.prober,
            self.workspace.parser,
            self.workspace.exporter,
            self.workspace.removals.worker,
            self.originals.converter,
            self.search.worker,
        )

    def close(self, geometry: str) -> None:
        """Stop all work within one layer of the model. Finished segments and the answer so far are kept."""
        self.workspace.stop_timers()
        for worker in self.workers:
            worker.jobs.close()
        for worker in self.workers:
            worker.jobs.wait()
        self.model.shut_down()
        with suppress(PrereadError):  # a full disk must not keep the window from closing
            self._facade.library.purge()  # else the next start does
        with suppress(PrereadError):
            self.set_preference("geometry", geometry)
            self._facade.library.keep_snapshot()
        self._facade.close()
