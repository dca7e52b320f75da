"""Each form of the product multiplies a tile of rows by a strip of a block, with some processors' instructions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from preread.engine.cpu import tile_product
from preread.engine.cpu import vectors as v
from preread.engine.cpu.rounding import add_scaled
from preread.engine.cpu.vectors import I16, I32, at
from preread.models.integers import BLOCK, PANEL


@dataclass(frozen=True, eq=False)
class Form:
    name: str
    register_bits: int  # 0: any processor
    input_bits: int
    height: int  # the rows of a tile, whose sums and weights must fit the registers
    row_step: int  # the rounded inputs' rows are a multiple of this
    bounds_pairs: bool = False  # without VNNI, the sum of two bytes' products must fit 16 bits

    @property
    def input_bytes(self) -> int:
        return self.input_bits // 8

    @property
    def lanes(self) -> int:
        return 16 if self.register_bits == 512 else 8

    def width(self, rows: int) -> int:
        """Give the outputs that a tile takes at a time."""
        return PANEL if self.register_bits == 512 or rows == 1 else 32 if rows == 2 else 16

    def copies(self, rows: int) -> int:
        """Give how often a strip's loop is unrolled. The portable form's sums would be regrouped, and spill."""
        return PANEL // self.width(rows) if self.register_bits else 1

    def fetches(self, rows: int) -> int:
        """Give a tile's calls of `fetch`: one for each two lines of a block, or one in each turn of its loops."""
        return max(BLOCK // 2, BLOCK // 4 * PANEL // self.width(rows) // self.copies(rows))

    def is_at_hand(self) -> bool:
        if self is TILES:
            return tile_product.has_tiles()
        bits = self.register_bits
        return bits <= v.register_bits() and (self.input_bits == 16 or self.bounds_pairs or v.has_byte_products(bits))


TILES = Form("AMX", 512, 8, height=tile_product.HEIGHT, row_step=tile_product.HEIGHT)
FORMS = (  # the fastest first
    TILES,
    Form("AVX-512 VNNI", 512, 8, height=6, row_step=2),
    Form("AVX2 VNNI", 256, 8, height=6, row_step=2),
    Form("AVX-512", 512, 16, height=4, row_step=1),
    Form("AVX2 byte", 256, 8, height=4, row_step=1, bounds_pairs=True),
    Form("AVX2", 256, 16, height=4, row_step=1),
    Form("portable", 0, 16, height=4, row_step=1),
)


def write_strip(builder: Any, form: Form, rows: int, places: list[Any], fetch: Callable[[], None]) -> None:
    weights, scales, sums, codes, steps, starts = places
    lanes, width = form.lanes, form.width(rows)
    columns = range(0, width, lanes)
    element, count = ir.IntType(8 * form.input_bytes), 4 * lanes // form.input_bytes

    def added(total: Any, weight: Any, factor: Any) -> Any:
        if form.input_bits == 16:
            return v.add_pairs(builder, total, weight, factor, form.register_bits)
        factor = builder.bitcast(factor, weight.type)
        if not form.bounds_pairs:
            return v.call(builder, f"llvm.x86.avx512.vpdpbusd.{form.register_bits}", total.type, total, weight, factor)
        pairs = v.call(builder, "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 2 * lanes), weight, factor)
        return v.add_pairs(builder, total, pairs, v.constant(1, pairs), form.register_bits)

    def taken(weight: Any, half: int) -> Any:
        if form.input_bytes == 1:
            return weight
        return builder.lshr(weight, v.constant(8, weight)) if half else builder.and_(weight, v.constant(255, weight))

    firsts = (v.spread(builder, at(builder, starts, row), I32, lanes) for row in range(rows))
    totals = [[cgutils.alloca_once_value(builder, first) for _ in columns] for first in firsts]
    for copy, four in v.unrolled(builder, BLOCK // 4, copies := form.copies(rows)):
        for _ in range(0 if copy else form.fetches(rows) * width * copies // (BLOCK // 4 * PANEL)):
            fetch()
        line, given = at(builder, weights, four, 4 * PANEL), at(builder, codes, four, 4)
        found = [v.load(builder, at(builder, line, column, 4), element, count) for column in columns]
        for half in range(form.input_bytes):
            parts = [taken(weight, half) for weight in found]
            for row in range(rows):
                factor = v.spread(builder, at(builder, given, row * BLOCK + 2 * half), I32, lanes)
                for part, total in zip(parts, totals[row], strict=True):
                    builder.store(added(builder.load(total), part, factor), total)
    for number, column in enumerate(columns):
        shorts = v.load(builder, at(builder, scales, column), I16, lanes)
        for row in range(rows):
            into = at(builder, sums, row * PANEL + column)
            add_scaled(builder, into, builder.load(totals[row][number]), at(builder, steps, row), shorts)
