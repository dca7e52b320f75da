import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from preread.engine.cpu import attention, integer_product
from preread.engine.engine import KERNELS, FastPaths
from preread.engine.files import Label, save_tensors
from preread.engine.probes import check_whole, prefill_segments, random_ids
from preread.errors import PrereadError
from tests.tiny import KINDS


class Watch(TorchDispatchMode):
    """It notes each operator, and the largest tensor that any of them allocates."""

    def __init__(self):
        super().__init__()
        self.largest, self.calls = 0, []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **(keywords or {}))
        given = {a.untyped_storage().data_ptr() for a in arguments if isinstance(a, torch.Tensor)}
        if isinstance(result, torch.Tensor) and result.untyped_storage().data_ptr() not in given:
            self.largest = max(self.largest, result.numel())
        plain = [tuple(a.shape) if isinstance(a, torch.Tensor) else a for a in arguments]
        self.calls.append((str(operator), [a for a in plain if isinstance(a, int | float | tuple)]))
        return result


def test_decoding_neither_copies_nor_moves_the_cache(desk):
    engine = desk.engine()
    cache = prefill_segments(engine, random_ids(desk.profile.config, 3000), 1024, 64)
    places = [tensor.data_ptr() for tensor in cache.segment(0).values()]
    with Watch() as watch:
        engine.step(cache, [9])
    assert 0 < watch.largest < 1000  # one layer's keys are 384,000 values
    assert [tensor.data_ptr() for tensor in cache.segment(0).values()] == places


def test_prefill_goes_in_chunks_and_keeps_one_row_of_logits(desk):
    engine, seen = desk.engine(), []
    engine._model.register_forward_hook(
        lambda module, inputs, named, output: seen.append((named["input_ids"].shape[1], output.logits.shape[1])),
        with_kwargs=True,
    )
    prefill_segments(engine, random_ids(desk.profile.config, 600), 1024, 8)
    assert seen == [(256, 1), (256, 1), (88, 1)]


@pytest.mark.parametrize("kernel", ["compiled", "plain"])
def test_prefills_working_memory_does_not_grow_with_the_text(desk, kernel):
    engine, largest = desk.engine(), []
    engine.paths = FastPaths(kernel)
    for segments in (8, 32):
        cache = engine.new_cache([1024] * segments, 8)
        for index in range(segments):
            for tensor in cache.segment(index).values():
                tensor.zero_()
        cache.seek(segments)
        with Watch() as watch:
            engine.step(cache, [9] * 256)
        largest.append(watch.largest)
    assert largest[0] == largest[1]


@pytest.mark.parametrize("bits", [16, 8])
@pytest.mark.parametrize("family", KINDS)
def test_a_static_step_could_be_replayed(open_desk, tiny, family, bits):
    """A graph replays operators with the shapes and numbers that they had, and cannot read a value back."""
    desk = open_desk(tiny(family), kv_bits=bits)
    engine = desk.engine()
    engine.paths = FastPaths("plain", graph=True)
    cache = prefill_segments(engine, random_ids(desk.profile.config, 40), 1024, 64)
    runs = []
    for token in range(9, 21):  # across the end of the sliding window
        engine.step(cache, [token])
        with Watch() as watch:
            mark = cache.mark()
            watch.calls.clear()
            cache.static_step._run(cache)
        runs.append(list(watch.calls))
        cache.rewind(mark)
    assert all(run == runs[0] for run in runs)
    assert not [name for name, _ in runs[0] if any(sign in name for sign in ("item", "local_scalar", "nonzero"))]


@pytest.mark.parametrize("rows", [1, 2, 3, 8, 70])
@pytest.mark.parametrize(("sealed", "earlier"), [(0, 0), (1, 0), (2, 1), (5, 3), (1000, 0), (999, 130)])
def test_the_compiled_kernel_at_every_remainder(rows, sealed, earlier):
    torch.manual_seed(0)
    query, (keys, values) = torch.randn(6, rows, 64) * 30, torch.randn(2, sealed + earlier + rows, 2, 64).half()
    assert check_whole(KERNELS["compiled"], query, keys, values, sealed, tolerance=1) < 1e-4


def test_the_compiled_kernel_merges_what_several_threads_found(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    for rows in (1, 8, 70):
        query, (keys, values) = torch.randn(6, rows, 64) * 30, torch.randn(2, 700, 2, 64).half()
        assert check_whole(KERNELS["compiled"], query, keys, values, 500, tolerance=1) < 1e-4


def test_each_compiled_variant_has_a_name_of_its_own():
    variants = [attention._compile(size, lanes) for size in (64, 128) for lanes in (1, 8, 24)]
    variants += [integer_product.compile_product(bits) for bits in (0, 256)]
    assert len({variant.py_func.__qualname__ for variant in variants}) == len(variants)


def test_an_overflowed_cache_is_never_saved(tmp_path):
    with pytest.raises(PrereadError, match="overflowed"):
        save_tensors(tmp_path / "segment", Label("f", "k"), {"keys": torch.tensor([1.0, 1e6]).half()})
    assert not list(tmp_path.iterdir())
