"""At its first use a model proves the chosen paths with its real weights, on the user's own device."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

import torch
from torch import Tensor

from preread.engine.engine import Engine, FastPaths
from preread.engine.memory import OutOfMemory, memory_explained, release_memory
from preread.engine.probes import ASKED_TOKENS, Disagreement, answer, likeliest, prefill_segments, restored
from preread.engine.stock import model_of
from preread.engine.verdicts import Verdicts
from preread.errors import PrereadError, describe
from preread.models.placement import Placement
from preread.models.shape import Shape

_STEPS_DOWN = {
    "CUDA graph": {"graph": False},
    "restore through pinned memory": {"pinned": False},
    "fused step": {"fused": False, "graph": False},
    "fast attention kernel": {"kernel": "plain"},
}


def checked_tokens(shape: Shape, placement: Placement) -> int:
    """Give the text's length. A GPU has the time to pass the end of a sliding window."""
    window = max(layer.window for layer in shape.layers)
    return min(placement.context, 64 + ASKED_TOKENS if placement.on_cpu else 300 + min(window, 1024))


def prove(engine: Engine, ids: Callable[[], Sequence[int]], verdicts: Verdicts, case: str) -> list[str]:
    """Step the engine down to paths that agree with transformers' forward over `ids`, and give a notice of that."""
    key = f"{case}:first use with {engine.paths}"
    if key not in verdicts:
        try:
            with memory_explained("checking the model"), engine.parts.exactly():
                verdicts[key] = _examine(engine, ids())
        except OutOfMemory:
            return ["Memory ran short for the model's first check, so the next start makes it."]
        finally:
            release_memory()
    if not verdicts[key]:
        return []
    found = json.loads(verdicts[key])
    engine.paths = FastPaths(**found["paths"])
    return [
        f"With its real weights the model failed its first check ({found['cause']}). "
        f"It passed without {found['without']}, and runs that way, which is slower."
    ]


def _examine(engine: Engine, ids: Sequence[int]) -> str:
    expected, causes = stock_logits(engine, ids), list[str]()
    for without, paths in _ladder(engine.paths):
        try:
            check(engine, paths, ids, expected)
            return json.dumps({"paths": asdict(paths), "without": without, "cause": causes[0]}) if causes else ""
        except (Disagreement, RuntimeError) as error:
            causes.append(describe(error))
    raise PrereadError(
        f"{engine.parts.source.name} gives wrong results on this device ({causes[-1]}), so it is not used. "
        "Choose other weights or another device, and please send us the report that `preread doctor` writes."
    )


def _ladder(paths: FastPaths) -> Iterator[tuple[str, FastPaths]]:
    """Give the paths as they are, then without each in turn, and last without any."""
    rungs = {paths: ""}
    for name, changes in _STEPS_DOWN.items():
        rungs.setdefault(replace(paths, **changes), f"the {name}")  # type: ignore[arg-type]
    rungs.setdefault(FastPaths(), "any fast path")
    return ((without, rung) for rung, without in rungs.items())


@torch.no_grad()
def stock_logits(engine: Engine, ids: Sequence[int]) -> Tensor:
    """Make one pass with transformers' own layers and attention, over the same weights and without a cache."""
    model = model_of(engine.parts, engine.placement, "sdpa", engine.check_cancelled)
    logits: Tensor = model(torch.tensor([ids]), use_cache=False, logits_to_keep=ASKED_TOKENS).logits[0]
    return logits.float()


def check(engine: Engine, paths: FastPaths, ids: Sequence[int], expected: Tensor) -> float:
    """Prefill, save, restore and ask. Give how far the likeliest tokens' logits are out, against their spread."""
    placement = replace(engine.placement, kv_bits=16)  # a smaller cache's own loss would hide a fault
    tried, text = Engine(engine.parts, engine.shape, placement, paths, engine.is_cancelled), ids[:-ASKED_TOKENS]
    with memory_explained("checking the model"):
        cache = restored(tried, prefill_segments(tried, text, len(text) * 2 // 3, 2 * ASKED_TOKENS))
        found = answer(tried, cache, ids)
    found, best = likeliest(found, expected)
    error = float(((found - best).var(1).mean() / best.var(1).mean()).sqrt())
    allowed = 0.03 if placement.on_cpu and not placement.uses_bitsandbytes else 0.25  # or products have 16 bits
    if not error <= allowed:
        raise Disagreement(f"it differs from transformers by {error:.0%}, where {allowed:.0%} is allowed")
    return error
