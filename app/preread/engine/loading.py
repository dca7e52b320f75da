"""Weights become a model's parts on their devices, a layer at a time: the 16-bit model is never in memory."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import accumulate
from math import prod
from pathlib import Path

import torch
from torch import Tensor

from preread.engine.memory import memory_explained, release_memory
from preread.engine.parts import EMBEDDING, HEAD, Dense, Embedding, Packed, Parts, in_16_bits
from preread.engine.precisions import precision_of
from preread.engine.weight_files import WeightFiles
from preread.engine.weights import Weights
from preread.errors import Cancelled, IsCancelled, PrereadError
from preread.models.placement import Placement
from preread.models.shape import Shape

_PACKING_THREADS = 4
_LAYERS = "model.layers."


def load_parts(
    weights: Weights, shape: Shape, placement: Placement, folder: Path | None, is_cancelled: IsCancelled
) -> Generator[float, None, Parts]:
    """Take what is prepared in `folder`, and prepare the rest into it. Meanwhile, yield the share that is done."""
    files, sizes = WeightFiles(folder), {name: prod(size) for name, (_, size) in weights.inventory.items()}
    threads, done = min(torch.get_num_threads(), _PACKING_THREADS) if placement.on_cpu else 1, 0
    with ThreadPoolExecutor(threads) as pool:
        loader = _Loader(weights, shape, placement, pool, files)
        for group, names in loader.groups().items():
            if is_cancelled():
                raise Cancelled
            with memory_explained(f"loading {weights.name}"):
                if (tensors := files.read(group)) is None:
                    if folder is not None:
                        yield done / sum(sizes.values())
                    tensors = files.keep(group, loader.pack(group, names))
                loader.place(group, tensors)
            done += sum(sizes[name] for name in names)
            del tensors
            release_memory()
    if files.was_damaged:
        loader.parts.notices.append(f"The prepared weights of {weights.name} were damaged, and have been made again.")
    if files.why_unsaved:
        loader.parts.notices.append(
            f"The prepared weights of {weights.name} were not saved: {files.why_unsaved}. Each start makes them anew."
        )
    return loader.parts


def spread(layers: int, shares: Sequence[tuple[str, int]]) -> list[str]:
    """Give each layer's card: runs of layers in proportion to `shares`, the first on the first card."""
    ends = list(accumulate(share for _, share in shares))
    return [shares[bisect_left(ends, ends[-1] * (index + 0.5) / layers) if index else 0][0] for index in range(layers)]


class _Loader:
    """A group's tensors are named as in the model where they are small, and otherwise "module:piece"."""

    def __init__(
        self, weights: Weights, shape: Shape, placement: Placement, pool: Executor, files: WeightFiles
    ) -> None:
        self._weights, self._shape, self._placement, self._pool = weights, shape, placement, pool
        self._precision, self._files = precision_of(shape, placement), files
        cards = spread(len(shape.layers), placement.shares or [(placement.device, 1)])
        self.parts = Parts(weights, [torch.device(card) for card in cards])
        self._precision.begin(self.parts)

    def groups(self) -> dict[str, list[str]]:
        """The largest come first, while memory is still empty."""
        groups: dict[str, list[str]] = defaultdict(list, embeddings=[], head=[])
        for name, (role, _) in self._weights.inventory.items():
            layer = f"layer-{name.split('.')[2]}" if name.startswith(_LAYERS) else "head"
            groups["embeddings" if role == "embedding" else layer].append(name)
        if self._precision.head_is_the_embedding:
            groups["head"].remove(f"{HEAD}.weight")
        return groups

    def pack(self, group: str, names: Sequence[str]) -> dict[str, Tensor]:
        def packed(name: str) -> Packed:
            weight = self._read(f"{name}.weight")
            if group == "embeddings":
                return {"rows": in_16_bits(weight)}
            return self._precision.pack(name, weight, self._device(group))

        small = [name for name in names if self._weights.inventory[name][0] == "small"]
        large = [name.removesuffix(".weight") for name in names if name not in small]
        matrices = dict(zip(large, self._pool.map(packed, large), strict=True))
        pieces = {f"{name}:{piece}": tensor for name, each in matrices.items() for piece, tensor in each.items()}
        return pieces | {name: self._read(name) for name in small}

    def place(self, group: str, tensors: dict[str, Tensor]) -> None:
        parts, precision, device = self.parts, self._precision, self._device(group)
        matrices: dict[str, Packed] = defaultdict(dict)
        for key, tensor in tensors.items():
            name, _, piece = key.partition(":")
            if piece:
                matrices[name][piece] = tensor
            else:
                parts.tensors[name] = tensor.to(device, precision.dtype, copy=True)
        if group == "embeddings":
            for name, packed in matrices.items():
                self._place_embedding(name, packed["rows"], device)
            return
        biases = {name: parts.tensors.pop(f"{name}.bias") for name in matrices if f"{name}.bias" in parts.tensors}
        made = self._pool.map(lambda at: precision.product(at, matrices[at], biases.get(at), device, parts), matrices)
        parts.modules |= dict(zip(matrices, made, strict=True))

    def _place_embedding(self, name: str, rows: Tensor, device: torch.device) -> None:
        dtype, is_head = self._precision.dtype, name == EMBEDDING and self._precision.head_is_the_embedding
        if is_head:
            self.parts.modules[HEAD] = Dense(rows := rows.to(device, dtype), None)
        kept = self._files.rows("embeddings", f"{name}:rows", rows) if self._placement.embeds_from_disk else rows
        scale, is_counted = dict(self._shape.wiring.embedding_scales)[name], self._placement.computes_in_ram
        self.parts.modules[name] = Embedding(kept, scale, device, dtype, is_counted and not is_head)

    def _device(self, group: str) -> torch.device:
        return self.parts.devices[int(group.partition("-")[2] or 0)]

    def _read(self, name: str) -> Tensor:
        weights, is_tied = self._weights, name == f"{HEAD}.weight" and self._shape.tied_head
        tensor = weights.tensor(f"{EMBEDDING}.weight" if is_tied else name)
        if list(tensor.shape) != weights.inventory[name][1]:
            raise PrereadError(f"{weights.name} is damaged: {name} does not have the shape that config.json gives.")
        return tensor
