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

from preread.child import run_out
from preread.engine.bnb import import_bitsandbytes
from preread.engine.cache import Cache
from preread.engine.engine import KERNELS, Engine, FastPaths
from preread.engine.files import Label, load_tensors, save_tensors
from preread.engine.kernels import Kernels, Mask, by_products, causal_bias, causal_spans, combined
from preread.engine.loading import load_parts
from preread.engine.memory import OutOfMemory
from preread.engine.stock import load_stock
from preread.engine.weights import RandomWeights, Weights
from preread.errors import PrereadError, never
from preread.models.placement import Placement
from preread.models.shape import Shape, shape_of

ASKED_TOKENS = 18  # that `answer` feeds
_SEGMENT_TOKENS, _DOCUMENT_TOKENS = 70, 110
_MINIATURE_VOCABULARY = 1024
_COMPARED_TOKENS = 8
_SHARPNESS = 12  # of the scores, which then reach 40 as a real model's do: only so does their rounding show


class Disagreement(PrereadError):
    """A fast path ran, and gave another result than the plain one."""


def require_close(found: Tensor, expected: Tensor, tolerance: float) -> float:
    """Give the largest difference, as a share of the largest expected value."""
    error = float((found.float() - expected.float()).abs().max() / expected.float().abs().max())
    if not error <= tolerance:  # a NaN fails too
        raise Disagreement(f"it differs from the plain path by {error:.1e}, where {tolerance:.0e} is allowed")
    return error


def likeliest(found: Tensor, expected: Tensor) -> tuple[Tensor, Tensor]:
    """Give both logits of the tokens that are expected most. An nf4 output head is exact for those alone."""
    best, tokens = expected.topk(min(_COMPARED_TOKENS, expected.shape[1]))
    return found.gather(1, tokens), best


def require_alike(found: Tensor, expected: Tensor, placement: Placement, tolerance: float | None = None) -> float:
    """Compare all logits that the output head gives exactly."""
    compared = likeliest(found, expected) if placement.weights == "nf4" else (found, expected)
    return require_close(*compared, tolerance or tolerance_of(placement))


def tolerance_of(placement: Placement) -> float:
    """Give what rounding explains. Where the arithmetic is fp32, the cache is still fp16."""
    is_rounded = placement.on_cpu and placement.uses_bitsandbytes  # with AVX512-BF16 its products take bf16
    return {"float32": 5e-3, "float16": 1e-2, "bfloat16": 5e-2}["bfloat16" if is_rounded else placement.compute]


def check_kernels(name: str, shape: Shape, placement: Placement) -> float:
    """Check on random tensors of this model's head sizes, which also compiles whatever needs compiling."""
    kernels, generator, errors = KERNELS[name], torch.Generator().manual_seed(0), [0.0]

    def random(*size: int, dtype: str) -> Tensor:
        return torch.randn(size, generator=generator).to(placement.device, getattr(torch, dtype))

    # Only the output is rounded. Scores in bf16 would be out by several times as much.
    tolerance = {"float32": 1e-3, "float16": 4e-3, "bfloat16": 1.5e-2}[placement.compute]
    for heads, size in {(layer.kv_heads, layer.head_size) for layer in shape.layers if layer.kv_heads}:
        group, scale = shape.heads // heads, _SHARPNESS * size**-0.5
        for rows, tokens in ((150, 1301), (75, 75)):
            query = random(heads, rows, size, dtype=placement.compute)
            keys, values = random(2, tokens, heads, size, dtype=placement.cache_dtype)
            bias = causal_bias(rows, tokens, query.device) if rows == tokens else None
            found, expected = (
                kernels.chunk(query, keys, values, scale, rows == tokens),
                by_products(query, keys, values, scale, bias),
            )
            errors += [require_close(*pair, tolerance) for pair in zip(found, expected, strict=True)]
        for rows, tokens, seen in ((1, 1301, 0), (1, 1024, 1), (4, 1024, 300), (3, 37, 35)):
            query = random(heads, group * rows, size, dtype=placement.compute)
            keys, values = random(2, tokens, heads, size, dtype=placement.cache_dtype)
            hidden = (torch.arange(tokens) >= seen + torch.arange(rows)[:, None]).to(query.device)
            bias = torch.where(hidden, -torch.inf, 0).repeat(group, 1) if seen else None
            output = combined(kernels.parts(query, keys, values, scale, Mask(hidden) if seen else None), heads)
            errors.append(require_close(output, by_products(query, keys, values, scale, bias)[0], tolerance))
        for rows in (1, 2, 8, 70) if kernels.whole else ():
            query = random(shape.heads, rows, size, dtype=placement.compute)
            keys, values = random(2, 301, heads, size, dtype=placement.cache_dtype)
            errors.append(check_whole(kernels, query, keys, values, 150, tolerance))
    return max(errors)


def check_whole(kernels: Kernels, query: Tensor, keys: Tensor, values: Tensor, sealed: int, tolerance: float) -> float:
    assert kernels.whole is not None
    heads, rows, size = query.shape
    repeated = [part.repeat_interleave(heads // part.shape[1], 1) for part in (keys, values)]
    expected, _ = by_products(query, repeated[0], repeated[1], size**-0.5, causal_bias(rows, len(keys), query.device))
    blocks = (keys[:sealed], values[:sealed]), (keys[sealed:], values[sealed:])
    found = kernels.whole(query, *blocks, size**-0.5, causal_spans(rows, len(keys) - sealed))
    return require_close(found, expected, tolerance)


def check_fused(config: Any, placement: Placement, paths: FastPaths) -> float:
    """Check the fused step against transformers' forward on the same weights.

    It computes in fp32: the two round at other places, and in bf16 that alone can come to 5%.
    """
    placement = replace(placement, kv_bits=16)
    if placement.uses_bitsandbytes or not placement.on_cpu:
        placement, paths = replace(placement, weights="16", compute="float32"), FastPaths()
    engine, ids = random_engine(config, placement, paths), random_ids(config, _DOCUMENT_TOKENS + ASKED_TOKENS)
    runs = []
    for fused in (False, True):
        engine.paths = replace(paths, fused=fused, graph=False)
        with engine.parts.exactly():
            runs.append(answer(engine, prefill_segments(engine, ids[:_DOCUMENT_TOKENS], _SEGMENT_TOKENS, 128), ids))
    return require_alike(runs[1], runs[0], placement)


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
    """Check the static steps twice over the same cache, as for two questions."""
    engine, ids = random_engine(config, placement, paths), random_ids(config, _DOCUMENT_TOKENS + ASKED_TOKENS)
    cache = prefill_segments(engine, ids[:_DOCUMENT_TOKENS], _SEGMENT_TOKENS, 128)
    end, runs = cache.mark(), []
    for graph in (False, True, True):
        engine.paths = replace(paths, graph=graph, fused=True)
        runs.append(answer(engine, cache, ids))
        cache.rewind(end)
    if not engine.paths.graph:
        raise OutOfMemory("memory ran out")
    return max(require_alike(run, runs[0], placement) for run in runs[1:])


def check_restore(config: Any, placement: Placement, paths: FastPaths) -> float:
    engine, ids = random_engine(config, placement, paths), random_ids(config, _DOCUMENT_TOKENS + ASKED_TOKENS)
    first = prefill_segments(engine, ids[:_DOCUMENT_TOKENS], _SEGMENT_TOKENS, 128)
    found, expected = (answer(engine, cache, ids) for cache in (restored(engine, first), first))
    return require_alike(found, expected, placement)


def restored(engine: Engine, saved: Cache) -> Cache:
    """Give a new cache with the same segments, by way of files."""
    cache, segments = engine.new_cache(saved.segment_lengths, saved.room), range(len(saved.segment_lengths))
    with TemporaryDirectory() as folder:
        parts = [[*map(each.segment, segments), each.state()] for each in (saved, cache)]
        for number, (written, read) in enumerate(zip(*parts, strict=True)):
            path, label = Path(folder, str(number)), Label("probe", str(number))
            save_tensors(path, label, written)
            load_tensors(path, label, read, engine.paths.pinned)
            if not all(torch.equal(written[name], read[name]) for name in written):
                raise Disagreement("the restored cache is not the saved one")
    cache.seek(len(segments))
    return cache


def check_stock(config: Any, placement: Placement, paths: FastPaths) -> float:
    """Check segments, a question and single steps on a 16-bit cache against one pass of stock transformers."""
    placement = replace(placement, kv_bits=16)
    engine, ids = random_engine(config, placement, paths), random_ids(config, 3 * _DOCUMENT_TOKENS + ASKED_TOKENS)
    found = answer(engine, prefill_segments(engine, ids[:-ASKED_TOKENS], _SEGMENT_TOKENS, 128), ids)
    stock = load_stock(RandomWeights(config, getattr(torch, placement.compute)), placement)
    with torch.no_grad():
        expected = stock(torch.tensor([ids], device=placement.device)).logits[0, -len(found) :]
    # LLM.int8's result depends on the chunks, and the CPU's 8 bits are compared with unrounded weights.
    return require_alike(found, expected, placement, 0.1 if placement.weights == "8" else None)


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


def engine_of(weights: Weights, shape: Shape, placement: Placement, paths: FastPaths) -> Engine:
    """Load the weights, and keep nothing on disk."""
    return Engine(run_out(load_parts(weights, shape, placement, None, never)), shape, placement, paths, never)


def random_engine(config: Any, placement: Placement, paths: FastPaths) -> Engine:
    return engine_of(RandomWeights(config, torch.bfloat16), shape_of(config), placement, paths)


def random_ids(config: Any, count: int) -> list[int]:
    return torch.randint(config.vocab_size, (count,), generator=torch.Generator().manual_seed(0)).tolist()


def prefill_segments(engine: Engine, ids: Sequence[int], segment_tokens: int, room: int) -> Cache:
    segments = [ids[start : start + segment_tokens] for start in range(0, len(ids), segment_tokens)]
    cache = engine.new_cache([len(segment) for segment in segments], room)
    for segment in segments:
        engine.feed(cache, segment)
        cache.seal()
    return cache


def answer(engine: Engine, cache: Cache, ids: Sequence[int]) -> Tensor:
    """Feed the last ASKED_TOKENS as a question, single tokens and guesses, and give the logits behind each."""
    ids = ids[-ASKED_TOKENS:]
    logits = [engine.step(cache, ids[:9], 9), *(engine.step(cache, [token]) for token in ids[9:12])]
    for at, right, wrong in ((12, 2, 2), (14, 1, 1), (15, 2, 0), (17, 1, 0)):
        if engine.can_guess:
            logits.append(engine.guess(cache, [*ids[at : at + right], *ids[:wrong]])[:right])
            cache.advance(right)
        else:
            logits.append(engine.step(cache, ids[at : at + right], right))
    return torch.cat(logits)
