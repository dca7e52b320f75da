"""A volume's sentences: where each stands on its page and in the cache, and which words it holds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

import numpy as np

from preread.answering.lexical import Lexicon, Scores
from preread.answering.prompt import Prompter
from preread.documents.numbers import values_held
from preread.documents.quotes import wording
from preread.documents.sentences import body_span, runs_on, sentence_spans
from preread.documents.terms import terms
from preread.documents.text import Page

NEIGHBOURS = 2  # on each side: a sentence often leaves its subject to those around it


@dataclass(frozen=True)
class Part:
    """What one page holds of a sentence."""

    page: Page
    start: int
    end: int
    tokens: range  # positions in the volume
    in_body: bool  # and not a running head or foot

    @property
    def text(self) -> str:
        return self.page.text[self.start : self.end]


@dataclass(frozen=True)
class Passage:
    document: int  # its index in the volume
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return " ".join(word for part in self.parts for word in part.text.split())


class Passages:
    def __init__(self, prompter: Prompter, documents: Iterable[tuple[str, Sequence[Page]]]) -> None:
        """`documents` are the volume's, each under its name in the prompt."""
        self.all: list[Passage] = []
        self.names: list[str] = []
        position = len(prompter.head)
        for index, (name, pages) in enumerate(documents):
            self.names.append(name)
            for page, text in prompter.document_texts(name, pages):
                ends = prompter.vocabulary.token_ends(text)
                if page is not None:
                    self._add(index, _parts(page, len(text) - len(page.text), ends, position))
                position += len(ends)
        self.values = [values_held(passage.text) for passage in self.all]
        self.all_values: set[Decimal] = values_held(" ".join(self.names)).union(*self.values)
        self.terms = [terms(passage.text) for passage in self.all]
        self.lexicon = Lexicon(self.terms)
        self._surroundings = Lexicon([self.terms_around(index) for index in range(len(self.all))])
        self._edges = np.array([(p.parts[0].tokens.start, p.parts[-1].tokens.stop) for p in self.all]).reshape(-1, 2)

    def _add(self, document: int, parts: Iterable[Part]) -> None:
        """A page's first sentence joins the one that the page before left open."""
        before = next((i for i in reversed(range(len(self.all))) if self.all[i].parts[0].in_body), None)
        for part in parts:
            if part.in_body and before is not None:
                at, before = before, None
                last = self.all[at]
                if last.document == document and len(last.parts) == 1 and runs_on(last.text, part.text):
                    self.all[at] = Passage(document, (*last.parts, part))
                    continue
            self.all.append(Passage(document, (part,)))

    def around(self, index: int, reach: int = NEIGHBOURS) -> list[int]:
        """The passage and its neighbours in its document."""
        near = range(max(0, index - reach), min(len(self.all), index + reach + 1))
        return [other for other in near if self.all[other].document == self.all[index].document]

    def terms_around(self, index: int) -> list[str]:
        return [term for other in self.around(index) for term in self.terms[other]]

    def word_scores(self, query: Sequence[str]) -> Scores:
        return self.lexicon.scores(query) + self._surroundings.scores(query)

    def presence(self, words: Sequence[str], nearby: float) -> Scores:
        """[passages, words]: 1 where the passage holds the word, `nearby` where only its neighbours do, else 0."""
        found = np.zeros((len(self.all), len(words)), np.float32)
        for column, word in enumerate(words):
            found[self._surroundings.holders(word), column] = nearby
            found[self.lexicon.holders(word), column] = 1
        return found

    def weights(self, words: Sequence[str]) -> Scores:
        """Each word's share of them all, by its rarity."""
        rarities = np.array([self.lexicon.rarity(word) for word in words], np.float32)
        return np.asarray(rarities / (rarities.sum() or 1), np.float32)

    def shares(self, attention: Scores) -> Scores:
        """From [..., tokens] to [..., passages]."""
        sums = np.cumsum(np.insert(attention, 0, 0, axis=-1), axis=-1, dtype=np.float64)
        return np.asarray(sums[..., self._edges[:, 1]] - sums[..., self._edges[:, 0]], np.float32)

    def holds_quotation(self, quotation: str) -> bool:
        return wording(quotation) in self._wording

    @cached_property
    def _wording(self) -> str:
        return wording(" ".join([*self.names, *(passage.text for passage in self.all)]))


def _parts(page: Page, offset: int, token_ends: Sequence[int], position: int) -> Iterator[Part]:
    """The page's text starts `offset` characters into what was tokenised."""
    body = body_span(page)
    for edge, next_edge in pairwise([0, *body, len(page.text)]):
        for start, end in ((edge + a, edge + b) for a, b in sentence_spans(page.text[edge:next_edge])):
            first, last = bisect_right(token_ends, offset + start), bisect_left(token_ends, offset + end)
            tokens = range(position + first, position + min(last + 1, len(token_ends)))
            yield Part(page, start, end, tokens, (edge, next_edge) == body)
