"""A window keeps its tokenizers in a child process.

A large vocabulary takes up to a second to load, and tokenizers stops all other threads of its process meanwhile.
"""

import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from preread.child import Child, ChildLost
from preread.errors import PrereadError

T = TypeVar("T")

_PATIENCE_S = 120


class TokenizerProcess:
    """Any thread may call it. The child starts at the first call, and anew after `close` or a crash."""

    def __init__(self) -> None:
        self.is_wanted = False
        self._child = Child(_PATIENCE_S)
        self._lock = threading.Lock()  # of the child's one pipe

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        with self._lock:
            try:
                result: T = self._child.call(_without_torch, function, arguments)
            except ChildLost as error:
                raise PrereadError(f"The process that prepares text for the models {error}. Try again.") from error
            return result

    def close(self) -> None:
        with self._lock:
            self._child.close()


TOKENIZER_PROCESS = TokenizerProcess()


def _without_torch(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    sys.modules["torch"] = None  # type: ignore[assignment]  # transformers would import it, for seconds
    return function(*arguments)
