"""Imported files and their text. One content is stored once, however many collections hold it."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from preread.atomic import atomic_path
from preread.documents.formats import Format
from preread.documents.text import DocumentText, Heading, Page, Unit, UnreadableFile
from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.directory import Directory
from preread.library.names import checked_name, unused_name
from preread.library.watches import stored_path


@dataclass(frozen=True)
class Document:
    id: int  # rises in the order of import, which is the order of reading
    collection: int
    digest: str
    name: str
    imported_as: str  # the name in the prompt: it never changes, so renaming re-reads nothing
    title: str
    page_count: int
    pages_with_text: int
    warnings: tuple[str, ...]
    format: Format
    origin: Path | None  # the file that it was copied from
    stamp: str  # of that file, then
    ticked: bool  # the window asks the ticked documents alone

    @property
    def unit(self) -> Unit:
        return {Format.PDF: Unit.PAGE, Format.IMAGE: Unit.PAGE, Format.PPTX: Unit.SLIDE}.get(self.format, Unit.SECTION)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Documents:
    def __init__(self, database: Database, directory: Directory) -> None:
        self._database, self._directory = database, directory
        self._revision = 0, 0, False
        self._listed: dict[int, list[Document]] = {}

    def of(self, collection_id: int) -> list[Document]:
        """Read again only after a write: the window asks at every repaint."""
        if (revision := self._database.revision()) != self._revision:
            self._revision, self._listed = revision, {}
        if collection_id not in self._listed:
            self._listed[collection_id] = self._where("collection = ?", collection_id)
        return list(self._listed[collection_id])

    def like(self, collection_id: int, digest: str, origin: Path) -> list[Document]:
        """Those with this content, or from this file."""
        return self._where("collection = ? AND (digest = ? OR origin = ?)", collection_id, digest, stored_path(origin))

    def _where(self, condition: str, *values: object) -> list[Document]:
        rows = self._database.run(
            "SELECT documents.id, collection, digest, name, imported_as, title, page_count, pages_with_text, warnings, "
            f"format, origin, stamp, ticked FROM documents JOIN contents USING (digest) WHERE {condition} ORDER BY 1",
            *values,
        )
        return [
            Document(*row, tuple(json.loads(warned)), Format(kind), path and Path(os.fsdecode(path)), stamp, bool(tick))  # type: ignore[call-arg]
            for *row, warned, kind, path, stamp, tick in rows
        ]

    def pages(self, document: Document, first: int = 1, last: int | None = None) -> tuple[Page, ...]:
        """Without their words' positions, which are several times the size of the text."""
        return self._pages(document, "x''", f"AND number BETWEEN {first:d} AND {last or document.page_count:d}")

    def outline(self, document: Document) -> list[Heading]:
        saved = self._database.column("SELECT outline FROM contents WHERE digest = ?", document.digest)
        return [Heading(**heading) for outline in saved for heading in json.loads(outline)]

    def text(self, document: Document) -> DocumentText:
        """As its reader gave it."""
        [author] = self._database.column("SELECT author FROM contents WHERE digest = ?", document.digest)
        pages, outline = self._pages(document, "boxes", ""), tuple(self.outline(document))
        if len(pages) != document.page_count:
            raise UnreadableFile("some of its pages are missing")
        return DocumentText(pages, document.title, author, outline, document.warnings, document.format)

    def tick(self, documents: Iterable[Document], ticked: bool) -> None:
        self._database.run_each("UPDATE documents SET ticked = ? WHERE id = ?", ((ticked, d.id) for d in documents))

    def page(self, document: Document, number: int) -> Page:
        return self._pages(document, "boxes", f"AND number = {number:d}")[0]

    def _pages(self, document: Document, boxes: str, condition: str) -> tuple[Page, ...]:
        statement = f"SELECT number, label, text, unit, ocr, {boxes} FROM pages WHERE digest = ? {condition} ORDER BY 1"
        if rows := self._database.run(statement, document.digest):
            return tuple(Page(n, label, text, Unit(unit), bool(ocr), held) for n, label, text, unit, ocr, held in rows)
        raise PrereadError(f"{document.name} has been removed.")

    def path(self, digest: str) -> Path:
        return self._directory.documents / digest

    def set_origin(self, document: Document, path: Path, stamp: str) -> None:
        self._database.run(
            "UPDATE documents SET origin = ?, stamp = ? WHERE id = ?", stored_path(path), stamp, document.id
        )

    def unused_name(self, collection_id: int, name: str) -> str:
        names = self._database.column("SELECT name FROM documents WHERE collection = ?", collection_id)
        return unused_name(checked_name(name), set(names))

    def add(self, collection_id: int, name: str, digest: str, text: DocumentText, imported_as: str) -> Document:
        """Put a file that has been stored last."""
        with self._database.transaction():
            if not self._database.run("SELECT 1 FROM contents WHERE digest = ?", digest):
                self._store_text(digest, text)
            self._database.run(
                "INSERT INTO documents (collection, digest, name, imported_as) VALUES (?, ?, ?, ?)",
                *(collection_id, digest, name, imported_as),
            )
            return self._where("collection = ? AND digest = ?", collection_id, digest)[0]

    def rename(self, document: Document, name: str) -> None:
        name = checked_name(name)
        with self._database.transaction():
            if any(other.name == name and other.id != document.id for other in self.of(document.collection)):
                raise PrereadError(f'This collection already has a document named "{name}".')
            self._database.run("UPDATE documents SET name = ? WHERE id = ?", name, document.id)

    def delete_unused(self) -> None:
        statement = "DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM documents) RETURNING digest"
        with self._database.transaction():
            if digests := self._database.column(statement):
                self._database.run("DELETE FROM words WHERE content NOT IN (SELECT id FROM contents)")
        for digest in digests:
            self.delete_files(digest)
            for left in (self._directory.recovered / digest, self._directory.handed_back(digest)):
                shutil.rmtree(left, ignore_errors=True)

    def delete_files(self, digest: str) -> None:
        """Unless a document has this content."""
        if not self._database.run("SELECT 1 FROM contents WHERE digest = ?", digest):
            for folder in (self._directory.documents, self._directory.names):
                with suppress(PermissionError):  # Windows keeps a file that is being shown; the next start sweeps it
                    (folder / digest).unlink(missing_ok=True)

    def store(self, content: IO[bytes], digest: str) -> None:
        """`digest` is what the content was when its text was read."""
        if self.path(digest).is_file() and file_digest(self.path(digest)) == digest:
            return
        with atomic_path(self.path(digest), private=True) as copy:
            with copy.open("wb") as file:
                shutil.copyfileobj(content, file)
            if file_digest(copy) != digest:
                raise UnreadableFile("the file changed while it was being read; add it again")

    def note_name(self, digest: str, collection: str, name: str) -> None:
        """Beside the file, so that it finds its place again should the database be lost."""
        with atomic_path(self._directory.names / digest, private=True) as note:
            note.write_text(json.dumps(list(dict.fromkeys([*self.noted_names(digest), (collection, name)]))))

    def noted_names(self, digest: str) -> list[tuple[str, str]]:
        """Each collection that it was added to, and its name there, as they were then."""
        try:
            return [(collection, name) for collection, name in json.loads((self._directory.names / digest).read_text())]
        except (FileNotFoundError, ValueError, TypeError):
            return []

    def _store_text(self, digest: str, text: DocumentText) -> None:
        self._database.run(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            digest,
            str(text.format),
            text.title,
            text.author,
            json.dumps([asdict(heading) for heading in text.outline]),
            json.dumps(text.warnings),
            len(text.pages),
            sum(bool(page.text) for page in text.pages),
        )
        for page in text.pages:
            self._database.run(
                "INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(digest, page.number, page.label, page.text, page.unit.value, page.ocr, page.boxes),
            )
