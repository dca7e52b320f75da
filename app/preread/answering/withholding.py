"""The words of a removed document are kept from the model, even in a chat that the user has kept."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from preread.library.chats import Turn

_QUESTION = "(That question followed an answer from a document that has been removed.)"
_ANSWER = "(That answer came from a document that has been removed.)"


def _traced(turns: Sequence[Turn]) -> Iterator[tuple[Turn, set[str]]]:
    """Give each turn with the contents that it may have repeated from the turns before it."""
    so_far: set[str] = set()
    for turn in turns:
        inherited = set(so_far if turn.evidence.inherited is None else turn.evidence.inherited)
        yield turn, inherited
        so_far |= inherited | turn.evidence.sources


def is_withheld(turns: Sequence[Turn], present: Set[str]) -> bool:
    """Say whether the last of them may hold words of a content that is no longer there."""
    *_, (turn, inherited) = _traced(turns)
    return not inherited | turn.evidence.sources <= present


def visible(turns: Sequence[Turn], present: Set[str], replaced: Set[str]) -> tuple[list[Turn], tuple[str, ...]]:
    """Give the turns as the model may see them, and the contents that the next turn then inherits.

    `replaced` are older versions of documents that are still there. They are out of date, but no secret.
    """
    shown, behind = [], set[str]()
    for turn, inherited in _traced(turns):
        if not inherited <= present | replaced:  # the user, too, may have repeated what was said
            turn = replace(turn, question=_QUESTION, answer=_ANSWER)
        elif not inherited | turn.evidence.sources <= present:
            turn, behind = replace(turn, answer=_ANSWER), behind | (inherited & present)
        else:
            behind |= inherited | turn.evidence.sources
        shown.append(turn)
    return shown, tuple(sorted(behind))
