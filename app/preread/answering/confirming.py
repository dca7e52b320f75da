"""A yes-or-no question gets Yes or No and the clause that says so, or neither where the documents are silent."""

from collections.abc import Sequence

import numpy as np

from preread.answering.findings import Worked
from preread.answering.understanding import what_is_asked
from preread.backends.primers import phrase, primer
from preread.backends.protocol import Backend, Message, OpenVolume
from preread.citations.citing import cite
from preread.citations.judge import shares
from preread.library.documents import Document
from preread.library.evidence import Claim, Verdict
from preread.retrieval import focus
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores
from preread.text.languages import language_of
from preread.text.sentences import has_ended, is_item

# Behind a volume the model leans to No, and on a clause alone to Unknown. These weigh the two readings' log-odds.
YES_WEIGHT, YES_OFFSET = 0.5, 0.5
SILENCE_WEIGHT, SILENCE_OFFSET = 2.0, 0.5
CLOSE_CALL = 1.0  # a Yes or No that wins by less is marked
LEAST_DENIAL = 0.2  # so is a No to which its clauses alone give a smaller share
DEALT_WITH = 0.8  # of the question's words: where one place holds as many, the documents are not silent
_MOST_CHARACTERS = 900
_LEAST_CLAUSE_WORDS = 8  # a shorter passage that does not end is a heading


def deciding_instructions(own: str | None) -> str:
    return f"{own or ''} Answer Yes, No or Not stated.".strip()


def confirm(
    backend: Backend,
    opened: OpenVolume,
    message: Message,
    index: PassageIndex,
    documents: Sequence[Document],
    question: str,
    scores: Scores,
) -> Worked:
    """Read the question twice: behind the whole volume, and against its closest clauses alone."""
    yes, no, unstated = opened.weigh(message, ["Yes", "No", "Not"])
    generation, clauses, language = opened.generation(), _clauses(index, scores), language_of(question)
    text = f"Text: {' '.join(focus.restated(index, clauses).split())}\nQuestion: {' '.join(question.split())}\nAnswer:"
    agrees, denies, unknown = on_clauses = backend.weigh(primer("clause"), text, [" yes", " no", " unknown"])
    for_yes = YES_WEIGHT * (yes - max(no, unstated)) + agrees - max(denies, unknown) + YES_OFFSET
    for_silence = SILENCE_WEIGHT * (unstated - no) + unknown - denies + SILENCE_OFFSET
    if for_yes <= 0 and for_silence > 0 and not _is_dealt_with(index, question):
        silent = phrase("silent", language)
        return Worked(silent, (Claim(0, len(silent), Verdict.DECLINED),), generation)
    word, quoted = phrase("yes" if for_yes > 0 else "no", language), _with_items(index, clauses[0])
    quote = index.statement(quoted)
    answer = f"{word} {quote}" if clauses[0] in index.rows else f"{word} “{quote}”"
    is_borne_out = for_yes > 0 or (shares(on_clauses)[1] >= LEAST_DENIAL and agrees <= max(denies, unknown))
    if abs(for_yes) < CLOSE_CALL or not is_borne_out:
        doubted, cited = Claim(0, len(word), Verdict.UNSUPPORTED), cite(index, documents, quoted)
        return Worked(answer, (doubted, Claim(len(word) + 1, len(answer), Verdict.CITED, cited)), generation)
    cited = cite(index, documents, [clauses[0], *quoted, *clauses])
    return Worked(answer, (Claim(0, len(answer), Verdict.CITED, cited),), generation)


def _is_dealt_with(index: PassageIndex, question: str) -> bool:
    """A model that cannot apply a rule to someone's case takes the rule for missing."""
    return bool(focus.word_share(index, what_is_asked(question)).max() >= DEALT_WITH)


def _clauses(index: PassageIndex, scores: Scores) -> list[int]:
    """Give those that stand out, the best first. Headings and struck clauses say nothing."""
    order = [int(at) for at in np.argsort(-scores, kind="stable")]
    order = [at for at in order if not index.passages[at].is_struck] or order
    ranked = [at for at in order[: 3 * focus.MOST_PASSAGES] if not _is_heading(index, at)] or order
    chosen = ranked[:1]
    for at in ranked[1 : focus.MOST_PASSAGES]:
        if (
            scores[at] >= focus.LEAST_OF_BEST * scores[ranked[0]]
            and len(index.statement([*chosen, at])) < _MOST_CHARACTERS
        ):
            chosen.append(at)
    return chosen


def _is_heading(index: PassageIndex, at: int) -> bool:
    text = index.passages[at].text
    is_short = len(text.split()) < _LEAST_CLAUSE_WORDS and not (has_ended(text) or is_item(text) or text.endswith(":"))
    return index.is_table_header(at) or (is_short and at not in index.rows)


def _with_items(index: PassageIndex, clause: int) -> list[int]:
    """Give an item with its lead-in, and a lead-in with its items."""
    quoted = index.completed([clause])
    while (at := quoted[-1] + 1) < len(index.passages) and index.lead_in(at) == clause:
        if len(index.statement([*quoted, at])) > _MOST_CHARACTERS:
            break
        quoted.append(at)
    return quoted
