"""The reading area shows each page of a document in the view that suits it, and on request the model's text too."""

from collections.abc import Sequence
from pathlib import PurePath

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from preread.citations.relocating import Place
from preread.documents.formats import Format
from preread.documents.pdf.shown import Size
from preread.documents.text import Page
from preread.ui.state.originals import Contents, Originals
from preread.ui.viewer.flow_view import FlowView
from preread.ui.viewer.grid_view import GridView
from preread.ui.viewer.page_view import PageView
from preread.ui.viewer.typesetting import Style
from preread.ui.viewer.views import Position

View = PageView | FlowView | GridView

_MAIL = (Format.MAIL, Format.MSG)


class ReadingArea(QStackedWidget):
    page_changed = Signal(int)
    quote_asked = Signal(int, str)

    def __init__(self, originals: Originals) -> None:
        super().__init__()
        self.pages, self.flow, self.grid = PageView(originals), FlowView(self.tr("The document")), GridView()
        self.text = FlowView(self.tr("The text that the model reads"))  # its owner gives it a place
        self.current: View = self.pages
        self.number = 0
        self._stored: Sequence[Page] = ()
        self._marked: Sequence[Place] = ()
        self._has_sheets = False
        for view in (self.pages, self.flow, self.grid):
            self.addWidget(view)
            view.page_changed.connect(self._note_page)
        for quoting in (self.pages.quoting, self.flow.quoting, self.grid.quoting, self.text.quoting):
            quoting.asked.connect(self.quote_asked)
        self.setFocusProxy(self.pages)

    def show_contents(self, contents: Contents, sizes: Sequence[Size]) -> None:
        """Show the pages that have sizes as pictures. The others, such as an attachment's, show their text."""
        document = contents.document
        is_markdown = PurePath(document.imported_as).suffix.lower() in (".md", ".markdown")
        style = Style.MARKDOWN if is_markdown and document.format is Format.TEXT else Style.DOCUMENT
        self._stored, self._has_sheets, self.number = contents.pages, bool(contents.sheets), 0
        self.pages.show_pages(contents, sizes)
        self.flow.show_pages(contents.pages[len(sizes) :], Style.MAIL if document.format in _MAIL else style)
        self.grid.show_sheets(contents.sheets)

    def clear(self) -> None:
        self._stored, self._marked, self._has_sheets, self.number = (), (), False, 0
        self.pages.clear()
        self.flow.show_pages(())
        self.text.show_pages(())
        self.grid.show_sheets(())
        self._turn_to(self.pages)

    def mark(self, places: Sequence[Place]) -> None:
        self._marked = places
        for view in (self.pages, self.flow, self.grid, self.text):
            view.mark(places)

    def go_to(self, position: Position) -> None:
        self._view_of(position.page).go_to(position)
        self._note_page(position.page)

    def reveal(self, place: Place, readable: bool = False) -> None:
        if isinstance(view := self._view_of(place[0]), PageView):
            view.reveal(place, readable)
        else:
            view.reveal(place)
        self._note_page(place[0])
        if not self.text.isHidden():
            self.text.reveal(place)

    def is_hard_to_read(self, place: Place) -> bool:
        """Say whether the passage that was revealed is in small print, or reaches out of sight."""
        if self.current is self.pages:
            return self.pages.is_too_small(place)
        return self.current is self.grid and self.grid.is_too_wide(place)

    def show_text(self, wanted: bool) -> None:
        self.text.setVisible(wanted)
        if wanted and self.number:
            self.text.show_pages(self._stored[self.number - 1 : self.number], Style.VERBATIM)
            self.text.mark(self._marked)
            self.text.reveal(next((place for place in self._marked if place[0] == self.number), (self.number, (0, 0))))

    def clear_selection(self) -> bool:
        return any([self.current.clear_selection(), self.text.clear_selection()])

    def _view_of(self, number: int) -> View:
        self._turn_to(self.grid if self._has_sheets else self.pages if number <= len(self.pages.sizes) else self.flow)
        return self.current

    def _turn_to(self, view: View) -> None:
        self.current = view
        self.setCurrentWidget(view)
        self.setFocusProxy(view)

    def _note_page(self, number: int) -> None:
        if number != self.number and self._stored:
            self.number = number
            self.show_text(not self.text.isHidden())
            self.page_changed.emit(number)
