"""A chat has turns."""

import json
import time
import uuid
from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

from preread.errors import PrereadError
from preread.library.database import Database
from preread.library.evidence import Evidence
from preread.library.names import checked_name


class Finish(StrEnum):
    COMPLETE = "complete"  # the model ended its turn
    LENGTH = "length"  # the answer reached its limit
    STOPPED = "stopped"  # by the user, or by an error


@dataclass(frozen=True)
class Stats:
    cached_tokens: int
    prefilled_tokens: int
    generated_tokens: int
    restore_s: float
    first_token_s: float
    decode_tokens_per_s: float
    saved_s: float  # what the prefill of the cached tokens took
    focus_s: float  # the part of `first_token_s` that went into finding the focus
    focus_tokens: int  # what finding it and saying it again added to `prefilled_tokens`


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str
    finish: Finish
    dropped_turns: int  # how many of the chat's first turns the model no longer saw
    fingerprint: str  # of the model that `answer_ids` belong to
    answer_ids: tuple[int, ...]  # where several volumes had something to say, the last one's
    stats: Stats
    evidence: Evidence

    @property
    def identity(self) -> tuple[str, str, Stats]:
        """Tell it from its chat's other turns, also after an earlier one has been deleted."""
        return self.question, self.answer, self.stats


def position_of(turn: Turn, turns: Sequence[Turn]) -> int | None:
    return next((at for at, each in enumerate(turns) if each.identity == turn.identity), None)


TURN_COLUMNS = "question, answer, finish, dropped_turns, fingerprint, answer_ids, stats, grounds"


def turn_to_row(turn: Turn) -> tuple[object, ...]:
    texts = json.dumps(turn.answer_ids), json.dumps(asdict(turn.stats)), turn.evidence.to_json()
    return turn.question, turn.answer, turn.finish.value, turn.dropped_turns, turn.fingerprint, *texts


def turn_from_row(row: Sequence[Any]) -> Turn:
    question, answer, finish, dropped_turns, fingerprint, ids, stats, evidence = row
    answer_ids, stats, evidence = tuple(json.loads(ids)), Stats(**json.loads(stats)), Evidence.from_json(evidence)
    return Turn(question, answer, Finish(finish), dropped_turns, fingerprint, answer_ids, stats, evidence)


@dataclass(frozen=True)
class Chat:
    id: str
    collection: int
    title: str  # the user's, or else its first question
    turn_count: int
    updated: float
    is_named: bool = False  # by the user


class Chats:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, collection_id: int, search: str = "") -> list[Chat]:
        """Give the chats, newest first. Each word of `search` must stand in a chat's title, questions or answers."""
        words = search.casefold().split()
        said = "casefold(CAST(coalesce(title, '') || ' ' || question || ' ' || answer AS BLOB))"
        holds = f" AND EXISTS (SELECT 1 FROM turns WHERE chat = id AND instr({said}, ?))"
        return self._where("collection = ?" + holds * len(words), collection_id, *words)

    def get(self, collection_id: int, chat_id: str) -> Chat:
        if found := self._where("collection = ? AND id = ?", collection_id, chat_id):
            return found[0]
        raise PrereadError(f'This collection has no chat "{chat_id}".')

    def turns(self, chat_id: str) -> list[Turn]:
        rows = self._database.run(f"SELECT {TURN_COLUMNS} FROM turns WHERE chat = ? ORDER BY position", chat_id)
        return [turn_from_row(row) for row in rows]

    def create(self, collection_id: int, turns: Sequence[Turn], chat_id: str = "", updated: float | None = None) -> str:
        """Save a new chat and give its id. One from another library keeps its time, and its id where that is free."""
        with self._database.transaction():
            if not chat_id or self._where("id = ?", chat_id):
                chat_id = uuid.uuid4().hex[:10]
            self._database.run("INSERT INTO chats VALUES (?, ?, 0, NULL)", chat_id, collection_id)
            for turn in turns:
                self.save_turn(chat_id, turn)
            self._database.run("UPDATE chats SET updated = coalesce(?, updated) WHERE id = ?", updated, chat_id)
        return chat_id

    def quoting(self, collection_id: int, digests: Set[str]) -> list[Chat]:
        """Give the chats with an answer that may hold words of one of these contents."""
        named = "collection = ? AND id IN (SELECT chat FROM turns, json_each(?) WHERE instr(grounds, value))"
        chats = self._where(named, collection_id, json.dumps(list(digests)))
        return [chat for chat in chats if any(digests & turn.evidence.sources for turn in self.turns(chat.id))]

    def save_turn(self, chat_id: str, turn: Turn, replacing: int | None = None) -> None:
        """Append `turn`, or put it in the place of the turn at position `replacing`."""
        with self._database.transaction():
            count = self._database.column("SELECT count(*) FROM turns WHERE chat = ?", chat_id)[0]
            position = count if replacing is None else replacing
            statement = "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self._database.run(statement, chat_id, position, *turn_to_row(turn))
            self._database.run("UPDATE chats SET updated = ? WHERE id = ?", time.time(), chat_id)

    def rename(self, chat_id: str, title: str) -> None:
        self._database.run("UPDATE chats SET title = ? WHERE id = ?", checked_name(title), chat_id)

    def remove_turn(self, chat_id: str, turn: Turn) -> None:
        """Close the gap. A chat goes with its last turn."""
        with self._database.transaction():
            turns = self.turns(chat_id)
            if (at := position_of(turn, turns)) is None:
                return
            self._database.run("DELETE FROM turns WHERE chat = ? AND position >= ?", chat_id, at)
            for position, later in enumerate(turns[at + 1 :], start=at + 1):
                if later.evidence.inherited is None:  # it may repeat the turn that goes, which then no longer tells
                    seen = {digest for each in turns[:position] for digest in each.evidence.sources}
                    later = replace(later, evidence=replace(later.evidence, inherited=tuple(sorted(seen))))
                self.save_turn(chat_id, replace(later, dropped_turns=later.dropped_turns - (at < later.dropped_turns)))
            if len(turns) == 1:
                self.remove(chat_id)

    def remove(self, chat_id: str) -> None:
        self._database.run("DELETE FROM chats WHERE id = ?", chat_id)

    def _where(self, condition: str, *values: object) -> list[Chat]:
        rows = self._database.run(
            "SELECT id, collection, coalesce(title, (SELECT question FROM turns WHERE chat = id AND position = 0)), "
            "(SELECT count(*) FROM turns WHERE chat = id), updated, title NOTNULL "
            f"FROM chats WHERE {condition} ORDER BY updated DESC",
            *values,
        )
        return [Chat(*row, is_named=bool(is_named)) for *row, is_named in rows]  # type: ignore[misc]
