"""The helper models' texts are tokenised here, or for a window in its tokenizers' process."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from preread.models.building import BUILDING
from preread.models.tokenizer_process import TOKENIZER_PROCESS

Tokens = dict[str, NDArray[Any]]

_LOCK = threading.Lock()  # a tokenizer of transformers has state


def encode(folder: Path, *texts: str | list[str], **options: object) -> Tokens:
    """Take what a tokenizer of transformers takes. Any thread may call this."""
    if TOKENIZER_PROCESS.is_wanted:
        return TOKENIZER_PROCESS.call(_encode, folder, texts, options)
    return _encode(folder, texts, options)


def unload() -> None:
    _loaded.cache_clear()


def _encode(folder: Path, texts: tuple[Any, ...], options: dict[str, object]) -> Tokens:
    with _LOCK:
        return dict(_loaded(folder)(*texts, split_special_tokens=True, return_tensors="np", **options))


@cache
def _loaded(folder: Path) -> Any:
    with BUILDING:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder, local_files_only=True)
