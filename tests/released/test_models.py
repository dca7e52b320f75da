"""`preread models`, `preread estimate` and the model options are those of release 0.1.0."""

import io
import json
from pathlib import Path

import pytest

from tests.released import keys
from tests.released.record import FOLDER, broken_keys
from tests.stand_in_hub import TOKEN


def estimate(preread, *flags):
    return preread("estimate", "--tokens", 1000, *flags, "--json").json


def test_estimate_counts_the_tokens_of_files(preread):
    found = preread("estimate", "documents/keys.md", "absent.txt", "--json", status=1).json
    assert broken_keys(keys.ESTIMATE, found) == []
    assert found["tokens"] == 190
    assert found["kv_bytes"] == 190 * found["kv_bytes_per_token"]
    assert found["total_bytes"] == found["weights_bytes"] + found["kv_bytes"] + found["working_bytes"]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("device", "cpu"),
        *(("weights", weights) for weights in ("16", "8", "nf4")),
        *(("kv-bits", bits) for bits in (16, 8, 4)),
        ("context", 1500),
        ("reserve", 700),
    ],
)
def test_a_model_option_takes_effect(preread, option, value):
    assert estimate(preread, f"--{option}", value)[option.replace("-", "_")] == value


def test_auto_is_the_default_of_the_device_and_the_weights(preread):
    named, default = estimate(preread, "--device", "auto", "--weights", "auto"), estimate(preread)
    assert named["device"] == default["device"]
    assert named["weights"] == default["weights"]


@pytest.mark.parametrize("command", ["add", "ask", "estimate", "models", "doctor", "bench", "eval"])
def test_every_command_that_uses_a_model_takes_its_options(preread, command):
    options = "--model m --weights nf4 --kv-bits 8 --context 600 --reserve 100 --ignore-estimate".split()  # noqa: SIM905
    devices = [word for device in ("auto", "cpu", "cuda", "cuda:1", "mps") for word in ("--device", device)]
    shown = preread(command, *options, *devices, "--help").out
    assert [word for word in [*options, "--device"] if word.startswith("--") and word not in shown] == []


def test_the_model_option_comes_before_the_environment(preread, tmp_path):
    assert estimate(preread)["model"] == str(tmp_path / "llama")
    assert estimate(preread, "--model", "sliding")["model"] == str(tmp_path / "sliding")


def test_ignore_estimate_keeps_one_volume_where_memory_would_not_hold_it(preread):
    sizes = {"num_hidden_layers": 64, "num_attention_heads": 64, "head_dim": 256, "max_position_embeddings": 1 << 21}
    Path("huge").mkdir()
    Path("huge/config.json").write_text(json.dumps({"model_type": "llama", **sizes}))
    command = "estimate", "--tokens", 2_000_000, "--model", "huge", "--json"  # the cache would take 8 TB
    cautious = preread(*command).json
    assert cautious["fits"] is False
    assert cautious["volumes"]["count"] > 1
    assert preread(*command, "--ignore-estimate").json["volumes"]["count"] == 1


def test_a_model_is_downloaded_chosen_with_its_options_and_deleted(preread, hub, monkeypatch):
    def is_downloaded():
        return {row["id"]: row["downloaded"] for row in preread("models", "--json").json["models"]}["some/model"]

    monkeypatch.delenv("PREREAD_MODEL")
    hub.models["some/model"] = FOLDER / "llama"
    assert broken_keys(keys.FETCHED_MODEL, preread("models", "download", "some/model", "--json").json) == []
    assert is_downloaded()
    assert preread("models", "--json").json["in_use"] is None

    assert broken_keys(keys.FETCHED_MODEL, preread("models", "use", "some/model", "--kv-bits", 8, "--json").json) == []
    listed = preread("models", "list", "--json").json
    assert broken_keys(keys.MODELS, listed) == []
    assert listed["in_use"] == "some/model"
    assert estimate(preread)["kv_bits"] == 8

    assert broken_keys(keys.DELETED_MODEL, preread("models", "delete", "some/model", "--json").json) == []
    assert not is_downloaded()


def test_with_no_model_chosen_the_first_recommended_one_that_the_hub_serves_is_taken(preread, hub, monkeypatch):
    monkeypatch.delenv("PREREAD_MODEL")
    hub.models["HuggingFaceTB/SmolLM2-135M-Instruct"] = FOLDER / "llama"
    assert estimate(preread)["model"] == "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_token_from_standard_input_opens_a_gated_model(preread, hub, monkeypatch):
    hub.models["some/model"] = FOLDER / "llama"
    hub.gated.add("some/model")
    preread("models", "download", "some/model", status=1)
    monkeypatch.setattr("sys.stdin", io.StringIO(TOKEN + "\n"))
    assert preread("models", "token", "--json").json["saved"] is True
    preread("models", "download", "some/model")
