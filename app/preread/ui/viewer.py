"""The cited page beside the chat: the passage highlighted, with zoom, a page box and find."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtPdf import QPdfDocument, QPdfSearchModel
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QPushButton, QSpinBox, QVBoxLayout

from preread.errors import PrereadError
from preread.library.grounds import Citation
from preread.ui import dialogs
from preread.ui.buttons import button
from preread.ui.labels import label
from preread.ui.page_view import PageView, locate
from preread.ui.workspace import Workspace


class Viewer(QFrame):
    visibility_changed = Signal(bool)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(340)
        self.setAccessibleName(self.tr("Cited page"))
        self._workspace = workspace
        self._digest = ""
        self._passwords: dict[str, str] = {}  # in memory, until the window closes
        self.document = QPdfDocument(self)
        self.results = QPdfSearchModel(self)
        self.results.setDocument(self.document)
        self.view = PageView()
        self.view.setDocument(self.document)
        self.view.setSearchModel(self.results)
        self.view.setAccessibleName(self.tr("Pages"))
        self.title = label(role="strong")
        self.note = label(selectable=True)
        self.page_box = QSpinBox(minimum=1)
        self.page_box.setKeyboardTracking(False)
        self.page_box.setAccessibleName(self.tr("Page"))
        self.page_count = label(role="muted", wrap=False)
        self.find_field = QLineEdit(placeholderText=self.tr("Find"), clearButtonEnabled=True)
        self.find_field.setAccessibleName(self.tr("Find in the document"))
        self.find_field.setAcceptDrops(False)  # a file that lands here is the window's
        self.found = label(role="small", wrap=False)
        self._lay_out()
        self.page_box.valueChanged.connect(lambda number: self.view.reveal(number - 1))
        self.view.pageNavigator().currentPageChanged.connect(self._show_page_number)
        self.find_field.textChanged.connect(self._search)
        self.find_field.returnPressed.connect(lambda: self._step(1))
        self.results.countChanged.connect(self._results_changed)
        back = QShortcut(QKeySequence("Shift+Return"), self.find_field, context=Qt.ShortcutContext.WidgetShortcut)
        back.activated.connect(lambda: self._step(-1))
        workspace.selected.connect(self.put_away)
        workspace.removing.connect(self.put_away)  # Windows cannot delete an open file
        self.hide()

    def _lay_out(self) -> None:
        def tool(text: str, name: str, action: Callable[[], object]) -> QPushButton:
            made = button(text, action, "quiet")
            made.setAccessibleName(name)
            made.setToolTip(name)
            return made

        header, tools, top = QHBoxLayout(), QHBoxLayout(), QVBoxLayout()
        header.addWidget(self.title, 1)
        header.addWidget(tool(self.tr("Close"), self.tr("Close the page (Ctrl+W)"), self.put_away))
        tools.setSpacing(4)
        for widget in (
            self.page_box,
            self.page_count,
            tool("–", self.tr("Zoom out"), lambda: self.view.zoom(-1)),
            tool("+", self.tr("Zoom in"), lambda: self.view.zoom(1)),
            tool(self.tr("Fit"), self.tr("Fit the width"), self.view.fit_width),
            self.find_field,
            self.found,
        ):
            tools.addWidget(widget, widget is self.find_field)
        top.setContentsMargins(12, 12, 8, 8)
        top.addLayout(header)
        top.addLayout(tools)
        top.addWidget(self.note)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        layout.addWidget(self.view, 1)

    def show_citation(self, citation: Citation, others: Sequence[Citation]) -> None:
        """`others` are highlighted too, where they are in the same document."""
        quote = " ".join(citation.quote.split())
        held = next((found for found in self._workspace.documents if found.digest == citation.digest), None)
        if held is None:
            problem = self.tr("{} is no longer in this collection. Its page {} said: “{}”")
            self._workspace.noticed.emit(problem.format(citation.file, citation.page, quote))
        elif self._open(held.digest, held.name, lambda: self.show_citation(citation, others)):
            lines = {
                other: locate(self.document, other.page - 1, other.quote, other.start)
                for other in (citation, *others)
                if other.digest == citation.digest
            }
            self.view.marks = {
                page - 1: [line for other, own in lines.items() if other.page == page for line in own]
                for page in {other.page for other in lines}
            }
            self.note.setText(self.tr("The passage cannot be highlighted on this page. It reads: “{}”").format(quote))
            self.note.setVisible(not lines[citation])
            if self.isHidden():
                self.show()
                self.visibility_changed.emit(True)
            self.view.fit_if_wanted(citation.page - 1)
            self.view.reveal(citation.page - 1, next(iter(lines[citation]), None))
            self._show_page_number(citation.page - 1)

    def put_away(self) -> None:
        self._unload()
        if not self.isHidden():
            self.hide()
            self.visibility_changed.emit(False)

    def _unload(self) -> None:
        self.find_field.clear()
        self.view.marks, self._digest = {}, ""
        self.document.close()

    def _open(self, digest: str, name: str, retry: Callable[[], None]) -> bool:
        self.title.setText(name)
        if digest == self._digest:
            return True
        self._unload()
        error = self._load(digest, self._passwords.get(digest, ""))
        if error is QPdfDocument.Error.None_:
            return True
        self.put_away()

        def take(password: str) -> None:
            if self._load(digest, password) is not QPdfDocument.Error.None_:
                raise PrereadError(self.tr("The password is wrong."))
            self._passwords[digest] = password
            retry()

        if error is QPdfDocument.Error.IncorrectPassword:
            prompt = self.tr("{} needs its password to be shown.").format(name)
            dialogs.ask_secret(self.window(), self.tr("Password"), prompt, take)
        else:
            problem = self.tr(
                "{} cannot be shown: the library's copy is missing or damaged. Remove it and add it again."
            )
            self._workspace.failed.emit(problem.format(name))
        return False

    def _load(self, digest: str, password: str) -> QPdfDocument.Error:
        self.document.setPassword(password)
        error = self.document.load(str(self._workspace.library.documents.path(digest)))
        if error is QPdfDocument.Error.None_:
            self._digest = digest
            self.page_box.setMaximum(self.document.pageCount())
            self.page_count.setText(self.tr("of {:,}").format(self.document.pageCount()))
        return error

    def _show_page_number(self, page: int) -> None:
        self.page_box.blockSignals(True)
        self.page_box.setValue(page + 1)
        self.page_box.blockSignals(False)

    def _search(self, text: str) -> None:
        self.view.setCurrentSearchResultIndex(-1)
        self.results.setSearchString(text)
        self._results_changed()

    def _results_changed(self) -> None:
        if self.view.currentSearchResultIndex() < 0 and self.results.count():
            self._step(1)
        current, count = self.view.currentSearchResultIndex() + 1, self.results.count()
        self.found.setText(self.tr("{:,} of {:,}").format(current, count) if self.find_field.text() else "")

    def _step(self, by: int) -> None:
        if count := self.results.count():
            index = (self.view.currentSearchResultIndex() + by) % count
            self.view.setCurrentSearchResultIndex(index)
            result = self.results.resultAtIndex(index)
            self.view.reveal(result.page(), next((mark.normalized() for mark in result.rectangles()), None))
            self._results_changed()
