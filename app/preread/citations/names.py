"""A claim may name the document that it speaks of."""

import re
from collections.abc import Sequence

from preread.library.documents import Document
from preread.retrieval.scope import files_in


class Names:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._stems = [re.findall(r"[^\W_]+", each.name.rpartition(".")[0] or each.name) for each in documents]

    def named(self, claim: str) -> dict[int, str]:
        """Give the claim's words for each document that it names: its file's name, or two words or more of that."""
        files, rest = files_in(claim, self._documents)
        found = {at: document.name for at, document in enumerate(self._documents) if document in files}
        for at, words in enumerate(self._stems):
            is_near = len(words) > 1 and words[0].casefold() in rest.casefold()
            if is_near and (match := re.search(rf"\b{'[-_ ]+'.join(words)}\b", rest, re.IGNORECASE)):
                found.setdefault(at, match[0])
        return found

    def without(self, claim: str) -> str:
        """Drop the names of files, whose words and figures are no part of any passage."""
        return files_in(claim, self._documents)[1]
