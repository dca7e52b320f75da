"""The CPU multiplies whole numbers, a block of a panel at a time. Numba compiles the product; no compiler is needed.

The weights are read once and in order. While all rows meet one block in the first-level cache, the next is fetched.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from preread.engine.cpu import tile_product
from preread.engine.cpu import vectors as v
from preread.engine.cpu.rounding import LEVELS, OFFSET, add_scaled
from preread.engine.cpu.vectors import I8, I16, I32, I64, REAL, aligned, at, instruction, pointer, shifted
from preread.models.integers import BLOCK, PANEL

BLOCK_BYTES = BLOCK * PANEL  # at 8 bits
_AHEAD_BYTES, _AHEAD_BLOCKS = 16_384, 8  # of the weights, and of their scales
_FETCHED_IN_UNPACKING = 1024  # bytes


@dataclass(frozen=True, eq=False)
class Form:
    """A form of the product suits some processors."""

    name: str
    register_bits: int  # 0: any processor
    input_bits: int
    height: int  # the rows of a tile, whose sums and weights must fit the registers
    row_step: int  # the rounded inputs' rows are a multiple of this
    fetches: int = 4  # a tile's prefetches for each four columns

    @property
    def input_bytes(self) -> int:
        return 2 if self.input_bits == 16 else 1

    @property
    def lanes(self) -> int:
        return 16 if self.register_bits == 512 else 8

    @property
    def width(self) -> int:
        """Give the outputs that a tile takes at a time."""
        return PANEL if self.register_bits == 512 else 16

    def is_at_hand(self) -> bool:
        if self is TILES:
            return tile_product.has_tiles()
        bits = self.register_bits
        return bits <= v.register_bits() and (self.input_bits != 8 or v.has_byte_products(bits))


TILES = Form("AMX", 512, 8, height=tile_product.HEIGHT, row_step=tile_product.HEIGHT)
FORMS = (  # the fastest first. Without VNNI two products must fit 16 bits, which leaves a byte's input seven
    TILES,
    Form("AVX-512 VNNI", 512, 8, height=6, row_step=2, fetches=3),
    Form("AVX2 VNNI", 256, 8, height=6, row_step=2),
    Form("AVX-512", 512, 16, height=4, row_step=1),
    Form("AVX2 byte", 256, 7, height=4, row_step=1),
    Form("AVX2", 256, 16, height=4, row_step=1),
    Form("portable", 0, 16, height=4, row_step=1),
)


def _write_strip(builder: Any, form: Form, rows: int, places: list[Any], fetch: Callable[[], None]) -> None:
    weights, scales, sums, codes, steps, starts = places
    lanes, columns = form.lanes, range(0, form.width, form.lanes)
    element, count = ir.IntType(8 * form.input_bytes), 4 * lanes // form.input_bytes

    def added(total: Any, weight: Any, factor: Any) -> Any:
        if form.input_bits == 16:
            return v.add_pairs(builder, total, weight, factor, form.register_bits)
        factor = builder.bitcast(factor, weight.type)
        if form.input_bits == 8:
            return v.call(builder, f"llvm.x86.avx512.vpdpbusd.{form.register_bits}", total.type, total, weight, factor)
        pairs = v.call(builder, "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 2 * lanes), weight, factor)
        return v.add_pairs(builder, total, pairs, v.constant(1, pairs), form.register_bits)

    def taken(weight: Any, half: int) -> Any:
        if form.input_bytes == 1:
            return weight
        return builder.lshr(weight, v.constant(8, weight)) if half else builder.and_(weight, v.constant(255, weight))

    firsts = (v.spread(builder, at(builder, starts, row), I32, lanes) for row in range(rows))
    totals = [[cgutils.alloca_once_value(builder, first) for _ in columns] for first in firsts]
    with v.plain_loop(builder, BLOCK // 4) as four:
        for _ in range(form.fetches * form.width // PANEL):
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


@instruction
def _tile(context: Any, which: Any, rows: Any, block: Any, inputs: Any, row: Any, ahead: Any, share: Any) -> Any:
    """Add a block's product with `rows` rows from `row` on to their sums, and meanwhile fetch `share` bytes."""
    if not isinstance(which, types.IntegerLiteral) or not isinstance(rows, types.IntegerLiteral):
        return None
    form, height = FORMS[which.literal_value], rows.literal_value

    def write(builder: Any, _: Any, __: Any, block: Any, inputs: Any, row: Any, ahead: Any, share: Any) -> None:
        weights, scales, sums = cgutils.unpack_tuple(builder, block)
        codes, steps, starts = cgutils.unpack_tuple(builder, inputs)
        given = at(builder, codes, row, BLOCK), at(builder, steps, row), at(builder, starts, row)
        fetch, sums = v.fetcher(builder, ahead, share, BLOCK // 4 * form.fetches), at(builder, sums, row, PANEL)
        if form is TILES:
            tile_product.write_tiles(builder, [weights, scales, sums, *given], fetch)
            return
        with v.plain_loop(builder, PANEL // form.width) as strip:
            own = [at(builder, each, strip, form.width * size) for each, size in ((weights, 4), (scales, 1), (sums, 1))]
            _write_strip(builder, form, height, [*own, *given], fetch)

    return v.emit(types.void, (which, rows, block, inputs, types.intp, ahead, types.intp), write)


@instruction
def _hold_tiles(context: Any, which: Any, holds: Any) -> Any:
    if not isinstance(which, types.IntegerLiteral) or not isinstance(holds, types.BooleanLiteral):
        return None
    write = tile_product.take_tiles if holds.literal_value else tile_product.release_tiles
    is_needed = FORMS[which.literal_value] is TILES
    return v.emit(types.void, (which, holds), lambda builder, *_: write(builder) if is_needed else None)


@instruction
def _copy_block(context: Any, source: Any, target: Any) -> Any:
    def write(builder: Any, source: Any, target: Any) -> None:
        with v.plain_loop(builder, BLOCK // 4) as four:
            line = v.load(builder, at(builder, source, four, 4 * PANEL), I8, 4 * PANEL)
            v.store(builder, at(builder, target, four, 4 * PANEL), line)

    return v.emit(types.void, (source, target), write)


@instruction
def _unpack_block(context: Any, bits: Any, packed: Any, unpacked: Any) -> Any:
    """Write a 4-bit block's levels as an 8-bit block, with registers of `bits`."""
    if not isinstance(bits, types.IntegerLiteral):
        return None
    lanes = bits.literal_value // 8 or 16
    table = ir.Constant(ir.VectorType(I8, lanes), [level + OFFSET for level in LEVELS] * (lanes // 16))

    def looked_up(builder: Any, numbers: Any) -> Any:
        if lanes > 16:
            name = "llvm.x86.avx512.pshuf.b.512" if lanes == 64 else "llvm.x86.avx2.pshuf.b"
            return v.call(builder, name, table.type, table, numbers)
        levels = table
        for lane in map(I32, range(lanes)):
            level = builder.extract_element(table, builder.extract_element(numbers, lane))
            levels = builder.insert_element(levels, level, lane)
        return levels

    def write(builder: Any, _: Any, source: Any, target: Any) -> None:
        count = BLOCK_BYTES // 2 // lanes
        fetch = v.fetcher(builder, at(builder, source, _AHEAD_BYTES), I64(_FETCHED_IN_UNPACKING), count)
        with cgutils.for_range(builder, I64(count)) as loop:
            fetch()
            both = v.load(builder, at(builder, source, loop.index, lanes), I8, lanes)
            into = at(builder, target, loop.index, lanes)
            low, high = builder.and_(both, v.constant(15, both)), builder.lshr(both, v.constant(4, both))
            v.store(builder, into, looked_up(builder, low))
            v.store(builder, at(builder, into, BLOCK_BYTES // 2), looked_up(builder, high))

    return v.emit(types.void, (bits, packed, unpacked), write)


@instruction
def _fetch_scales(context: Any, scales: Any) -> Any:
    def write(builder: Any, scales: Any) -> None:
        fetch = v.fetcher(builder, scales, I64(2 * PANEL), lines := 2 * PANEL // v.LINE_BYTES)
        for _ in range(lines):
            fetch()

    return v.emit(types.void, (scales,), write)


@instruction
def _move(context: Any, sums: Any, output: Any) -> Any:
    def write(builder: Any, source: Any, target: Any) -> None:
        v.store(builder, target, found := v.load(builder, source, REAL, PANEL))
        v.store(builder, source, v.constant(0.0, found))

    return v.emit(types.void, (sums, output), write)


@instruction
def _count_up(context: Any, counter: Any) -> Any:
    return v.emit(types.int64, (counter,), lambda builder, place: builder.atomic_rmw("add", place, I64(1), "monotonic"))


@v.inlined
def _next_panel(taken: Any, part: int, panels: int) -> int:
    """Give the next of this thread's run of panels, then of another's, and at last -1. Cores differ in speed."""
    for other in range(part, part + len(taken)):
        run = other % len(taken)
        panel: int = run * panels // len(taken) + _count_up(pointer(taken, run * taken.shape[1]))
        if panel < (run + 1) * panels // len(taken):
            return panel
    return -1


@cache
def compile_product(form: Form) -> Any:
    """Compile and keep on disk. The result takes what `round_inputs` and `round_weights` have filled, and

    output  fp32 [rows, panels x PANEL]
    parts   the threads that share the panels
    """
    which, bits, most = FORMS.index(form), form.register_bits, form.height
    one, two, three = (n * form.row_step for n in (1, 2, 3))

    def product(codes: Any, steps: Any, starts: Any, panels: Any, scales: Any, output: Any, parts: int) -> None:
        (blocks, height), size = steps.shape, panels.shape[2] * 4 * PANEL
        fetched = _FETCHED_IN_UNPACKING if size < BLOCK_BYTES else 0
        per_row = -((fetched - size) // height)  # of the other bytes to fetch
        taken = np.zeros((parts, v.LINE_BYTES // 8), np.int64)
        for part in numba.prange(parts):
            # The output's rows lie too far apart to stay in the processor's cache.
            sums, spare = aligned(height * PANEL, np.float32), aligned(BLOCK_BYTES, np.uint8)
            for number in range(len(sums)):
                sums[number] = 0
            _hold_tiles(which, True)
            panel = _next_panel(taken, np.intp(part), len(panels))
            while panel >= 0:
                for block in range(blocks):
                    number, first = panel * blocks + block, block * height
                    stored, weights = pointer(panels, number * size), pointer(spare, 0)
                    _fetch_scales(pointer(scales, (number + _AHEAD_BLOCKS) * PANEL))
                    if size < BLOCK_BYTES:
                        _unpack_block(bits, stored, weights)
                    elif height > 2 * most:  # a mapped file's blocks do not begin a line of the processor's cache
                        _copy_block(stored, weights)
                    else:
                        weights = stored
                    given = weights, pointer(scales, number * PANEL), pointer(sums, 0)
                    ahead = shifted(stored, _AHEAD_BYTES + fetched)
                    inputs = pointer(codes, first * BLOCK), pointer(steps, first), pointer(starts, first)
                    for row in range(0, height, most):
                        share = min(most, height - row) * per_row
                        if height - row >= most:
                            _tile(which, most, given, inputs, row, ahead, share)
                        elif one < most and height - row == one:
                            _tile(which, one, given, inputs, row, ahead, share)
                        elif two < most and height - row == two:
                            _tile(which, two, given, inputs, row, ahead, share)
                        elif three < most:
                            _tile(which, three, given, inputs, row, ahead, share)
                        ahead = shifted(ahead, share)
                for row in range(len(output)):
                    _move(pointer(sums, row * PANEL), pointer(output, row * output.shape[1] + panel * PANEL))
                panel = _next_panel(taken, np.intp(part), len(panels))
            _hold_tiles(which, False)
            spare[0] = 0  # this keeps it alive

    return v.compiled(v.named(product, which), parallel=True)
