"""Gathered notes are what one answer is composed over, and their passages what it is verified against."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from preread.backends.protocol import Backend
from preread.documents.text import Page
from preread.library.documents import Document, Documents
from preread.library.evidence import Citation
from preread.library.summaries import Note
from preread.retrieval.index import PassageIndex
from preread.text.sentences import runs_on
from preread.volumes.passages import Part, Passage

MOST_TOKENS = 2048  # of notes before the model at once
_HEADING_TOKENS = 16


class Quotes:
    """The notes stand in the order of the documents and their pages, each once."""

    def __init__(self, stored: Documents, documents: Sequence[Document], notes: Sequence[Note]) -> None:
        cited = {citation.digest for note in notes for citation in note.citations}
        self._stored, self.documents = stored, [document for document in documents if document.digest in cited]
        self._numbers = {document.digest: at for at, document in enumerate(self.documents)}
        self._pages: dict[tuple[str, int], Page] = {}
        self.notes = sorted(dict.fromkeys(notes), key=lambda note: self._place(note.citations[0]))

    def page(self, citation: Citation) -> Page:
        if (place := (citation.digest, citation.page)) not in self._pages:
            document = self.documents[self._numbers[citation.digest]]
            [self._pages[place]] = self._stored.pages(document, citation.page, citation.page)
        return self._pages[place]

    def of(self, notes: Sequence[Note]) -> "Quotes":
        return Quotes(self._stored, self.documents, notes)

    @cached_property
    def context(self) -> str:
        blocks = []
        for digest, own in groupby(self.notes, lambda note: note.citations[0].digest):
            pages = (" ".join(_ended(note.text) for note in on) for _, on in groupby(own, _first_page))
            blocks.append("\n".join([f"Document: {self.documents[self._numbers[digest]].name}", *pages]))
        return "\n\n".join(["", *blocks])

    @cached_property
    def index(self) -> PassageIndex:
        passages: list[Passage] = []
        for each in sorted({citation for note in self.notes for citation in note.citations}, key=self._place):
            part = Part(self.page(each), each.start, each.start + len(each.quote), in_body=True)
            passage = Passage(self._numbers[each.digest], (part,))
            if passages and self._goes_on(passages[-1], passage):
                passage = Passage(passage.document, (*passages.pop().parts, part))
            passages.append(passage)
        return PassageIndex(tuple((document.name, ()) for document in self.documents), passages)

    def batches(self, backend: Backend, room: int) -> Iterator["Quotes"]:
        """Part them into runs of at most `room` tokens. A longer note stands alone."""
        batch, used = list[Note](), 0
        for note in self.notes:
            is_next = not batch or batch[-1].citations[0].digest != note.citations[0].digest
            tokens = backend.sizing.count_tokens(note.text) + 1
            heading = _HEADING_TOKENS + backend.sizing.count_tokens(note.citations[0].file)
            if batch and used + tokens + heading * is_next > room:
                yield self.of(batch)
                batch, used, is_next = [], 0, True
            batch.append(note)
            used += tokens + heading * is_next
        yield self.of(batch)

    def _place(self, citation: Citation) -> tuple[int, int, int]:
        return self._numbers[citation.digest], citation.page, citation.start

    @staticmethod
    def _goes_on(before: Passage, after: Passage) -> bool:
        is_next = before.document == after.document and before.parts[-1].page.number + 1 == after.parts[0].page.number
        return is_next and runs_on(before.text, after.text)


def as_quotation(note: Note) -> Note:
    """Name its document, and set it in quotation marks if it is the document's own words."""
    is_own = note.text == " ".join(" ".join(citation.quote for citation in note.citations).split())
    return Note(f"{note.citations[0].file}: {f'“{note.text}”' if is_own else note.text}", note.citations)


def _first_page(note: Note) -> int:
    return note.citations[0].page


def _ended(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text
