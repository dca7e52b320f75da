"""A volume as tokens: a chain of segments."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from preread.answering.cutting import pages_of
from preread.answering.planning import Volume
from preread.answering.prompt import Prompter
from preread.documents.text import Page
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.segments import Link
from preread.models.fingerprint import segment_key
from preread.models.placement import SEGMENT_TOKENS


@dataclass(frozen=True)
class Piece:
    """The tokens of one segment."""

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
    texts: tuple[tuple[str, Sequence[Page]], ...]  # of each excerpt: its name in the prompt, and its pages
    ids: Sequence[int]
    pieces: tuple[Piece, ...]

    @property
    def tokens(self) -> int:
        return len(self.ids)

    @property
    def links(self) -> list[Link]:
        return [piece.link for piece in self.pieces]


def chain_of(library: Library, prompter: Prompter, fingerprint: str, volume: Volume) -> Chain:
    ids, texts = array("I", prompter.head), []
    pieces: list[Piece] = []
    for excerpt in volume.excerpts:
        document, cut, first = excerpt.document, excerpt.cut, pieces[-1].end if pieces else 0
        texts.append((document.imported_as, pages_of(library.documents.pages(document, cut.first, cut.last), cut)))
        ids.extend(prompter.encode_document(*texts[-1]))
        for start in range(first, len(ids), SEGMENT_TOKENS):
            own, parent = ids[start : start + SEGMENT_TOKENS], pieces[-1].link.key if pieces else fingerprint
            ends = excerpt.signature if start + len(own) == len(ids) else ""
            link = Link(
                *(segment_key(fingerprint, parent, own), parent, fingerprint, document.id, ends),
                *(volume.scope, ends == volume.signature, volume.memory_limit),
            )
            pieces.append(Piece(link, document, start, own, range(first, len(ids))))
    return Chain(volume, tuple(texts), ids, tuple(pieces))
