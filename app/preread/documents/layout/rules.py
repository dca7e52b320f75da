"""A page draws its rules in pieces, which are joined here."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from preread.documents.text import Box

NEAR = 2.5  # points: rules this close touch, or are one


class Rule(NamedTuple):
    place: float  # where it lies
    start: float  # along that line
    end: float


@dataclass(frozen=True)
class Ruling:
    across: list[Rule]
    down: list[Rule]

    @classmethod
    def of(cls, pieces: Sequence[Box]) -> "Ruling":
        across = (Rule(top, left, right) for left, top, right, bottom in pieces if right - left > bottom - top)
        down = (Rule(left, top, bottom) for left, top, right, bottom in pieces if right - left <= bottom - top)
        return cls(_joined(list(across)), _joined(list(down)))


def distinct(places: Iterable[float]) -> list[float]:
    found: list[float] = []
    for place in sorted(places):
        if not found or place - found[-1] > NEAR:
            found.append(place)
    return found


def _joined(pieces: Sequence[Rule]) -> list[Rule]:
    lines = distinct(piece.place for piece in pieces)
    rules: list[Rule] = []
    for place, start, end in sorted((lines[bisect(lines, place) - 1], start, end) for place, start, end in pieces):
        if rules and rules[-1].place == place and start <= rules[-1].end + NEAR:
            rules[-1] = rules[-1]._replace(end=max(end, rules[-1].end))
        else:
            rules.append(Rule(place, start, end))
    return [rule for rule in rules if rule.end - rule.start > 3 * NEAR]
