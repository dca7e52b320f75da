"""Where another document says otherwise than the one that an answer cites, the answer says so and cites both."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from preread.answering.findings import Finding
from preread.answering.quotes import Quotes, as_quotation
from preread.backends.primers import phrase
from preread.citations.judge import Judge
from preread.citations.verifier import Verifier
from preread.library.chats import Finish
from preread.library.documents import Document
from preread.library.evidence import Citation
from preread.library.summaries import Note
from preread.retrieval.index import PassageIndex
from preread.text.languages import language_of
from preread.text.numbers import numbers
from preread.text.terms import subject_terms

LEAST_LIKENESS = 0.5  # the share of two notes' words that both hold
MOST_COMPARED = 2  # of an answer's citations
MOST_RIVALS = 3  # of each


def rivals_in(index: PassageIndex, documents: Sequence[Document], finding: Finding) -> list[int]:
    """Give the volume's passages that the finding cites first, and those of other documents that are most like them."""
    cited, found = [claim.citations[0] for claim in finding.claims if claim.citations][:MOST_COMPARED], list[int]()
    for citation in cited:
        ranked = map(int, np.argsort(-index.word_scores(sorted(_words(citation.quote))), kind="stable"))
        is_own = [documents[passage.document].digest == citation.digest for passage in index.passages]
        found += islice((at for at in ranked if not is_own[at]), MOST_RIVALS)
        found += [at for at, own in enumerate(is_own) if own and index.passages[at].parts[0].text == citation.quote]
    return found


def with_disagreement(judge: Judge, finding: Finding, quotes: Quotes, question: str) -> Finding:
    """An answer that cites both sides already stays as it is."""
    if finding.finish is not Finish.COMPLETE or finding.calculations:
        return finding
    cited, differing = [claim.citations[0] for claim in finding.claims if claim.citations], list[Note]()
    for note in [note for note in quotes.notes if note.citations[0] in cited][:MOST_COMPARED]:
        others = (other for other in quotes.notes if other.citations[0] not in cited)
        rivals = islice((other for other in others if _is_rival(quotes, note, other, question)), MOST_RIVALS)
        if against := [other for other in rivals if _contradicts(judge, quotes.of([other]), note)]:
            differing += [note, *against]
    if not differing:
        return finding
    notes = [as_quotation(note) for note in dict.fromkeys(differing)]
    return finding.followed_by(phrase("differ", language_of(question)), notes)


def _is_rival(quotes: Quotes, note: Note, other: Note, question: str) -> bool:
    """It must be of another document, speak of the same, and fit the question as well: May's bill is not June's."""
    first, second = note.citations[0], other.citations[0]
    words, others, asked = _words(note.text), _words(other.text), subject_terms(question)
    if first.digest == second.digest or len(words & others) < LEAST_LIKENESS * max(len(words), len(others), 1):
        return False
    return asked & _on_page(quotes, first) <= _on_page(quotes, second) and asked & words <= others


def _words(text: str) -> set[str]:
    return {term for term in subject_terms(text) if not term[0].isdecimal()}


def _on_page(quotes: Quotes, citation: Citation) -> set[str]:
    return subject_terms(f"{citation.file} {quotes.page(citation).text}")


def _contradicts(judge: Judge, rival: Quotes, note: Note) -> bool:
    """The same words about other figures need no judge."""
    other = rival.notes[0].text
    if _words(other) == _words(note.text) and numbers(other) and numbers(note.text):
        return [each.values for each in numbers(other)] != [each.values for each in numbers(note.text)]
    verifier = Verifier(judge, rival.index, rival.documents, lambda *_: np.zeros(len(rival.index.passages), np.float32))
    return any(claim.contradicted_by for claim in verifier.claims(0, len(note.text), note.text))
