"""An answer's markers are written into the laid-out text, so that no Markdown can forge one."""

import uuid
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import QTextCharFormat, QTextCursor

from preread.documents.formats import named_format
from preread.export.markers import doubt, marked, place
from preread.library.chats import Turn
from preread.library.evidence import Checked, Citation, Claim
from preread.ui.widgets.labels import plain_tooltip
from preread.ui.widgets.text_view import TextView
from preread.ui.widgets.theme import colours

_NAME_CHARACTERS = 28
_MOST_MARKERS = 4  # behind one sentence, if later ones repeat them


class AnswerView(TextView):
    citation_clicked = Signal(object, object)  # the citation, and all those of its claim

    def __init__(self) -> None:
        super().__init__("")
        self.setAccessibleName(self.tr("Answer"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # Tab and Enter reach the markers
        self._key = uuid.uuid4().hex
        self._turn: Turn | Checked | None = None
        self.anchorClicked.connect(self._clicked)

    def show_streaming(self, text: str) -> None:
        self._turn = None
        self.show_growing(text)

    def show_turn(self, turn: Turn | Checked) -> None:
        if turn != self._turn:
            self._turn = turn
            self._render(turn)

    def _render(self, turn: Turn | Checked) -> None:
        claims = turn.evidence.claims
        slots = {claim: f"{self._key}x{n}x" for n, claim in enumerate(claims) if claim.citations or doubt(claim)}
        self.show_markdown("")
        self.show_markdown(marked(turn, lambda claim: slots.get(claim, "")))
        for claim, slot in slots.items():
            if (cursor := self.document().find(slot)).isNull():  # it stood in Markdown that shows nothing
                cursor = QTextCursor(self.document())
                cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.removeSelectedText()
            self._insert_markers(cursor, claims.index(claim), claim)

    def _insert_markers(self, cursor: QTextCursor, number: int, claim: Claim) -> None:
        palette, style = colours(), QTextCharFormat()
        style.setFontPointSize(self.font().pointSizeF() * 0.82)
        style.setForeground(palette["link" if claim.citations else "problem"])
        style.setBackground(palette["tint" if claim.citations else "problem_tint"])
        if claim.caveat or not claim.citations:
            style.setToolTip(plain_tooltip(self._advice(claim)))
            note = f"\xa0{'✗ ' * bool(claim.contradicted_by)}{doubt(claim) or claim.caveat}{',' * bool(claim.caveat)}"
            cursor.insertText(note.replace(" ", "\xa0") if claim.passages else f"{note}\xa0", style)
        firsts = {(citation.digest, citation.page): citation for citation in reversed(claim.passages)}
        later = (
            {each for other in self._turn.evidence.claims[number + 1 :] for each in other.passages}
            if self._turn
            else ()
        )
        if len(firsts) > _MOST_MARKERS and all(citation in later for citation in claim.citations or [None]):
            cursor.insertText(f" {self.tr('sources below')} ".replace(" ", "\xa0"), style)  # as under a total
            return
        for index, citation in enumerate(claim.passages):
            if firsts[citation.digest, citation.page] is citation:  # a page's passages share one marker
                style.setAnchor(True)
                style.setAnchorHref(f"cite:{self._key}/{number}/{index}")
                style.setToolTip(plain_tooltip(f"{place(citation)}\n“{' '.join(citation.quote.split())}”"))
                cursor.insertText(" " if index else "", QTextCharFormat())
                cursor.insertText(f" {self._marker(citation)} ".replace(" ", "\xa0"), style)

    def _advice(self, claim: Claim) -> str:
        if claim.contradicted_by:
            return self.tr("The documents say otherwise. Click the page to see where.")
        if claim.caveat:
            return self.tr("The table gives this figure {}.").format(claim.caveat)
        if not claim.is_checked:
            return self.tr("The answer was stopped before this sentence had been checked.")
        return self.tr("Preread found nothing in the documents that says this. Check it.")

    def _marker(self, citation: Citation) -> str:
        name = citation.file.rpartition(".")[0] if named_format(Path(citation.file)) else citation.file
        name, label = (
            t if len(t) <= _NAME_CHARACTERS else t[: _NAME_CHARACTERS - 1] + "…" for t in (name, citation.label)
        )
        forms = {"page": self.tr("{}, p. {}"), "slide": self.tr("{}, slide {}")}
        section = self.tr("{}, section {}") if label == str(citation.page) else self.tr("{}, {}")
        return forms.get(citation.unit, section).format(name, label)

    def _clicked(self, url: QUrl) -> None:
        if self._turn is not None and url.path().startswith(f"{self._key}/"):
            number, index = map(int, url.path().split("/")[1:])
            citations = self._turn.evidence.claims[number].passages
            self.citation_clicked.emit(citations[index], citations)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and (turn := getattr(self, "_turn", None)) is not None:
            self._render(turn)  # light became dark
