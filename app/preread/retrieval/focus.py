"""The few sentences that matter to a question are said again next to it. docs/methods.md gives the reasons."""

from collections.abc import Sequence

import numpy as np

from preread.backends.protocol import Attention
from preread.retrieval.index import PassageIndex
from preread.retrieval.lexical import Scores, standardised, weighed
from preread.text.terms import subject_terms, terms

MOST_TOKENS = 200
MOST_PASSAGES = 3
LEAST_OF_BEST = 0.6  # a passage that scores less than this share of the best one would only distract
WORD_WEIGHT = 0.75  # BM25's, against attention's
MEANING_WEIGHT = 1.0  # the cosine's, where it is used
ALONE_WEIGHT = 0.5  # of the words that the model has added to a follow-up, against the user's own
TOPIC_WEIGHT, TOPIC_TURNS = 6.0, 2  # what the page that a chat is about adds, for a follow-up of one word
LEAST_INTEREST = 0.03  # how much more attention the text draws for a question that it answers than for an empty one
LEAST_WORDS = 0.55  # or how much of the question's words must stand at the best passage
LEAST_MEANING = 0.5  # or its cosine with the question
FEW_WORDS = 0.3  # where no passage holds as much of them, as in another language, meaning is asked too
_NOISE = 0.002  # smaller shares of attention mean nothing


def attention_gain(attention: Attention) -> Scores:
    """Rate each passage by how much more attention it draws than for a question that asks nothing."""
    return standardised(np.log((attention.shares + _NOISE) / (attention.baseline + _NOISE)))


def relevance(
    index: PassageIndex,
    question: str,
    earlier: Sequence[tuple[str, str]],
    attention: Attention | None,
    alone: str = "",  # the question as it would be put without the chat
    meaning: Scores | None = None,
) -> Scores:
    """Rate each passage. The fewer words a follow-up has, the more the questions and answers before it count."""
    asked, previous = terms(question), earlier[-1][0] if earlier else ""
    words, before = index.word_scores(asked), index.word_scores(terms(previous))
    words += ALONE_WEIGHT * index.word_scores([term for term in terms(alone) if term not in asked])
    # Those words only choose among the passages that have the follow-up's own: "and in 2021?" is not about 2020.
    words += before * (words / words.max() if words.any() else 1) / max(1, len(asked))
    topic = TOPIC_WEIGHT * _on_topic(index, earlier[-TOPIC_TURNS:]) / max(1, len(subject_terms(question))) ** 2
    scores = WORD_WEIGHT * standardised(words) + topic + (attention_gain(attention) if attention else 0)
    return np.asarray(scores if meaning is None else scores + MEANING_WEIGHT * standardised(meaning), np.float32)


def word_share(index: PassageIndex, question: str, nearby: float = 1) -> Scores:
    """Give the share of the question's words, by their rarity, that stands at each passage."""
    words = sorted(subject_terms(question))
    return weighed(index.presence(words, nearby), index.weights(words))


def _on_topic(index: PassageIndex, turns: Sequence[tuple[str, str]]) -> Scores:
    """Rate each passage from 0 to 1 by how well its page matches these turns: "Where is it?" fits any page."""
    scores = index.word_scores(terms(" ".join(text for turn in turns for text in turn)))
    if not scores.any():
        return scores
    pages = [(passage.document, passage.parts[0].page.number) for passage in index.passages]
    best = dict(sorted(zip(pages, scores, strict=True), key=lambda pair: pair[1]))
    return np.asarray((np.array([best[page] for page in pages]) / scores.max()) ** 2, np.float32)


def draws_attention(attention: Attention) -> bool:
    return bool(attention.shares.sum() - attention.baseline.sum() >= LEAST_INTEREST)


def choose(
    index: PassageIndex, question: str, scores: Scores, attention: Attention, meaning: Scores | None = None
) -> list[int]:
    """Give the best passages first, or none where none stands out: a wrong focus is worse than none."""
    ranked = [int(at) for at in np.argsort(-scores, kind="stable")[:MOST_PASSAGES]]
    is_close = meaning is not None and meaning[ranked[0]] >= LEAST_MEANING
    if not (draws_attention(attention) or is_close or word_share(index, question)[ranked[0]] >= LEAST_WORDS):
        return []
    return [at for at in ranked if scores[at] >= LEAST_OF_BEST * scores[ranked[0]]]


def restated(index: PassageIndex, chosen: Sequence[int]) -> str:
    """Put the best last, nearest to the question. Among several documents each passage names its own."""
    said = {at: index.statement([at]) for at in reversed(chosen)}
    if len(index.names) == 1:
        return ("\n" if index.rows.keys() & said else " ").join(said.values())
    return "\n".join(f"({index.names[index.passages[at].document]}) {text}" for at, text in said.items())
