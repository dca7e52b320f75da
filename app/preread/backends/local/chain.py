"""As tokens, a volume is a chain of segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from preread.backends.local.prompt import Prompter
from preread.backends.local.token_map import TokenMap
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.segments import Link
from preread.models.fingerprint import segment_key
from preread.models.placement import SEGMENT_TOKENS
from preread.volumes.passages import VolumeText, text_of
from preread.volumes.planning import Volume


@dataclass(frozen=True)
class Piece:
    """A piece holds the tokens of one segment."""

    link: Link
    document: Document
    start: int  # its first token's position in the volume
    ids: Sequence[int]
    document_span: range  # the positions of all that the volume holds of the document

    @property
    def end(self) -> int:
        return self.start + len(self.ids)


@dataclass(frozen=True)
class Chain:
    volume: Volume
    text: VolumeText
    tokens: TokenMap
    pieces: tuple[Piece, ...]

    @property
    def links(self) -> list[Link]:
        return [piece.link for piece in self.pieces]


def chain_of(library: Library, prompter: Prompter, fingerprint: str, volume: Volume) -> Chain:
    text = text_of(library, volume)
    tokens, pieces = TokenMap(prompter, text), list[Piece]()
    for excerpt, (first, end) in zip(volume.excerpts, pairwise([0, *tokens.document_ends]), strict=True):
        for start in range(first, end, SEGMENT_TOKENS):
            ids = tokens.ids[start : min(end, start + SEGMENT_TOKENS)]
            parent = pieces[-1].link.key if pieces else fingerprint
            ends_excerpt = excerpt.signature if start + len(ids) == end else ""
            link = Link(
                key=segment_key(fingerprint, parent, ids),
                parent=parent,
                fingerprint=fingerprint,
                document=excerpt.document.id,
                ends_excerpt=ends_excerpt,
                scope=volume.scope,
                ends_volume=ends_excerpt == volume.signature,
                memory_limit=volume.memory_limit,
            )
            pieces.append(Piece(link, excerpt.document, start, ids, range(first, end)))
    return Chain(volume, text, tokens, tuple(pieces))
