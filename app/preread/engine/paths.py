"""Choosing the fastest paths that work with this model on this device."""

from dataclasses import dataclass

from preread.engine.probes import check_kernels
from preread.errors import describe
from preread.models.placement import Placement
from preread.models.shape import Shape


@dataclass(frozen=True)
class FastPaths:
    kernel: str = "plain"  # a name in KERNELS
    pinned: bool = False  # restore through pinned memory
    notices: tuple[str, ...] = ()  # what was stepped down from, and why


def choose_paths(shape: Shape, placement: Placement) -> FastPaths:
    notices = []
    for kernel in ("compiled",) if placement.on_cpu else ("flash", "efficient"):
        try:
            check_kernels(kernel, shape, placement)
        except Exception as error:
            notices.append(f"The {kernel} attention kernel is not used ({describe(error)}). A slower one stands in.")
        else:
            return FastPaths(kernel, notices=tuple(notices))
    return FastPaths(notices=tuple(notices))
