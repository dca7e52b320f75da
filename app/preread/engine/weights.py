"""A model's weights come from its safetensors files, or for a probe from random numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import safe_open
from torch import Tensor

from preread.errors import PrereadError
from preread.models.folder import ModelFolder
from preread.models.shape import empty_model

# Renames the text part of a multimodal checkpoint to that of a text model.
_TEXT_PREFIXES = {r"^model\.language_model\.": "model.", r"^language_model\.": ""}


class Weights(Protocol):
    @property
    def name(self) -> str: ...

    def tensor(self, name: str) -> Tensor:
        """Give a tensor by its name in the text model."""

    def stock_arguments(self) -> dict[str, Any]:
        """Give what `from_pretrained` needs to find the weights."""


def lacking(weights: Weights, name: str) -> PrereadError:
    return PrereadError(f"{weights.name} is not a whole model: its weights lack {name}.")


@dataclass(frozen=True)
class SavedWeights:
    folder: ModelFolder

    @property
    def name(self) -> str:
        return self.folder.name

    def tensor(self, name: str) -> Tensor:
        if name not in self._places:
            raise lacking(self, name)
        path, stored = self._places[name]
        with safe_open(path, "pt") as file:  # mapped anew each time: a mapping's pages count as resident
            tensor: Tensor = file.get_tensor(stored)
        return tensor

    def stock_arguments(self) -> dict[str, Any]:
        self.folder.weight_files()  # names what is missing in a user's words
        return {
            "pretrained_model_name_or_path": self.folder.path,
            "key_mapping": _TEXT_PREFIXES,
            "use_safetensors": True,
            "local_files_only": True,
        }

    @cached_property
    def _places(self) -> dict[str, tuple[Path, str]]:
        places = {}
        for path in self.folder.weight_files():
            with safe_open(path, "pt") as file:
                for stored in file.keys():  # noqa: SIM118 (not a dict)
                    name = stored
                    for prefix, replacement in _TEXT_PREFIXES.items():
                        name = re.sub(prefix, replacement, name)
                    places[name] = path, stored
        return places


class RandomWeights:
    """Matrices of one shape are one matrix, so that a full-size model is made in seconds and in little RAM."""

    name = "the random model"

    def __init__(self, config: Any, dtype: torch.dtype) -> None:
        generator = torch.Generator().manual_seed(0)
        matrices: dict[torch.Size, Tensor] = {}
        self._tensors: dict[str, Tensor] = {}
        for name, empty in empty_model(config).state_dict().items():
            if empty.ndim < 2:  # norms of queries and keys are small: sharp attention would amplify every rounding
                value = 0.25 if name.endswith(("q_norm.weight", "k_norm.weight")) else 0.0 if "bias" in name else 1.0
                self._tensors[name] = torch.full(empty.shape, value, dtype=dtype)
                continue
            if empty.shape not in matrices:
                matrix = torch.empty(empty.shape, dtype=torch.bfloat16)  # exact in every type that it is loaded as
                matrices[empty.shape] = matrix.normal_(0, empty.shape[-1] ** -0.5 / 2, generator=generator).to(dtype)
            self._tensors[name] = matrices[empty.shape]

    def tensor(self, name: str) -> Tensor:
        return self._tensors[name]

    def stock_arguments(self) -> dict[str, Any]:
        return {"pretrained_model_name_or_path": None, "state_dict": dict(self._tensors)}
