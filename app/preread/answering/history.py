"""The earlier turns, the question and its answer share the room behind the documents."""

from collections.abc import Sequence
from dataclasses import dataclass

from preread.errors import PrereadError
from preread.volumes.sizing import Sizing


@dataclass(frozen=True)
class Room:
    dropped: int  # of the earlier turns offered
    answer_tokens: int


def share_room(
    sizing: Sizing, document_tokens: int, turn_tokens: Sequence[int], question_tokens: int, max_tokens: int | None
) -> Room:
    """The chat has its reserve. A long question or answer may also borrow what the documents leave of the context."""
    left, reserve = sizing.context - document_tokens, sizing.reserve
    if question_tokens >= left:
        raise PrereadError(
            f"The question does not fit: with the instructions and any answer so far it is {question_tokens:,} tokens, "
            f"and the documents leave {left:,} of the model's {sizing.context:,}. Shorten it, or remove a document."
        )
    answer = min(max_tokens or max(reserve // 4, min(64, reserve // 2)), left - question_tokens)
    this_turn = question_tokens + answer
    allowed = min(left - this_turn, reserve - min(this_turn, reserve // 2))
    kept, dropped = sum(turn_tokens), 0
    if kept > allowed:
        # The turns that stay move, and must be prefilled again. Going down to half makes that rare.
        while kept > allowed or (kept > allowed // 2 and dropped < len(turn_tokens) - 1):
            kept -= turn_tokens[dropped]
            dropped += 1
    return Room(dropped, answer)
