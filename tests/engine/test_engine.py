from itertools import product

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from preread.engine.cpu import attention, integer_product, vectors
from preread.engine.engine import KERNELS, FastPaths
from preread.engine.files import Label, save_tensors
from preread.engine.kernels import by_products, causal_spans
from preread.engine.probes import check_whole, prefill_segments, random_ids, require_close
from preread.errors import PrereadError


class Watch(TorchDispatchMode):
    """It notes the largest tensor that any operator allocates."""

    def __init__(self):
        super().__init__()
        self.largest = 0

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **(keywords or {}))
        given = {a.untyped_storage().data_ptr() for a in arguments if isinstance(a, torch.Tensor)}
        if isinstance(result, torch.Tensor) and result.untyped_storage().data_ptr() not in given:
            self.largest = max(self.largest, result.numel())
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
    run = engine.fused_step.run
    engine.fused_step.run = lambda *given: seen.append((len(given[1][0]), len((ran := run(*given))[0]))) or ran
    prefill_segments(engine, random_ids(desk.profile.config, 600), 1024, 8)
    assert seen == [(256, 1), (256, 1), (88, 1)]


@pytest.mark.parametrize("kernel", ["compiled", "plain"])
def test_prefills_working_memory_does_not_grow_with_the_text(desk, kernel):
    engine, largest = desk.engine(), []
    engine.paths = FastPaths(kernel, fused=True)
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


@pytest.mark.parametrize(
    ("rows", "sealed", "earlier"), [(1, 0, 0), (1, 1000, 0), (3, 5, 3), (8, 2, 1), (9, 0, 0), (70, 999, 130)]
)
def test_attention_in_integers_is_as_near_as_the_caches_own_rounding(rows, sealed, earlier):
    torch.manual_seed(0)
    query, (keys, values) = torch.randn(6, rows, 64) * 30, torch.randn(2, sealed + earlier + rows, 2, 64)
    values[0] *= 1e-3  # as an attention sink's are
    exact, halves = (
        by_products(query.view(2, -1, 64), k, v, 0.125)[0] for k, v in ((keys, values), (keys.half(), values.half()))
    )
    found = check_whole(KERNELS["integer"], query, keys.half(), values.half(), sealed, tolerance=1)
    assert found < 2 * require_close(halves, exact, 1)


@pytest.mark.parametrize(("kernel", "rows"), [("compiled", 1), ("integer", 1), ("integer", 9)])
def test_the_largest_sums_do_not_overflow_and_an_overflowed_cache_shows(kernel, rows):
    query, keys = torch.full((2, rows, 64), 5.0), torch.full((130, 2, 64), -60_000.0).half()
    assert check_whole(KERNELS[kernel], query, keys / 60_000, keys, 100, tolerance=1) < 1e-4
    for part in range(2):
        block = torch.ones(2, 130, 2, 64).half()
        block[part, 7, 0, 3] = torch.inf
        found = KERNELS[kernel].whole(query, block[:, :100], block[:, 100:], 0.1, causal_spans(rows, 30))
        assert [bool(head.isfinite().all()) for head in found] == [False, True]


@pytest.mark.parametrize(("kernel", "bits", "size"), [("integer", 256, 96), ("integer", 0, 32), ("compiled", 256, 32)])
def test_attention_for_other_processors(monkeypatch, kernel, bits, size):
    if bits > vectors.register_bits():
        pytest.skip(f"this processor has no registers of {bits} bits")
    monkeypatch.setattr(vectors, "register_bits", lambda: bits)
    query, (keys, values) = torch.randn(6, 9, size), torch.randn(2, 300, 2, size).half()
    assert check_whole(KERNELS[kernel], query, keys, values, 200, tolerance=1) < 5e-4


@pytest.mark.parametrize("size", [96, 128])
def test_attention_in_reals_as_written_for_avx_512(monkeypatch, size):
    """It names no instruction, so LLVM fits it to any processor."""
    monkeypatch.setattr(vectors, "register_bits", lambda: 512)
    query, (keys, values) = torch.randn(6, 9, size), torch.randn(2, 300, 2, size).half()
    assert check_whole(KERNELS["compiled"], query, keys, values, 200, tolerance=1) < 1e-4


def test_each_compiled_variant_has_a_name_of_its_own():
    variants = [attention._compile(*case) for case in product((64, 128), (0, 256, 512), (1, 2))]
    variants += [integer_product.compile_product(form) for form in integer_product.FORMS]
    assert len({variant.py_func.__qualname__ for variant in variants}) == len(variants)


def test_an_overflowed_cache_is_never_saved(tmp_path):
    with pytest.raises(PrereadError, match="overflowed"):
        save_tensors(tmp_path / "segment", Label("f", "k"), {"keys": torch.tensor([1.0, 1e6]).half()})
    assert not list(tmp_path.iterdir())
