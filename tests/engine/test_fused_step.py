"""Neither a fused step nor drafting may change what the model says."""

from dataclasses import replace
from itertools import islice

import pytest
import torch

from preread.engine import mixers
from preread.engine.cpu import compiled_step
from preread.engine.drafting import Drafter
from preread.engine.engine import Engine, has_compiled_step
from preread.engine.probes import prefill_segments, random_ids
from tests.pdfs import filler
from tests.tiny import FAMILIES, stock_logits, stock_model

COMPILED = ["llama", "mistral", "mistral-sliding", "qwen2", "qwen3", "smollm3"]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fused_step_is_transformers_forward_on_the_same_weights(open_desk, tiny, family):
    desk = open_desk(tiny(family), weights="auto")
    engine, ids = desk.engine(), random_ids(desk.profile.config, 300)
    assert desk.profile.placement.weights == "8"
    assert engine.paths.fused
    assert has_compiled_step(engine.shape, engine.placement) == (family in COMPILED)

    def logits():
        cache = prefill_segments(engine, ids[:290], 200, 16)
        return torch.cat([engine.step(cache, ids[290:299], 9), engine.step(cache, ids[299:])])

    found, expected = logits(), stock_logits(stock_model(tiny(family)), ids, 10)
    engine.paths = replace(engine.paths, fused=False)
    torch.testing.assert_close(found, logits(), atol=5e-3, rtol=0)
    assert torch.cosine_similarity(found, expected).min() > 0.99


@pytest.mark.real_checks
@pytest.mark.parametrize("weights", ["16", "8"])
def test_a_fused_step_that_disagrees_gives_way_with_a_notice(open_desk, tiny, monkeypatch, weights):
    monkeypatch.setattr(compiled_step, "_rotate", lambda *arguments: None)
    monkeypatch.setattr(mixers.Rope, "__call__", lambda rope, cache, heads, rows: heads)
    desk = open_desk(tiny(), weights=weights)
    desk.add("a.pdf", filler(10))
    desk.ask("Who?")
    assert "fused step is not used" in desk.notices[0]
    assert not desk.engine().paths.fused


def test_a_tied_heads_likeliest_tokens_are_scored_at_16_bits(open_desk, tiny):
    model = open_desk(tiny("qwen2"), weights="8").engine().parts.modules
    hidden = torch.randn(3, 64, generator=torch.Generator().manual_seed(0))
    found, exact = model["lm_head"](hidden), hidden @ model["model.embed_tokens"].rows.float().T
    torch.testing.assert_close(found.topk(4).values, exact.topk(4).values, atol=1e-5, rtol=0)
    assert (found - exact).abs().max() > 1e-3


@pytest.mark.parametrize("way", ["16", "8", "graph", "stock"])
@pytest.mark.parametrize("family", ["llama", "mistral-sliding", "gemma4", "qwen3.5"])
def test_drafting_gives_the_greedy_answer_in_fewer_steps(open_desk, tiny, monkeypatch, family, way):
    desk, steps, guess = open_desk(tiny(family), weights="8" if way == "8" else "16"), [], Engine.guess
    engine, ids = desk.engine(), random_ids(desk.profile.config, 200)
    engine.paths = replace(engine.paths, graph=way == "graph", fused=way != "stock")
    cache = prefill_segments(engine, ids[:190], 1024, 70)
    end = cache.mark()
    monkeypatch.setattr(Engine, "guess", lambda *given: steps.append(1) or guess(*given))

    def answer(source):
        cache.rewind(end)
        steps.clear()
        return list(islice(engine.decode(cache, ids[190:], (), source), 60))

    greedy = answer(None)
    half_right = [token if at % 7 else 5 for at, token in enumerate(greedy)]
    for source in (ids, half_right, greedy):
        assert answer(source) == greedy
    if (family, way) == ("qwen3.5", "stock"):
        assert len(steps) == 59
    else:
        assert len(steps) < 30


def test_a_drafter_follows_the_longest_match_and_backs_off():
    drafter = Drafter([1, 2, 3, 4, 5, 6, 7, 9, 3, 8, 8])
    assert drafter.guess(5) == []
    for token in (1, 2, 3):
        drafter.add(token)
    assert drafter.guess(5) == [4, 5, 6]
    assert drafter.guess(1) == [4]
    for _ in range(9):
        drafter.note(hit=False)
    assert drafter.guess(5) == []
