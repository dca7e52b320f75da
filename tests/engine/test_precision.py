"""Quantised weights and caches run on the real kernels."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from preread.engine.bnb import avoid_unfit_repacking, import_bitsandbytes
from preread.engine.engine import FastPaths
from preread.engine.loading import spread
from preread.engine.probes import (
    ASKED_TOKENS,
    answer,
    engine_of,
    prefill_segments,
    random_ids,
    require_alike,
)
from preread.engine.stock import load_stock, quantisation
from preread.engine.stores import QuantisedStore
from preread.engine.weights import SavedWeights
from preread.models.estimate import weights_bytes
from preread.models.placement import Placement
from preread.models.shape import Kind, Layer
from tests.desk import finish, profile_of
from tests.pdfs import filler
from tests.tiny import KINDS, assert_greedy, stock_logits, stock_model


@pytest.mark.parametrize("family", KINDS)
def test_nf4_answers_as_stock_transformers_does_in_nf4(open_desk, tiny, family):
    desk = open_desk(tiny(family), weights="nf4")
    desk.add("a.pdf", filler(60))
    prepared = desk.prepare()
    desk.restart()
    answered = desk.ask("Who?")
    assert answered.turn.stats.cached_tokens == prepared.tokens
    config = quantisation(desk.profile.placement)
    stock = AutoModelForCausalLM.from_pretrained(tiny(family), dtype=torch.float32, quantization_config=config)
    assert_greedy(avoid_unfit_repacking(stock).requires_grad_(False), answered)
    assert desk.profile.estimate(0).weights_bytes == pytest.approx(prepared.measured.weights_bytes, rel=0.02)


@pytest.mark.parametrize(("rows", "columns"), [(16, 64), (32, 96)])
def test_nf4_takes_any_size_on_a_processor_with_avx512_bf16(rows, columns):
    bnb, inputs = import_bitsandbytes(), torch.randn(3, columns)
    layer = bnb.nn.LinearNF4(columns, rows, bias=False).to("cpu").eval()
    layer.support_avx512bf16_for_cpu = True
    expected = inputs @ bnb.functional.dequantize_4bit(layer.weight.data, layer.weight.quant_state).T
    torch.testing.assert_close(avoid_unfit_repacking(layer)(inputs), expected, atol=0.02, rtol=0)


def test_nf4_on_a_gpu_is_doubly_quantised_and_computes_in_16_bits():
    config = quantisation(Placement("cuda:0", "nf4", "bfloat16", 16, 8192, 2048))
    assert config.bnb_4bit_quant_type == "nf4"
    assert config.bnb_4bit_use_double_quant
    assert config.bnb_4bit_compute_dtype == torch.bfloat16


def test_8_bit_weights(open_desk, tiny):
    desk = open_desk(tiny(), weights="8")
    desk.add("a.pdf", filler(60))
    measured = desk.prepare().measured
    answered = desk.ask("Who?")
    assert_greedy(stock_model(tiny()), answered, slack=0.1)
    assert desk.profile.estimate(0).weights_bytes == pytest.approx(measured.weights_bytes, rel=0.01)


@pytest.mark.parametrize("family", KINDS)
def test_4_bit_weights_are_smaller_and_answer_from_their_own_saved_cache(open_desk, tiny, family):
    desk = open_desk(tiny(family), weights="8")
    desk.add("a.pdf", filler(60))
    larger = desk.prepare().measured.weights_bytes
    desk.restart(tiny(family), weights="4")
    prepared = desk.prepare()
    assert "differs in its precision. Reading again. That takes about" in desk.notices[0]
    assert prepared.measured.weights_bytes < 0.8 * larger
    assert desk.profile.estimate(0).weights_bytes == pytest.approx(prepared.measured.weights_bytes, rel=0.02)
    for weights in ("4", "8"):
        desk.restart(tiny(family), weights=weights)
        assert desk.ask("Who?").turn.stats.cached_tokens == prepared.tokens


@pytest.mark.parametrize("weights", ["8", "4"])
def test_prepared_whole_numbers_take_the_disk_that_was_estimated(open_desk, tiny, weights):
    desk = open_desk(tiny(), weights=weights)
    desk.add("a.pdf", filler(60))
    desk.prepare()
    files = desk.library.directory.prepared.glob("*/weights-*/*.safetensors")
    saved = sum(tensor.nbytes for file in files for tensor in load_file(file).values())
    assert desk.profile.prepared_bytes == pytest.approx(saved, rel=0.05)


@pytest.mark.parametrize("weights", ["8", "4"])
@pytest.mark.parametrize("family", KINDS)
def test_whole_numbers_give_what_stock_transformers_does_with_the_rounded_weights(open_desk, tiny, family, weights):
    desk, stock = open_desk(tiny(family), weights=weights), stock_model(tiny(family))
    engine, ids = desk.engine(), random_ids(desk.profile.config, 120)
    with engine.parts.exactly():
        for name, linear in stock.named_modules():
            if isinstance(linear, torch.nn.Linear):
                rounded = engine.parts.modules[name](torch.eye(linear.in_features)).T
                assert (rounded - linear.weight).norm() < {"8": 0.007, "4": 0.1}[weights] * linear.weight.norm(), name
                linear.weight.copy_(rounded)
        found = answer(engine, prefill_segments(engine, ids[:-ASKED_TOKENS], 50, 64), ids)
    torch.testing.assert_close(found, stock_logits(stock, ids, ASKED_TOKENS), atol=0.01, rtol=0)


@pytest.mark.parametrize(("bits", "most", "least_likeness"), [(8, 0.55, 0.9999), (4, 0.33, 0.99)])
@pytest.mark.parametrize("family", KINDS)
def test_a_quantised_cache_is_smaller_in_file_and_memory_and_restores_exactly(
    open_desk, tiny, family, bits, most, least_likeness
):
    desk = open_desk(tiny(family))
    desk.add("a.pdf", filler(300))
    desk.add("b.pdf", filler(100, 1))

    def measure():
        resident, _ = finish(desk.preparing())
        fixed = sum(tensor.nbytes for tensor in resident.cache.state().values())
        files = sum(desk.library.segments.path(link.key).stat().st_size for link in resident.chain.links)
        return files, resident.cache.document_bytes() - fixed, fixed, desk.next_logits([20, 30])

    exact = measure()
    desk.restart(tiny(family), kv_bits=bits)
    small = measure()
    assert small[0] <= most * exact[0]
    assert small[1] <= most * exact[1]
    assert small[2] == exact[2]
    assert torch.cosine_similarity(small[3], exact[3]).min() > least_likeness
    assert desk.profile.estimate(desk.tokens()).kv_bytes == pytest.approx(small[1] + small[2], rel=0.005)
    desk.restart()
    assert desk.prepare().prefilled_tokens == 0
    assert torch.equal(measure()[3], small[3])


@pytest.mark.parametrize("bits", [8, 4])
def test_outlying_channels_and_first_tokens_cost_the_rest_nothing(bits):
    lengths = [1024, 70, 3, 600]
    torch.manual_seed(0)
    keys, values = torch.randn(2, sum(lengths), 2, 64).half()
    keys[:, :, 5] *= 300
    keys[0] *= 20
    values[0] *= 20
    store = QuantisedStore(Layer(Kind.FULL, 2, 64), lengths, torch.float16, torch.device("cpu"), bits)
    for segment, block in enumerate(zip(keys.split(lengths), values.split(lengths), strict=True)):
        store.write(segment, *block)
    blocks = list(store.blocks(len(lengths), torch.float32))
    assert max(len(block) for block, _ in blocks) == 512
    found_keys, found_values = (torch.cat(part) for part in zip(*blocks, strict=True))
    assert torch.equal(found_keys[:4], keys[:4].float())
    assert torch.equal(found_values[:4], values[:4].float())
    half_step = 8 / (2**bits - 1) / 2  # a group of normal values spans less than 8
    assert (found_keys - keys)[:, :, 6:].abs().max() < half_step * 1.1
    assert (found_values - values).abs().max() < half_step * 1.1


def test_layers_are_spread_over_cards_by_their_shares():
    assert spread(8, [("cuda:0", 100), ("cuda:1", 300)]) == ["cuda:0"] * 2 + ["cuda:1"] * 6
    assert spread(4, [("cuda:0", 1), ("cuda:1", 300)]) == ["cuda:0"] + ["cuda:1"] * 3


@pytest.mark.parametrize("family", KINDS)
def test_the_cache_passes_through_the_hooks_of_several_cards(open_desk, tiny, family):
    desk = open_desk(tiny(family))
    engine = desk.engine()
    engine.placement = replace(engine.placement, shares=(("cpu", 1), ("cpu", 1)))
    engine.paths = replace(engine.paths, fused=False)
    desk.add("a.pdf", filler(40))
    answered = desk.ask("Who?")
    assert all(hasattr(block, "_hf_hook") for block in engine.stock_step.model.model.layers)
    assert_greedy(stock_model(tiny(family)), answered)


@pytest.mark.parametrize("weights", ["16", "8", "nf4"])
@pytest.mark.parametrize("family", ["qwen2", "gemma4-unified", "qwen3.5"])
def test_a_cards_precisions_are_as_near_to_fp32_as_stock_transformers_is(tiny, family, weights):
    """Under the name "cpu:0" the processor takes every branch of a GPU's but CUDA's own."""
    profile, placement = profile_of(tiny(family)), Placement("cpu:0", weights, "bfloat16", 16, 8192, 2048)
    source, paths = SavedWeights(profile.folder), FastPaths(graph=weights != "8", fused=True)
    engine, ids = engine_of(source, profile.shape, placement, paths), random_ids(profile.config, 90)
    exact, stock = (
        stock_logits(load_stock(source, each).requires_grad_(False), ids, ASKED_TOKENS)
        for each in (replace(placement, weights=weights if weights == "nf4" else "16", compute="float32"), placement)
    )
    found = answer(engine, prefill_segments(engine, ids[:-ASKED_TOKENS], 50, 64), ids)
    assert require_alike(found, exact, placement, 1) < 2 * require_alike(stock, exact, placement, 1)
    assert weights_bytes(profile.shape, placement) == pytest.approx(engine.parts.size, rel=0.05)
