"""The fastest paths that work with this model, this card and these libraries are chosen here."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from preread.child import Child
from preread.engine.engine import FastPaths
from preread.engine.probes import check_fused, check_graph, check_kernels, check_restore, check_stock, miniature
from preread.errors import IsCancelled, PrereadError, describe
from preread.models.placement import Placement
from preread.models.shape import Shape
from preread.version import __version__

PROBE_TIMEOUT_S = 300
_FUSED_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")

Verdicts = dict[str, str]
"""Each probe's verdict is why it failed, or an empty string."""


class UnfitDevice(PrereadError):
    """Not even its plain path agrees with stock transformers."""


def candidate_kernels(placement: Placement) -> tuple[str, ...]:
    return ("compiled",) if placement.on_cpu else ("flash", "efficient") if placement.on_cuda else ()


def could_be_fused(config: Any, shape: Shape, placement: Placement) -> bool:
    """Tell whether it is Llama's block or its near kin, with matrices of whole panels for the fused step to join."""
    is_kin = config.model_type in _FUSED_FAMILIES and config.hidden_act == "silu"
    is_whole = not any(size % 16 for size in (shape.intermediate, shape.layers[0].head_size))
    return is_kin and is_whole and placement.on_cpu and placement.weights == "8"


def choose_paths(
    config: Any, shape: Shape, placement: Placement, card: str, verdicts: Verdicts, is_cancelled: IsCancelled
) -> tuple[FastPaths, list[str]]:
    """Give the paths, and a notice for each step down. Keep the updated `verdicts`, and a path is probed only once."""
    versions = [__version__, *map(version, ("torch", "transformers", "bitsandbytes"))]
    case = repr((config.model_type, shape, placement.weights, placement.compute, placement.kv_bits, card, versions))
    prefix = hashlib.sha256(case.encode()).hexdigest()[:16]
    notices: list[str] = []

    def proves(name: str, probe: Callable[..., float], *arguments: object) -> bool:
        key = f"{prefix}:{name}"
        # The CPU's kernels are probed at each load: it takes a moment, and it also loads the compiled code.
        if (placement.on_cpu and probe is check_kernels) or key not in verdicts:
            try:
                if placement.on_cpu:
                    probe(*arguments)
                else:
                    child.call(probe, *arguments)
                verdicts[key] = ""
            except Exception as error:
                verdicts[key] = describe(error)
                child.close()  # a failed kernel or capture can spoil its process's CUDA context
        if verdicts[key]:
            notices.append(
                f"The {name} is not used, because its check failed ({verdicts[key]}). A slower way stands in."
            )
        return not verdicts[key]

    with Child(PROBE_TIMEOUT_S, is_cancelled) as child:
        kernels = candidate_kernels(placement)
        proven = (name for name in kernels if proves(f"{name} attention kernel", check_kernels, name, shape, placement))
        paths = FastPaths(next(proven, "plain"))
        if could_be_fused(config, shape, placement):
            paths = replace(paths, fused=proves("fused step", check_fused, miniature(config, shape), placement, paths))
        on_apple = placement.device == "mps"
        if on_apple and not proves("Apple GPU", check_stock, miniature(config, shape), placement, paths):
            cause = verdicts[f"{prefix}:Apple GPU"]
            raise UnfitDevice(
                f"Apple's GPU failed its check with this model ({cause}). From the next start the CPU is used."
            )
        if placement.on_cuda:
            small, one_card = miniature(config, shape), replace(placement, shares=())
            pinning = replace(paths, pinned=True)
            pinned = proves("restore through pinned memory", check_restore, small, one_card, pinning)
            # A graph is one card's.
            graph = not placement.shares and proves("CUDA graph", check_graph, small, one_card, paths)
            paths = replace(paths, graph=graph, pinned=pinned)
    return paths, notices
