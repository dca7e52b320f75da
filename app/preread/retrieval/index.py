"""An index knows which words and numbers each of a volume's passages holds."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import groupby, islice

import numpy as np

from preread.retrieval.lexical import Lexicon, Scores
from preread.text.languages import language_of
from preread.text.numbers import values_in
from preread.text.quotes import wording
from preread.text.sentences import is_item
from preread.text.tables import Row, Table, tables
from preread.text.terms import terms
from preread.volumes.passages import Passage, VolumeText, split_passages

NEIGHBOURS = 2  # on each side: a sentence often leaves its subject to those around it
_MOST_ITEMS = 12
_MOST_HEADER_LINES = 8
MOST_KEPT_CHARACTERS = 2_000_000  # an index takes about 20 bytes a character


class PassageIndex:
    def __init__(self, text: VolumeText, passages: Sequence[Passage] | None = None) -> None:
        """With `passages`, it holds only those of the text."""
        self.passages = split_passages(text) if passages is None else list(passages)
        self.names = [name for name, _ in text]
        self.characters = sum(len(page.text) for _, pages in text for page in pages)
        texts = [passage.text for passage in self.passages]
        self.values = [values_in(passage.standing_text) for passage in self.passages]
        self.all_values: set[Decimal] = values_in(" ".join(self.names)).union(*self.values)
        words = [terms(each) for each in texts]
        self._alone = Lexicon(words)
        nearby = [[word for other in self.around(at) for word in words[other]] for at in range(len(words))]
        self.rows = dict(_table_rows(self.passages))
        for at, (_, row) in self.rows.items():
            nearby[at] += terms(" ".join([row.section, *dict.fromkeys(cell.header for cell in row.cells)]))
        self._surroundings = Lexicon(nearby)

    def around(self, at: int) -> list[int]:
        """Give the passage and its neighbours in its document."""
        near = range(max(0, at - NEIGHBOURS), min(len(self.passages), at + NEIGHBOURS + 1))
        return [other for other in near if self.passages[other].document == self.passages[at].document]

    def lead_in(self, at: int) -> int | None:
        """Give the sentence that opens the list in which the passage is an item."""
        if not is_item(self.passages[at].text):
            return None
        for other in reversed(range(max(0, at - _MOST_ITEMS), at)):
            text = self.passages[other].text
            if self.passages[other].document != self.passages[at].document:
                break
            if text.rstrip("-– ").endswith(":"):
                return other
            if text.endswith(".") and not is_item(text):
                break
        return None

    def statement(self, chosen: Iterable[int]) -> str:
        """Give the passages in their order, so that they stand alone: items with their lead-in, cells with headers."""
        rows, passages = self.rows, self.passages
        return " ".join(
            rows[at][1].statement if at in rows else passages[at].standing_text for at in self.completed(chosen)
        )

    def completed(self, chosen: Iterable[int]) -> list[int]:
        return sorted({each for at in chosen for each in (self.lead_in(at), at) if each is not None})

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

    def holds_word(self, word: str) -> bool:
        return word in self._alone

    def holds_quotation(self, quotation: str) -> bool:
        return wording(quotation) in self._wording

    @cached_property
    def languages(self) -> dict[int, str]:
        """Give each document's language."""
        documents = groupby(self.passages, lambda passage: passage.document)
        return {at: language_of(" ".join(passage.text for passage in islice(own, 60))) for at, own in documents}

    def is_table_header(self, at: int) -> bool:
        """Say whether it is a line of a table that is no row. Each row is read with those."""
        return at not in self.rows and self.passages[at].text.startswith("|") and self._has_rows(at)

    def _has_rows(self, at: int) -> bool:
        return any(other in self.rows for other in range(at, at + _MOST_HEADER_LINES))

    def rows_beside(self, at: int) -> list[int]:
        """Give all the rows of the passage's table."""
        return [other for other, (table, _) in self.rows.items() if table is self.rows[at][0]]

    @cached_property
    def _wording(self) -> str:
        return wording(" ".join([*self.names, *(passage.text for passage in self.passages)]))


def _table_rows(passages: Sequence[Passage]) -> Iterator[tuple[int, tuple[Table, Row]]]:
    for page, on_page in groupby(enumerate(passages), lambda each: each[1].parts[0].page):
        rows = [(table, row) for table in tables(page.lead + page.text) for row in table.rows]
        for at, passage in on_page if rows else ():
            start = len(page.lead) + passage.parts[0].start
            if found := next((each for each in rows if each[1].start <= start < each[1].end), None):
                yield at, found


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
