import json

import pytest

from preread.errors import PrereadError
from preread.models.folder import ModelFolder
from preread.models.shape import read_config

ROPE = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}


def config_of(folder, content):
    (folder / "config.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return read_config(ModelFolder("some/model", folder))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "mamba2"}, "mamba2"),
        ({"model_type": "llama4_text"}, "chunked_attention layers"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "evil.Config"}}, 'architecture is "own"'),
        ({"model_type": "llama", "rope_parameters": ROPE}, "dynamic RoPE"),
        ({"model_type": "llama", "quantization_config": {"quant_method": "awq"}}, "already quantised"),
        ("{", "not valid JSON"),
    ],
)
def test_what_cannot_run_is_refused_by_name(tmp_path, config, cause):
    with pytest.raises(PrereadError, match=f"some/model.*{cause}"):
        config_of(tmp_path, config)


def test_tied_embeddings_may_be_said_at_a_multimodal_configs_root(tmp_path):
    config = config_of(
        tmp_path, {"model_type": "qwen3_5", "tie_word_embeddings": True, "text_config": {"head_dim": 64}}
    )
    assert config.model_type == "qwen3_5_text"
    assert config.tie_word_embeddings is True
