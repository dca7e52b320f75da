"""Small remembered values are stored as JSON by name."""

import json
from typing import Any

from preread.library.database import Database

CACHE_FOLDER = "cache folder"
FOCUS = "focus"
THINK = "think"
OVERVIEW = "overview"
SPLIT_WORDS = "split words"  # a migration sets it
VERIFIER_TRIED = "verifier tried"
QUESTION_LISTS = "question lists"


class Settings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str, default: Any = None) -> Any:
        found = self._database.column("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(found[0]) if found else default

    def set(self, name: str, value: object) -> None:
        self._database.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def delete(self, name: str) -> None:
        self._database.run("DELETE FROM settings WHERE name = ?", name)
