"""A first start prepares and proves a model, and later ones take what it left."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from preread.backends.local.backend import LocalBackend
from preread.backends.local.options import VERDICTS
from preread.backends.local.profile import describe_model
from preread.engine import first_use, weight_files
from preread.engine.engine import Engine, FastPaths
from preread.engine.fused_step import FusedStep
from preread.engine.probes import engine_of
from preread.engine.weights import SavedWeights
from preread.errors import Cancelled, PrereadError
from preread.events import Loading, Notice
from preread.models.hardware import Hardware
from preread.models.placement import Options
from tests.desk import finish, profile_of
from tests.pdfs import filler
from tests.tiny import save_model

PROBE = [20, 30, 40]


def logits(desk):
    return desk.engine().step(desk.engine().new_cache([], 8), PROBE, 3)


def start(desk, model=None, **options):
    """Give the shares that were shown, and the notices."""
    desk.restart(model, **options)
    events = list(desk.backend.load())
    shares = [each.prepared_share for each in events if isinstance(each, Loading) and each.prepared_share is not None]
    return shares, [each.text for each in events if isinstance(each, Notice)]


def prepared(desk):
    return sorted(desk.profile.prepared.path.glob("weights-*/*"))


@pytest.mark.parametrize("weights", ["8", "4", "nf4"])
@pytest.mark.parametrize("family", ["qwen2", "gemma4", "qwen3.5"])
def test_a_later_start_reads_no_source_weight_and_computes_the_same(open_desk, tiny, monkeypatch, family, weights):
    desk = open_desk(tiny(family), weights=weights)
    shares, notices = start(desk)
    assert shares == sorted(shares)
    assert len(shares) == len(prepared(desk)) == 2 + len(desk.profile.shape.layers)
    assert notices == []
    expected = logits(desk)
    monkeypatch.setattr(SavedWeights, "tensor", None)
    assert start(desk) == ([], [])
    assert torch.equal(logits(desk), expected)


@pytest.mark.parametrize("family", ["qwen2", "gemma4"])
def test_at_4_bits_the_embeddings_stay_in_their_file_and_give_the_same(open_desk, tiny, family):
    desk = open_desk(tiny(family), weights="4")
    profile, engine = desk.profile, desk.engine()
    in_ram = engine_of(SavedWeights(profile.folder), profile.shape, profile.placement, engine.paths)
    assert in_ram.parts.size - engine.parts.size == 2 * profile.shape.embedding_parameters
    assert torch.equal(logits(desk), in_ram.step(in_ram.new_cache([], 8), PROBE, 3))
    os.truncate(prepared(desk)[0], 500)
    with pytest.raises(PrereadError, match="have been cut off"):
        logits(desk)


def test_a_later_process_answers_without_transformers(open_desk, tiny):
    desk = open_desk(tiny("qwen3.5"), weights="8")
    desk.add("a.pdf", filler(10))
    expected = desk.ask("Who?").turn.answer
    script = (
        "import sys; from preread.cli.main import main; main(sys.argv[1:]); assert 'transformers' not in sys.modules"
    )
    asking = ["ask", "c", "Who?", "--json", "--max-tokens", "8", "--model", tiny("qwen3.5")]
    found = subprocess.run([sys.executable, "-c", script, *asking], capture_output=True, check=True)
    assert json.loads(found.stdout)["answer"] == expected


def test_a_cancelled_preparation_goes_on_where_it_stopped(open_desk, tiny):
    desk = open_desk(tiny(), weights="8")
    work = desk.backend.load()
    next(event for event in work if event.prepared_share)
    desk.stop.set()
    with pytest.raises(Cancelled):
        finish(work)
    assert not desk.backend.is_loaded
    assert [path.name for path in prepared(desk)] == ["embeddings.safetensors", "head.safetensors"]
    assert len(start(desk)[0]) == 2


def flip(path, other):
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [flip, lambda path, other: path.write_bytes(path.read_bytes()[:999]), lambda path, other: shutil.copy(other, path)],
    ids=["a bit", "cut off", "another layer's"],
)
def test_a_damaged_file_is_made_again_with_a_notice(open_desk, tiny, damage):
    desk = open_desk(tiny(), weights="8")
    expected = logits(desk)
    desk.backend.unload()
    damage(*prepared(desk)[-2:])
    shares, [notice] = start(desk)
    assert len(shares) == 1
    assert "were damaged, and have been made again" in notice
    assert torch.equal(logits(desk), expected)


def test_other_source_weights_replace_what_was_prepared(open_desk, tmp_path):
    desk = open_desk(folder := save_model(tmp_path / "model"), weights="8")
    before, files = logits(desk), prepared(desk)
    save_model(folder, seed=1)
    assert len(start(desk, folder, weights="8")[0]) == len(files) == len(prepared(desk))
    assert not set(files) & set(prepared(desk))
    assert not torch.allclose(logits(desk), before, atol=0.1)


def test_on_a_full_disk_the_model_still_loads_and_says_so(open_desk, tiny, monkeypatch):
    monkeypatch.setattr(weight_files, "shutil", SimpleNamespace(disk_usage=lambda path: SimpleNamespace(free=1 << 20)))
    desk = open_desk(tiny(), weights="8")
    assert "were not saved: only 1 MiB of the disk is free" in start(desk)[1][0]
    assert prepared(desk) == []
    assert logits(desk).isfinite().all()


def test_what_a_crash_left_goes_at_a_later_start(open_desk, tiny):
    desk = open_desk(tiny(), weights="8")
    start(desk)
    old, new = (prepared(desk)[0].with_name(f".{digit * 32}.partial") for digit in "01")
    for path in (old, new):
        path.touch()
    os.utime(old, (0, 0))
    start(desk)
    assert not old.exists()
    assert new.exists()


@pytest.mark.parametrize("family", ["llama", "gemma4", "qwen3.5"])
def test_a_primer_is_prefilled_once_across_starts(open_desk, tiny, monkeypatch, family):
    desk, primer = open_desk(tiny(family)), filler(20)
    expected = desk.backend.weigh(primer, "so", ["a", "b"])
    [saved] = desk.profile.prepared.path.glob("primers-*/*")
    flip(saved, None)
    for is_saved in (False, True):
        start(desk)
        if is_saved:
            monkeypatch.setattr(Engine, "feed", None)
        assert (desk.backend.weigh(primer, "so", ["a", "b"]) == expected).all()


def test_nf4_leaves_the_small_gates_exact(open_desk, tiny):
    modules = open_desk(tiny("qwen3.5"), weights="nf4").engine().parts.modules
    kinds = {name.rpartition(".")[2]: type(module).__name__ for name, module in modules.items()}
    assert [kinds[name] for name in ("in_proj_a", "in_proj_b", "in_proj_z")] == ["Dense", "Dense", "Linear4bit"]


def test_suppressed_tokens_are_never_written(open_desk, tmp_path):
    desk = open_desk(folder := save_model(tmp_path / "model"))
    desk.add("a.pdf", filler(10))
    usual = sorted(set(desk.ask("Who?").turn.answer_ids))
    (folder / "generation_config.json").write_text(json.dumps({"suppress_tokens": [*usual, 10**6]}))
    desk.restart(folder)
    assert not set(desk.ask("Who?", max_tokens=30).turn.answer_ids) & set(usual)
    (folder / "generation_config.json").write_text(json.dumps({"suppress_tokens": "all"}))
    with pytest.raises(PrereadError, match="suppress_tokens"):
        start(desk, folder)


class TestFirstUse:
    pytestmark = pytest.mark.real_checks

    def test_a_fault_that_only_the_real_weights_show_steps_down_once(self, open_desk, tiny, monkeypatch):
        finish_step = FusedStep.finish

        def wrong(step, logits, hidden):  # the miniature is wider
            return finish_step(step, logits.roll(1, 1) if hidden.shape[1] == 64 else logits, hidden)

        monkeypatch.setattr(FusedStep, "finish", wrong)
        desk = open_desk(tiny())
        [notice] = start(desk)[1]
        assert "failed its first check (it differs from transformers by" in notice
        assert "passed without the fused step" in notice
        assert desk.engine().paths == FastPaths("compiled")
        monkeypatch.setattr(first_use, "check", None)
        assert start(desk)[1] == [notice]
        assert desk.engine().paths == FastPaths("compiled")

    def test_a_model_that_is_wrong_on_every_path_is_refused(self, desk, monkeypatch):
        stock_logits = first_use.stock_logits
        monkeypatch.setattr(first_use, "stock_logits", lambda *given: stock_logits(*given).roll(1, 0))
        with pytest.raises(PrereadError, match="gives wrong results on this device"):
            start(desk)
        assert not desk.backend.is_loaded

    def test_lack_of_memory_puts_it_off(self, desk, monkeypatch):
        def fail(*given):
            raise torch.OutOfMemoryError

        with monkeypatch.context() as patch:
            patch.setattr(first_use, "stock_logits", fail)
            assert "the next start makes it" in start(desk)[1][0]
        assert start(desk)[1] == []
        assert [cause for key, cause in desk.library.settings.get(VERDICTS).items() if "first use" in key] == [""]


class TestAutomaticPrecision:
    def describe(self, desk, free_mib, name="a card", **options):
        card = Hardware("cuda:0", name, "", (("cuda:0", free_mib << 20),), 8, True, 1e13)
        return describe_model(Options(**options), desk.profile.folder, card, desk.library)

    def test_it_stays_whatever_is_free_later(self, desk):
        assert self.describe(desk, 100).placement.weights == "nf4"
        self.describe(desk, 8000).keep_auto_weights(desk.library.settings)
        crowded = self.describe(desk, 100)
        assert crowded.placement.weights == "16"
        assert crowded.with_options(replace(crowded.options, kv_bits=8)).placement.weights == "16"
        assert self.describe(desk, 100, weights="nf4").placement.weights == "nf4"
        assert self.describe(desk, 100, "another card").placement.weights == "nf4"

    def test_caches_from_before_any_choice_was_noted_stay_in_use(self, desk):
        backend = LocalBackend(desk.library, self.describe(desk, 100))
        desk.add("a.pdf", "text")
        desk.prepare()
        desk.library.storage.describe_model(desk.backend.fingerprint, backend.profile.description, backend._parts())
        assert self.describe(desk, 8000).placement.weights == "nf4"

    def test_the_cpu_stays_with_the_8_bits_that_made_its_caches(self, open_desk, tiny, free_memory):
        desk = open_desk(tiny(), weights="8")
        free_memory(100 << 20)
        assert profile_of(tiny(), desk.library, weights="auto").placement.weights == "4"
        desk.add("a.pdf", "text")
        desk.prepare()
        assert profile_of(tiny(), desk.library, weights="auto").placement.weights == "8"

    def test_a_card_is_told_by_how_much_a_small_cache_is_slower(self, desk):
        assert self.describe(desk, 8000).small_cache_cost(6000) is None
        assert "with 6,000 tokens, expect an answer to take 3.2 times" in self.describe(
            desk, 8000, kv_bits=4
        ).small_cache_cost(6000)
