"""An index knows which words and numbers each of a volume's passages holds."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

from preread.retrieval.lexical import Lexicon, Scores
from preread.text.numbers import values_in
from preread.text.quotes import wording
from preread.text.terms import terms
from preread.volumes.passages import VolumeText, split_passages

NEIGHBOURS = 2  # on each side: a sentence often leaves its subject to those around it
MOST_KEPT_CHARACTERS = 2_000_000  # an index takes about 20 bytes a character


class PassageIndex:
    def __init__(self, text: VolumeText) -> None:
        self.passages, self.names = split_passages(text), [name for name, _ in text]
        self.characters = sum(len(page.text) for _, pages in text for page in pages)
        texts = [passage.text for passage in self.passages]
        self.values = [values_in(each) for each in texts]
        self.all_values: set[Decimal] = values_in(" ".join(self.names)).union(*self.values)
        words = [terms(each) for each in texts]
        self._alone = Lexicon(words)
        nearby = [[word for other in self.around(at) for word in words[other]] for at in range(len(words))]
        self._surroundings = Lexicon(nearby)

    def around(self, at: int) -> list[int]:
        """Give the passage and its neighbours in its document."""
        near = range(max(0, at - NEIGHBOURS), min(len(self.passages), at + NEIGHBOURS + 1))
        return [other for other in near if self.passages[other].document == self.passages[at].document]

    def word_scores(self, query: Sequence[str]) -> Scores:
        return self._alone.scores(query) + self._surroundings.scores(query)

    def presence(self, words: Sequence[str], nearby: float) -> Scores:
        """Give [passages, words]: 1 where the passage holds the word, `nearby` where only its neighbours do, else 0."""
        found = np.zeros((len(self.passages), len(words)), np.float32)
        for column, word in enumerate(words):
            found[self._surroundings.holders(word), column] = nearby
            found[self._alone.holders(word), column] = 1
        return found

    def weights(self, words: Sequence[str]) -> Scores:
        """Give each word's share of them all, by its rarity."""
        rarities = np.array([self._alone.rarity(word) for word in words], np.float32)
        return np.asarray(rarities / (rarities.sum() or 1), np.float32)

    def holds_quotation(self, quotation: str) -> bool:
        return wording(quotation) in self._wording

    @cached_property
    def _wording(self) -> str:
        return wording(" ".join([*self.names, *(passage.text for passage in self.passages)]))


class Indexes:
    """An index is far smaller than its volume's cache, so it stays when that has left memory."""

    def __init__(self) -> None:
        self._kept: dict[VolumeText, PassageIndex] = {}  # the least recently used first

    def __contains__(self, text: VolumeText) -> bool:
        return text in self._kept

    def of(self, text: VolumeText) -> PassageIndex:
        self._kept[text] = found = self._kept.pop(text, None) or PassageIndex(text)
        while len(self._kept) > 1 and sum(each.characters for each in self._kept.values()) > MOST_KEPT_CHARACTERS:
            del self._kept[next(iter(self._kept))]
        return found
