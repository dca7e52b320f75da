"""An intent is what a question has been understood to ask for."""

from dataclasses import dataclass
from enum import StrEnum

from preread.retrieval.scope import Extent


class Kind(StrEnum):
    """A kind is the form of the answer. The values are the words of the primer."""

    FIND = "find"  # the model writes the answer
    CONFIRM = "yes/no"  # yes, no, or the documents do not say
    CALCULATE = "calculate"
    SUMMARY = "summary"


class Reach(StrEnum):
    """A reach says how much must be consulted. The values are the words of the primer."""

    FACT = "fact"  # the likeliest volumes
    EVERY = "every"  # all of them, for everything that matches
    TOTAL = "total"  # a figure from each document
    AVERAGE = "average"
    COMPARE = "compare"
    SUMMARY = "summary"

    @property
    def adds_up(self) -> bool:
        return self in (Reach.TOTAL, Reach.AVERAGE)


@dataclass(frozen=True)
class Length:
    count: int
    unit: str  # "sentence", "word" or "point"

    def __str__(self) -> str:
        return f"{self.count} {'bullet ' * (self.unit == 'point')}{self.unit}{'s' * (self.count > 1)}"


@dataclass(frozen=True)
class Intent:
    alone: str = ""  # the question as it would be put without the chat
    kind: Kind = Kind.FIND
    reach: Reach = Reach.FACT
    scope: tuple[Extent, ...] = ()  # none is all of the documents
    topic: str = ""  # of a comparison
    warnings: tuple[str, ...] = ()
