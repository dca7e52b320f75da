"""Each fast path proves itself against the plain one, on random weights. A probe gives the difference, or raises."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from math import lcm
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

from preread.engine.cache import Cache
from preread.engine.engine import KERNELS, Engine, FastPaths
from preread.engine.files import Label, load_tensors, save_tensors
from preread.engine.kernels import Kernels, masked
from preread.engine.loading import import_bitsandbytes, load_stock
from preread.engine.weights import RandomWeights
from preread.errors import PrereadError, never
from preread.models.placement import Placement
from preread.models.shape import Kind, Shape, shape_of

_SEGMENT_TOKENS, _DOCUMENT_TOKENS = 70, 110
_MINIATURE_VOCABULARY = 1024


class Disagreement(PrereadError):
    """A fast path ran, and gave another result than the plain one."""


def require_close(found: Tensor, expected: Tensor, tolerance: float) -> float:
    """Give the largest difference, as a share of the largest expected value."""
    error = float((found.float() - expected.float()).abs().max() / expected.float().abs().max())
    if not error <= tolerance:  # a NaN fails too
        raise Disagreement(f"it differs from the plain path by {error:.1e}, where {tolerance:.0e} is allowed")
    return error


def tolerance_of(placement: Placement) -> float:
    """Give what rounding explains. Where the arithmetic is fp32, the cache is still fp16."""
    return {"float32": 5e-3, "float16": 1e-2, "bfloat16": 5e-2}[placement.compute]


def check_kernels(name: str, shape: Shape, placement: Placement) -> float:
    """Check on random tensors of this model's head sizes, which also compiles whatever needs compiling."""
    kernels, generator, errors = KERNELS[name], torch.Generator().manual_seed(0), [0.0]

    def random(*size: int, dtype: str) -> Tensor:
        return torch.randn(size, generator=generator).to(placement.device, getattr(torch, dtype))

    for heads, size in {(layer.kv_heads, layer.head_size) for layer in shape.layers if layer.kind is Kind.FULL}:
        cases = [(kernels.token, shape.heads // heads, 1301), (kernels.chunk, 150, 1301), (kernels.chunk, 75, 75)]
        for kernel, rows, tokens in cases:
            query = random(heads, rows, size, dtype=placement.compute)
            keys, values = random(2, tokens, heads, size, dtype=placement.cache_dtype)
            causal = rows == tokens
            hidden = torch.ones(rows, tokens, dtype=torch.bool, device=query.device).triu(1) if causal else None
            expected = masked(query.float(), keys, values, size**-0.5, hidden)
            found = kernel(query, keys, values, size**-0.5, causal)
            errors += [require_close(*pair, tolerance_of(placement)) for pair in zip(found, expected, strict=True)]
        for rows in (1, 2, 8, 70) if kernels.whole else ():
            query = random(shape.heads, rows, size, dtype=placement.compute)
            keys, values = random(2, 301, heads, size, dtype=placement.cache_dtype)
            errors.append(check_whole(kernels, query, keys, values, 150, tolerance_of(placement)))
    return max(errors)


def check_whole(kernels: Kernels, query: Tensor, keys: Tensor, values: Tensor, sealed: int, tolerance: float) -> float:
    assert kernels.whole is not None
    (heads, rows, size), columns = query.shape, torch.arange(len(keys))
    repeated = [part.repeat_interleave(heads // part.shape[1], 1) for part in (keys, values)]
    expected, _ = masked(query, repeated[0], repeated[1], size**-0.5, columns > columns[-rows:, None])
    found = kernels.whole(query, (keys[:sealed], values[:sealed]), (keys[sealed:], values[sealed:]), size**-0.5)
    return require_close(found, expected, tolerance)


def check_fused(config: Any, placement: Placement, paths: FastPaths) -> float:
    """Check the fused step against transformers' forward on the same weights."""
    placement = replace(placement, kv_bits=16)
    engine, ids = random_engine(config, placement, replace(paths, fused=True)), random_ids(config, _DOCUMENT_TOKENS + 8)
    runs = []
    for fused in (False, True):
        engine.paths = replace(paths, fused=fused)
        runs.append(_answer(engine, prefill_segments(engine, ids[:-8], _SEGMENT_TOKENS, 128), ids[-8:]))
    return require_close(runs[1], runs[0], tolerance_of(placement))


def check_nf4(placement: Placement) -> float:
    """Run bitsandbytes' kernels: it can import cleanly and still fail its first one."""
    bnb, dtype, errors = import_bitsandbytes(), getattr(torch, placement.compute), []
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(256, 512, generator=generator).to(placement.device, dtype)
    packed, state = bnb.functional.quantize_4bit(weight, quant_type="nf4", compress_statistics=True)
    unpacked = bnb.functional.dequantize_4bit(packed, state).float()
    require_close(unpacked, weight, 0.2)  # half of nf4's widest step is 15% of a block's largest weight
    for rows in (1, 40):  # one row has a kernel of its own
        inputs = torch.randn(rows, 512, generator=generator).to(placement.device, dtype)
        found = bnb.matmul_4bit(inputs, packed.t(), quant_state=state)
        errors.append(require_close(found, inputs.float() @ unpacked.T, tolerance_of(placement)))
    return max(errors)


def check_graph(config: Any, placement: Placement, paths: FastPaths) -> float:
    """Check the static step twice over the same cache, as for two questions."""
    engine, ids = random_engine(config, placement, paths), random_ids(config, _DOCUMENT_TOKENS + 8)
    cache = prefill_segments(engine, ids[:_DOCUMENT_TOKENS], _SEGMENT_TOKENS, 128)
    end, runs = cache.mark(), []
    for graph in (False, True, True):
        engine.paths = replace(paths, graph=graph)
        runs.append(_answer(engine, cache, ids[_DOCUMENT_TOKENS:]))
        cache.rewind(end)
    return max(require_close(run, runs[0], tolerance_of(placement)) for run in runs[1:])


def check_restore(config: Any, placement: Placement, paths: FastPaths) -> float:
    engine, ids = random_engine(config, placement, paths), random_ids(config, _DOCUMENT_TOKENS + 8)
    first = prefill_segments(engine, ids[:_DOCUMENT_TOKENS], _SEGMENT_TOKENS, 128)
    second, segments = engine.new_cache(first.segment_lengths, 128), range(len(first.segment_lengths))
    with TemporaryDirectory() as folder:
        parts = [[*map(cache.segment, segments), cache.state()] for cache in (first, second)]
        for number, (saved, restored) in enumerate(zip(*parts, strict=True)):
            path, label = Path(folder, str(number)), Label("probe", str(number))
            save_tensors(path, label, saved)
            load_tensors(path, label, restored, paths.pinned)
            if not all(torch.equal(saved[name], restored[name]) for name in saved):
                raise Disagreement("the restored cache is not the saved one")
    second.seek(len(segments))
    found, expected = (_answer(engine, cache, ids[_DOCUMENT_TOKENS:]) for cache in (second, first))
    return require_close(found, expected, tolerance_of(placement))


def check_stock(config: Any, placement: Placement, paths: FastPaths) -> float:
    """Check segments, a question and single steps on a 16-bit cache against one pass of stock transformers."""
    placement = replace(placement, kv_bits=16)
    engine, ids = random_engine(config, placement, paths), random_ids(config, 3 * _DOCUMENT_TOKENS + 8)
    found = _answer(engine, prefill_segments(engine, ids[:-8], _SEGMENT_TOKENS, 128), ids[-8:])
    stock = load_stock(RandomWeights(config, getattr(torch, placement.compute)), config, placement, "sdpa")
    with torch.inference_mode():
        expected = stock(torch.tensor([ids], device=placement.device)).logits[0, -len(found) :]
    # LLM.int8's result depends on the chunks, and the CPU's 8 bits are compared with unrounded weights.
    return require_close(found, expected, 0.1 if placement.weights == "8" else tolerance_of(placement))


def miniature(config: Any, shape: Shape) -> Any:
    """Narrow the matrices and keep the layers and heads, so the same kernels run in a moment and in little memory."""
    small = deepcopy(config)
    if not getattr(small, "model_type", "").startswith("gemma4"):  # there it differs by layer, and is always given
        small.head_dim = max(layer.head_size for layer in shape.layers)
    small.hidden_size, small.intermediate_size = lcm(128, shape.heads), 256
    small.vocab_size, small.pad_token_id = _MINIATURE_VOCABULARY, None
    if hasattr(small, "vocab_size_per_layer_input"):
        small.vocab_size_per_layer_input = _MINIATURE_VOCABULARY
    return small


def random_engine(config: Any, placement: Placement, paths: FastPaths) -> Engine:
    weights = RandomWeights(config, torch.bfloat16)
    return Engine(weights, config, shape_of(config), placement, paths, never)


def random_ids(config: Any, count: int) -> list[int]:
    return torch.randint(config.vocab_size, (count,), generator=torch.Generator().manual_seed(0)).tolist()


def prefill_segments(engine: Engine, ids: Sequence[int], segment_tokens: int, room: int) -> Cache:
    segments = [ids[start : start + segment_tokens] for start in range(0, len(ids), segment_tokens)]
    cache = engine.new_cache([len(segment) for segment in segments], room)
    for segment in segments:
        engine.feed(cache, segment)
        cache.seal()
    return cache


def _answer(engine: Engine, cache: Cache, ids: Sequence[int]) -> Tensor:
    """Give the logits behind a question of four tokens, and behind each further token alone."""
    return torch.cat([engine.step(cache, step).clone() for step in (ids[:4], *([token] for token in ids[4:]))])
