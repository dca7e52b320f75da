"""Each family, with random weights, is compared with stock transformers on text many windows long."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText

from preread.engine.bnb import avoid_unfit_repacking, import_bitsandbytes
from preread.engine.cpu import packing
from preread.engine.engine import FastPaths
from preread.engine.stock import quantisation
from preread.errors import PrereadError
from tests.pdfs import filler
from tests.tiny import (
    FAMILIES,
    KINDS,
    assert_greedy,
    make_lifelike,
    save_model,
    save_tokenizer,
    stock_logits,
    stock_model,
    tiny_config,
)

TOLERANCE = 0.005  # on logits of about 1
PROBE = [20, 30, 40, 50]

RESTARTED = """
import json, pickle, sys
from pathlib import Path
from tests.desk import Desk
found = {}
for family, (folder, model) in json.loads(sys.argv[1]).items():
    desk = Desk(Path(folder), model)
    found[family] = desk.prepare().prefilled_tokens, desk.next_logits([20, 30, 40, 50]).tolist()
Path(sys.argv[2]).write_bytes(pickle.dumps(found))
"""


def difference(desk, stock):
    expected = stock_logits(stock, [*desk.document_ids(), *PROBE], len(PROBE))
    return (desk.next_logits(PROBE) - expected).abs().max()


@pytest.mark.parametrize("family", FAMILIES)
def test_prefill_append_answer_and_reset(open_desk, tiny, family):
    desk, stock = open_desk(tiny(family)), stock_model(tiny(family))
    desk.add("a.pdf", filler(220))
    assert difference(desk, stock) < TOLERANCE
    before = desk.tokens()
    assert before > 1024
    desk.add("b.pdf", filler(30, 1))
    desk.restart()
    assert desk.prepare().prefilled_tokens == desk.tokens() - before
    first = desk.ask("Who built it?", max_tokens=60)
    assert_greedy(stock, first)
    follow_up = desk.ask("And when?", chat=first.chat)
    assert_greedy(stock, follow_up)
    assert desk.ask("Who built it?", max_tokens=60).turn.answer_ids == first.turn.answer_ids
    assert difference(desk, stock) < TOLERANCE


def test_every_family_restores_in_another_process(open_desk, tiny, tmp_path):
    places, expected = {}, {}
    for family in FAMILIES:
        desk = open_desk(tiny(family), tmp_path / family)
        desk.add("a.pdf", filler(220))
        desk.prepare()
        places[family] = str(desk.folder), str(tiny(family))
        expected[family] = stock_logits(stock_model(tiny(family)), [*desk.document_ids(), *PROBE], len(PROBE))
    command = [sys.executable, "-c", RESTARTED, json.dumps(places), tmp_path / "found"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    found = pickle.loads((tmp_path / "found").read_bytes())
    for family, logits in expected.items():
        assert found[family][0] == 0, family
        assert (torch.tensor(found[family][1]) - logits).abs().max() < TOLERANCE, family


@pytest.mark.parametrize("family", [*KINDS, "mistral-sliding"])
@pytest.mark.parametrize(
    "paths", [FastPaths("plain"), FastPaths("compiled", graph=True, fused=True)], ids=["plain", "static"]
)
def test_the_fallback_and_the_step_that_a_graph_captures(open_desk, tiny, family, paths):
    desk = open_desk(tiny(family), context=1024)
    engine = desk.engine()
    engine.paths = paths
    desk.add("a.pdf", filler(40))
    first = desk.ask("Who?", max_tokens=60)
    longer = desk.ask("Why? " * 60, chat=first.chat, max_tokens=40)  # the room grows, so the step is made anew
    for answered in (first, longer):
        assert_greedy(stock_model(tiny(family)), answered)


@pytest.mark.parametrize("weights", ["16", "nf4"])
@pytest.mark.parametrize(
    ("family", "wrapper"), [("gemma3", "gemma3"), ("gemma4-unified", "gemma4_unified"), ("qwen3.5", "qwen3_5")]
)
def test_the_text_part_of_a_multimodal_checkpoint(open_desk, tmp_path, monkeypatch, family, wrapper, weights):
    # With AVX512-BF16 bitsandbytes rounds each product's input to bf16, and no two runs round alike.
    monkeypatch.setattr(import_bitsandbytes().nn.modules, "has_avx512bf16", lambda: False)
    vision = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "depth": 1}
    text = tiny_config(family, initializer_range=0.03, pad_token_id=0)
    config = AutoConfig.for_model(wrapper, text_config=text.to_dict(), vision_config=vision, tie_word_embeddings=False)
    torch.manual_seed(0)
    whole = make_lifelike(AutoModelForImageTextToText.from_config(config)).eval().requires_grad_(False)
    whole.save_pretrained(tmp_path / "model")
    save_tokenizer(tmp_path / "model")
    desk = open_desk(tmp_path / "model", weights=weights)
    desk.add("a.pdf", filler(20))
    if (quantised := quantisation(desk.profile.placement)) is not None:
        whole = AutoModelForImageTextToText.from_pretrained(tmp_path / "model", quantization_config=quantised)
    assert difference(desk, avoid_unfit_repacking(whole).requires_grad_(False)) < TOLERANCE


def test_a_processor_without_fbgemm(open_desk, tiny, monkeypatch):
    monkeypatch.setattr(packing, "has_fbgemm", lambda: False)
    desk = open_desk(tiny("qwen2"))
    desk.add("a.pdf", filler(40))
    assert difference(desk, stock_model(tiny("qwen2"))) < TOLERANCE


@pytest.mark.parametrize("weights", ["16", "nf4"])
def test_missing_or_damaged_weights_are_refused(open_desk, tmp_path, weights):
    folder = save_model(tmp_path / "model")
    tiny_config("llama", num_hidden_layers=3).save_pretrained(folder)
    with pytest.raises(PrereadError, match=r"weights lack model\.layers\.2"):
        open_desk(folder, weights=weights).engine()
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:5000])
    with pytest.raises(PrereadError, match="damaged"):
        open_desk(folder, weights=weights).engine()


def test_a_models_own_code_is_never_run(open_desk, tmp_path):
    folder = save_model(tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for name, auto_map in (
        ("config.json", {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}),
        ("tokenizer_config.json", {"AutoTokenizer": ["own.Tokenizer", "own.Tokenizer"]}),
    ):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | {"auto_map": auto_map}))
    desk = open_desk(folder)
    desk.add("a.pdf", "text")
    assert desk.ask("What?").turn.answer_ids
    assert not (tmp_path / "ran").exists()
