import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from preread.backends.local.backend import LocalBackend
from preread.child import Child
from preread.engine import paths, probes
from preread.engine.engine import KERNELS, FastPaths
from preread.errors import PrereadError, never
from preread.models.shape import shape_of
from tests.desk import finish, profile_of
from tests.tiny import FAMILIES, KINDS, assert_greedy, stock_model

pytestmark = pytest.mark.real_checks


def test_a_kernel_that_disagrees_gives_way_with_a_notice(desk, tiny, monkeypatch):
    right = KERNELS["compiled"]
    wrong = replace(right, whole=lambda query, *rest: right.whole(query * 1.1, *rest))
    monkeypatch.setitem(KERNELS, "compiled", wrong)
    desk.add("a.pdf", "text")
    answered = desk.ask("Who?")
    assert "compiled attention kernel is not used" in desk.notices[0]
    assert "differs from the plain path" in desk.notices[0]
    assert_greedy(stock_model(tiny()), answered)


@pytest.fixture
def card(tiny, monkeypatch):
    """No card is needed for the order of things: what the child would run is a stand-in."""
    profile, real_call = profile_of(tiny()), Child.call
    card = SimpleNamespace(asked=[], failures={}, verdicts={})

    def call(child, probe, *arguments):
        card.asked.append(arguments[0] if probe is probes.check_kernels else probe.__name__)
        if (failure := card.failures.get(card.asked[-1])) == "crash":
            real_call(child, os._exit, 9)
        if failure is not None:
            raise failure
        return 0.0

    def choose(name="one card", **changes):
        card.asked.clear()
        placement = replace(profile.placement, **{"device": "cuda:0", "compute": "bfloat16"} | changes)
        return paths.choose_paths(lambda: profile.config, profile.shape, placement, name, card.verdicts, never)

    monkeypatch.setattr(Child, "call", call)
    monkeypatch.setattr(torch.backends.cuda, "is_flash_attention_available", lambda: True)
    card.choose = choose
    return card


def test_on_a_gpu_probes_run_in_a_child_once_and_step_down(card):
    card.failures = {"flash": probes.Disagreement("it differs")}
    chosen, notices = card.choose()
    assert chosen == FastPaths("efficient", graph=True, pinned=True, fused=True)
    assert card.asked == ["flash", "efficient", "check_fused", "check_restore", "check_graph"]
    assert notices == [
        "The flash attention kernel is not used, because its check failed (it differs). A slower way stands in."
    ]
    assert card.choose() == (chosen, notices)
    assert card.asked == []
    card.choose("another card")
    assert len(card.asked) == 5


def test_a_crash_is_remembered_only_when_it_comes_again(card):
    card.failures = {"check_graph": "crash"}
    chosen, [notice] = card.choose()
    assert not chosen.graph
    assert notice.endswith("its check failed (crashed). A slower way stands in. The next start tries again.")
    assert card.choose()[1][0].endswith("A slower way stands in.")
    assert card.asked == ["check_graph"]
    assert not card.choose()[0].graph
    assert card.asked == []


def test_lack_of_memory_is_never_remembered(card):
    card.failures = {"check_graph": PrereadError("OutOfMemoryError: CUDA out of memory. Tried to allocate 2 MiB")}
    for _ in range(3):
        assert "(memory ran out)" in card.choose()[1][0]
    card.failures = {}
    assert card.choose() == (FastPaths("flash", graph=True, pinned=True, fused=True), [])


def test_what_a_card_or_a_precision_merely_lacks_is_no_failure(card, monkeypatch):
    assert card.choose(compute="float16") == (FastPaths("efficient", graph=True, pinned=True, fused=True), [])
    monkeypatch.setattr(torch.backends.cuda, "is_flash_attention_available", lambda: False)
    assert card.choose(weights="8") == (FastPaths("efficient", pinned=True, fused=True), [])
    assert card.asked == ["efficient", "check_fused", "check_restore"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_miniature_keeps_the_layers_and_passes_the_gpus_probes_in_bf16(tiny, family):
    profile = profile_of(tiny(family))
    small = probes.miniature(profile.config, profile.shape)
    assert shape_of(small).layers == profile.shape.layers
    placement = replace(profile.placement, weights="nf4", compute="bfloat16")
    for probe in (probes.check_fused, probes.check_graph):
        assert probe(small, placement, FastPaths()) < probes.tolerance_of(placement) / 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("weights", ["16", "nf4"])
@pytest.mark.parametrize("family", KINDS)
def test_on_a_real_gpu(tiny, family, weights):
    from preread.models.estimate import place
    from preread.models.hardware import detect_hardware

    profile, hardware = profile_of(tiny(family), weights=weights), detect_hardware("cuda:0")
    placement = place(profile.shape, hardware, profile.options)
    chosen, notices = paths.choose_paths(lambda: profile.config, profile.shape, placement, hardware.name, {}, never)
    assert chosen.kernel != "plain", notices
    assert chosen.graph, notices
    assert chosen.pinned, notices
    assert chosen.fused, notices
    for probe in (probes.check_stock, probes.check_fused, probes.check_restore, probes.check_graph):
        assert probe(profile.config, placement, chosen) <= probes.tolerance_of(placement)


def test_an_apple_gpu_is_used_only_where_it_agrees_with_stock_transformers(desk, monkeypatch):
    profile = replace(desk.profile, placement=replace(desk.profile.placement, device="mps", compute="float16"))
    monkeypatch.setattr(Child, "call", lambda child, probe, *arguments: 0.0)
    chosen = paths.choose_paths(lambda: profile.config, profile.shape, profile.placement, "Apple GPU", {}, never)
    assert chosen == (FastPaths("plain", fused=True), [])
    monkeypatch.setattr(Child, "call", lambda *given: probes.require_close(torch.ones(1), -torch.ones(1), 0.1))
    with pytest.raises(paths.UnfitDevice, match="From the next start the CPU is used"):
        finish(LocalBackend(desk.library, profile).load())
    assert desk.library.settings.get("options")["device"] == "cpu"
