"""Segments and checkpoints are saved and restored here. docs/storage.md gives the format."""

from dataclasses import dataclass
from pathlib import Path

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from preread.atomic import atomic_path
from preread.errors import PrereadError
from preread.models.fingerprint import CACHE_FORMAT


class DamagedCache(Exception):
    """The message says what is wrong with the file."""


@dataclass(frozen=True)
class Label:
    """A file must say this of itself before it is used."""

    fingerprint: str
    key: str


def save_tensors(path: Path, label: Label, tensors: dict[str, Tensor]) -> None:
    on_cpu = {name: tensor.cpu() for name, tensor in tensors.items()}
    if not all(_is_finite(tensor) for tensor in tensors.values()):
        raise PrereadError(
            "The model overflowed its 16-bit numbers on this text, so nothing was saved. "
            "Choose another model, or a GPU with bf16 (RTX 30 series or later)."
        )
    metadata = {"format": CACHE_FORMAT, "fingerprint": label.fingerprint, "key": label.key}
    checksum = xxhash.xxh3_128()
    for name in sorted(on_cpu):
        checksum.update(bytes_of(on_cpu[name]))
    try:
        with atomic_path(path, private=True) as temporary:
            save_file(on_cpu, temporary, metadata | {"xxh3_128": checksum.hexdigest()})
    except SafetensorError as error:
        raise PrereadError(f"The cache cannot be written to {path.parent}: {error}.") from error


def load_tensors(path: Path, label: Label, into: dict[str, Tensor], pinned: bool = False) -> None:
    """Fill `into` from the file. After DamagedCache its content is undefined."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != CACHE_FORMAT:
                raise DamagedCache("is in another format")
            if metadata.get("fingerprint") != label.fingerprint:
                raise DamagedCache("belongs to another model")
            if metadata.get("key") != label.key:
                raise DamagedCache("belongs to other text")
            checksum = xxhash.xxh3_128()
            for name, place in sorted(into.items()):
                saved = file.get_tensor(name)
                if (saved.shape, saved.dtype) != (place.shape, place.dtype):
                    raise DamagedCache("is damaged (a tensor has the wrong shape)")
                checksum.update(bytes_of(saved))
                # From pinned memory a copy to the card runs beside the next tensor's checksum.
                place.copy_(saved.pin_memory() if pinned else saved, non_blocking=pinned)
    except FileNotFoundError:
        raise DamagedCache("is missing") from None
    except (SafetensorError, OSError) as error:
        raise DamagedCache("is damaged (cut off or unreadable)") from error
    if checksum.hexdigest() != metadata.get("xxh3_128"):
        raise DamagedCache("is damaged (its checksum is wrong)")


def bytes_of(tensor: Tensor) -> memoryview:
    return memoryview(tensor.flatten().view(torch.uint8).numpy())  # type: ignore[arg-type]


def _is_finite(tensor: Tensor) -> bool:
    return not tensor.is_floating_point() or bool(tensor.isfinite().all())
