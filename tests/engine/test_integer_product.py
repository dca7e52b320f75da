"""Each form of the CPU's product that this processor has is run, and AMX's on a stand-in for its instructions."""

import ctypes
import threading
from itertools import product

import numba
import numpy as np
import pytest
import torch
from llvmlite import ir

from preread.engine.cpu import integer_product, multiplier, tile_product, vectors
from preread.engine.cpu.forms import FORMS, TILES
from preread.engine.cpu.integer_linear import IntegerLinear
from preread.engine.cpu.multiplier import Multiplier, Rounded, bits_of, check_form, pack_integers
from preread.engine.cpu.rounding import SIGNS
from preread.errors import PrereadError
from preread.models.integers import BLOCK, PANEL, matrix_bits, matrix_bytes
from tests.pdfs import filler


def errors(found, expected):
    return (torch.as_tensor(found) - expected).norm(dim=-1) / expected.norm(dim=-1)


@pytest.mark.xdist_group("forms")
@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_a_form_gives_the_plain_sums_and_loses_only_its_rounding(form):
    if not form.is_at_hand():
        pytest.skip(f"this processor has no {form.name}")
    check_form(form)
    torch.manual_seed(0)
    weight, inputs = torch.randn(200, 2049) * torch.rand(200, 1).add(1), torch.randn(35, 2049)  # no block is full
    weight[1], inputs[0], inputs[1], inputs[2, 7] = 1, 0, 1000, 300  # like values, nothing, an outlying channel
    for bits, most in ((8, 0.011 if form.bounds_pairs else {8: 0.01, 16: 0.007}[form.input_bits]), (4, 0.095)):
        packed = pack_integers(weight, bits)
        matrix = packed["panels"].numpy(), bits_of(packed["scales"])
        assert sum(part.nbytes for part in matrix) == matrix_bytes(200, 2049, bits)
        found = Rounded.of(inputs.numpy(), form).times(*matrix)[:, :200]
        assert not found[0].any()
        by_row = errors(found[1:], inputs[1:] @ weight.T)
        assert by_row.mean() < most
        assert by_row.max() < 1.5 * most
    for overflow in (torch.inf, torch.nan):
        inputs[5, 5] = overflow
        is_finite = np.isfinite(Rounded.of(inputs.numpy(), form).times(*matrix)[:, :200])
        assert not is_finite[5].any()
        assert is_finite[6:].all()


@pytest.mark.xdist_group("forms")
@pytest.mark.parametrize("form", [form for form in FORMS if form.is_at_hand()], ids=lambda form: form.name)
def test_the_largest_inputs_and_weights_overflow_no_sum(form):
    rows = np.zeros((4, BLOCK), np.float32)
    rows[:2, 0] = rows[2:, 1] = 1, -1  # turned, all values are the largest: with one sign, or with each by turns
    rounded, panels = Rounded.of(rows, form), np.full((1, 1, BLOCK // 4, PANEL, 4), 255, np.uint8)
    largest = 2 ** (form.input_bits - 1) - 1
    assert set(abs(rounded.codes[0, :2]).flat) == {64 if form.bounds_pairs else largest}
    assert (abs(rounded.codes[0, 2:4]) == largest).all()
    found = rounded.times(panels, bits_of(torch.ones(1, 1, PANEL, dtype=torch.bfloat16)))
    exact = 127 * rounded.codes[0, :4].sum(1) * rounded.steps[0, :4]
    np.testing.assert_allclose(found[:, 0], exact, rtol=1e-5)
    np.testing.assert_allclose(exact, 127 * BLOCK * SIGNS[0] * rows[:, 0], rtol=1e-4 if form.bounds_pairs else 1e-5)


@pytest.mark.parametrize("weights", ["8", "4"])
def test_only_4_bit_weights_take_inputs_in_bounded_pairs(open_desk, tiny, weights):
    fastest = next(form for form in FORMS if form.is_at_hand() and (weights == "4" or not form.bounds_pairs))
    assert open_desk(tiny(), weights=weights).engine().parts.multiplier.for_many is fastest


def test_few_rows_keep_16_bits_and_a_row_does_not_depend_on_the_others():
    torch.manual_seed(0)
    shared, inputs = Multiplier(8), torch.randn(20, 300)
    linear = IntegerLinear(pack_integers(torch.randn(70, 300), 8), torch.randn(70), shared)
    alone = torch.cat([linear(row[None]) for row in inputs])
    assert torch.equal(linear(inputs[:8]), alone[:8])
    assert torch.equal(linear(inputs)[:11], linear(inputs[:11]))
    with shared.exactly():
        assert torch.equal(linear(inputs), alone)
    assert errors(linear(inputs), alone).max() < 0.01


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_two_streams_of_panels_give_what_one_does(monkeypatch, threads):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(0)
    inputs = torch.randn(20, 300)
    for bits, panels in product((8, 4), (6, 7)):
        linear = IntegerLinear(pack_integers(torch.randn(panels * PANEL, 300), bits), None, Multiplier(0))
        whole = linear(inputs)  # so many rows take one panel at a time
        for rows in (1, 2, 5):
            assert torch.equal(linear(inputs[:rows]), whole[:rows])


def test_a_weight_that_has_overflowed_reaches_the_output():
    weight = torch.ones(3, 64)
    weight[1, 9] = torch.nan
    for bits in (8, 4):
        found = IntegerLinear(pack_integers(weight, bits), None, Multiplier(8))(torch.ones(1, 64))
        assert found[0].isfinite().tolist() == [True, False, True]


@pytest.mark.xdist_group("forms")
def test_a_form_that_is_wrong_gives_way_with_a_notice(open_desk, tiny, monkeypatch):
    best, real = Multiplier(8).for_many, multiplier.compile_product
    if best is FORMS[-1]:
        pytest.skip("this processor has only the portable form")

    def wrong(*given):
        real(best)(*given)
        given[5][-1, -1] += 1e3

    monkeypatch.setattr(multiplier, "_failure", multiplier._failure.__wrapped__)
    monkeypatch.setattr(multiplier, "compile_product", lambda form: wrong if form is best else real(form))
    desk = open_desk(tiny(), weights="8")
    desk.add("a.pdf", filler(10))
    assert desk.ask("Who?").turn.answer_ids
    assert f"The {best.name} product is not used, because its check failed (it differs" in desk.notices[0]
    assert desk.engine().parts.multiplier.for_many is not best
    monkeypatch.setattr(multiplier, "compile_product", lambda form: lambda *given: given[5].fill(0))
    with pytest.raises(PrereadError, match="Choose 16-bit weights"):
        Multiplier(8)


class Tiles(threading.local):
    """It does what Intel's manual says of each instruction."""

    def rows(self, tile, address, stride):
        return [
            np.ctypeslib.as_array((ctypes.c_uint8 * self.widths[tile]).from_address(address + row * stride))
            for row in range(self.heights[tile])
        ]

    def ldtilecfg(self, address, *_):
        layout = np.frombuffer(ctypes.string_at(address, 64), np.uint8)
        assert layout[0] == 1
        self.widths, self.heights, self.tiles = layout[16:48].view("<u2"), layout[48:], {}

    def tilerelease(self, *_):
        del self.tiles

    def tilezero(self, tile, *_):
        self.tiles[tile] = np.zeros((self.heights[tile], self.widths[tile]), np.uint8)

    def tileloadd64(self, tile, address, stride):
        self.tiles[tile] = np.array(self.rows(tile, address, stride))

    def tilestored64(self, tile, address, stride):
        for row, values in zip(self.rows(tile, address, stride), self.tiles[tile], strict=True):
            row[:] = values

    def tdpbsud(self, sums, signed, unsigned):
        first, second = self.tiles[signed].view(np.int8).reshape(16, 16, 4), self.tiles[unsigned].reshape(16, 16, 4)
        self.tiles[sums].view(np.int32)[:] += np.einsum("mkf,knf->mn", first, second, dtype=np.int32)


def test_the_matrix_tiles_are_given_the_right_addresses(monkeypatch):
    if vectors.register_bits() < 512:
        pytest.skip("the code around the tiles needs AVX-512")
    tiles, kept = Tiles(), []

    def call(builder, name, *given):
        kept.append(ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(getattr(tiles, name)))
        kind = ir.FunctionType(ir.VoidType(), [vectors.I64] * 3).as_pointer()
        values = [vectors.I64(each) if isinstance(each, int) else each for each in (*given, 0, 0, 0)[:3]]
        numbers = [builder.ptrtoint(each, vectors.I64) if each.type.is_pointer else each for each in values]
        builder.call(builder.inttoptr(vectors.I64(ctypes.cast(kept[-1], ctypes.c_void_p).value), kind), numbers)

    monkeypatch.setattr(tile_product, "_call", call)
    monkeypatch.setattr(vectors, "compiled", lambda function, parallel: numba.njit(function))
    product = integer_product.compile_product.__wrapped__(TILES)
    monkeypatch.setattr(multiplier, "compile_product", lambda form: product)
    check_form(TILES)
    assert kept


def test_the_sensitive_matrices_keep_8_bits():
    names = [f"model.layers.{n}.{name}_proj" for n in (3, 4) for name in ("self_attn.q", "self_attn.v", "mlp.down")]
    assert [matrix_bits(name, 4, 36, True) for name in names] == [4, 8, 8, 4, 8, 4]
    assert [matrix_bits("lm_head", 4, 36, is_tied) for is_tied in (True, False)] == [4, 8]
