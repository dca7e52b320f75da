"""Each catalogue shape is counted on `meta`, with nf4 weights. These are counts, not times."""

import json
from pathlib import Path

import pytest
import torch

from preread.measure.budgets import LENGTHS, CountedModel
from preread.measure.counting import Counter
from preread.measure.shapes import named_config
from preread.models.catalogue import catalogue
from preread.models.estimate import CUDA_RUNTIME_BYTES, estimate, small_cache_slowdown, temporary_bytes
from preread.models.folder import ModelFolder
from preread.models.hardware import Hardware
from preread.models.shape import read_config, shape_of

CARD = Hardware("cuda:0", "a card", "", (("cuda:0", 80 << 30),), 8, True, 1e13)
# Of a step through transformers' forward with flash attention, by the same counter. A step may take half.
UNFUSED_OPERATIONS = {
    "gemma-4-12b": 5145,
    "qwen3.5-9b": 2866,
    "qwen3.5-4b": 2866,
    "smollm3-3b": 2189,
    "qwen3.5-2b": 2120,
    "qwen3-4b": 2855,
    "llama-8b": 2035,
    "smollm2-1.7b": 1547,
    "smollm2-360m": 2035,
    "smollm2-135m": 1913,
}


def assert_estimate_holds(model, cache, tokens):
    """What no count sees is left out on both sides: the CUDA context, and a primer's cache."""
    placement, peak = model.engine.placement, model.prefill_peak(cache)
    found = estimate(model.shape, placement, CARD, tokens)
    held = model.engine.parts.size + cache.size() + peak
    assert found.total_bytes - CUDA_RUNTIME_BYTES == pytest.approx(held, rel=0.1)
    assert found.weights_bytes == pytest.approx(model.engine.parts.size, rel=0.005)
    assert found.kv_bytes == pytest.approx(cache.document_bytes(), rel=0.005)
    return peak


@pytest.mark.parametrize("name", [entry.shape for entry in catalogue()])
def test_a_step_and_a_chunk_keep_their_budgets(name):
    model = CountedModel(name)
    for tokens, kernel in zip(LENGTHS, ("efficient", "flash", "efficient"), strict=True):
        step = model.step(cache := model.cache(tokens, kernel))
        assert step.operations <= UNFUSED_OPERATIONS[name] / 2
        assert step.least_bytes <= step.moved_bytes <= 1.3 * step.least_bytes
        peak = assert_estimate_holds(model, cache, tokens)
        assert temporary_bytes(model.shape, model.placement) == pytest.approx(peak, rel=0.1)


@pytest.mark.parametrize("name", ["gemma-4-12b", "qwen3.5-4b"])
def test_guesses_cost_little_more_and_a_small_cache_what_the_panel_says(name):
    model, tokens = CountedModel(name), LENGTHS[-1]
    exact = model.step(cache := model.cache(tokens, "flash"))
    assert model.step(cache, 4).moved_bytes <= 1.1 * exact.moved_bytes
    for bits in (8, 4):
        slowdown = model.step(cache := model.cache(tokens, "flash", bits)).moved_bytes / exact.moved_bytes
        assert small_cache_slowdown(model.shape, model.engine.placement, tokens) == pytest.approx(slowdown, rel=0.1)
        assert_estimate_holds(model, cache, tokens)


def test_the_counter_counts_kernels_bytes_and_the_peak_and_a_wait_raises():
    rows, column = torch.empty(100, 10, device="meta"), torch.empty(100, 1, device="meta")
    with torch.inference_mode(), Counter() as counter:
        total = (rows.T.T * column.expand(100, 10)).add_(1).sum()
        with pytest.raises(RuntimeError, match="meta"):
            total.item()
    assert counter.operations == 3
    assert counter.moved_bytes == 4 * ((1000 + 100 + 1000) + 2000 + 1001)
    assert counter.peak_bytes == 4 * 1001


@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: entry.shape)
def test_a_named_shape_is_that_of_the_published_config(entry, tmp_path):
    published = Path(__file__).parents[3] / "shared" / "data" / "configs" / f"{entry.id.partition('/')[2]}.json"
    if not published.is_file():
        pytest.skip("its config is not in ../shared/data")
    (tmp_path / "config.json").write_text(json.dumps(json.loads(published.read_text())))
    real, named = shape_of(read_config(ModelFolder(entry.id, tmp_path))), shape_of(named_config("full", entry.shape))
    for fact in ("layers", "linear_parameters", "other_parameters", "tied_head"):
        assert getattr(named, fact) == getattr(real, fact)
