"""A passage is cited by its document, its page and the page's own text."""

from collections.abc import Iterable, Sequence

from preread.library.documents import Document
from preread.library.evidence import Citation
from preread.retrieval.index import PassageIndex


def cite(index: PassageIndex, documents: Sequence[Document], passages: Iterable[int]) -> tuple[Citation, ...]:
    """Give a citation for each page that each passage stands on."""
    return tuple(
        Citation(
            digest=document.digest,
            file=document.name,
            page=part.page.number,
            label=part.page.label_at(part.start, part.end),
            quote=part.text,
            start=part.page.offset + part.start,
            unit=part.page.unit.value,
        )
        for at in dict.fromkeys(passages)
        for document in [documents[index.passages[at].document]]
        for part in index.passages[at].parts
    )
