"""The fastest paths that work with this model, this card and these libraries are chosen here."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from preread.child import Child
from preread.engine.cuda.attention import has_flash
from preread.engine.engine import FastPaths
from preread.engine.mixers import ACTIVATIONS
from preread.engine.probes import check_fused, check_graph, check_kernels, check_restore, check_stock, miniature
from preread.engine.verdicts import Verdicts, case_of, judged, step_down_notice
from preread.errors import IsCancelled, PrereadError
from preread.models.placement import Placement
from preread.models.shape import Shape

PROBE_TIMEOUT_S = 300


class UnfitDevice(PrereadError):
    """Not even its plain path agrees with stock transformers."""


def candidate_kernels(placement: Placement) -> tuple[str, ...]:
    if placement.on_cuda:
        return ("flash", "efficient") if has_flash(placement.compute) else ("efficient",)
    if placement.uses_integers:
        return "integer", "compiled"
    return ("compiled",) if placement.on_cpu else ()


def could_be_fused(shape: Shape) -> bool:
    return shape.wiring.activation in ACTIVATIONS


def could_be_a_graph(placement: Placement) -> bool:
    """A graph is one card's, and LLM.int8 reads its outliers back in every product."""
    return placement.on_cuda and not placement.shares and placement.weights != "8"


def choose_paths(
    config: Callable[[], Any],
    shape: Shape,
    placement: Placement,
    card: str,
    verdicts: Verdicts,
    is_cancelled: IsCancelled,
) -> tuple[FastPaths, list[str]]:
    """Give the paths, and a notice for each step down. Keep the updated `verdicts`, and a path is probed only once."""
    case = case_of(shape, placement.weights, placement.compute, placement.kv_bits, card)
    small, one_card = cache(lambda: miniature(config(), shape)), replace(placement, shares=())
    notices: list[str] = []

    def verdict(name: str, probe: Callable[..., float], arguments: Callable[[], tuple[Any, ...]]) -> tuple[str, bool]:
        def check() -> float:
            if placement.on_cpu:
                return probe(*arguments())
            try:
                return float(child.call(probe, *arguments()))
            except Exception:
                child.close()  # a failed kernel or capture can spoil its process's CUDA context
                raise

        # The CPU's kernels are probed at each load: it takes a moment, and it also loads the compiled code.
        return judged({} if placement.on_cpu and probe is check_kernels else verdicts, f"{case}:{name}", check)

    def proves(name: str, probe: Callable[..., float], arguments: Callable[[], tuple[Any, ...]]) -> bool:
        cause, is_for_good = verdict(name, probe, arguments)
        notices.extend([step_down_notice(name, cause, is_for_good)] if cause else [])
        return not cause

    def kernel_proves(name: str) -> bool:
        return proves(f"{name} attention kernel", check_kernels, lambda: (name, shape, placement))

    with Child(PROBE_TIMEOUT_S, is_cancelled) as child:
        paths = FastPaths(next(filter(kernel_proves, candidate_kernels(placement)), "plain"))
        if could_be_fused(shape):
            paths = replace(paths, fused=proves("fused step", check_fused, lambda: (small(), one_card, paths)))
        if placement.device == "mps":
            cause, is_for_good = verdict("Apple GPU", check_stock, lambda: (small(), placement, paths))
            failure = f"Apple's GPU failed its check with this model ({cause})."
            if cause and is_for_good:
                raise UnfitDevice(f"{failure} From the next start the CPU is used.")
            if cause:
                raise PrereadError(f"{failure} Close other programs, and try again.")
        if placement.on_cuda:
            pinning = replace(paths, pinned=True)
            if proves("restore through pinned memory", check_restore, lambda: (small(), one_card, pinning)):
                paths = pinning
        if paths.fused and could_be_a_graph(placement):
            paths = replace(paths, graph=proves("CUDA graph", check_graph, lambda: (small(), placement, paths)))
    return paths, notices
