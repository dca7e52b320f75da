"""These work the viewer as a user does, and look at what it shows."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QImage
from PySide6.QtWidgets import QAbstractButton, QApplication

from preread.library.evidence import Citation
from preread.ui.viewer.views import HIGHLIGHT
from preread.ui.viewer.words import rectangle

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton
CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def pixels_of(view, area):
    image = view.viewport().grab(area).toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4).copy()


def print_is_highlighted(view, page, slack=5):
    """Tell by the pixels whether the page's ink and the highlight cover the same place."""
    pixels = pixels_of(view, view.page_rectangle(page).toRect().adjusted(2, 2, -2, -2) & view.viewport().rect())
    masks = pixels[..., 0] < 200, (pixels == HIGHLIGHT.getRgb()).all(-1)
    if not all(mask.any() for mask in masks):
        return False
    ink, mark = (np.array([np.argwhere(mask).min(0), np.argwhere(mask).max(0)]) for mask in masks)
    return np.abs(ink - mark).max() <= slack * view.scale


class Reader:
    def __init__(self, user, *files, password=None):
        self.user, self.qtbot, self.window = user, user.qtbot, user.start(None, files)
        if password:
            user.wait(user.dialog)
            user.enter(password)
        user.settle()
        self.viewer, self.originals = self.window.viewer, self.window.state.originals
        self.view, self.area = self.viewer.view, self.viewer.area
        self.asked = []
        self.viewer.quote_asked.connect(lambda document, *rest: self.asked.append((document.name, *rest)))

    def document(self, name):
        return next(each for each in self.window.workspace.documents if each.name == name)

    def citation(self, name, quote):
        document = self.document(name)
        page = next(page for page in self.window.state._facade.library.documents.pages(document) if quote in page.text)
        return Citation(document.digest, name, page.number, page.label, quote, page.text.index(quote), page.unit.value)

    def cite(self, name, quote):
        self.viewer.show_citation(self.citation(name, quote), [])
        self.user.settle()

    def open(self, name):
        self.viewer.show_document(self.document(name))
        self.user.settle()

    def press(self, name):
        [found] = [each for each in self.viewer.findChildren(QAbstractButton) if each.accessibleName() == name]
        assert found.isVisible()
        assert found.isEnabled()
        self.qtbot.mouseClick(found, LEFT)
        self.user.settle()

    def find(self, text):
        self.viewer.find_field.setText(text)
        self.user.settle()

    def type_page(self, text):
        self.viewer.page_box.selectAll()
        self.qtbot.keyClicks(self.viewer.page_box, text)
        self.qtbot.keyClick(self.viewer.page_box, Key.Key_Return)
        self.user.settle()

    def place_of(self, name, words):
        """Give where the first of these words stands in the viewport."""
        cited = self.citation(name, words)
        boxes = self.originals.page(self.document(name), cited.page).places(cited.start, cited.start + len(words))
        return self.view.in_viewport(cited.page - 1, rectangle(boxes[0])).toRect()

    def drag(self, start, end):
        self.qtbot.mousePress(self.view.viewport(), LEFT, pos=start)
        self.qtbot.mouseMove(self.view.viewport(), end)
        self.qtbot.mouseRelease(self.view.viewport(), LEFT, pos=end)

    def copied(self, widget):
        QGuiApplication.clipboard().clear()
        self.qtbot.keyClick(widget, Key.Key_C, CTRL)
        return QGuiApplication.clipboard().text()

    def choose(self, widget, *path):
        """Open the menu as its key does, and choose the entries that begin so."""
        middle = widget.rect().center()
        QApplication.sendEvent(widget, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, middle, middle))
        menu = shown = QApplication.activePopupWidget()
        for text in path:
            [action] = [each for each in menu.actions() if each.text().replace("&", "").startswith(text)]
            menu = action.menu()
        assert action.isEnabled()
        action.trigger()
        shown.close()
        self.user.settle()


def marked(view):
    return [mark.cursor.selectedText() for mark in view.extraSelections()]
