"""An empty chat shows the collection's overview, and questions to begin with."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from preread.events import Overview
from preread.export.markers import literal
from preread.library.evidence import Checked, Claim, Evidence, Verdict
from preread.ui.chat.answer_view import AnswerView
from preread.ui.chat.transcript import COLUMN_WIDTH
from preread.ui.state.overviews import Overviews
from preread.ui.state.workspace import Workspace
from preread.ui.widgets.buttons import WrappingButton
from preread.ui.widgets.labels import label, show_if_any
from preread.ui.widgets.layouts import STRETCH, hbox, vbox


class OverviewPage(QScrollArea):
    question_chosen = Signal(str)

    def __init__(self, overviews: Overviews, workspace: Workspace) -> None:
        super().__init__(widgetResizable=True)
        self._overviews, self._workspace = overviews, workspace
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.heading, self.text, self.state = label(role="section"), AnswerView(), label(role="muted")
        self.text.setAccessibleName(self.tr("Overview"))
        self._asking = label(self.tr("You could ask"), "section")
        self.questions = [WrappingButton(self.question_chosen.emit) for _ in range(3)]
        column, page = QWidget(maximumWidth=COLUMN_WIDTH), QWidget()
        parts = self.heading, self.text, self._asking, *self.questions, self.state, STRETCH
        vbox(*parts, parent=column, margins=(20, 12, 20, 12), spacing=8).insertSpacing(2, 8)
        page.setObjectName("page")
        hbox(column, parent=page, margins=(0, 0, 0, 0))
        self.setWidget(page)
        for signal in (overviews.changed, workspace.contents_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        shown, count = self._overviews.shown, len(self._workspace.documents)
        in_reach = self._workspace.in_reach
        covered = len({note.citations[0].digest for note in shown.notes})
        part = self.tr("Overview of {:,} of the {:,} documents").format(covered, count)
        show_if_any(self.heading, "" if not covered else self.tr("Overview") if covered == count else part)
        self.text.show_turn(_as_text(shown, is_listed=count > 1))
        self.text.setVisible(bool(shown.notes))
        asked = {each.digest for each in self._workspace.documents if each.id in in_reach}
        questions = [note.text for note in shown.questions if note.citations[0].digest in asked]
        self._asking.setVisible(bool(questions))
        for at, chosen in enumerate(self.questions):
            chosen.show_text(questions[at] if at < len(questions) else "")
        state = self.tr("Ask about these documents below. An answer can be wrong: click its numbers to check it.")
        if self._overviews.is_running:
            state = self.tr("Trying out some questions…") if shown.notes else self.tr("Writing an overview…")
            state += self.tr(" You can ask at any time.")
        self.state.setText(state)


def _as_text(overview: Overview, is_listed: bool) -> Checked:
    text, claims, last = "", [], None
    for note in overview.notes:
        source = note.citations[0]
        if is_listed and source.digest != last:
            text += "\n\n" + f"**{literal(source.file)}**: " * (source.file not in note.text)
        elif text:
            text += " "
        last, start = source.digest, len(text)
        text += literal(note.text)
        claims.append(Claim(start, len(text), Verdict.CITED, note.citations))
    return Checked(text, Evidence(0, 0, tuple(claims)))
