"""A collection as a chain of segments."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from preread.answering.prompt import Prompter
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
    document_span: range  # the positions of the whole document

    @property
    def end(self) -> int:
        return self.start + len(self.ids)


@dataclass(frozen=True)
class Volume:
    collection: int
    documents: tuple[Document, ...]
    pieces: tuple[Piece, ...]

    @property
    def tokens(self) -> int:
        return self.pieces[-1].end

    @property
    def ids(self) -> Sequence[int]:
        return array("I", chain.from_iterable(piece.ids for piece in self.pieces))

    @property
    def links(self) -> list[Link]:
        return [piece.link for piece in self.pieces]


def count_tokens(library: Library, prompter: Prompter, collection_id: int) -> int:
    documents = library.documents.of(collection_id)
    counts = [len(prompter.document_ids(document, library.documents.pages)) for document in documents]
    return len(prompter.head) + sum(counts) if counts else 0


def plan_volume(library: Library, prompter: Prompter, fingerprint: str, collection_id: int) -> Volume:
    documents = tuple(library.documents.of(collection_id))
    pieces: list[Piece] = []
    for document in documents:
        ids = [*([] if pieces else prompter.head), *prompter.document_ids(document, library.documents.pages)]
        first = pieces[-1].end if pieces else 0
        for offset in range(0, len(ids), SEGMENT_TOKENS):
            own = ids[offset : offset + SEGMENT_TOKENS]
            parent = pieces[-1].link.key if pieces else fingerprint
            last = offset + len(own) == len(ids)
            link = Link(segment_key(fingerprint, parent, own), parent, fingerprint, document.id, last)
            pieces.append(Piece(link, document, first + offset, own, range(first, first + len(ids))))
    return Volume(collection_id, documents, tuple(pieces))
