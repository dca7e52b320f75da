"""A document is an imported file with its text. One content is stored once, however many collections hold it."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from preread.documents.formats import Format
from preread.documents.text import READER, DocumentText, Heading, Page, Unit
from preread.errors import PrereadError
from preread.library.checksums import is_whole_page, page_checksum
from preread.library.database import Database
from preread.library.names import checked_name, unused_name
from preread.library.watches import stored_path


@dataclass(frozen=True)
class Document:
    id: int  # rises in the order of import, which is the order of prefill
    collection: int
    digest: str
    name: str
    imported_as: str  # the name in the prompt: it never changes, so renaming prefills nothing again
    title: str
    page_count: int
    pages_with_text: int
    warnings: tuple[str, ...]
    format: Format
    origin: Path | None  # the file that it was copied from
    stamp: str  # of that file, then
    ticked: bool  # the window asks the ticked documents alone
    reader: int = READER  # that parsed it
    encoding: str | None = None  # that the user has named
    revision: int = 0  # of its text

    @property
    def has_older_reader(self) -> bool:
        return self.reader < READER

    @property
    def unit(self) -> Unit:
        return {Format.PDF: Unit.PAGE, Format.IMAGE: Unit.PAGE, Format.PPTX: Unit.SLIDE}.get(self.format, Unit.SECTION)

    @property
    def text_problem(self) -> str:
        return f"Part of the text of {self.name} was lost to damage. Add the original file again, or remove it."


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._revision = 0, 0, False
        self._listed: dict[int, list[Document]] = {}

    def of(self, collection_id: int) -> list[Document]:
        """Give the documents. They are read again only after a write, since the window asks at every repaint."""
        if (revision := self._database.revision()) != self._revision:
            self._revision, self._listed = revision, {}
        if collection_id not in self._listed:
            self._listed[collection_id] = self._where("collection = ?", collection_id)
        return list(self._listed[collection_id])

    def like(self, collection_id: int, digest: str, origin: Path) -> list[Document]:
        return self._where("collection = ? AND (digest = ? OR origin = ?)", collection_id, digest, stored_path(origin))

    def with_content(self, collection_id: int, digest: str) -> Document | None:
        return next(iter(self._where("collection = ? AND digest = ?", collection_id, digest)), None)

    def holding(self, digest: str) -> list[Document]:
        """Give the documents of all collections that have this content."""
        return self._where("digest = ?", digest)

    def incomplete(self, digest: str | None = None) -> list[Document]:
        """Give those that have lost pages to damage, of all contents or of one."""
        lacks = "page_count != (SELECT count(*) FROM pages WHERE pages.digest = contents.digest)"
        return self._where(lacks) if digest is None else self._where(f"digest = ? AND {lacks}", digest)

    def versions(self, document: Document) -> set[str]:
        """Give the digests of its content and of the contents that it has replaced."""
        earlier = self._database.column("SELECT digest FROM earlier_versions WHERE document = ?", document.id)
        return {document.digest, *earlier}

    def replaced(self, collection_id: int) -> set[str]:
        """Give the digests of the earlier versions of all the collection's documents."""
        statement = "SELECT earlier_versions.digest FROM earlier_versions JOIN documents ON id = document "
        return set(self._database.column(statement + "WHERE collection = ?", collection_id))

    def add_versions(self, document: Document, digests: set[str]) -> None:
        rows = ((document.id, digest) for digest in digests - {document.digest})
        self._database.run_each("INSERT OR IGNORE INTO earlier_versions VALUES (?, ?)", rows)

    def _where(self, condition: str, *values: object) -> list[Document]:
        rows = self._database.run(
            "SELECT documents.id, collection, digest, name, imported_as, title, page_count, pages_with_text, warnings, "
            "format, origin, stamp, ticked, reader, encoding, revision "
            f"FROM documents JOIN contents USING (digest) WHERE {condition} ORDER BY 1",
            *values,
        )
        return [_document(*row) for row in rows]

    def pages(self, document: Document, first: int = 1, last: int | None = None) -> tuple[Page, ...]:
        """Give the pages without their words' positions, which are several times the size of the text."""
        return self._pages(document, first, last or document.page_count, with_boxes=False)

    def labels(self, document: Document) -> list[str]:
        return self._database.column("SELECT label FROM pages WHERE digest = ? ORDER BY number", document.digest)

    def outline(self, document: Document) -> list[Heading]:
        saved = self._database.column("SELECT outline FROM contents WHERE digest = ?", document.digest)
        return [Heading(**heading) for outline in saved for heading in json.loads(outline)]

    def text(self, document: Document) -> DocumentText:
        [author] = self._database.column("SELECT author FROM contents WHERE digest = ?", document.digest)
        pages, outline = self._pages(document, 1, document.page_count, with_boxes=True), tuple(self.outline(document))
        text = DocumentText(pages, document.title, author, outline, document.warnings, document.format)
        return replace(text, encoding=document.encoding, reader=document.reader)

    def has_text(self, document: Document, text: DocumentText) -> bool:
        """Say whether the model would be given the same of this text as of the stored one."""
        statement = "SELECT number, label, text, unit FROM pages WHERE digest = ? ORDER BY number"
        stored = [tuple(row) for row in self._database.run(statement, document.digest)]
        return stored == [(page.number, page.label, page.text, page.unit.value) for page in text.pages]

    def tick(self, documents: Iterable[Document], ticked: bool) -> None:
        self._database.run_each("UPDATE documents SET ticked = ? WHERE id = ?", ((ticked, d.id) for d in documents))

    def page(self, document: Document, number: int) -> Page:
        return self._pages(document, number, number, with_boxes=True)[0]

    def _pages(self, document: Document, first: int, last: int, with_boxes: bool) -> tuple[Page, ...]:
        """Check every page's text against its checksum, before it reaches the model or the user."""
        statement = "SELECT * FROM pages WHERE digest = ? AND number BETWEEN ? AND ? ORDER BY number"
        rows = self._database.run(statement, document.digest, first, last)
        if not all(map(is_whole_page, rows)):
            raise self._database.damage(f"the text of {document.name} has changed")
        if len(rows) <= last - first:
            is_stored = self._database.run("SELECT 1 FROM contents WHERE digest = ?", document.digest)
            raise PrereadError(document.text_problem if is_stored else f"{document.name} has been removed.")
        return tuple(
            Page(number, label, text, Unit(unit), bool(ocr), boxes if with_boxes else b"")
            for _, number, label, text, unit, ocr, boxes, *_ in rows
        )

    def set_origin(self, document: Document, path: Path, stamp: str) -> None:
        statement = "UPDATE documents SET origin = ?, stamp = ? WHERE id = ?"
        self._database.run(statement, stored_path(path), stamp, document.id)

    def unused_name(self, collection_id: int, name: str) -> str:
        names = self._database.column("SELECT name FROM documents WHERE collection = ?", collection_id)
        return unused_name(checked_name(name), set(names))

    def add(self, collection_id: int, name: str, digest: str, text: DocumentText, imported_as: str) -> Document:
        """Put a file that has been stored at the end of the collection."""
        with self._database.transaction():
            if not self._database.run("SELECT 1 FROM contents WHERE digest = ?", digest):
                statement = "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
                self._database.run(statement, digest, *_facts(text))
                self._store_pages(digest, text)
            statement = "INSERT INTO documents (collection, digest, name, imported_as) VALUES (?, ?, ?, ?)"
            self._database.run(statement, collection_id, digest, name, imported_as)
            return self._where("collection = ? AND digest = ?", collection_id, digest)[0]

    def copy_to(self, document: Document, collection_id: int) -> Document:
        """Give the other collection the same content, under the same name in the prompt."""
        statement = "INSERT INTO documents (collection, digest, name, imported_as, origin, stamp) "
        statement += "SELECT ?, digest, ?, imported_as, origin, stamp FROM documents WHERE id = ?"
        self._database.run(statement, collection_id, self.unused_name(collection_id, document.name), document.id)
        if (copy := self.with_content(collection_id, document.digest)) is None:
            raise PrereadError(f"{document.name} has been removed.")
        return copy

    def rename(self, document: Document, name: str) -> None:
        name = checked_name(name)
        with self._database.transaction():
            if any(other.name == name and other.id != document.id for other in self.of(document.collection)):
                raise PrereadError(f'This collection already has a document named "{name}".')
            self._database.run("UPDATE documents SET name = ? WHERE id = ?", name, document.id)

    def drop_unused(self) -> list[str]:
        """Delete the contents that no document has, and give their digests. The caller holds a transaction."""
        statement = "DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM documents) RETURNING digest"
        if digests := self._database.column(statement):
            self._database.run("DELETE FROM words WHERE content NOT IN (SELECT id FROM contents)")
        return digests

    def replace_text(self, digest: str, text: DocumentText) -> bool:
        """Say whether the pages that were there are the same in this text. A newer parser may give another."""
        before = self._database.run("DELETE FROM pages WHERE digest = ? RETURNING number, label, text, unit", digest)
        [count] = self._database.column("SELECT page_count FROM contents WHERE digest = ?", digest)
        after = {(page.number, page.label, page.text, page.unit.value) for page in text.pages}
        is_same = set(map(tuple, before)) <= after and count == len(text.pages)
        self._database.run(
            "UPDATE contents SET (format, title, author, outline, warnings, page_count, pages_with_text, reader, "
            "encoding) = (?, ?, ?, ?, ?, ?, ?, ?, ?), revision = revision + ? WHERE digest = ?",
            *(*_facts(text), int(not is_same), digest),
        )
        self._store_pages(digest, text)
        return is_same

    def _store_pages(self, digest: str, text: DocumentText) -> None:
        rows = [(digest, p.number, p.label, p.text, p.unit.value, int(p.ocr), p.boxes) for p in text.pages]
        summed = [(*row, page_checksum(*row)) for row in rows]
        self._database.run_each("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", summed)


def _document(*row: Any) -> Document:
    *names, warnings, kind, path, stamp, tick, reader, encoding, revision = row
    origin, warned = path and Path(os.fsdecode(path)), tuple(json.loads(warnings))
    return Document(*names, warned, Format(kind), origin, stamp, bool(tick), reader, encoding, revision)  # type: ignore[call-arg]


def _facts(text: DocumentText) -> tuple[object, ...]:
    """Give the values in the order of the columns of `contents`."""
    outline, with_text = [asdict(heading) for heading in text.outline], sum(bool(page.text) for page in text.pages)
    described = str(text.format), text.title, text.author, json.dumps(outline), json.dumps(text.warnings)
    return *described, len(text.pages), with_text, text.reader, text.encoding
