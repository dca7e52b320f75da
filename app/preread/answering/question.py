"""A question says where it is asked, and how."""

import threading
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Question:
    collection: int
    text: str
    chat: str | None = None  # None starts one
    replaces: int | None = None  # the position of a turn to ask again; an earlier one than the last starts a branch
    continues: bool = False  # write on from where that turn's answer stopped
    max_tokens: int | None = None  # of the answer
    afresh: bool = False  # prefill the documents, whatever is saved
    focus: bool | None = None  # None: as the setting says
    think: bool | None = None  # the same
    everything: bool = False  # consult every volume, whatever the question names
    only: frozenset[int] | None = None  # the documents to ask; None is all
    widened: bool = False  # what it names does not narrow it
    asks_first: bool = False  # a long job ends, as cancelled, behind the event that announces it
    is_batched: bool = False  # it pauses before it shows anything
    keeps_prompts: bool = False  # of every volume that is consulted
    enough: threading.Event = field(default_factory=threading.Event, compare=False)  # compose from what there is
