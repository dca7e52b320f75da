import os
from dataclasses import replace

import pytest
import torch

from preread.backends.local.backend import LocalBackend
from preread.child import Child
from preread.engine import layers, paths, probes
from preread.engine.engine import KERNELS, FastPaths
from preread.errors import never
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


def test_on_a_gpu_probes_run_in_a_child_once_and_step_down(tiny, monkeypatch):
    """No card is needed for the order of things: the child is real, and what it runs is a stand-in."""
    profile, asked, real_call = profile_of(tiny()), [], Child.call

    def call(child, probe, *arguments):
        asked.append(arguments[0] if probe is probes.check_kernels else probe.__name__)
        fails = {"flash": (int, "x"), "check_graph": (os._exit, 9)}
        return real_call(child, *fails.get(asked[-1], (float,)))

    def choose(card):
        on_card = replace(profile.placement, device="cuda:0", compute="bfloat16")
        return paths.choose_paths(profile.config, profile.shape, on_card, card, verdicts, never)

    monkeypatch.setattr(Child, "call", call)
    verdicts = {}
    chosen, notices = choose("one card")
    assert chosen == FastPaths("efficient", graph=False, pinned=True)
    assert asked == ["flash", "efficient", "check_restore", "check_graph"]
    assert "flash attention kernel is not used" in notices[0]
    assert "CUDA graph is not used, because its check failed (crashed)" in notices[1]
    assert choose("one card") == (chosen, notices)
    assert len(asked) == 4
    choose("another card")
    assert len(asked) == 8


def test_the_graph_probe_notices_a_step_that_is_stuck_at_one_position(tiny, monkeypatch):
    profile, write = profile_of(tiny()), layers.FullLayer.write

    def stuck(layer, keys, values):
        if layer._cursor.position is not None:
            layer._cursor.position.fill_(layer._cursor.sealed)
        write(layer, keys, values)

    monkeypatch.setattr(layers.FullLayer, "write", stuck)
    with pytest.raises(probes.Disagreement):
        probes.check_graph(profile.config, profile.placement, FastPaths())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_miniature_keeps_the_layers_and_passes_the_gpus_probes_in_bf16(tiny, family):
    profile = profile_of(tiny(family))
    small = probes.miniature(profile.config, profile.shape)
    assert shape_of(small).layers == profile.shape.layers
    placement = replace(profile.placement, weights="nf4", compute="bfloat16")
    assert probes.check_graph(small, placement, FastPaths()) < probes.tolerance_of(placement) / 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("weights", ["16", "nf4"])
@pytest.mark.parametrize("family", KINDS)
def test_on_a_real_gpu(tiny, family, weights):
    from preread.models.estimate import place
    from preread.models.hardware import detect_hardware

    profile, hardware = profile_of(tiny(family), weights=weights), detect_hardware("cuda:0")
    placement = place(profile.shape, hardware, profile.options)
    chosen, notices = paths.choose_paths(profile.config, profile.shape, placement, hardware.name, {}, never)
    assert chosen.kernel != "plain", notices
    assert chosen.graph, notices
    assert chosen.pinned, notices
    for probe in (probes.check_stock, probes.check_restore, probes.check_graph):
        assert probe(profile.config, placement, chosen) <= probes.tolerance_of(placement)


def test_an_apple_gpu_is_used_only_where_it_agrees_with_stock_transformers(desk, monkeypatch):
    profile = replace(desk.profile, placement=replace(desk.profile.placement, device="mps", compute="float16"))
    monkeypatch.setattr(Child, "call", lambda child, probe, *arguments: 0.0)
    chosen = paths.choose_paths(profile.config, profile.shape, profile.placement, "Apple GPU", {}, never)
    assert chosen == (FastPaths("plain"), [])
    monkeypatch.setattr(Child, "call", lambda *given: probes.require_close(torch.ones(1), -torch.ones(1), 0.1))
    with pytest.raises(paths.UnfitDevice, match="From the next start the CPU is used"):
        finish(LocalBackend(desk.library, profile).load())
    assert desk.library.settings.get("options")["device"] == "cpu"
