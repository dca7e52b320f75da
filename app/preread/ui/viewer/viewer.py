"""The viewer opens a document, goes to a cited passage, and has the tools for getting around in it."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QStackedWidget

from preread.citations.relocating import Place, place_of
from preread.documents.formats import Format
from preread.documents.pdf.shown import Destination, Size
from preread.documents.text import Heading
from preread.library.documents import Document
from preread.library.evidence import Citation
from preread.library.rereading import OLDER_READER
from preread.ui.state.originals import Contents, Originals, pattern_of
from preread.ui.state.workspace import Workspace
from preread.ui.viewer.finder import Finder
from preread.ui.viewer.history import History, Visit
from preread.ui.viewer.links import offer_link
from preread.ui.viewer.outline import Outline
from preread.ui.viewer.reading_area import ReadingArea
from preread.ui.viewer.toolbar import Toolbar
from preread.ui.viewer.views import Position
from preread.ui.viewer.words import as_copied
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, splitter, vbox
from preread.ui.widgets.notices import Notices

_WIDE = 800  # from this width the lists and the model's text stand beside the page
_COMMENT = re.compile(r"^\[((?:Comment|Insertion)\b.*)\]$", re.MULTILINE)


class Viewer(QFrame):
    visibility_changed = Signal(bool)
    rereading_asked = Signal(object)  # the documents
    quote_asked = Signal(object, int, str)  # the document, the page's number and the selected text

    def __init__(self, workspace: Workspace, originals: Originals) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(330)
        self.setAccessibleName(self.tr("Document"))
        self._workspace, self._originals = workspace, originals
        self._shown: Document | None = None
        self._contents: Contents | None = None  # once they can be shown
        self._arrival: Callable[[Contents], None] = lambda contents: None  # where to go in the shown document
        self.cited: Sequence[Place] = ()
        self._history = History()
        self._has_left = False  # for the hits of the present search
        self._passwords: dict[str, str] = {}  # in memory, until the window closes
        self.area = ReadingArea(originals)
        self.view, self.text = self.area.pages, self.area.text
        self._finder = Finder(originals, lambda: self.area.number, self)
        self.find_field, self.found, self.hits = self._finder.field, self._finder.count, self._finder.hits
        self.outline, self.tools = Outline(), Toolbar(self, self._finder)
        self.title, self.page_box = self.tools.title, self.tools.page_box
        self.warnings = Notices("notice", self.tr("Warnings"))
        self.note = Notices("notice", self.tr("Note"))  # a comment, or a passage that is hard to read where it is
        self._lay_out()
        self._connect()
        self._unload()
        self.hide()

    def _lay_out(self) -> None:
        self.older = QFrame()
        self.older.setObjectName("notice")
        self.reread_button = button(self.tr("Read again…"), lambda: self.rereading_asked.emit([self._shown]))
        said = label(OLDER_READER)
        hbox(said, self.reread_button, parent=self.older, margins=(14, 8, 8, 8), stretched=said)
        top = vbox(self.tools, self.older, self.warnings, margins=(8, 6, 8, 6), spacing=4)
        self._lists = QStackedWidget()
        self._lists.addWidget(self.outline)
        self._lists.addWidget(self.hits)
        self._sides = splitter(Qt.Orientation.Vertical, self._lists, self.area, self.text)
        vbox(top, self._sides, self.note, parent=self, margins=(0, 0, 0, 0), spacing=0, stretched=self._sides)
        self.text.hide()
        self._lists.hide()

    def _connect(self) -> None:
        self.area.page_changed.connect(self._show_number)
        self.area.quote_asked.connect(lambda page, text: self.quote_asked.emit(self._shown, page, text))
        self.area.grid.refused.connect(self._say)
        self.view.link_pressed.connect(self._follow)
        self.view.comment_pressed.connect(self._say)
        self.page_box.chosen.connect(lambda number: self._jump(Position(number)))
        self.page_box.refused.connect(lambda text: self._say(self.tr("There is no page “{}”.").format(text)))
        self.outline.chosen.connect(self._go_to_heading)
        self._finder.changed.connect(self._take_hits)
        self._finder.hit_chosen.connect(self._go_to_hit)
        self._workspace.selected.connect(self.put_away)
        self._workspace.removing.connect(self.put_away)  # Windows cannot delete an open file
        self._workspace.contents_changed.connect(self._close_if_removed)

    # What the window asks for

    def show_document(self, document: Document) -> None:
        self._leave()
        self._open(document, lambda contents: self._arrive(Position(1), ()))
        self.setFocus()

    def show_citation(self, citation: Citation, others: Sequence[Citation]) -> None:
        """Show the cited passage. `others` are highlighted too, where they are in the same document."""
        document = next((found for found in self._workspace.documents if found.digest == citation.digest), None)
        if document is None:
            problem = self.tr("{} has been removed or replaced. Its {} {} said: “{}”")
            quote = " ".join(citation.quote.split())
            self._workspace.noticed.emit(problem.format(citation.file, citation.unit, citation.page, quote))
        else:
            self._leave()
            self._open(document, partial(self._arrive_at_citation, citation, others))

    def put_away(self) -> None:
        self._history = History()
        self._unload()
        if not self.isHidden():
            self.hide()
            self.visibility_changed.emit(False)

    def escape(self) -> bool:
        """Clear a selection, or else end the search. Say whether there was either."""
        if self.area.clear_selection():
            return True
        if not self.find_field.text():
            return False
        self.find_field.clear()
        self.setFocus()
        return True

    def focus_find(self) -> None:
        self.find_field.setFocus()
        self.find_field.selectAll()

    def go_back(self) -> None:
        self._step(is_back=True)

    def go_forward(self) -> None:
        self._step(is_back=False)

    def zoom(self, steps: int) -> None:
        self.area.current.zoom(steps)

    def fit_width(self) -> None:
        self.view.fit_width()

    def toggle_outline(self) -> None:
        if self.tools.outline.isEnabled():
            is_wanted = self._lists.isHidden() or self._lists.currentWidget() is not self.outline
            self._show_list(is_outline=is_wanted)
            (self.outline if is_wanted else self).setFocus()

    def toggle_text(self) -> None:
        self._show_text(self.text.isHidden())

    # Opening and closing

    def _open(self, document: Document, arrival: Callable[[Contents], None]) -> None:
        if self._shown is None or self._shown.digest != document.digest:
            self._unload()
            self._shown = document
            self._originals.read(document, self._take_text, self.put_away)
            self._originals.check(document)
            self.older.setVisible(document.has_older_reader)
            for warning in document.warnings:
                self.warnings.add(warning)
        self._arrival = arrival
        self.title.say(document.name, document.name)
        if self.isHidden():
            self.show()
            self.visibility_changed.emit(True)
        if self._contents is not None:
            arrival(self._contents)

    def _take_text(self, contents: Contents) -> None:
        if contents.document.format is not Format.PDF:  # a scan's text is shown until it is converted
            self._show_contents(contents, ())
        if contents.document.format in (Format.PDF, Format.IMAGE):
            self._open_pages(contents)

    def _open_pages(self, contents: Contents) -> None:
        def opened(sizes: Sequence[Size]) -> None:
            if not sizes:
                self.warnings.add(self.tr("Its pages cannot be shown, so this is the text that was read."))
            self._show_contents(contents, sizes)

        password = self._passwords.get(contents.document.digest)
        self._originals.open_pages(contents.document, password, opened, partial(self._ask_password, contents))

    def _ask_password(self, contents: Contents) -> None:
        def take(password: str) -> None:
            if self._shown is contents.document:
                self._passwords[contents.document.digest] = password
                self._open_pages(contents)

        def declined() -> None:
            if self._shown is contents.document:
                self.warnings.add(self.tr("Its pages need the password, so this is the text that was read."))
                self._show_contents(contents, ())

        prompt = self.tr("{} needs its password to be shown.").format(contents.document.name)
        dialog = prompts.ask_secret(self.window(), self.tr("Password"), prompt, take)
        dialog.rejected.connect(declined)
        if self._passwords.pop(contents.document.digest, None) is not None:
            dialog.problem.setText(self.tr("The password is wrong."))
            dialog.problem.show()

    def _show_contents(self, contents: Contents, sizes: Sequence[Size]) -> None:
        self._contents = contents
        self.page_box.show_pages(contents.pages)  # first, since a grid tells its page as it is filled
        self.area.show_contents(contents, sizes)
        self.outline.show_headings(contents.outline, contents.pages)
        self.tools.outline.setEnabled(bool(contents.outline))
        self.tools.fit.setVisible(bool(sizes))
        self._arrival(contents)
        self._finder.search_in(contents.pages)

    def _unload(self) -> None:
        self._shown, self._contents, self.cited = None, None, ()
        self._originals.close()
        self.area.clear()
        self.find_field.clear()
        self._finder.search_in(())
        self.page_box.show_pages(())
        self.tools.page_label.say("", "")
        self.outline.show_headings((), ())
        self.tools.outline.setEnabled(False)
        self._show_list(is_outline=False)
        self._show_text(False)
        self.warnings.dismiss()
        self.note.dismiss()
        self._show_history()

    def _close_if_removed(self) -> None:
        self._history.keep_only(self._workspace.documents)
        self._show_history()
        if self._shown is None:
            return
        now = next((document for document in self._workspace.documents if document.id == self._shown.id), None)
        self.older.setVisible(now is not None and now.has_older_reader)
        if now is None or now.revision != self._shown.revision:
            self.put_away()
            self._originals.delete_orphans()
        else:
            self.title.say(now.name, now.name)

    # Getting around

    def _arrive(self, position: Position, cited: Sequence[Place]) -> None:
        self.cited = cited
        self.note.dismiss()
        self.area.mark(cited)
        self.area.go_to(position)

    def _arrive_at_citation(self, citation: Citation, others: Sequence[Citation], contents: Contents) -> None:
        cited = dict.fromkeys(each for each in (citation, *others) if each.digest == citation.digest)
        places = {each: place_of(each, contents.pages) for each in cited}
        found = list(filter(None, places.values()))
        if (own := places[citation]) is None:
            problem = self.tr("It has been read again, and no longer says: “{}”")
            self.warnings.add(problem.format(" ".join(citation.quote.split())))
            self._arrive(Position(min(citation.page, len(contents.pages))), found)
            return
        self.cited = found
        self.note.dismiss()
        self.area.mark(found)
        self._reveal(own, readable=True)
        text, (start, end) = contents.pages[own[0] - 1].text, own[1]
        for comment in _COMMENT.finditer(text) if self.area.current is self.view else ():
            if comment.start() < end and start < comment.end():
                self.note.add(comment[1])
        if not self.note.messages and self.area.is_hard_to_read(own):
            quote = " ".join(as_copied(text, (start, end)).strip().replace("\t", " · ").split())
            self.note.add(f"“{quote}”")

    def _reveal(self, place: Place, readable: bool = False) -> None:
        self.area.reveal(place, readable)
        if self.area.current is self.view and not self.view.has_boxes(place):  # its parser gave no positions
            self._show_text(True)

    def _jump(self, position: Position) -> None:
        self._leave()
        self.note.dismiss()
        self.area.go_to(position)

    def _go_to_heading(self, heading: Heading) -> None:
        """Go to the heading's own line where the page has it, and else to the page's top."""
        if self._contents is not None:
            self._jump(Position(heading.page))
            text = self._contents.pages[heading.page - 1].text
            line = re.compile(rf"^[\W\d]*({pattern_of(heading.title).pattern})\W*$", re.IGNORECASE | re.MULTILINE)
            if (found := line.search(text)) and found.start():
                self.area.reveal((heading.page, found.span(1)))

    def _go_to_hit(self, place: Place) -> None:
        if not self._has_left:
            self._leave()
            self._has_left = True
        self.note.dismiss()
        self.area.mark([place])
        self._reveal(place)

    def _take_hits(self) -> None:
        self._show_list(is_outline=self.tools.outline.isChecked() and not self.hits.places)
        if not self.hits.places:
            self.area.mark(self.cited)
        if not self.find_field.text():
            self._has_left = False

    def _follow(self, target: Destination | str) -> None:
        if isinstance(target, str):
            self._say(offer_link(self.window(), target))
        elif target.index < len(self.view.sizes):
            self._originals.render(
                lambda renderer: renderer.depth_of(target),
                lambda depth: self._jump(Position(target.index + 1, depth or 0)),
            )

    def _visit(self) -> Visit | None:
        if self._contents is None:
            return None
        return Visit(self._contents.document, self.area.current.position(), self.cited)

    def _leave(self) -> None:
        self._has_left = False
        if visit := self._visit():
            self._history.leave(visit)
            self._show_history()

    def _step(self, is_back: bool) -> None:
        if (here := self._visit()) and (visit := self._history.step(here, is_back)):
            self._has_left = False
            self._open(visit.document, lambda contents: self._arrive(visit.position, visit.cited))
        self._show_history()

    # What is shown around the page

    def _show_history(self) -> None:
        self.tools.back.setEnabled(bool(self._history.back))
        self.tools.forward.setEnabled(bool(self._history.forward))

    def _show_number(self, number: int) -> None:
        if self._contents is not None:
            self.tools.show_page(self._contents.pages[number - 1], len(self._contents.pages))

    def _say(self, message: str) -> None:
        self.note.dismiss()
        if message:
            self.note.add(message)

    def _show_list(self, is_outline: bool) -> None:
        """Show the outline, or else the hits if there are any."""
        was_hidden = self._lists.isHidden()
        self.tools.outline.setChecked(is_outline)
        self._lists.setCurrentWidget(self.outline if is_outline else self.hits)
        self._lists.setVisible(is_outline or bool(self.hits.places))
        if was_hidden:
            self._share_room()

    def _show_text(self, wanted: bool) -> None:
        self.tools.text.setChecked(wanted)
        self.area.show_text(wanted)
        self._share_room()

    def _share_room(self) -> None:
        self._sides.setSizes([3000, 7000, 7000])  # in proportion

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.area.setFocus()  # with a proxy, Tab would pass the tools by

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        way = Qt.Orientation.Horizontal if self.width() >= _WIDE else Qt.Orientation.Vertical
        if way != self._sides.orientation():
            self._sides.setOrientation(way)
            self._share_room()
