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
from tests.tiny import COMMON, FAMILIES, stock_logits, stock_model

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
    assert torch.cosine_similarity(found, expected).min() > 0.99
    with engine.parts.exactly():
        found = logits()
        engine.paths = replace(engine.paths, fused=False)
        torch.testing.assert_close(found, logits(), atol=5e-3, rtol=0)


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


@pytest.mark.parametrize("weights", ["8", "4"])
def test_a_tied_heads_likeliest_tokens_are_scored_at_16_bits(open_desk, tiny, weights):
    model = open_desk(tiny("qwen2"), weights=weights).engine().parts.modules
    hidden = torch.randn(3, 64, generator=torch.Generator().manual_seed(0))
    found, exact = (
        model["lm_head"](hidden),
        hidden @ model["model.embed_tokens"].rows[torch.arange(COMMON["vocab_size"])].float().T,
    )
    torch.testing.assert_close(found.topk(4).values, exact.topk(4).values, atol=1e-5, rtol=0)
    assert (found - exact).abs().max() > 1e-3


@pytest.mark.parametrize("way", ["16", "8", "4", "graph", "stock"])
@pytest.mark.parametrize("family", ["llama", "mistral-sliding", "gemma4", "qwen3.5"])
def test_drafting_gives_the_greedy_answer_in_fewer_steps(open_desk, tiny, monkeypatch, family, way):
    desk, steps, guess = open_desk(tiny(family), weights=way if way.isdigit() else "16"), [], Engine.guess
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


@pytest.mark.parametrize("weights", ["8", "4"])
def test_in_the_compiled_step_guesses_change_no_logit(open_desk, tiny, weights):
    desk = open_desk(tiny(), weights=weights)
    engine, ids = desk.engine(), random_ids(desk.profile.config, 200)
    cache = prefill_segments(engine, ids[:130], 1024, 70)
    engine.feed(cache, ids[130:190])  # the guesses reach into a further block of attention
    end, together = cache.mark(), engine.guess(cache, ids[190:198])
    cache.rewind(end)
    assert torch.equal(together, torch.cat([engine.step(cache, [token]) for token in ids[190:198]]))


def drafter_behind(text, *tokens):
    drafter = Drafter(text)
    for token in tokens:
        drafter.add(token)
    return drafter


def test_a_drafter_follows_the_longest_match_as_far_as_it_is_likely():
    text = [1, 2, 3, 4, 5, 6, 7, 9, 3, 8, 8]
    assert drafter_behind(text).guess(5, 0) == []
    assert drafter_behind(text, 1, 2, 3).guess(5, 0.2) == [4, 5, 6, 7, 9]
    assert drafter_behind(text, 1, 2, 3).guess(1, 0.2) == [4]
    assert drafter_behind(text, 1, 2, 3).guess(5, 0.65) == [4, 5]
    assert drafter_behind(text, 3).guess(5, 0.4) == []


def test_places_that_match_alike_vote():
    assert drafter_behind([1, 2, 5, 1, 2, 6, 1, 2, 6, 1, 3], 1).guess(2, 0.1) == [2, 6]
