"""The life of saved segments and checkpoints: who uses each, and when it goes. The engine owns their bytes."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.documents import Document

DOCUMENT_END_CHECKPOINTS = 3  # kept in a chain besides the one at its end

_OF_COLLECTION = "key IN (SELECT key FROM segment_uses JOIN documents ON id = document WHERE collection = ?)"


@dataclass(frozen=True)
class Link:
    """A segment's place in a chain."""

    key: str
    parent: str  # the key before it; for the first, the model's fingerprint
    fingerprint: str
    document: int
    ends_document: bool


class Segments:
    def __init__(self, database: Database, folder: Path, checkpoint_folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._checkpoint_folder = checkpoint_folder

    def path(self, key: str) -> Path:
        return self._folder / f"{key}.safetensors"

    def checkpoint_path(self, key: str) -> Path:
        return self._checkpoint_folder / f"{key}.safetensors"

    def reading_time(self, key: str) -> float | None:
        """The seconds that computing the segment took; None if it has not been saved."""
        return next(iter(self._database.column("SELECT read_s FROM segments WHERE key = ?", key)), None)

    def has_checkpoint(self, key: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM checkpoints WHERE key = ?", key))

    def record(self, link: Link, read_s: float, with_checkpoint: bool) -> None:
        """Note a segment, and the checkpoint at its end, whose files have just been written."""
        with self._database.transaction():
            self._database.run(
                "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET bytes = excluded.bytes, read_s = excluded.read_s",
                *(link.key, link.parent, link.fingerprint, self.path(link.key).stat().st_size, read_s, time.time()),
            )
            if with_checkpoint:
                size = self.checkpoint_path(link.key).stat().st_size
                self._database.run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", link.key, size)
            wanted = self._database.run("SELECT 1 FROM documents WHERE id = ?", link.document) and (
                link.parent == link.fingerprint or self.reading_time(link.parent) is not None
            )
            if wanted:
                self.use([link])
        if not wanted:
            self.delete_unused()
            raise PrereadError("A document was removed while the collection was being read. Try again.")

    def use(self, links: Iterable[Link]) -> None:
        with self._database.transaction():
            for link in links:
                self._database.run("UPDATE segments SET last_used = ? WHERE key = ?", time.time(), link.key)
                self._database.run(
                    "INSERT OR IGNORE INTO segment_uses SELECT id, key, ? FROM documents, segments "
                    "WHERE id = ? AND key = ?",
                    *(link.ends_document, link.document, link.key),
                )

    def thin_checkpoints(self, chain: Sequence[Link]) -> None:
        """Keep the one at the end of `chain`, the last few at documents' ends, and those that end any collection."""
        keep = {link.key for link in [link for link in chain[:-1] if link.ends_document][-DOCUMENT_END_CHECKPOINTS:]}
        keep.update(
            self._database.column(
                "SELECT key FROM segment_uses "
                "WHERE ends_document AND document IN (SELECT max(id) FROM documents GROUP BY collection)"
            )
        )
        saved = set(self._database.column("SELECT key FROM checkpoints"))
        for key in saved.intersection(link.key for link in chain[:-1]) - keep:
            self._database.run("DELETE FROM checkpoints WHERE key = ?", key)
            self.checkpoint_path(key).unlink(missing_ok=True)

    def read_documents(self, fingerprint: str) -> set[int]:
        """The documents that this model has read to their end."""
        statement = (
            "SELECT document FROM segment_uses JOIN segments USING (key) WHERE ends_document AND fingerprint = ?"
        )
        return set(self._database.column(statement, fingerprint))

    def fingerprints(self, collection_id: int) -> set[str]:
        return set(self._database.column(f"SELECT fingerprint FROM segments WHERE {_OF_COLLECTION}", collection_id))

    def disk_bytes(self, collection_id: int, fingerprint: str | None = None) -> int:
        """Under one model, or under all."""
        statement = (
            "SELECT total(segments.bytes) + total(checkpoints.bytes) FROM segments LEFT JOIN checkpoints USING (key) "
            f"WHERE {_OF_COLLECTION} AND fingerprint = coalesce(?, fingerprint)"
        )
        return int(self._database.column(statement, collection_id, fingerprint)[0])

    def release_from(self, document: Document) -> None:
        """Let go of the document's segments and, since they encode it too, those of the documents behind it."""
        self._database.run(
            "DELETE FROM segment_uses WHERE document IN (SELECT id FROM documents WHERE collection = ? AND id >= ?)",
            *(document.collection, document.id),
        )

    def delete_unused(self) -> None:
        statement = "DELETE FROM segments WHERE key NOT IN (SELECT key FROM segment_uses) RETURNING key"
        for key in self._database.column(statement):
            self.path(key).unlink(missing_ok=True)
            self.checkpoint_path(key).unlink(missing_ok=True)
