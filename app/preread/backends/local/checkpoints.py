"""A checkpoint can be far larger than a segment, so they are spaced by the tokens between them."""

from collections.abc import Sequence

from preread.backends.local.chain import Piece
from preread.models.estimate import DOCUMENT_END_CHECKPOINTS


def milestones(pieces: Sequence[Piece], interval: int) -> set[int]:
    """Give the pieces whose checkpoints stay: the last, and the last few ends of documents that lie far enough apart.

    A volume that grows keeps its earlier ones, since each is chosen by what comes before it.
    """
    chosen, last = [], 0
    for index, piece in enumerate(pieces[:-1]):
        if piece.link.ends_excerpt and piece.end - last >= interval:
            chosen.append(index)
            last = piece.end
    return {*chosen[-DOCUMENT_END_CHECKPOINTS:], len(pieces) - 1}
