"""The library records who uses each saved segment and checkpoint, and when it goes. The engine owns their bytes."""

import json
import time
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.directory import Directory
from preread.library.documents import Document
from preread.library.settings import CACHE_FOLDER, Settings

_ENCODING = (  # the segments of the documents in a JSON list, and all that follow those
    "WITH RECURSIVE encoding (key) AS (SELECT key FROM segment_uses WHERE document IN (SELECT value FROM json_each(?)) "
    "UNION SELECT segments.key FROM segments JOIN encoding ON parent = encoding.key)"
)
_OF_COLLECTION = "key IN (SELECT key FROM segment_uses JOIN documents ON id = document WHERE collection = ?)"


class Scope(IntEnum):
    """A volume is planned for a scope. Each is a bit: one segment can end a volume of each."""

    COLLECTION = 1
    ALONE = 2
    SUBSET = 4


@dataclass(frozen=True)
class Link:
    """A link is a segment's place in a chain."""

    key: str
    parent: str  # the key before it; for the first, the model's fingerprint
    fingerprint: str
    document: int
    ends_excerpt: str  # the signature of the excerpt that it ends, or nothing
    scope: Scope
    ends_volume: bool
    memory_limit: int  # its volume's


class Segments:
    def __init__(self, database: Database, settings: Settings, directory: Directory) -> None:
        self._database, self._settings, self._directory = database, settings, directory

    @property
    def folder(self) -> Path:
        return Path(self._settings.get(CACHE_FOLDER) or self._directory.path)

    def path(self, key: str) -> Path:
        return self.folder / "segments" / f"{key}.safetensors"

    def checkpoint_path(self, key: str) -> Path:
        return self.folder / "checkpoints" / f"{key}.safetensors"

    def prefill_seconds(self, key: str) -> float | None:
        """Give the seconds that the segment's prefill took, or None if it has not been saved."""
        return next(iter(self._database.column("SELECT read_s FROM segments WHERE key = ?", key)), None)

    def has_checkpoint(self, key: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM checkpoints WHERE key = ?", key))

    def record(self, link: Link, prefill_s: float, with_checkpoint: bool) -> None:
        """Note a segment, and the checkpoint at its end, whose files have just been written under the lock."""
        with self._database.transaction():
            self._database.run(
                "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET bytes = excluded.bytes, read_s = excluded.read_s",
                *(link.key, link.parent, link.fingerprint, self.path(link.key).stat().st_size, prefill_s, time.time()),
            )
            if with_checkpoint:
                size = self.checkpoint_path(link.key).stat().st_size
                self._database.run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", link.key, size)
            wanted = self._database.run("SELECT 1 FROM documents WHERE id = ?", link.document) and (
                link.parent == link.fingerprint or self.prefill_seconds(link.parent) is not None
            )
            if wanted:
                self.use([link])
        if not wanted:
            self.delete_unused()
            raise PrereadError("A document or a cache was removed while the collection was being read. Try again.")

    def use(self, links: Iterable[Link]) -> None:
        with self._database.transaction():
            for link in links:
                self._database.run("UPDATE segments SET last_used = ? WHERE key = ?", time.time(), link.key)
                self._database.run(
                    "INSERT INTO segment_uses SELECT id, key, ?, ?, ? FROM documents, segments "
                    "WHERE id = ? AND key = ? "
                    "ON CONFLICT DO UPDATE SET ends_volumes = ends_volumes & ~? | excluded.ends_volumes, "
                    "ends_excerpt = iif(excluded.ends_excerpt = '', ends_excerpt, excluded.ends_excerpt), "
                    "memory_limit = max(memory_limit, excluded.memory_limit)",
                    *(link.ends_excerpt, link.scope * link.ends_volume, link.memory_limit),
                    *(link.document, link.key, int(link.scope)),
                )

    def thin_checkpoints(self, links: Iterable[Link], kept: Set[str]) -> None:
        """Delete those of `links`, but for the `kept` keys and for those that end any volume."""
        ends = set(self._database.column("SELECT key FROM segment_uses WHERE ends_volumes"))
        saved = set(self._database.column("SELECT key FROM checkpoints"))
        for key in saved.intersection(link.key for link in links) - kept - ends:
            self._database.run("DELETE FROM checkpoints WHERE key = ?", key)
            self.checkpoint_path(key).unlink(missing_ok=True)

    def saved_excerpts(self, collection_id: int, fingerprint: str) -> set[str]:
        """Give the signatures of the excerpts that this model has prefilled to their end."""
        return set(self._uses("ends_excerpt", collection_id, fingerprint)) - {""}

    def memory_limits(self, collection_id: int, fingerprint: str) -> set[int]:
        return set(self._uses("memory_limit", collection_id, fingerprint))

    def keys_up_to(self, fingerprint: str, signatures: Sequence[str]) -> set[str]:
        """Give the keys of the chains that end with these excerpts."""
        statement = (
            "WITH RECURSIVE chain (key, parent) AS (SELECT key, parent FROM segments JOIN segment_uses USING (key) "
            "WHERE fingerprint = ? AND ends_excerpt IN (SELECT value FROM json_each(?)) "
            "UNION SELECT segments.key, segments.parent FROM segments JOIN chain ON segments.key = chain.parent) "
            "SELECT key FROM chain"
        )
        return set(self._database.column(statement, fingerprint, json.dumps(signatures)))

    def _uses(self, column: str, collection_id: int, fingerprint: str) -> list[Any]:
        statement = (
            f"SELECT DISTINCT {column} FROM segment_uses JOIN segments USING (key) JOIN documents ON id = document "
            "WHERE collection = ? AND fingerprint = ?"
        )
        return self._database.column(statement, collection_id, fingerprint)

    def fingerprints(self, collection_id: int) -> set[str]:
        return set(self._database.column(f"SELECT fingerprint FROM segments WHERE {_OF_COLLECTION}", collection_id))

    def disk_bytes(self, collection_id: int, fingerprint: str | None = None) -> int:
        """Give the size of the collection's cache under one model, or under all."""
        statement = (
            "SELECT total(segments.bytes) + total(checkpoints.bytes) FROM segments LEFT JOIN checkpoints USING (key) "
            f"WHERE {_OF_COLLECTION} AND fingerprint = coalesce(?, fingerprint)"
        )
        return int(self._database.column(statement, collection_id, fingerprint)[0])

    def seconds_from(self, documents: Sequence[Document]) -> float:
        """Give how long the prefill took of what `release_from` lets go for these, under the slowest model."""
        statement = f"{_ENCODING} SELECT total(read_s) FROM segments WHERE key IN encoding GROUP BY fingerprint"
        return float(max(self._database.column(statement, json.dumps([each.id for each in documents])), default=0))

    def share(self, document: Document, copy: Document) -> None:
        """Let the copy use the segments that encode nothing but this document: they begin a volume anywhere."""
        self._database.run(
            "WITH RECURSIVE own (key, parent, fingerprint) AS "
            "(SELECT key, parent, fingerprint FROM segments JOIN segment_uses USING (key) WHERE document = ?1), "
            "alone (key) AS (SELECT key FROM own WHERE parent = fingerprint "
            "UNION SELECT own.key FROM own JOIN alone ON parent = alone.key) "
            "INSERT INTO segment_uses SELECT ?2, key, ends_excerpt, ends_volumes, memory_limit FROM segment_uses "
            "WHERE document = ?1 AND key IN alone",
            *(document.id, copy.id),
        )

    def release_from(self, document: Document) -> None:
        """Let go of the document's segments and, since they encode it too, of all that follow them in a volume."""
        self._database.run(
            f"{_ENCODING} DELETE FROM segment_uses WHERE key IN encoding "
            "AND document IN (SELECT id FROM documents WHERE collection = ?)",
            *(json.dumps([document.id]), document.collection),
        )

    def drop_unused(self) -> list[str]:
        """Give their keys, to `unlink` once the caller's transaction has ended."""
        statement = "DELETE FROM segments WHERE key NOT IN (SELECT key FROM segment_uses) RETURNING key"
        return self._database.column(statement)

    def delete_unused(self) -> None:
        with self._directory.writing():
            with self._database.transaction():
                keys = self.drop_unused()
            self.unlink(keys)

    def delete(self, keys: Sequence[str]) -> None:
        """Delete them with all that follow them: `release_from` finds a document's traces along unbroken chains."""
        statement = (
            "WITH RECURSIVE gone (key) AS (SELECT value FROM json_each(?) "
            "UNION SELECT segments.key FROM segments JOIN gone ON parent = gone.key) "
            "DELETE FROM segments WHERE key IN gone RETURNING key"
        )
        if keys:
            with self._directory.writing():
                with self._database.transaction():
                    gone = self._database.column(statement, json.dumps(keys))
                self.unlink(gone)

    def forget_missing(self) -> None:
        """Forget the segments whose files are gone, so that their volumes count as not prefilled."""
        self.delete([key for key in self._database.column("SELECT key FROM segments") if not self.path(key).exists()])

    def unlink(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.path(key).unlink(missing_ok=True)
            self.checkpoint_path(key).unlink(missing_ok=True)
