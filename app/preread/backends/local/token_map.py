"""A volume's tokens are mapped to its passages, so that attention can be told by passage."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preread.backends.local.prompt import Prompter
from preread.volumes.passages import Passage, VolumeText
from preread.volumes.sizing import page_text, title_text


class TokenMap:
    def __init__(self, prompter: Prompter, text: VolumeText) -> None:
        self.ids = array("I", prompter.system_ids)
        self.document_ends: list[int] = []
        # By document and page: its first token's position, and where each token ends in the page's text.
        self._pages: dict[tuple[int, int], tuple[int, Sequence[int]]] = {}
        self._edges: NDArray[np.int64] | None = None  # [passages, 2]; one text always has the same passages
        for document, (name, pages) in enumerate(text):
            self.ids.extend(prompter.tokenizer.text_ids(title_text(name)))
            for page in (page for page in pages if page.text):
                ids, ends = prompter.tokenizer.ids_and_ends(headed := page_text(page))
                heading = len(headed) - len(page.text)
                self._pages[document, page.number] = len(self.ids), array("i", (end - heading for end in ends))
                self.ids.extend(ids)
            self.document_ends.append(len(self.ids))

    def by_passage(self, scores: NDArray[np.float32], passages: Sequence[Passage]) -> NDArray[np.float32]:
        """Sum [..., tokens] to [..., passages]."""
        if self._edges is None:
            self._edges = np.array([self._span(passage) for passage in passages], np.int64).reshape(-1, 2)
        sums = np.cumsum(np.insert(scores, 0, 0, axis=-1), axis=-1, dtype=np.float64)
        return np.asarray(sums[..., self._edges[:, 1]] - sums[..., self._edges[:, 0]], np.float32)

    def _span(self, passage: Passage) -> tuple[int, int]:
        first, last = passage.parts[0], passage.parts[-1]
        position, ends = self._pages[passage.document, first.page.number]
        start = position + bisect_right(ends, first.start)
        position, ends = self._pages[passage.document, last.page.number]
        return start, position + min(bisect_left(ends, last.end) + 1, len(ends))
