import pytest
from transformers import AutoConfig

from preread.errors import PrereadError
from preread.measure.shapes import named_config
from preread.models.catalogue import catalogue, recommendations
from preread.models.estimate import (
    checkpoint_interval,
    estimate,
    fixed_state_bytes,
    formula,
    kv_bytes_per_token,
    nearest_fit,
    place,
)
from preread.models.hardware import Hardware
from preread.models.placement import Options
from preread.models.shape import shape_of

GIB = 1 << 30


def gpu(*free_gib, bf16=True):
    cards = tuple((f"cuda:{index}", int(free * GIB)) for index, free in enumerate(free_gib))
    return Hardware("cuda", "a card", "", cards, 8, bf16, 1e13)


def shape(model_type, layers, hidden, intermediate, heads, kv_heads, **more):
    sizes = {"num_hidden_layers": layers, "hidden_size": hidden, "intermediate_size": intermediate}
    config = {"num_attention_heads": heads, "num_key_value_heads": kv_heads, "max_position_embeddings": 262_144}
    return shape_of(AutoConfig.for_model(model_type, **sizes, **config, **more))


@pytest.fixture(scope="module")
def llama():
    return shape_of(named_config("full", "llama-8b"))


@pytest.fixture(scope="module")
def shapes():
    named = {entry.id: shape_of(named_config("full", entry.shape)) for entry in catalogue()}
    return named | {"llama-70b": shape("llama", 80, 8192, 28672, 64, 8)}


def test_kib_a_token_of_real_shapes(shapes):
    kib = [16, 32, 32, 72, 12, 144, 128, 192, 40, 22.5, 320]
    assert [kv_bytes_per_token(found, 16) / 1024 for found in shapes.values()] == kib


def test_the_formula_shows_the_models_numbers(llama):
    assert formula(llama, 16, 4096) == "2 × 32 layers × 8 KV heads × 128 head size × 4,096 tokens × 2 bytes = 512 MiB"
    assert kv_bytes_per_token(llama, 4) == 32 * 1024


def test_fixed_state_of_real_shapes(shapes):
    for name, mib in (("google/gemma-4-12B-it", 320), ("Qwen/Qwen3.5-4B", 49.5)):
        assert fixed_state_bytes(shapes[name], place(shapes[name], gpu(24), Options())) == mib * (1 << 20)


def test_the_embeddings_stay_off_the_card_and_nf4_takes_the_head_too(llama):
    def weights(kind):
        return estimate(llama, place(llama, gpu(80), Options(weights=kind)), gpu(80), 0).weights_bytes

    assert weights("16") == 2 * (8_030_261_248 - 128256 * 4096)
    assert weights("nf4") == pytest.approx((128256 * 4096 + 6_979_321_856) * 4.127 / 8, rel=1e-3)


@pytest.mark.parametrize(
    ("hardware", "weights", "compute", "cards"),
    [
        (gpu(24), "16", "bfloat16", 0),
        (gpu(12), "nf4", "bfloat16", 0),
        (gpu(12, bf16=False), "nf4", "float16", 0),
        (gpu(24, 24), "16", "bfloat16", 0),
        (gpu(12, 12), "16", "bfloat16", 2),
        (gpu(6, 6), "nf4", "bfloat16", 2),
    ],
)
def test_automatic_placement(llama, hardware, weights, compute, cards):
    placement = place(llama, hardware, Options())
    assert placement.weights == weights
    assert placement.compute == compute
    assert len(placement.shares) == cards


def cpu(gib):
    return Hardware("cpu", "CPU", "", (("cpu", int(gib * GIB)),), 2, False, 1e11)


def test_the_cpu_takes_4_bits_only_where_8_do_not_fit_and_a_card_takes_nf4_for_them(shapes):
    smol = shapes["HuggingFaceTB/SmolLM3-3B"]
    assert [place(smol, cpu(gib), Options()).weights for gib in (16, 5, 4)] == ["8", "8", "4"]
    assert nearest_fit(smol, cpu(4), Options(weights="8"), 4096) == Options(weights="4")
    assert place(smol, gpu(24), Options(weights="4")) == place(smol, gpu(24), Options(weights="nf4"))


def test_a_model_that_is_recommended_on_the_cpu_has_room_for_a_document(shapes, monkeypatch):
    for helper in ("PREREAD_VERIFIER", "PREREAD_EMBEDDER"):
        monkeypatch.delenv(helper)
    for entry in (entry for entry in catalogue() if entry.cpu_gib):
        hardware, found = cpu(entry.cpu_gib), shapes[entry.id]
        assert estimate(found, place(found, hardware, Options()), hardware, 4096).fits, entry.id


def test_the_reserve_is_a_quarter_of_the_context_up_to_4096(llama):
    assert place(llama, gpu(24), Options(context=8192)).reserve == 2048
    assert place(llama, gpu(24), Options()).reserve == 4096
    with pytest.raises(PrereadError, match="131,072"):
        place(llama, gpu(24), Options(context=200_000))
    with pytest.raises(PrereadError, match="no room for documents"):
        place(llama, gpu(24), Options(context=2048, reserve=2048))


@pytest.mark.parametrize(("free", "weights", "bits"), [(24, "16", 8), (20, "nf4", 16), (12, "nf4", 8), (9, "nf4", 4)])
def test_the_nearest_setting_that_fits(llama, free, weights, bits):
    options = Options(weights="16")
    assert not estimate(llama, place(llama, gpu(free), options), gpu(free), 80_000).fits
    nearest = nearest_fit(llama, gpu(free), options, 80_000)
    assert nearest.weights == weights
    assert nearest.kv_bits == bits
    assert nearest_fit(llama, gpu(4), options, 80_000) is None


@pytest.mark.parametrize(
    ("free", "model"),
    [(3.3, "Qwen3.5-2B"), (5.2, "Qwen3.5-4B"), (4.7, "SmolLM3"), (7.2, "Qwen3.5-9B"), (11, "gemma-4")],
)
def test_recommendations_follow_free_memory_down_to_smollm2(free, model):
    names = [entry.id for entry in recommendations(gpu(free))]
    assert model in names[0]
    assert names[-1].endswith("SmolLM2-135M-Instruct")


def test_a_recommended_model_has_room_for_a_document(shapes):
    entries = [entry for entry in catalogue() if entry.id in shapes and entry.gpu_gib]
    assert len(entries) == 8
    for entry in entries:
        hardware, found = gpu(entry.gpu_gib), shapes[entry.id]
        assert estimate(found, place(found, hardware, Options()), hardware, min(16_000, entry.context // 2)).fits, (
            entry.id
        )


def test_a_threshold_asks_for_no_more_than_65536_tokens_need(shapes):
    for entry in (entry for entry in catalogue() if entry.gpu_gib and shapes[entry.id].has_fixed_state):
        found = shapes[entry.id]
        needed = estimate(found, place(found, gpu(80), Options(weights="nf4")), gpu(80), 65_536).total_bytes / GIB
        assert needed <= entry.gpu_gib <= 1.05 * needed, entry.id


def test_llm_int8_is_never_the_automatic_choice(llama):
    assert {place(llama, gpu(free), Options()).weights for free in range(1, 30)} == {"16", "nf4"}


def test_a_checkpoint_is_written_for_no_less_than_its_own_size_of_segments(shapes):
    for name, tokens in (("google/gemma-4-12B-it", 20_480), ("Qwen/Qwen3.5-4B", 2048)):
        assert checkpoint_interval(shapes[name], place(shapes[name], gpu(24), Options())) == tokens
