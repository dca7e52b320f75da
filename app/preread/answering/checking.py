"""A text of the user's own is verified, sentence by sentence, against all of a collection's pages."""

from collections.abc import Container

import numpy as np

from preread.answering.session import Session
from preread.citations.verifier import Verifier, spans_to_check
from preread.errors import PrereadError
from preread.events import Checking, Notice, Work
from preread.importing.watching import outdated, unread_files, unread_warnings
from preread.library.evidence import Checked, Claim, Evidence
from preread.unicode import well_formed


def check(session: Session, collection_id: int, text: str, only: Container[int] | None = None) -> Work[Checked]:
    """No cache is needed, and nothing is stored. The language model is loaded only if a sentence needs it."""
    library, text = session.library, well_formed(text)
    if not (spans := spans_to_check(text, is_finished=True, with_headings=True)):
        raise PrereadError("The text holds no sentence to check.")
    documents = session.documents(collection_id, only)
    unread = unread_files(library, collection_id) if only is None else {}
    warnings = [*outdated(library, documents), *unread_warnings(unread), *session.lacks()]
    yield from map(Notice, warnings)
    pages = tuple((document.imported_as, tuple(library.documents.pages(document))) for document in documents)
    index, claims = session.indexes.of(pages), list[Claim]()
    level = np.zeros(len(index.passages), np.float32)
    verifier = Verifier(session.judge, index, documents, lambda start, end: level, retriever=session.retriever)
    for number, span in enumerate(spans, start=1):
        yield Checking(number, len(spans))
        claims += verifier.claims(*span)
    read = sum(bool(page.text) for _, own in pages for page in own)
    total = sum(document.page_count for document in documents)
    return Checked(text, Evidence(read, total, tuple(claims), tuple(warnings)))
