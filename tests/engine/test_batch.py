"""Answers that share their steps are those that would be written one by one."""

from dataclasses import replace
from itertools import islice

import pytest
import torch

from preread.engine.engine import KERNELS, Engine
from preread.engine.probes import prefill_segments, random_ids
from preread.errors import Cancelled
from tests.tiny import FAMILIES

LENGTHS = (70, 1, 9)  # of the prompts: one passes a block of attention and the sliding window


def forks_of(desk):
    engine, ids = desk.engine(), random_ids(desk.profile.config, 300)
    cache = prefill_segments(engine, ids[:150], 100, 8)
    forks = [cache.fork(cache.mark()) for _ in LENGTHS]
    for fork in forks:
        engine.make_room(fork, 128)
    return engine, ids, forks, [ids[150 + at : 150 + at + length] for at, length in enumerate(LENGTHS)]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        *((family, {}) for family in FAMILIES),
        ("smollm3", {"weights": "4"}),
        ("qwen3.5", {"weights": "8"}),
        ("llama", {"kv_bits": 8}),
    ],
)
def test_a_step_together_gives_each_its_own_logits_and_state(open_desk, tiny, family, options):
    desk, runs = open_desk(tiny(family), **options), []
    for is_together in (False, True):
        engine, ids, forks, prompts = forks_of(desk)
        for fork, prompt in zip(forks, prompts, strict=True):
            engine.feed(fork, prompt)
        runs.append([])
        for fed, kept in (([ids[:4], ids[4:5], ids[5:8]], (2, 1, 3)), ([ids[8:9], ids[9:11], ids[11:12]], (1, 1, 1))):
            with engine.parts.exactly():
                runs[-1] += [engine.guess_together(forks, fed)] if is_together else map(engine.guess, forks, fed)
            for fork, count in zip(forks, kept, strict=True):
                fork.advance(count)
    torch.testing.assert_close(torch.cat(runs[1]), torch.cat(runs[0]), atol=5e-3, rtol=0)


def test_the_segments_are_shared_and_read_once_in_a_step(desk, monkeypatch):
    right, sealed = KERNELS["compiled"], []
    desk.engine()
    counting = replace(
        right, whole=lambda query, block, *rest: sealed.append(block[0]) or right.whole(query, block, *rest)
    )
    monkeypatch.setitem(KERNELS, "compiled", counting)
    engine, _, forks, _ = forks_of(desk)
    sealed.clear()
    engine.guess_together(forks, [[5], [6, 7], [8]])
    assert [len(keys) for keys in sealed] == [150, 150]
    assert {fork.segment(0)["0.keys"].data_ptr() for fork in forks} == {sealed[0].data_ptr()}


@pytest.mark.parametrize("family", ["llama", "gemma4", "qwen3.5"])
def test_one_answers_steps_carry_the_others_on(open_desk, tiny, monkeypatch, family):
    desk, steps, together = open_desk(tiny(family)), [], Engine.guess_together
    monkeypatch.setattr(Engine, "guess_together", lambda *given: steps.append(len(given[1])) or together(*given))

    def answers():
        engine, ids, forks, prompts = forks_of(desk)
        cases = zip(forks, prompts, (30, 20, 25), strict=True)
        return [engine.decode(fork, prompt, (), ids[:150], limit) for fork, prompt, limit in cases]

    expected = list(map(list, answers()))
    assert list(map(len, expected)) == [30, 20, 25]
    alone, begun = len(steps), answers()
    firsts = list(map(next, begun))
    assert [[first, *rest] for first, rest in zip(firsts, begun, strict=True)] == expected
    assert max(steps) == 3
    assert len(steps) - alone < 30


def test_a_rewound_cache_leaves_the_batch_and_a_failed_step_ends_all_in_it(desk):
    engine, _, forks, prompts = forks_of(desk)
    end = forks[2].mark()
    first, second, third = (engine.decode(fork, prompt, ()) for fork, prompt in zip(forks, prompts, strict=True))
    for answer in (first, second, third):
        next(answer)
    forks[2].rewind(end)
    assert len(list(islice(first, 3))) == 3
    assert forks[2].cursor.open == 0
    desk.stop.set()
    with pytest.raises(Cancelled):
        next(first)
    desk.stop.clear()
    assert len(list(islice(second, 3))) == 3
    with pytest.raises(Cancelled):
        next(second)
