"""A model's weights come from its safetensors files, or for a probe from random numbers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from preread.errors import PrereadError
from preread.models.folder import ModelFolder
from preread.models.prepared import NOT_KEPT, PreparedFiles
from preread.models.shape import empty_model, read_config

# Renames the text part of a multimodal checkpoint to that of a text model.
_TEXT_PREFIXES = {r"^model\.language_model\.": "model.", r"^language_model\.": ""}
# Of random weights. Sharp attention would amplify every rounding, and a state that soon forgets would hide faults.
_SMALL_VALUES = {"q_norm.weight": 0.25, "k_norm.weight": 0.25, "bias": 0.0, "A_log": -3.0}

Inventory = dict[str, tuple[str, list[int]]]
"""Each tensor's name leads to its role, which is "matrix", "embedding" or "small", and to its size."""


class Weights(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def config(self) -> Any:
        """Give transformers' config, whose import takes seconds."""

    @property
    def inventory(self) -> Inventory: ...

    def tensor(self, name: str) -> Tensor:
        """Give a tensor by its name in the text model."""

    def stock_arguments(self) -> dict[str, Any]:
        """Give what `from_pretrained` needs to find the weights."""


def lacking(weights: Weights, name: str) -> PrereadError:
    return PrereadError(f"{weights.name} is not a whole model: its weights lack {name}.")


def inventory_of(config: Any) -> Inventory:
    model, kinds = empty_model(config), {"matrix": torch.nn.Linear, "embedding": torch.nn.Embedding}
    modules = list(model.named_modules())
    roles = {f"{name}.weight": role for role, kind in kinds.items() for name, each in modules if isinstance(each, kind)}
    return {name: (roles.get(name, "small"), list(tensor.shape)) for name, tensor in model.state_dict().items()}


@dataclass(frozen=True)
class SavedWeights:
    folder: ModelFolder
    prepared: PreparedFiles = NOT_KEPT

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def config(self) -> Any:
        return read_config(self.folder)

    @cached_property
    def inventory(self) -> Inventory:
        saved = self.prepared.remembered("tensors", self.folder, ["config.json"], lambda: inventory_of(self.config))
        return {name: (role, size) for name, (role, size) in saved.items()}

    def tensor(self, name: str) -> Tensor:
        if name not in self._places:
            raise lacking(self, name)
        path, stored = self._places[name]
        with self._opened(path) as file:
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

    @contextmanager
    def _opened(self, path: Path) -> Iterator[Any]:
        """Read, and map nothing: Windows charges each mapping of a file in full."""
        try:
            with safe_open(path, "pt", backend="pread") as file:
                yield file
        except SafetensorError as error:
            raise PrereadError(
                f"The weights of {self.name} are damaged ({error}). Download the model again."
            ) from error

    @cached_property
    def _places(self) -> dict[str, tuple[Path, str]]:
        places = {}
        for path in self.folder.weight_files():
            with self._opened(path) as file:
                for stored in file.keys():  # noqa: SIM118 (not a dict)
                    name = stored
                    for prefix, replacement in _TEXT_PREFIXES.items():
                        name = re.sub(prefix, replacement, name)
                    places[name] = path, stored
        return places


class RandomWeights:
    """Matrices of one shape are one matrix, so that a full-size model is made in seconds and in little RAM."""

    name = "the random model"

    def __init__(self, config: Any, dtype: torch.dtype, device: str = "cpu") -> None:
        self.config, self.inventory = config, inventory_of(config)
        generator = torch.Generator().manual_seed(0)
        matrices: dict[torch.Size, Tensor] = {}
        self._tensors: dict[str, Tensor] = {}
        for name, (_, size) in self.inventory.items():
            drawn = torch.empty(size, dtype=torch.bfloat16, device=device)  # exact in every type that it is loaded as
            if drawn.ndim < 2:  # each differs, or a probe could not tell one norm from another
                middle = next((value for end, value in _SMALL_VALUES.items() if name.endswith(end)), 1.0)
                self._tensors[name] = drawn.uniform_(middle - 0.1, middle + 0.1, generator=generator).to(dtype)
                continue
            if drawn.shape not in matrices:
                matrices[drawn.shape] = drawn.normal_(0, size[-1] ** -0.5 / 2, generator=generator).to(dtype)
            self._tensors[name] = matrices[drawn.shape]

    def tensor(self, name: str) -> Tensor:
        return self._tensors[name]

    def stock_arguments(self) -> dict[str, Any]:
        return {"pretrained_model_name_or_path": None, "state_dict": dict(self._tensors)}
