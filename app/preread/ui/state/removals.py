"""What is removed is only hidden at first, so that it can be undone. Then it is erased, in a thread of its own."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal

from preread.errors import PrereadError
from preread.jobs import Ending
from preread.library.library import Library
from preread.ui.state.worker import Worker

UNDO_MS = 10_000
_LOCK_PATIENCE_S = 5  # the window stands still meanwhile


@dataclass(frozen=True, eq=False)
class Removal:
    text: str  # says what has happened
    hidden: frozenset[Hashable]
    erase: Callable[[Library], object]  # in any thread
    name: str = ""  # that it frees
    before: Callable[[], object] = lambda: None  # the erasing
    after: Callable[[], object] = lambda: None  # the erasing, whether that worked or not
    undone: Callable[[], object] = lambda: None


class Removals(QObject):
    changed = Signal()  # what is hidden, or on offer to be undone
    failed = Signal(str)

    def __init__(self, library: Library, parent: QObject) -> None:
        super().__init__(parent)
        self._library = library
        self.worker = Worker(library.folder, self)
        self.offered: Removal | None = None
        self._erasing: list[Removal] = []
        self._waiting: list[Callable[[], object]] = []
        self.timer = QTimer(self, singleShot=True, interval=UNDO_MS)
        self.timer.timeout.connect(self.commit)

    @property
    def is_busy(self) -> bool:
        return self.offered is not None or bool(self._erasing)

    @property
    def is_erasing(self) -> bool:
        return bool(self._erasing)

    def hides(self, *key: Hashable) -> bool:
        return any(key in removal.hidden for removal in (self.offered, *self._erasing) if removal is not None)

    def offer(self, removal: Removal) -> None:
        """Only the last removal can be undone."""
        self.commit()
        self.offered = removal
        self.timer.start()
        self.changed.emit()

    def undo(self) -> None:
        if (removal := self._take_offered()) is not None:
            self.changed.emit()
            removal.undone()

    def commit(self) -> None:
        if (removal := self._take_offered()) is not None:
            self._erase(removal)

    def carry_out(self, removal: Removal) -> None:
        self.commit()
        self._erase(removal)

    def then(self, action: Callable[[], object]) -> None:
        """Act once the library is as the window shows it. That ends the time to undo."""
        self.commit()
        if self._erasing:
            self._waiting.append(action)
        else:
            action()

    def free_name(self, name: str) -> None:
        """Erase at once what still holds a name that the user has typed."""
        if self.offered is not None and self.offered.name == name.strip():
            self.commit()
        for removal in self._erasing:
            if removal.name == name.strip():
                removal.erase(self._library)

    def finish(self) -> bool:
        """Erase what is left at once, as the window closes. Say whether that worked; if not, it is shown again."""
        offered = self._take_offered()
        try:
            for removal in (*self._erasing, *filter(None, [offered])):
                with self._library.directory.writing(_LOCK_PATIENCE_S):
                    removal.erase(self._library)
        except PrereadError as error:
            self.failed.emit(str(error))
            self.changed.emit()
            if offered is not None:
                offered.undone()
            return False
        return True

    def _take_offered(self) -> Removal | None:
        self.timer.stop()
        removal, self.offered = self.offered, None
        return removal

    def _erase(self, removal: Removal) -> None:
        def ended(ending: Ending) -> None:
            self._erasing.remove(removal)
            if ending.error is not None:
                self.failed.emit(ending.error)
            removal.after()
            self.changed.emit()
            while self._waiting and not self._erasing:
                self._waiting.pop(0)()

        self._erasing.append(removal)
        removal.before()
        self.worker.submit(lambda facade: removal.erase(facade.library), ended)
        self.changed.emit()
