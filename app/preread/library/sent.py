"""The library remembers to which servers each collection has been sent, in settings that no backup holds."""

import secrets
from collections.abc import Iterable

from preread.library.database import Database
from preread.library.settings import Settings

_SECRET = "server secret"


class Sent:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def servers(self, collection_id: int) -> list[str]:
        """Give the addresses that the user has let the collection go to."""
        return list(self._settings.get(f"sent to:{collection_id}", []))

    def allow(self, collection_id: int, url: str) -> None:
        self._add(f"sent to:{collection_id}", [url])

    def out_of_reach(self, collection_id: int) -> list[str]:
        """Say, for a removal, what it does not remove."""
        return [
            f"Text of this collection may have been sent to {url}. That server's cache is out of Preread's reach: "
            "only its operator can clear it."
            for url in self._reached(collection_id)
        ]

    def note_move(self, source_id: int, target_id: int) -> None:
        """A document that moves brings along where it may have been sent, but no consent."""
        self._add(f"sent elsewhere:{target_id}", self._reached(source_id))

    def _reached(self, collection_id: int) -> list[str]:
        brought = self._settings.get(f"sent elsewhere:{collection_id}", [])
        return list(dict.fromkeys([*self.servers(collection_id), *brought]))

    def read_excerpts(self, collection_id: int) -> set[str]:
        """Give the signatures of the excerpts that a server has read. A signature is of one server and model."""
        return set(self._settings.get(f"server has read:{collection_id}", []))

    def note_read(self, collection_id: int, signatures: Iterable[str]) -> None:
        self._add(f"server has read:{collection_id}", signatures)

    def forget(self, collection_id: int) -> None:
        for name in ("sent to", "sent elsewhere", "server has read"):
            self._settings.delete(f"{name}:{collection_id}")

    def secret(self) -> bytes:
        """Give the library's 256 random bits, from which each server's salt is made."""
        if self._settings.get(_SECRET) is None:
            self._add(_SECRET, [secrets.token_hex(32)])
        return bytes.fromhex(self._settings.get(_SECRET)[0])  # of two processes' the first counts

    def _add(self, name: str, values: Iterable[str]) -> None:
        if not set(values := list(values)) <= set(self._settings.get(name, [])):
            with self._database.transaction():
                self._settings.set(name, list(dict.fromkeys([*self._settings.get(name, []), *values])))
