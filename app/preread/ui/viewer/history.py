"""The viewer remembers where it was before each jump."""

from collections.abc import Sequence
from typing import NamedTuple

from preread.citations.relocating import Place
from preread.library.documents import Document
from preread.ui.viewer.views import Position


class Visit(NamedTuple):
    document: Document
    position: Position
    cited: Sequence[Place]


class History:
    def __init__(self) -> None:
        self.back: list[Visit] = []
        self.forward: list[Visit] = []

    def leave(self, visit: Visit) -> None:
        self.forward.clear()
        if visit not in self.back[-1:]:
            self.back.append(visit)

    def step(self, visit: Visit, is_back: bool) -> Visit | None:
        """Give where to go from this visit. Earlier ones at the same spot are passed over."""
        source, target = (self.back, self.forward) if is_back else (self.forward, self.back)
        while source and source[-1] == visit:
            source.pop()
        if not source:
            return None
        target.append(visit)
        return source.pop()

    def keep_only(self, documents: Sequence[Document]) -> None:
        kept = {(document.id, document.revision) for document in documents}
        for visits in (self.back, self.forward):
            visits[:] = [visit for visit in visits if (visit.document.id, visit.document.revision) in kept]
