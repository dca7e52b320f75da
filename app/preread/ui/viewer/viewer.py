"""The viewer shows a document's pages or its parsed text, with a cited passage, zoom, a page box and find."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QBuffer, QByteArray, QFile, QIODevice, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtPdf import QPdfDocument
from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QSpinBox

from preread.citations.relocating import Place, place_of
from preread.documents.formats import Format
from preread.documents.text import Page
from preread.errors import PrereadError
from preread.library.documents import Document
from preread.library.evidence import Citation
from preread.library.rereading import OLDER_READER
from preread.ui.state.originals import Originals
from preread.ui.state.workspace import Workspace
from preread.ui.viewer.page_text import PageText
from preread.ui.viewer.page_view import PageView, lines_of
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, splitter, vbox
from preread.ui.widgets.notices import Notices


class Viewer(QFrame):
    visibility_changed = Signal(bool)
    rereading_asked = Signal(object)  # the documents

    def __init__(self, workspace: Workspace, originals: Originals) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(380)
        self.setAccessibleName(self.tr("Document"))
        self._workspace, self._originals = workspace, originals
        self._shown: Document | None = None
        self._pages: Sequence[Page] = ()
        self._marked: Sequence[Place] = ()
        self._results: list[Place] = []
        self._result = 0
        self._wants_text = False  # beside the pages
        self._passwords: dict[str, str] = {}  # in memory, until the window closes
        # QPdfDocument.close() keeps a file open that it has opened by name, and Windows cannot delete an open file.
        self._pdf, self._file, self._converted = QPdfDocument(self), QFile(self), QBuffer(self)
        self.view = PageView()
        self.view.setDocument(self._pdf)
        self.view.setAccessibleName(self.tr("Pages"))
        self.text = PageText()
        self.title = label(role="strong")
        self.warnings = Notices("notice", self.tr("Warnings"))
        self.older = QFrame()
        self.older.setObjectName("notice")
        self.reread_button = button(self.tr("Read again…"), lambda: self.rereading_asked.emit([self._shown]))
        said = label(OLDER_READER)
        hbox(said, self.reread_button, parent=self.older, margins=(14, 8, 8, 8), stretched=said)
        self.page_box = QSpinBox(minimum=1)
        self.page_box.setKeyboardTracking(False)
        self.page_box.setAccessibleName(self.tr("Page"))
        self.page_count = label(role="muted", wrap=False)
        self.find_field = QLineEdit(placeholderText=self.tr("Find"), clearButtonEnabled=True)
        self.find_field.setAccessibleName(self.tr("Find in the document"))
        self.find_field.setAcceptDrops(False)  # a file that lands here is the window's
        self.found = label(role="small", wrap=False)
        self._lay_out()
        self.page_box.valueChanged.connect(self._go_to)
        self.view.pageNavigator().currentPageChanged.connect(lambda index: self._show_text(index + 1))
        self.find_field.textChanged.connect(self._search)
        self.find_field.returnPressed.connect(lambda: self._step(1))
        back = QShortcut(QKeySequence("Shift+Return"), self.find_field, context=Qt.ShortcutContext.WidgetShortcut)
        back.activated.connect(lambda: self._step(-1))
        workspace.selected.connect(self.put_away)
        workspace.removing.connect(self.put_away)  # Windows cannot delete an open file
        workspace.contents_changed.connect(self._close_if_removed)
        self.hide()

    def _close_if_removed(self) -> None:
        if self._shown is None:
            return
        now = next((document for document in self._workspace.documents if document.id == self._shown.id), None)
        self.older.setVisible(now is not None and now.has_older_reader)
        if now is None or now.revision != self._shown.revision:
            self.put_away()
            self._originals.delete_orphans()

    def _lay_out(self) -> None:
        def tool(text: str, name: str, action: Callable[[], object]) -> QPushButton:
            made = button(text, action, "quiet")
            made.setAccessibleName(name)
            made.setToolTip(name)
            return made

        about_text = self.tr("The text that the model reads")
        self._text_button = tool("", about_text, lambda: self._with_text(self.text.isHidden()))
        self._zoom_buttons = [
            tool("–", self.tr("Zoom out"), lambda: self.view.zoom(-1)),
            tool("+", self.tr("Zoom in"), lambda: self.view.zoom(1)),
            tool(self.tr("Fit"), self.tr("Fit the width"), self.view.fit_width),
        ]
        close = tool(self.tr("Close"), self.tr("Close the document (Ctrl+W)"), self.put_away)
        header = hbox(self.title, self._text_button, close, stretched=self.title)
        tools = self.page_box, self.page_count, *self._zoom_buttons, self.find_field, self.found
        toolbar = hbox(*tools, spacing=4, stretched=self.find_field)
        top = vbox(header, toolbar, self.older, self.warnings, margins=(12, 12, 8, 8), spacing=6)
        self._sides = splitter(Qt.Orientation.Horizontal, self.view, self.text)
        vbox(top, self._sides, parent=self, margins=(0, 0, 0, 0), spacing=0, stretched=self._sides)

    def show_document(self, document: Document) -> None:
        """Show the parsed text beside the document's pages."""
        if self._open(document, lambda: self.show_document(document)):
            self._with_text(True)
            self._mark([], 1)

    def show_citation(self, citation: Citation, others: Sequence[Citation]) -> None:
        """Show the cited page. `others` are highlighted too, where they are in the same document."""
        document = next((found for found in self._workspace.documents if found.digest == citation.digest), None)
        if document is None:
            problem = self.tr("{} has been removed or replaced. Its {} {} said: “{}”")
            quote = " ".join(citation.quote.split())
            self._workspace.noticed.emit(problem.format(citation.file, citation.unit, citation.page, quote))
        elif self._open(document, lambda: self.show_citation(citation, others)):
            cited = dict.fromkeys(each for each in (citation, *others) if each.digest == citation.digest)
            places = {each: place_of(each, self._pages) for each in cited}
            if (own := places[citation]) is None:
                problem = self.tr("It has been read again, and no longer says: “{}”")
                self.warnings.add(problem.format(" ".join(citation.quote.split())))
            self._mark(list(filter(None, places.values())), own[0] if own else min(citation.page, len(self._pages)))

    def put_away(self) -> None:
        self._unload()
        if not self.isHidden():
            self.hide()
            self.visibility_changed.emit(False)

    def _unload(self) -> None:
        self._shown, self._pages, self._marked, self.view.marks = None, (), (), {}
        self.find_field.clear()
        self.warnings.dismiss()
        self._pdf.close()
        self._file.close()
        self._converted.close()

    def _open(self, document: Document, retry: Callable[[], None]) -> bool:
        self.title.setText(document.name)
        if self._shown is not None and self._shown.digest == document.digest:
            return True
        self._unload()
        is_pdf = document.format is Format.PDF
        error = self._load(document, self._passwords.get(document.digest, "")) if is_pdf else None
        if error is QPdfDocument.Error.IncorrectPassword:
            self.put_away()
            self._ask_password(document, retry)
            return False
        self._shown, self._pages = document, self._originals.pages(document)
        self._originals.check(document)
        self.older.setVisible(document.has_older_reader)
        for warning in document.warnings:
            self.warnings.add(warning)
        self.page_box.setMaximum(len(self._pages))
        self.page_count.setText(self.tr("of {:,}").format(len(self._pages)))
        self._wants_text = False
        self._show_pages(error)
        if document.format is Format.IMAGE:  # its text is shown meanwhile
            self._originals.convert(document, partial(self._show_scan, document))
        return True

    def _show_pages(self, error: QPdfDocument.Error | None) -> None:
        """Show the pages if they have loaded. None says that there are none to load yet."""
        if error not in (None, QPdfDocument.Error.None_):
            self.warnings.add(self.tr("Its pages cannot be shown, so this is the text that was read."))
        for widget in (self.view, self._text_button, *self._zoom_buttons):
            widget.setVisible(error is QPdfDocument.Error.None_)
        if self.isHidden():
            self.show()
            self.visibility_changed.emit(True)
        self._with_text(self._wants_text)

    def _show_scan(self, document: Document, content: bytes) -> None:
        if self._shown is document:
            number = self.page_box.value()
            self._converted.setData(QByteArray(content))
            self._show_pages(self._load_from(self._converted) if content else QPdfDocument.Error.InvalidFileFormat)
            self._mark(self._marked, number)

    def _ask_password(self, document: Document, retry: Callable[[], None]) -> None:
        def take(password: str) -> None:
            if self._load(document, password) is QPdfDocument.Error.IncorrectPassword:
                raise PrereadError(self.tr("The password is wrong."))
            self._passwords[document.digest] = password
            retry()

        prompt = self.tr("{} needs its password to be shown.").format(document.name)
        prompts.ask_secret(self.window(), self.tr("Password"), prompt, take)

    def _load(self, document: Document, password: str) -> QPdfDocument.Error:
        self._pdf.close()
        self._pdf.setPassword(password)
        self._file.close()
        self._file.setFileName(str(self._originals.path(document)))
        return self._load_from(self._file)

    def _load_from(self, device: QIODevice) -> QPdfDocument.Error:
        if not device.open(QIODevice.OpenModeFlag.ReadOnly):
            return QPdfDocument.Error.FileNotFound
        self._pdf.load(device)
        return self._pdf.error()

    def _with_text(self, wanted: bool) -> None:
        self._wants_text = wanted
        self.text.setVisible(wanted or self.view.isHidden())
        self._text_button.setText(self.tr("Hide text") if wanted else self.tr("Show text"))
        self._sides.setSizes([self.width()] * 2)

    def _mark(self, places: Sequence[Place], number: int) -> None:
        """Highlight the places, and go to the first of them on this page."""
        if self._shown is None:
            return
        self._marked, self.view.marks = places, {}
        if not self.view.isHidden():
            for page, span in places:
                boxes = self._originals.boxes(self._shown, page, span)
                self.view.marks.setdefault(page - 1, []).extend(lines_of(boxes, self._pdf.pagePointSize(page - 1)))
            if places and not any(self.view.marks.values()):  # its parser gave no positions
                self._with_text(True)
        self._go_to(number)

    def _go_to(self, number: int) -> None:
        if number <= self._pdf.pageCount():
            self.view.fit_if_wanted(number - 1)
            self.view.reveal(number - 1, next(iter(self.view.marks.get(number - 1, ())), None))
        elif not self.view.isHidden():  # an attachment's text
            self._with_text(True)
        self._show_text(number)

    def _show_text(self, number: int) -> None:
        if 0 < number <= len(self._pages):
            self.page_box.blockSignals(True)
            self.page_box.setValue(number)
            self.page_box.blockSignals(False)
            self.text.show_text(self._pages[number - 1].text, [span for page, span in self._marked if page == number])

    def _search(self, text: str) -> None:
        """Search the parsed text, so that it works on scans too."""
        wanted = re.compile(r"[\s|]+".join(map(re.escape, text.split())), re.IGNORECASE)
        pages = self._pages if text.strip() else ()
        self._results = [(page.number, match.span()) for page in pages for match in wanted.finditer(page.text)]
        self._result = next((n for n, (page, _) in enumerate(self._results) if page >= self.page_box.value()), 0)
        self._step(0)

    def _step(self, by: int) -> None:
        if count := len(self._results):
            self._result = (self._result + by) % count
            self._mark([self._results[self._result]], self._results[self._result][0])
        position = self.tr("{:,} of {:,}").format(self._result + 1 if count else 0, count)
        self.found.setText(position if self.find_field.text() else "")
