"""A collection that has been read gets a cited overview, and questions that have been tried on it. Both are kept."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from preread.answering.asking import ask_aside
from preread.answering.gathering import notes_of, passages_in
from preread.answering.lengths import SENTENCE_TOKENS
from preread.answering.question import Question
from preread.answering.session import Session
from preread.answering.summarising import kept_key, verified, write_sentences
from preread.backends.primers import primer
from preread.backends.protocol import Message
from preread.events import Overview, Work
from preread.library.chats import Finish, Turn
from preread.library.evidence import Verdict
from preread.library.summaries import Note
from preread.retrieval.index import PassageIndex
from preread.retrieval.routing import Stop, stops_in
from preread.retrieval.scope import Extent
from preread.text.numbers import values_in
from preread.text.quotes import wording
from preread.text.sentences import has_ended
from preread.text.terms import subject_terms
from preread.volumes.passages import text_of
from preread.volumes.planning import Plan

MOST_DOCUMENTS = 4
QUESTIONS = 3
_PARTS = (0, 3, 6, 1, 4, 7, 2, 5, 8)  # each try takes its sentence from this ninth of a document
_SENTENCE_CHARACTERS = range(25, 320)
_LEAD_CHARACTERS = 160
_QUESTION_TOKENS, _ANSWER_TOKENS = 48, 128
_MARKS = "?", "？", "؟"
_ABOUT = (
    "What is the document “{name}”, which begins with “{first}”, and what does it cover? Answer in {count}, in the "
    "words and the language of the text."
)


def make_overview(session: Session, collection_id: int) -> Work[None]:
    """Tell each state of it, beginning with what is kept. It prefills no volume: an unread one is passed over."""
    plan = session.plan(collection_id)
    ready = {volume.signature for volume in session.backend.ready_volumes(plan)}
    notes, questions = list[Note](), list[Note]()
    for document in plan.documents[:MOST_DOCUMENTS]:
        stop = stops_in(plan, [Extent.whole(document)])[0]
        if stop.volume.signature in ready:
            notes += yield from _about(session, stop, 3 if len(plan.documents) == 1 else 1)
            yield Overview(tuple(notes))
    for number in range(len(_PARTS) if len(ready) == len(plan.volumes) else 0):
        for note in (yield from _question(session, plan, number, questions)):
            questions.append(note)
            yield Overview(tuple(notes), tuple(questions))
        if len(questions) == QUESTIONS:
            break


def _about(session: Session, stop: Stop, count: int) -> Work[list[Note]]:
    """Give sentences that the document's own pages support, or else its first one."""
    [part], summaries = stop.parts, session.library.summaries
    if (kept := summaries.get(part.document, key := kept_key(session, _ABOUT, count))) is not None:
        return kept
    whole = session.indexes.of(text_of(session.library, stop.volume))
    own = passages_in(whole, stop, part)
    first = " ".join(whole.statement(own[:3]).split()[:10])[:_LEAD_CHARACTERS]
    sentences = "one short sentence" if count == 1 else f"{count} short sentences"
    message = Message(_ABOUT.format(name=part.document.imported_as, first=first, count=sentences))
    room = session.backend.sizing.context - stop.volume.tokens - session.backend.count_message(message)
    with (yield from session.backend.open(stop.volume)) as opened:
        opened.recall([])
        text = write_sentences(opened, message, min((count + 1) * SENTENCE_TOKENS, room), count)
    index = PassageIndex(opened.text, [whole.passages[at] for at in own])
    notes = list(dict.fromkeys((yield from verified(session, stop, index, text)))) if own else []
    notes = notes or notes_of(whole, stop, islice(_telling(whole, own), 1))
    summaries.save(part.document, key, notes)
    return notes


def _telling(index: PassageIndex, passages: Sequence[int]) -> Iterator[int]:
    """Give the whole sentences of running text, of a length that one question can be about."""
    for at in passages:
        passage = index.passages[at]
        is_prose = passage.parts[0].in_body and at not in index.rows and passage.text == passage.standing_text
        words = re.findall(r"[^\W\d_]+", passage.text)
        is_heading = 2 * sum(word[0].isupper() for word in words) > len(words)
        is_whole = not passage.text[0].islower() and has_ended(passage.text)
        if is_prose and is_whole and not is_heading and len(passage.text) in _SENTENCE_CHARACTERS:
            yield at


def _question(session: Session, plan: Plan, number: int, before: Sequence[Note]) -> Work[list[Note]]:
    """Have a question written about one sentence. It is offered only if its answer then tells that, from its page."""
    document, summaries = plan.documents[number % len(plan.documents)], session.library.summaries
    instructions = session.library.collections.get(plan.collection).instructions
    key = kept_key(session, primer("question"), number, instructions, [volume.signature for volume in plan.volumes])
    if (kept := summaries.get(document, key)) is not None:
        return kept
    stops = stops_in(plan, [Extent.whole(document)])
    stop_at, share = divmod(_PARTS[number] * len(stops), len(_PARTS))
    stop, kept = stops[stop_at], []
    index = session.indexes.of(text_of(session.library, stop.volume))
    used = {citation for note in before for citation in note.citations}
    sentences = list(_telling(index, own := passages_in(index, stop, stop.parts[0])))
    near = sentences[share * len(sentences) // len(_PARTS) :][: len(sentences) // len(_PARTS) or 1]
    near.sort(key=lambda at: not index.values[at])  # one with a figure comes first
    if (at := next((at for at in near if used.isdisjoint(notes_of(index, stop, [at])[0].citations)), None)) is not None:
        [source] = notes_of(index, stop, [at])
        lead = index.statement([at - 1])[-_LEAD_CHARACTERS:] if at - 1 in own else ""  # nothing of another document
        shown = " ".join(f"{lead} {source.text}".split())
        text = session.backend.complete(primer("question"), f"Text: {shown}\nQ:", _QUESTION_TOKENS).text
        if _is_question(text, shown) and wording(text) not in (wording(note.text) for note in before):
            trial = Question(plan.collection, text, max_tokens=_ANSWER_TOKENS, think=False)
            turn = yield from ask_aside(session, trial)
            kept = [Note(text, source.citations)] if _answers(turn, source) else []
    summaries.save(document, key, kept)
    return kept


def _is_question(text: str, about: str) -> bool:
    """A figure of the model's own, such as a section's number, would be a false premise."""
    is_about = bool(subject_terms(text) & subject_terms(about)) and values_in(text) <= values_in(about)
    return text.endswith(_MARKS) and is_about


def _answers(turn: Turn, source: Note) -> bool:
    evidence = turn.evidence
    is_sound = turn.finish is Finish.COMPLETE and all(claim.verdict is Verdict.CITED for claim in evidence.claims)
    pages = {(citation.digest, citation.page) for citation in evidence.support}
    told = subject_terms(turn.answer) - subject_terms(turn.question)
    is_there = any((citation.digest, citation.page) in pages for citation in source.citations)
    return is_sound and is_there and bool(told & subject_terms(source.text))
