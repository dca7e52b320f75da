"""A small cross-encoder says whether one English text follows from another, or contradicts it. It runs on the CPU."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preread.errors import PrereadError, describe
from preread.models import helper_tokens
from preread.models.building import BUILDING
from preread.models.folder import ModelFolder

DEFAULT_VERIFIER = "cross-encoder/nli-deberta-v3-base"
VERIFIER_DOWNLOAD_BYTES = 746_000_000
VERIFIER_MEMORY_BYTES = 600 << 20  # most of its embeddings stay on disk

_LABELS = ("entailment", "contradiction")
_MOST_TOKENS = 512  # of a pair


def verifier_name() -> str | None:
    """Give the entailment model's id or folder, or None if the user wants none."""
    name = os.environ.get("PREREAD_VERIFIER") or DEFAULT_VERIFIER
    return None if name.lower() == "none" else name


class Entailment:
    """It is loaded at its first use."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """Give [pairs, 2]: how likely each premise entails its hypothesis, and how likely it contradicts it."""
        import torch

        model, columns = _loaded(self._folder)
        found = np.zeros((len(pairs), len(_LABELS)), np.float32)
        for row, pair in enumerate(pairs):  # on a CPU, a batch gains less than its padding costs
            encoded = helper_tokens.encode(self._folder.path, *pair)
            tokens = {name: torch.from_numpy(ids) for name, ids in encoded.items()}
            if tokens["input_ids"].shape[1] <= _MOST_TOKENS:  # what was cut off could reverse the rest
                with torch.inference_mode():
                    found[row] = model(**tokens).logits[0].softmax(0)[columns].numpy()
        return found


@lru_cache(maxsize=1)
def _loaded(folder: ModelFolder) -> tuple[Any, list[int]]:
    try:
        with BUILDING:
            from transformers import AutoModelForSequenceClassification

            model = AutoModelForSequenceClassification.from_pretrained(
                folder.path, local_files_only=True, use_safetensors=True, dtype="float32"
            )
        helper_tokens.encode(folder.path, "")  # a damaged tokenizer is named here
        labels = {name.lower(): column for name, column in model.config.label2id.items()}
        return model.eval(), [labels[name] for name in _LABELS]
    except Exception as error:
        raise PrereadError(f"{folder.name} cannot be loaded to check answers ({describe(error)})") from error


def unload() -> None:
    _loaded.cache_clear()
