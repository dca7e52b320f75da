"""The collections are listed, and under the open one its documents, each with its state."""

from functools import partial

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from preread.library.collections import Collection
from preread.library.documents import Document
from preread.library.rereading import OLDER_READER
from preread.ui.dialogs.moving import MoveDialog
from preread.ui.sidebar.rows import Row, RowList
from preread.ui.state.workspace import Workspace
from preread.ui.widgets import prompts
from preread.ui.widgets.buttons import tool
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, vbox
from preread.units import format_count


class CollectionList(QWidget):
    document_opened = Signal(object)
    rereading_asked = Signal(object)  # the documents

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.list = RowList(self.tr("Collections and documents"))
        new = tool("folder-plus", self.tr("New collection"), self.create_collection, "Ctrl+Shift+N")
        heading = label(self.tr("Collections"), "section")
        header = hbox(heading, new, margins=(8, 0, 0, 0), stretched=heading)
        self._empty = label(self.tr("Drop files here to make a collection of them."), "muted")
        self._empty.setContentsMargins(8, 4, 8, 0)
        vbox(header, self._empty, self.list, parent=self, margins=(8, 12, 8, 4), stretched=self.list)
        add = self.list.add_action
        self.open_action = add(self.tr("&Open the document"), Qt.Key.Key_Return, self._open)
        self.rename_action = add(self.tr("Re&name…"), Qt.Key.Key_F2, self._rename)
        self.move_action = add(self.tr("&Move to another collection…"), Qt.Key.Key_F4, self._move)
        self.reread_action = add(self.tr("Read a&gain…"), Qt.Key.Key_F5, self._reread)
        self.remove_action = add(self.tr("&Remove…"), Qt.Key.Key_Delete, self._remove)
        self.tick_all_action = add(self.tr("&Tick all documents"), Qt.Key.Key_Plus, lambda: self._tick_all(True))
        self.tick_none_action = add(self.tr("&Untick all documents"), Qt.Key.Key_Minus, lambda: self._tick_all(False))
        self.list.tick_toggled.connect(lambda row: workspace.tick([row.subject], not row.ticked))
        self.list.currentRowChanged.connect(self._chosen)
        self.list.itemDoubleClicked.connect(self._open)
        for signal in (workspace.contents_changed, workspace.selected, workspace.progressed):
            signal.connect(self.refresh)
        self.refresh()

    def create_collection(self) -> None:
        name = self._workspace.unused_name(self.tr("New collection"))
        prompt = self.tr("The documents of a collection are asked as one. Name it:")
        prompts.ask_line(self, self.tr("New collection"), prompt, name, self._workspace.create_collection)

    def refresh(self) -> None:
        workspace, rows = self._workspace, []
        for collection in workspace.collections:
            documents, prefill = workspace.documents_of(collection.id), workspace.prefills.progress
            is_open = collection.id == workspace.current_id
            busy = prefill is not None and prefill.collection == collection.id and not is_open
            progress = prefill.done_tokens / prefill.total_tokens if prefill is not None and busy else None
            state = format_count(len(documents), "document")
            state += self.tr(" · watching") if workspace.watched(collection.id) else ""
            rows.append(Row(f"c{collection.id}", collection, collection.name, state, heading=True, progress=progress))
            rows += self._document_rows(collection.id, documents) if is_open else []
        self._empty.setVisible(not rows)
        current = self.list.current()
        stays = current is not None and current.indented and any(row.key == current.key for row in rows)
        self.list.show_rows(rows, current.key if current is not None and stays else f"c{workspace.current_id}")
        for action in (self.open_action, self.rename_action, self.reread_action, self.remove_action):
            action.setEnabled(bool(rows))
        self.move_action.setEnabled(isinstance(self._subject(), Document))

    def collection_at(self, point: QPoint) -> Collection | None:
        """Give the collection whose row, or whose document's row, lies at this point of the screen."""
        at = self.list.indexAt(self.list.viewport().mapFromGlobal(point)).row()
        subject = self.list.rows[at].subject if at >= 0 else None
        return subject if isinstance(subject, Collection) else self._workspace.current if subject else None

    def _document_rows(self, collection_id: int, documents: list[Document]) -> list[Row]:
        prefills = self._workspace.prefills
        shares, blocked = prefills.shares(collection_id), prefills.obstacle(collection_id) is not None
        unread = self.tr("Waiting") if self._workspace.is_queued(collection_id) else self.tr("Not read yet")
        if collection_id not in prefills.plans and not self._workspace.needs_consent:
            unread = ""  # what is read is known only with the model
        return [self._document_row(d, shares.get(d.id, 0.0), unread, blocked, len(documents) > 1) for d in documents]

    def _document_row(self, document: Document, share: float, unread: str, blocked: bool, has_box: bool) -> Row:
        prefill, progress = self._workspace.prefills.progress, None
        if prefill is not None and prefill.document.id == document.id:
            progress = share
            state = self.tr("Reading, {:.0%}").format(progress)
        elif share == 1:
            state, blocked = self.tr("Ready"), False
        elif blocked:
            state = self.tr("Does not fit")
        else:
            state = self.tr("{:.0%} read").format(min(share, 0.99)) if share else unread
        pages = format_count(document.page_count, document.unit)
        if document.pages_with_text < document.page_count:
            pages = self.tr("text on {:,} of {}").format(document.pages_with_text, pages)
        pages += f" · {format_count(len(document.warnings), 'warning')}" if document.warnings else ""
        older = self.tr("older reading") if document.has_older_reader else ""
        return Row(
            key=f"d{document.id}",
            subject=document,
            title=document.name,
            state=" · ".join(filter(None, [state, older, pages])),
            indented=True,
            problem=blocked,
            progress=progress,
            details="\n".join(
                filter(None, [document.title, OLDER_READER * document.has_older_reader, *document.warnings])
            ),
            ticked=document.ticked if has_box else None,
        )

    def _tick_all(self, ticked: bool) -> None:
        self._workspace.tick(self._workspace.documents, ticked)

    def _subject(self) -> Collection | Document | None:
        row = self.list.current()
        return row.subject if row is not None and isinstance(row.subject, Collection | Document) else None

    def _chosen(self) -> None:
        if isinstance(subject := self._subject(), Collection):
            self._workspace.select(subject.id)
        self.move_action.setEnabled(isinstance(subject, Document))

    def _open(self) -> None:
        subject = self._subject()
        if document := subject if isinstance(subject, Document) else next(iter(self._workspace.documents), None):
            self.document_opened.emit(document)

    def _reread(self) -> None:
        """Offer the chosen document, or those of the collection that an older version has read."""
        subject = self._subject()
        older = [document for document in self._workspace.documents if document.has_older_reader]
        if documents := [subject] if isinstance(subject, Document) else older:
            self.rereading_asked.emit(documents)
        else:
            self._workspace.noticed.emit(self.tr("This version of Preread has read all of these documents."))

    def _rename(self) -> None:
        if (subject := self._subject()) is not None:
            prompt = self.tr("New name (nothing is read again):")
            prompts.ask_line(self, self.tr("Rename"), prompt, subject.name, partial(self._workspace.rename, subject))

    def _move(self) -> None:
        if isinstance(subject := self._subject(), Document):
            prompts.show(MoveDialog(self._workspace, subject, self))

    def _remove(self) -> None:
        if (subject := self._subject()) is None:
            return
        if isinstance(subject, Collection):
            question = self.tr("Remove “{}” with its documents and chats?\n\nYour original files stay as they are.")
        else:
            question = self.tr(
                "Remove “{}”?\n\nDocuments that were read behind it are read again. Your original file stays as it is."
            )

        workspace = self._workspace
        quoting = workspace.quoting_chats(subject) if isinstance(subject, Document) else 0
        chats = QCheckBox(self.tr("Also delete {} with words from it").format(format_count(quoting, "chat")))
        collection_id = subject.collection if isinstance(subject, Document) else subject.id
        question = workspace.with_servers_note(question.format(subject.name), collection_id)
        box = prompts.confirm(self, question, self.tr("Remove"), lambda: workspace.remove(subject, chats.isChecked()))
        if quoting:
            box.setCheckBox(chats)
