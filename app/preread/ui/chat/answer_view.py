"""An answer's markers are written into the laid-out text, so that no Markdown can forge one."""

import uuid
from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import QFont, QTextCharFormat, QTextCursor

from preread.export.markers import doubt, marked, quoted
from preread.library.chats import Turn
from preread.library.evidence import POSSIBLY, Checked, Citation, Claim
from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.text_view import TextView
from preread.ui.widgets.theme import colours

_MOST_MARKERS = 4  # behind one sentence; its other sources are in the list
_UNBROKEN_CHARACTERS = 24  # a longer doubt may run over two lines


class AnswerView(TextView):
    citation_clicked = Signal(object, object)  # the citation, and all those of its claim

    def __init__(self) -> None:
        super().__init__("")
        self.setAccessibleName(self.tr("Answer"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # Tab and Enter reach the markers
        self._key = uuid.uuid4().hex
        self._turn: Turn | Checked | None = None
        self._numbers: dict[Citation, int] = {}
        self.anchorClicked.connect(self._clicked)

    def show_streaming(self, text: str) -> None:
        self._turn = None
        self.show_growing(text)

    def show_turn(self, turn: Turn | Checked, sources: Sequence[Citation] | None = None) -> None:
        """Number the markers by their place in `sources`, which are the turn's own unless it is a part of one."""
        if turn != self._turn:
            self._turn = turn
            self._numbers = {each: n for n, each in enumerate(sources or turn.evidence.citations, start=1)}
            self._render(turn)

    def _render(self, turn: Turn | Checked) -> None:
        claims = turn.evidence.claims
        slots = {claim: f"{self._key}x{n}x" for n, claim in enumerate(claims) if claim.citations or doubt(claim)}
        self.show_markdown("")
        self.show_markdown(marked(turn, lambda claim: slots.get(claim, "")))
        editing = QTextCursor(self.document())
        editing.beginEditBlock()  # one layout for all the markers
        for claim, slot in slots.items():
            if (cursor := self.document().find(slot)).isNull():  # it stood in Markdown that shows nothing
                cursor = QTextCursor(self.document())
                cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.removeSelectedText()
            self._insert_markers(cursor, claims.index(claim), claim)
        editing.endEditBlock()

    def _insert_markers(self, cursor: QTextCursor, number: int, claim: Claim) -> None:
        """A source is a number, a contradiction has a cross, and any other doubt a question mark."""
        kind = "problem" if claim.contradicted_by else "link" if claim.citations else "doubt"
        palette, style = colours(), QTextCharFormat()
        style.setFontPointSize(self.font().pointSizeF() * 0.8)
        style.setFontWeight(QFont.Weight.Normal if kind == "doubt" else QFont.Weight.DemiBold)
        style.setForeground(palette[kind])
        style.setBackground(palette["tint" if kind == "link" else f"{kind}_tint"])
        if claim.caveat or not claim.citations:
            style.setToolTip(plain_tooltip(self._advice(claim)))
            sign = "" if claim.citations else "✗ " if claim.contradicted_by else "? "
            note = f"{sign}{doubt(claim) or claim.caveat}{',' * bool(claim.caveat)}"
            whole = note.replace(" ", "\xa0") if len(note) <= _UNBROKEN_CHARACTERS else note
            cursor.insertText(f"\xa0{whole}" + "\xa0" * (not claim.passages), style)
        shown = claim.passages if len(claim.passages) <= _MOST_MARKERS else claim.passages[: _MOST_MARKERS - 1]
        for index, citation in enumerate(shown):
            style.setAnchor(True)
            style.setAnchorHref(f"cite:{self._key}/{number}/{index}")
            style.setToolTip(plain_tooltip(quoted(citation)))
            cursor.insertText(" " if index else "", QTextCharFormat())
            cursor.insertText(f"\xa0{self._numbers[citation]}\xa0", style)
        if more := len(claim.passages) - len(shown):
            style.setAnchorHref(f"cite:{self._key}/{number}/{len(shown)}")
            style.setToolTip(plain_tooltip(self.tr("Its other sources are listed below.")))
            cursor.insertText(" ", QTextCharFormat())
            cursor.insertText(f"\xa0+{more:,}\xa0", style)

    def _advice(self, claim: Claim) -> str:
        if claim.contradicted_by:
            return self.tr("The documents say otherwise. Click the number to see where.")
        if claim.caveat.startswith(POSSIBLY):
            return self.tr("Its page names that scale, and its own table names none. Look at the page.")
        if claim.caveat:
            return self.tr("The table gives this figure {}.").format(claim.caveat)
        if not claim.is_checked:
            return self.tr("The answer was stopped before this sentence had been checked.")
        return self.tr("Preread found nothing in the documents that says this. Check it.")

    def _clicked(self, url: QUrl) -> None:
        if self._turn is not None and url.path().startswith(f"{self._key}/"):
            number, index = map(int, url.path().split("/")[1:])
            citations = self._turn.evidence.claims[number].passages
            self.citation_clicked.emit(citations[index], citations)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and (turn := getattr(self, "_turn", None)) is not None:
            self._render(turn)  # light became dark
