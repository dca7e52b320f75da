import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from preread.engine.engine import FastPaths
from preread.engine.probes import prefill_segments
from tests.tiny import KINDS

IDS = torch.randint(4, 90, (150,), generator=torch.Generator().manual_seed(0)).tolist()


def watching(open_desk, folder, **options):
    engine = open_desk(folder, **options).engine()
    cache, heads = prefill_segments(engine, IDS[:140], 80, 16), engine.shape.full_heads()
    cache.watch([heads[-1], heads[1]])
    return engine, cache


@pytest.mark.parametrize(("family", "kv_bits"), [("llama", 16), ("llama", 8), ("gemma3", 16)])
def test_attention_scores_are_stock_transformers_attention_over_the_documents(open_desk, tiny, family, kv_bits):
    engine, cache = watching(open_desk, tiny(family), kv_bits=kv_bits)
    stock = AutoModelForCausalLM.from_pretrained(tiny(family), dtype=torch.float32, attn_implementation="eager")
    layers = stock.requires_grad_(False)(torch.tensor([IDS]), output_attentions=True).attentions
    expected = torch.stack([layers[layer][0, head, 143:, :140] for layer, head in cache.watched])
    expected = (expected / expected.sum(-1, keepdim=True)).mean(1)
    np.testing.assert_allclose(engine.attention_scores(cache, IDS[140:143], IDS[143:]), expected, rtol=0.03)


@pytest.mark.parametrize("family", KINDS)
def test_attention_scores_leave_no_trace_and_decoding_gives_the_same(open_desk, tiny, family):
    engine, cache = watching(open_desk, tiny(family))
    end, before = cache.mark(), engine.step(cache, IDS[140:])
    cache.rewind(end)
    engine.attention_scores(cache, [], IDS[:9])
    scores = engine.attention_scores(cache, [], IDS[140:])
    assert torch.equal(engine.step(cache, IDS[140:]), before)
    cache.rewind(end)
    engine.paths = FastPaths(graph=True)
    for token in IDS[140:]:
        engine.step(cache, [token])
    np.testing.assert_allclose(cache.attention(range(10)), scores, rtol=0.02)
