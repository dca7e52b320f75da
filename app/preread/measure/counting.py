"""A counter sees torch's operators as a card would: kernels, the bytes they move, and the memory they hold."""

import weakref
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_ONE_KERNEL = ("rms_norm",)  # on CUDA. Other composite operators are counted by their pieces
_NO_KERNEL = ("empty", "empty_like", "empty_strided", "new_empty", "_unsafe_view", "lift_fresh")
_OVERWRITES = ("copy_", "fill_", "zero_")
_GATHERS, _SCATTERS = ("index", "index_select", "embedding", "gather"), ("index_copy_",)
_MOST_FUSED_NF4_ROWS = 4  # with more, bitsandbytes may unpack the whole matrix first


class Counter(TorchDispatchMode):
    """Use it in inference mode, where composite operators arrive whole."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.operations = self.moved_bytes = self.peak_bytes = self._held = 0
        self._repeats: dict[object, Callable[[Any], Tensor]] = {}

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords, name = keywords or {}, operator.overloadpacket.__name__
        if name not in _ONE_KERNEL:
            with self:
                if (result := operator.decompose(*arguments, **keywords)) is not NotImplemented:
                    return result
        result = self._run(operator, arguments, keywords)
        given, made = list(_tensors((arguments, *keywords.values()))), list(_tensors(result))
        known = {id(tensor.untyped_storage()) for tensor in given}
        for storage in (tensor.untyped_storage() for tensor in made):
            if id(storage) not in known:
                self._held += storage.nbytes()
                weakref.finalize(storage, self._free, storage.nbytes())
        unpacks = name == "gemm_4bit" and len(given[0]) > _MOST_FUSED_NF4_ROWS
        self.peak_bytes = max(self.peak_bytes, self._held + (2 * prod(arguments[2]) if unpacks else 0))
        if not operator.is_view and name not in _NO_KERNEL:
            self.operations += 1 + (name in _ONE_KERNEL and not given[0].is_contiguous())
            self.moved_bytes += _moved(name, [each for each in given if each is not keywords.get("out")], made)
        return result

    def _run(self, operator: Any, arguments: Any, keywords: Any) -> Any:
        """On `meta` torch works out each result's layout in Python, slowly, and every layer asks for the same ones."""
        if operator.is_view:
            return operator(*arguments, **keywords)
        if (case := (operator, _layout(arguments), _layout(tuple(keywords.items())))) in self._repeats:
            return self._repeats[case](arguments)
        result = operator(*arguments, **keywords)
        if isinstance(result, Tensor) and result.is_meta:
            size, stride, dtype, _ = layout = _layout(result)
            if result is arguments[0] and layout == case[1][0]:
                self._repeats[case] = lambda given: given[0]
            elif not any(
                result.untyped_storage() is each.untyped_storage() for each in _tensors((arguments, *keywords.values()))
            ):
                self._repeats[case] = lambda _: torch.empty_strided(size, stride, dtype=dtype, device="meta")
        return result

    def _free(self, size: int) -> None:
        self._held -= size


def _tensors(tree: Any) -> Iterator[Tensor]:
    if isinstance(tree, Tensor):
        yield tree
    elif isinstance(tree, tuple | list):
        for each in tree:
            yield from _tensors(each)


def _layout(value: Any) -> tuple[Any, ...]:
    if isinstance(value, Tensor):
        return value.shape, value.stride(), value.dtype, value.device
    return tuple(map(_layout, value)) if isinstance(value, tuple | list) else (type(value), value)


def _moved(name: str, given: list[Tensor], made: list[Tensor]) -> int:
    if name in _SCATTERS:
        return 2 * sum(map(_size, given[1:]))
    if name in _GATHERS:
        return 2 * _size(made[0])
    is_overwritten = name in _OVERWRITES or name.startswith("new_") or name.endswith("_like")
    return sum(map(_size, [*given[is_overwritten:], *made]))


def _size(tensor: Tensor) -> int:
    """What is broadcast is read once."""
    sizes = (size for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride)
    return prod(sizes) * tensor.element_size()
