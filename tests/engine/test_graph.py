"""No card is needed to replay a step as a graph does: the same operators, tensors and numbers."""

from dataclasses import replace
from itertools import islice

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from preread.engine import layers, probes
from preread.engine.cuda import graph
from preread.engine.engine import FastPaths
from preread.engine.probes import prefill_segments, random_ids
from tests.desk import profile_of
from tests.pdfs import filler
from tests.tiny import KINDS, assert_greedy, stock_model


class RecordedGraph(TorchDispatchMode):
    def __init__(self, device):
        super().__init__()
        self._calls, self._overwritten, self.replays = [], [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords = keywords or {}
        assert "local_scalar" not in str(operator), "a capture cannot read a value back"
        if operator._schema.is_mutable:
            self._overwritten.append((target := keywords.get("out", arguments[0]), target.clone()))
        self._calls.append((operator, arguments, keywords, result := operator(*arguments, **keywords)))
        return result

    def warm_up(self, run):
        return run()

    def capture(self, run, sibling):
        with self:
            result = run()
        for target, before in reversed(self._overwritten):  # a capture runs nothing
            target.copy_(before)
        return result

    def replay(self):
        self.replays += 1
        for operator, arguments, keywords, recorded in self._calls:
            if not operator.is_view:
                result = operator(*arguments, **keywords)
                for place, value in zip(tree_leaves(recorded), tree_leaves(result), strict=True):
                    if place is not value:
                        place.copy_(value)


@pytest.fixture
def graphs(monkeypatch):
    made = []
    monkeypatch.setattr(graph, "new_graph", lambda device: made.append(RecordedGraph(device)) or made[-1])
    monkeypatch.setattr(graph, "_LEAST_SLOTS", 32)
    return made


@pytest.mark.parametrize("bits", [16, 4])
@pytest.mark.parametrize("family", [*KINDS, "gemma4-unified"])
def test_replays_give_the_eager_answer_and_attention_with_and_without_guesses(open_desk, tiny, graphs, family, bits):
    desk = open_desk(tiny(family), kv_bits=bits)
    engine, ids = desk.engine(), random_ids(desk.profile.config, 32)[2:]  # no answer to these holds a near-tie
    cache = prefill_segments(engine, ids[:20], 1024, 90)
    cache.watch(engine.shape.full_heads()[:2])
    end = cache.mark()

    def answer(source, graph):
        cache.rewind(end)
        engine.paths = replace(engine.paths, graph=graph)
        tokens = list(islice(engine.decode(cache, ids[20:], (), source), 70))  # past the sliding window's end
        return tokens, torch.from_numpy(cache.attention(range(10, 79)))

    expected, attention = answer(None, False)
    for source in (None, [token if at % 5 else 5 for at, token in enumerate(expected)]):
        tokens, found = answer(source, True)
        assert tokens == expected
        torch.testing.assert_close(found, attention, atol=1e-4, rtol=0)
    assert set(cache.static_steps) == {(rows, slots) for rows in (1, 4) for slots in (32, 64, 90)}
    assert sum(each.replays for each in graphs) > 70


def test_memory_that_runs_out_in_a_capture_leaves_the_eager_step_and_a_notice(open_desk, tiny, graphs, monkeypatch):
    def fail(self, run, sibling):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(RecordedGraph, "capture", fail)
    desk = open_desk(tiny("qwen3.5"))
    engine = desk.engine()
    engine.paths = replace(engine.paths, graph=True)
    desk.add("a.pdf", filler(10))
    assert_greedy(stock_model(tiny("qwen3.5")), desk.ask("Who?", max_tokens=20))
    assert not engine.paths.graph
    desk.ask("When?")
    assert "Memory ran short for the CUDA graph" in desk.notices[0]


def test_the_probe_notices_a_number_that_a_capture_froze(tiny, graphs, monkeypatch):
    profile, write = profile_of(tiny()), layers.FullLayer.write
    assert probes.check_graph(profile.config, profile.placement, FastPaths()) < 1e-3

    def frozen(layer, keys, values):
        write(layer, keys, values)
        layer.values[layer._cursor.open : layer._cursor.open + len(values)] = values

    monkeypatch.setattr(layers.FullLayer, "write", frozen)
    with pytest.raises(probes.Disagreement):
        probes.check_graph(profile.config, profile.placement, FastPaths())
