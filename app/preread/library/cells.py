"""The answers of single documents make up a collection's table."""

from dataclasses import dataclass

from preread.library.chats import TURN_COLUMNS, Turn, turn_from_row, turn_to_row
from preread.library.database import Database
from preread.library.documents import Document


@dataclass(frozen=True)
class Cell:
    document: Document
    turn: Turn

    @property
    def is_stated(self) -> bool:
        return bool(self.turn.evidence.support) and self.turn.evidence.is_pertinent


class Cells:
    """Each document and question has one cell: a new answer replaces the old."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, documents: list[Document]) -> dict[tuple[int, str], Cell]:
        """Give the cells by document id and question."""
        statement = f"SELECT {TURN_COLUMNS} FROM cells WHERE document = ?"
        cells = (Cell(d, turn_from_row(row)) for d in documents for row in self._database.run(statement, d.id))
        return {(cell.document.id, cell.turn.question): cell for cell in cells}

    def save(self, cell: Cell) -> None:
        statement = f"INSERT OR REPLACE INTO cells (document, {TURN_COLUMNS}) "
        statement += "SELECT id, ?, ?, ?, ?, ?, ?, ?, ? FROM documents WHERE id = ?"
        self._database.run(statement, *turn_to_row(cell.turn), cell.document.id)
