"""A collection is a named, ordered set of documents."""

from dataclasses import dataclass

from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.names import checked_name, unused_name
from preread.unicode import well_formed

DEFAULT_INSTRUCTIONS = "Answer directly and concisely, using the words of the text."


@dataclass(frozen=True)
class Collection:
    id: int
    name: str
    instructions: str | None  # None: the default
    source: str | None  # the file that `ask FILE` keeps it in step with
    paused: bool  # its volumes are prefilled only as questions need them


class Collections:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Collection]:
        return self._where("1")

    def get(self, collection_id: int) -> Collection:
        if found := self._where("id = ?", collection_id):
            return found[0]
        raise PrereadError("The collection has been removed.")

    def find(self, name: str) -> Collection | None:
        return next(iter(self._where("name = ?", well_formed(name.strip()))), None)

    def named(self, name: str) -> Collection:
        if found := self.find(name):
            return found
        names = ", ".join(f'"{collection.name}"' for collection in self.all()) or "none yet"
        raise PrereadError(f'There is no collection named "{name}". Collections: {names}.')

    def with_source(self, source: str) -> Collection | None:
        return next(iter(self._where("source = ?", source)), None)

    def unused_name(self, name: str) -> str:
        return unused_name(checked_name(name), {collection.name for collection in self.all()})

    def create(self, name: str, source: str | None = None) -> Collection:
        with self._database.transaction():
            self._database.run("INSERT INTO collections (name, source) VALUES (?, ?)", self._free(name), source)
            return self.named(name)

    def ensure(self, name: str) -> Collection:
        with self._database.transaction():
            return self.find(name) or self.create(name)

    def rename(self, collection: Collection, name: str) -> None:
        if checked_name(name) != collection.name:
            with self._database.transaction():
                self._database.run("UPDATE collections SET name = ? WHERE id = ?", self._free(name), collection.id)

    def discard_if_empty(self, collection: Collection) -> None:
        """Take back one that was made for files which were then refused."""
        used = " UNION ".join(f"SELECT collection FROM {table}" for table in ("documents", "chats", "watches"))
        self._database.run(f"DELETE FROM collections WHERE id = ? AND id NOT IN ({used})", collection.id)

    def detach(self, collection: Collection) -> None:
        """Make the collection the user's own, so that it follows no file."""
        self._database.run("UPDATE collections SET source = NULL WHERE id = ?", collection.id)

    def set_paused(self, collection_id: int, paused: bool) -> None:
        self._database.run("UPDATE collections SET paused = ?1 WHERE id = ?2 AND paused != ?1", paused, collection_id)

    def questions(self, collection_id: int) -> str:
        """Give the columns of its table, one a line."""
        return "".join(self._database.column("SELECT questions FROM collections WHERE id = ?", collection_id))

    def set_questions(self, collection_id: int, text: str) -> None:
        self._database.run("UPDATE collections SET questions = ? WHERE id = ?", well_formed(text), collection_id)

    def set_instructions(self, collection: Collection, instructions: str | None) -> None:
        text = None if instructions is None else well_formed(instructions.strip())
        self._database.run("UPDATE collections SET instructions = ? WHERE id = ?", text, collection.id)

    def _free(self, name: str) -> str:
        if self.find(name):
            raise PrereadError(f'A collection named "{name.strip()}" already exists.')
        return checked_name(name)

    def _where(self, condition: str, *values: object) -> list[Collection]:
        statement = f"SELECT id, name, instructions, source, paused FROM collections WHERE {condition} ORDER BY id"
        return [Collection(*row, bool(paused)) for *row, paused in self._database.run(statement, *values)]  # type: ignore[call-arg]
