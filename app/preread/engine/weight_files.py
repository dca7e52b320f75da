"""Prepared weights are saved a group at a time, and mapped afterwards. docs/storage.md gives the format."""

import json
import shutil
import weakref
from pathlib import Path

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from preread.atomic import atomic_path
from preread.engine.files import bytes_of
from preread.errors import PrereadError
from preread.models.prepared import PREPARED_FORMAT
from preread.units import format_bytes

_SPARE_BYTES = 1 << 30  # of the disk: saved caches are worth more


class FileRows:
    """A matrix stays in its file, and rows are read as they are asked for. Mapped, all of it would soon be in use."""

    device, nbytes = torch.device("cpu"), 0

    def __init__(self, path: Path, name: str, like: Tensor) -> None:
        self._file, self._width, self._dtype = path.open("rb", buffering=0), like.shape[1], like.dtype
        weakref.finalize(self, self._file.close)
        size = int.from_bytes(self._file.read(8), "little")  # safetensors itself reads only whole tensors
        self._start = 8 + size + json.loads(self._file.read(size))[name]["data_offsets"][0]

    def __getitem__(self, ids: Tensor) -> Tensor:
        rows = torch.empty((ids.numel(), self._width), dtype=self._dtype)
        for number, row in zip(ids.flatten().tolist(), rows.view(torch.uint8).numpy(), strict=True):
            self._file.seek(self._start + number * len(row))
            if self._file.readinto(row) != len(row):
                raise PrereadError(f"The prepared weights in {self._file.name} have been cut off. Start Preread again.")
        return rows.view(*ids.shape, -1)


class WeightFiles:
    """Without a `folder` nothing is kept. Its name binds the files to their source and their precision."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.was_damaged = False
        self.why_unsaved = ""
        self._sound: dict[str, Path] = {}  # by group

    def read(self, group: str) -> dict[str, Tensor] | None:
        if self._folder is None or not (path := self._folder / f"{group}.safetensors").exists():
            return None
        try:
            with safe_open(path, "pt") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
                if file.metadata() == _label(path, tensors):
                    self._sound[group] = path
                    return tensors
        except (SafetensorError, OSError):
            pass
        self.was_damaged = True
        return None

    def rows(self, group: str, name: str, matrix: Tensor) -> "Tensor | FileRows":
        """Leave the matrix in its file, if it has one."""
        return FileRows(self._sound[group], name, matrix) if group in self._sound else matrix

    def keep(self, group: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Give the tensors as mapped from their new file, whose memory the system can take back, or as they came."""
        if self._folder is None or self.why_unsaved:
            return tensors
        path, in_ram = self._folder / f"{group}.safetensors", {name: each.cpu() for name, each in tensors.items()}
        try:
            if (free := shutil.disk_usage(self._folder).free) < _SPARE_BYTES + sum(t.nbytes for t in in_ram.values()):
                self.why_unsaved = f"only {format_bytes(free)} of the disk is free"
                return tensors
            with atomic_path(path, private=True) as temporary:
                save_file(in_ram, temporary, _label(path, in_ram))
        except (SafetensorError, OSError) as error:
            self.why_unsaved = f"{self._folder} cannot be written to ({getattr(error, 'strerror', None) or error})"
            return tensors
        return self.read(group) or tensors


def _label(path: Path, tensors: dict[str, Tensor]) -> dict[str, str]:
    checksum = xxhash.xxh3_128()
    for name, tensor in sorted(tensors.items()):
        checksum.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        checksum.update(bytes_of(tensor))
    return {"format": PREPARED_FORMAT, "key": f"{path.parent.name}/{path.stem}", "xxh3_128": checksum.hexdigest()}
