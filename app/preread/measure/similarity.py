"""Chan et al.'s "Don't Do RAG" measures the cosine of the answer's and the gold answer's embeddings."""

from collections.abc import Sequence
from functools import cache

import torch
from transformers import AutoModel, AutoTokenizer

from preread.events import Work
from preread.measure.report import Similarity
from preread.models import hub

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_MOST_TOKENS = 256  # what the model was tuned for


def load_similarity(model: str = MODEL) -> Work[Similarity]:
    """Give a function that scores an answer against the nearest gold answer."""
    folder = hub.fetch_description(model)
    yield from hub.fetch_weights(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder.path, local_files_only=True)
    encoder = AutoModel.from_pretrained(folder.path, local_files_only=True, use_safetensors=True)

    @cache
    @torch.inference_mode()
    def embedding(text: str) -> torch.Tensor:
        states = encoder(**tokenizer(text, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"))[0]
        return torch.nn.functional.normalize(states[0].mean(0), dim=0)

    def similarity(answer: str, golds: Sequence[str]) -> float:
        return max(float(embedding(answer) @ embedding(gold)) for gold in golds)

    return similarity
