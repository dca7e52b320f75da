"""The card's way of splitting keys and merging results runs here, around a stand-in for CUDA's kernel alone."""

import pytest
import torch

from preread.engine import kernels, probes
from preread.engine.cuda import attention
from preread.measure.shapes import named_config
from preread.models.placement import Placement
from preread.models.shape import shape_of

PLACEMENT = Placement("cpu", "16", "bfloat16", 16, 8192, 2048)


@pytest.fixture
def calls(monkeypatch):
    seen = []

    def efficient(query, keys, values, scale, bias, causal=False):
        assert bias is None or (bias.stride(1) % 8 == 0 and bias.dtype == query.dtype)
        seen.append((len(query), len(keys)))
        bias = kernels.causal_bias(len(keys), len(keys), query.device) if causal else bias
        output, total = kernels.by_products(query, keys, values, scale, bias)
        return output.to(query.dtype), total

    monkeypatch.setattr(attention, "_efficient", efficient)
    return seen


@pytest.mark.parametrize("name", ["llama", "gemma-4"])
def test_split_keys_pass_the_probe(calls, name):
    assert probes.check_kernels("efficient", shape_of(named_config("tiny", name)), PLACEMENT) > 0


def test_a_token_over_many_keys_occupies_the_whole_card_without_a_copy(calls):
    keys = torch.randn(32_771, 4, 16)
    parts = attention.EFFICIENT.parts(query := torch.randn(4, 4, 16), keys, keys, 1.0, None)
    assert calls == [(256, 512), (4, 3)]
    torch.testing.assert_close(
        kernels.combined(parts, 4), kernels.by_products(query, keys, keys, 1.0)[0], atol=1e-4, rtol=0
    )


def test_the_probe_notices_scores_that_are_rounded_to_bf16(monkeypatch):
    def rounding(query, keys, values, scale, bias, causal=False):
        scores = (query @ keys.permute(1, 2, 0) * scale).float()
        scores += kernels.causal_bias(len(keys), len(keys), query.device) if causal else 0 if bias is None else bias
        return scores.softmax(-1) @ values.transpose(0, 1).float(), scores.logsumexp(-1)

    monkeypatch.setattr(attention, "_efficient", rounding)
    shape = shape_of(named_config("tiny", "llama"))
    with pytest.raises(probes.Disagreement):
        probes.check_kernels("efficient", shape, PLACEMENT)
    assert probes.check_kernels("plain", shape, PLACEMENT) < 1e-3
