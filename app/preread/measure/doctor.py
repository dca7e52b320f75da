"""The doctor checks this machine on random weights. It needs no network, no Qt and no model."""

import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from preread.child import Child
from preread.engine import probes
from preread.engine.engine import FastPaths
from preread.engine.paths import candidate_kernels, could_be_a_graph, could_be_fused
from preread.errors import PrereadError
from preread.measure.shapes import named_config, shape_names
from preread.measure.trial import Timings, run_ours, run_stock
from preread.models.estimate import CUDA_RUNTIME_BYTES, estimate, place
from preread.models.hardware import Hardware
from preread.models.placement import Options, Placement
from preread.models.shape import shape_of
from preread.setup.builds import find_cards
from preread.units import format_bytes
from preread.version import __version__

_LIBRARIES = ("torch", "transformers", "accelerate", "bitsandbytes", "safetensors", "numba", "PySide6-Essentials")
_TIMEOUT_S = 3600  # a full-size shape on a CPU takes long
_DEFAULT_TRIAL = "smollm2-135m"


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # "ok"; "warning": Preread works, less well; "failed"
    detail: str
    seconds: float
    figures: dict[str, Any] = field(default_factory=dict)


def versions(hardware: Hardware) -> dict[str, str | None]:
    import torch

    found = {"preread": __version__, "python": platform.python_version(), "system": platform.platform()}
    return {**found, **{name: _version(name) for name in _LIBRARIES}} | {
        "cuda": torch.version.cuda,
        "driver": next((str(card.driver) for card in find_cards()), None) if hardware.is_cuda else None,
    }


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def examine(hardware: Hardware, options: Options, shape_name: str | None, tokens: int | None) -> Iterator[Check]:
    """Run every probe in a child process, which is replaced after a failure."""
    names = [shape_name] if shape_name else shape_names("tiny")
    configs = {name: named_config("full" if shape_name else "tiny", name) for name in names}
    tokens = tokens or (4096 if hardware.is_gpu else 512)
    trial = named_config("full", trial_name := shape_name or _DEFAULT_TRIAL)
    found = estimate(shape := shape_of(trial), place(shape, hardware, options), hardware, tokens)
    if not found.fits_context or not (found.fits_memory or options.ignore_estimate):
        raise PrereadError(
            f"{trial_name} with {tokens:,} tokens does not fit: it needs {format_bytes(found.total_bytes)} "
            f"of {format_bytes(found.free_bytes)} free, and takes up to {shape.context:,} tokens with the chat."
        )
    with Child(_TIMEOUT_S) as child:

        def probe(name: str, if_failed: str, function: Callable[..., float], *arguments: object) -> Check:
            start = time.perf_counter()
            try:
                status, detail = "ok", f"differs by {child.call(function, *arguments):.1e}"
            except PrereadError as error:
                status, detail = if_failed, str(error)
                child.close()
            return Check(name, status, detail, time.perf_counter() - start)

        yield probe("nf4 product", "failed", probes.check_nf4, place(shape, hardware, options))
        proven = []
        for name, config in configs.items():
            probed = shape_of(config)
            placement, paths = place(probed, hardware, options), FastPaths()
            for kernel in candidate_kernels(placement):
                check = probe(f"{name}: {kernel} kernel", "warning", probes.check_kernels, kernel, probed, placement)
                yield check
                if check.status == "ok":
                    paths = FastPaths(kernel)
                    break
            if could_be_fused(probed):
                # The fused step's check keeps the name that released JSON has.
                yield (check := probe(f"{name}: lean step", "warning", probes.check_fused, config, placement, paths))
                paths = replace(paths, fused=check.status == "ok")
            graph = "graph against eager" if hardware.is_cuda else "static step against eager (only CUDA has graphs)"
            if could_be_a_graph(placement) or not hardware.is_cuda:
                yield (check := probe(f"{name}: {graph}", "warning", probes.check_graph, config, placement, paths))
                paths = replace(paths, graph=hardware.is_cuda and paths.fused and check.status == "ok")
            paths = replace(paths, pinned=hardware.is_cuda)
            yield probe(f"{name}: save and restore", "failed", probes.check_restore, config, placement, paths)
            if not shape_name:
                title = f"{name}: against stock transformers"
                yield probe(title, "failed", probes.check_stock, config, placement, paths)
            proven.append(paths)
        child.close()  # peak memory needs a fresh process
        placement, title = place(shape, hardware, options), f"{trial_name}, {tokens:,} tokens"
        yield from _trial(child, title, (trial, placement, proven[0], tokens), found.total_bytes, bool(shape_name))


def _trial(
    child: Child, title: str, case: tuple[Any, Placement, FastPaths, int], estimated: int, with_stock: bool
) -> Iterator[Check]:
    config, placement, _, tokens = case
    name, start = f"{title}: estimate against peak", time.perf_counter()
    try:
        timings, peak = child.call(run_ours, *case)
    except PrereadError as error:
        yield Check(name, "failed", str(error), time.perf_counter() - start)
        return
    unseen = 0 if placement.on_cpu else CUDA_RUNTIME_BYTES  # torch's allocator does not count the context
    status = "ok" if 0.9 * (estimated - unseen) <= peak <= 1.1 * estimated else "warning"
    if peak > 1.25 * estimated:
        status = "failed"
    detail = f"estimated {format_bytes(estimated)}, peak {format_bytes(peak)}"
    yield Check(name, status, detail, time.perf_counter() - start, {"estimate_bytes": estimated, "peak_bytes": peak})
    yield _speed(f"{title}: Preread, weights {placement.weights}", timings, start)
    if with_stock:
        child.close()
        name, start = f"{title}: stock transformers", time.perf_counter()
        try:
            yield _speed(name, child.call(run_stock, config, placement, tokens), start)
        except PrereadError as error:
            yield Check(name, "warning", str(error), time.perf_counter() - start)


def _speed(name: str, timings: Timings, start: float) -> Check:
    detail = (
        f"prefill {timings.prefill_tokens_per_s:,.1f} tokens/s, first token {timings.first_token_s:.3f} s, "
        f"decode {timings.decode_tokens_per_s:.1f} tokens/s"
    )
    return Check(name, "ok", detail, time.perf_counter() - start, asdict(timings))
