"""An answer's sources are listed under it, a line each, by the numbers of its markers."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from preread.export.markers import quoted
from preread.library.evidence import Evidence
from preread.ui.widgets.fold import Fold
from preread.ui.widgets.labels import plain_tooltip
from preread.units import format_count

_MOST_UNFOLDED, _MOST_LINES = 4, 10


class Sources(Fold):
    citation_clicked = Signal(object, object)  # the citation, and all those of its first claim

    def __init__(self) -> None:
        self.list = QListWidget()
        super().__init__("", self.list)
        self._evidence: Evidence | None = None
        self.list.setObjectName("sources")
        self.list.setAccessibleName(self.tr("Sources"))
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.list.itemClicked, self.list.itemActivated):
            signal.connect(self._open)
        self.hide()

    def show_sources(self, evidence: Evidence | None) -> None:
        if evidence == self._evidence:
            return
        self._evidence, citations = evidence, evidence.citations if evidence else []
        against = {each for claim in (evidence.claims if evidence else ()) for each in claim.contradicted_by}
        self.list.clear()
        height = self.fontMetrics().height() + 4
        for number, citation in enumerate(citations, start=1):
            line = f"{number}  {'✗ ' * (citation in against)}{' '.join(quoted(citation).split())}"
            item = QListWidgetItem(line, self.list)
            item.setToolTip(plain_tooltip(quoted(citation)))
            item.setSizeHint(QSize(0, height))
        self.list.setFixedHeight(min(len(citations), _MOST_LINES) * height + 2)
        self.toggle.setText(format_count(len(citations), "source"))
        self.set_open(len(citations) <= _MOST_UNFOLDED)
        self.setVisible(bool(citations))

    def _open(self, item: QListWidgetItem) -> None:
        if self._evidence is not None:
            citation = self._evidence.citations[self.list.row(item)]
            claim = next(claim for claim in self._evidence.claims if citation in claim.passages)
            self.citation_clicked.emit(citation, claim.passages)
