"""A question says where it is asked, and how."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    collection: int
    text: str
    chat: str | None = None  # None starts one
    replaces: int | None = None  # the position of a turn to ask again; an earlier one than the last starts a branch
    continues: bool = False  # write on from where that turn's answer stopped
    max_tokens: int | None = None  # of each volume's reply
    afresh: bool = False  # prefill the documents, whatever is saved
    focus: bool | None = None  # None: as the setting says
    think: bool | None = None  # the same
    everything: bool = False  # consult every volume
    only: frozenset[int] | None = None  # the documents to ask; None is all
