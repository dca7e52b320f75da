"""The helper models' texts are tokenised here, or for a window in a child process.

A large vocabulary takes up to a second to load, and tokenizers stops all other threads of its process meanwhile.
"""

import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from preread.child import Child, ChildLost
from preread.errors import PrereadError
from preread.models.building import BUILDING

Tokens = dict[str, NDArray[Any]]

_PATIENCE_S = 120


class HelperTokens:
    """Any thread may call it."""

    def __init__(self) -> None:
        self.child: Child | None = None
        self._lock = threading.Lock()  # a tokenizer has state, and a child one pipe

    def keep_apart(self) -> None:
        self.child = Child(_PATIENCE_S)

    def encode(self, folder: Path, *texts: str | list[str], **options: object) -> Tokens:
        """Take what a tokenizer of transformers takes."""
        with self._lock:
            if self.child is None:
                return _encode(folder, texts, options)
            try:
                tokens: Tokens = self.child.call(_encode_without_torch, folder, texts, options)
            except ChildLost as error:
                raise PrereadError(f"The process that serves the helper models {error}. Try again.") from error
            return tokens

    def unload(self) -> None:
        with self._lock:
            _loaded.cache_clear()
            if self.child is not None:
                self.child.close()


HELPER_TOKENS = HelperTokens()


def _encode(folder: Path, texts: tuple[Any, ...], options: dict[str, object]) -> Tokens:
    return dict(_loaded(folder)(*texts, split_special_tokens=True, return_tensors="np", **options))


def _encode_without_torch(folder: Path, texts: tuple[Any, ...], options: dict[str, object]) -> Tokens:
    sys.modules["torch"] = None  # type: ignore[assignment]  # transformers would import it, for seconds
    return _encode(folder, texts, options)


@cache
def _loaded(folder: Path) -> Any:
    with BUILDING:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder, local_files_only=True)
