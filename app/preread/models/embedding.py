"""A small encoder gives each sentence a direction, alike for like meanings in many languages. It runs on the CPU."""

import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preread.errors import PrereadError, describe
from preread.models import helper_tokens
from preread.models.building import BUILDING
from preread.models.folder import ModelFolder

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
EMBEDDER_DOWNLOAD_BYTES = 480_000_000
EMBEDDER_MEMORY_BYTES = 400 << 20  # most of its vocabulary stays on disk
EMBEDDING_BYTES_A_TOKEN = 12  # in the library, measured on prose

_BATCH = 16
_running = threading.Lock()  # the window searches in one thread while it embeds in another


def embedder_name() -> str | None:
    """Give the embedding model's id or folder, or None if the user wants none."""
    name = os.environ.get("PREREAD_EMBEDDER") or DEFAULT_EMBEDDER
    return None if name.lower() == "none" else name


class Encoder:
    """It is loaded at its first use."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self.identity = f"{folder.name}@{folder.path.name}"

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Give [texts, width], each row of length 1."""
        import torch

        order, rows = sorted(range(len(texts)), key=lambda at: len(texts[at])), []  # so that little is padded
        for start in range(0, len(order), _BATCH):
            with _running, torch.inference_mode():
                model, options = _loaded(self._folder)
                batch = [texts[at] for at in order[start : start + _BATCH]]
                encoded = helper_tokens.encode(self._folder.path, batch, **options)
                tokens = {name: torch.from_numpy(ids) for name, ids in encoded.items()}
                sums = (model(**tokens)[0] * tokens["attention_mask"][..., None]).sum(1)
                rows.append(torch.nn.functional.normalize(sums).numpy())
        return np.asarray(np.concatenate(rows)[np.argsort(order)], np.float32)


@lru_cache(maxsize=1)
def _loaded(folder: ModelFolder) -> tuple[Any, dict[str, object]]:
    """Give the model, and how to tokenise for it."""
    try:
        with BUILDING:
            from transformers import AutoModel

            model = AutoModel.from_pretrained(folder.path, local_files_only=True, use_safetensors=True, dtype="float32")
        most = model.config.max_position_embeddings - 2  # some families count their positions from 2
        helper_tokens.encode(folder.path, "")  # a damaged tokenizer is named here
        return model.eval(), {"padding": True, "truncation": True, "max_length": most}
    except Exception as error:
        raise PrereadError(f"{folder.name} cannot be loaded to search by meaning ({describe(error)})") from error


def unload() -> None:
    _loaded.cache_clear()
