"""Unpack a library as each format stored it, list all that it holds, and damage it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from preread.documents.text import DocumentText, Page
from preread.library import schema
from preread.library.copies import file_digest

FORMATS = Path(__file__).parent / "formats"
VERSIONS = range(1, len(schema.MIGRATIONS) + 1)


def unpack(version, folder):
    shutil.copytree(FORMATS / str(version), folder)
    with closing(sqlite3.connect(folder / "library.sqlite3")) as connection:
        connection.executescript((folder / "library.sql").read_text("utf-8"))
    return folder


def user_data(library):
    """Give all that is the user's."""
    return [
        (
            (collection.name, collection.instructions, library.collections.questions(collection.id)),
            [(d.name, d.imported_as, d.ticked, library.documents.text(d)) for d in documents],
            [library.copies.path(d.digest).read_bytes() for d in documents],
            [
                ((chat.id, chat.title), chat.updated, library.chats.turns(chat.id))
                for chat in library.chats.of(collection.id)
            ],
            [(cell.document.name, cell.turn) for cell in library.cells.of(documents).values()],
        )
        for collection in library.collections.all()
        for documents in [library.documents.of(collection.id)]
    ]


def spoil(path, table):
    with closing(sqlite3.connect(path)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def alter(path, old, new):
    """Change the file's bytes as a failing disk would, and not through SQLite."""
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def store_as_older(library, path, text):
    """Add the file to the first collection, with the one page that an older reader made of it."""
    read = DocumentText((Page(1, "1", text),), format="PDF", reader=1)
    return library.add_document(1, path.name, path, file_digest(path), read)
