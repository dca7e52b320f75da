"""The CPU multiplies whole numbers, a block of a panel at a time. Numba compiles the product; no compiler is needed.

The weights are read once, in two streams. While all rows meet a block in the first-level cache, later ones are fetched.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from preread.engine.cpu import tile_product
from preread.engine.cpu import vectors as v
from preread.engine.cpu.forms import FORMS, TILES, Form, write_strip
from preread.engine.cpu.rounding import LEVELS, OFFSET
from preread.engine.cpu.vectors import I8, I32, I64, REAL, aligned, at, instruction, pointer, shifted
from preread.models.integers import BLOCK, PANEL

BLOCK_BYTES = BLOCK * PANEL  # at 8 bits
_FEW_ROWS = 16
_AHEAD_BYTES, _AHEAD_BLOCKS = 16_384, 8  # of the weights, and of their scales
_UNPACKED_AT_ONCE = 128  # bytes
_FETCHED_IN_UNPACKING = 1024  # bytes of each stream


@instruction
def _tile(context: Any, which: Any, rows: Any, block: Any, inputs: Any, row: Any, ahead: Any, share: Any) -> Any:
    """Add a block's product with `rows` rows from `row` on to their sums, and fetch `share` bytes of each stream."""
    if not isinstance(which, types.IntegerLiteral) or not isinstance(rows, types.IntegerLiteral):
        return None
    form, height = FORMS[which.literal_value], rows.literal_value

    def write(builder: Any, _: Any, __: Any, block: Any, inputs: Any, row: Any, ahead: Any, share: Any) -> None:
        weights, scales, sums = cgutils.unpack_tuple(builder, block)
        codes, steps, starts = cgutils.unpack_tuple(builder, inputs)
        given = at(builder, codes, row, BLOCK), at(builder, steps, row), at(builder, starts, row)
        sums, width = at(builder, sums, row, PANEL), form.width(height)
        fetch = v.fetcher(builder, cgutils.unpack_tuple(builder, ahead), share, form.fetches(height))
        if form is TILES:
            tile_product.write_tiles(builder, [weights, scales, sums, *given], fetch)
            return
        with v.plain_loop(builder, PANEL // width) as strip:
            own = [at(builder, each, strip, width * size) for each, size in ((weights, 4), (scales, 1), (sums, 1))]
            write_strip(builder, form, height, [*own, *given], fetch)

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
def _unpack_block(context: Any, bits: Any, packed: Any, unpacked: Any, ahead: Any) -> Any:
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

    def write(builder: Any, _: Any, source: Any, target: Any, ahead: Any) -> None:
        count = BLOCK_BYTES // 2 // _UNPACKED_AT_ONCE
        fetch = v.fetcher(builder, cgutils.unpack_tuple(builder, ahead), I64(_FETCHED_IN_UNPACKING), count)
        with v.plain_loop(builder, count) as piece:
            fetch()
            for first in range(0, _UNPACKED_AT_ONCE, lanes):
                own, into = (
                    at(builder, at(builder, each, piece, _UNPACKED_AT_ONCE), first) for each in (source, target)
                )
                both = v.load(builder, own, I8, lanes)
                low, high = builder.and_(both, v.constant(15, both)), builder.lshr(both, v.constant(4, both))
                v.store(builder, into, looked_up(builder, low))
                v.store(builder, at(builder, into, BLOCK_BYTES // 2), looked_up(builder, high))

    return v.emit(types.void, (bits, packed, unpacked, ahead), write)


@instruction
def _fetch_scales(context: Any, scales: Any) -> Any:
    def write(builder: Any, scales: Any) -> None:
        fetch = v.fetcher(builder, [scales], I64(2 * PANEL), lines := 2 * PANEL // v.LINE_BYTES)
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
def _next_turn(taken: Any, part: int, turns: int) -> int:
    """Give the next of this thread's run of turns, then of another's, and at last -1. Cores differ in speed."""
    for other in range(part, part + len(taken)):
        run = other % len(taken)
        turn: int = run * turns // len(taken) + _count_up(pointer(taken, run * taken.shape[1]))
        if turn < (run + 1) * turns // len(taken):
            return turn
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
        per_row = -((fetched - size // 2) // height)  # of the other bytes to fetch, in each of two streams
        # Few rows wait for memory, so a turn takes a panel from each half of the matrix.
        together = 2 if height <= _FEW_ROWS and len(panels) >= 2 * parts else 1
        turns, taken = -(-len(panels) // together), np.zeros((parts, v.LINE_BYTES // 8), np.int64)
        gap = turns * blocks * size if together == 2 else size // 2  # between the streams
        for part in numba.prange(parts):
            # The output's rows lie too far apart to stay in the processor's cache.
            sums, spare = aligned(together * height * PANEL, np.float32), aligned(BLOCK_BYTES, np.uint8)
            for number in range(len(sums)):
                sums[number] = 0
            _hold_tiles(which, True)
            turn = _next_turn(taken, np.intp(part), turns)
            while turn >= 0:
                sides = 2 if turn + turns < len(panels) else 1
                for block in range(blocks):
                    for side in range(sides):
                        number, first = (turn + side * turns) * blocks + block, block * height
                        stored, weights = pointer(panels, number * size), pointer(spare, 0)
                        ahead = pointer(panels, (turn * blocks + block) * size + _AHEAD_BYTES + side * size // 2)
                        _fetch_scales(pointer(scales, (number + _AHEAD_BLOCKS) * PANEL))
                        if size < BLOCK_BYTES:
                            _unpack_block(bits, stored, weights, (ahead, shifted(ahead, gap)))
                        elif height > 2 * most:  # a mapped file's blocks do not begin a line of the processor's cache
                            _copy_block(stored, weights)
                        else:
                            weights = stored
                        given = weights, pointer(scales, number * PANEL), pointer(sums, side * height * PANEL)
                        ahead = shifted(ahead, fetched)
                        inputs = pointer(codes, first * BLOCK), pointer(steps, first), pointer(starts, first)
                        for row in range(0, height, most):
                            share, streams = min(most, height - row) * per_row, (ahead, shifted(ahead, gap))
                            if height - row >= most:
                                _tile(which, most, given, inputs, row, streams, share)
                            elif one < most and height - row == one:
                                _tile(which, one, given, inputs, row, streams, share)
                            elif two < most and height - row == two:
                                _tile(which, two, given, inputs, row, streams, share)
                            elif three < most:
                                _tile(which, three, given, inputs, row, streams, share)
                            ahead = shifted(ahead, share)
                for side in range(sides):
                    for row in range(len(output)):
                        place = row * output.shape[1] + (turn + side * turns) * PANEL
                        _move(pointer(sums, (side * height + row) * PANEL), pointer(output, place))
                turn = _next_turn(taken, np.intp(part), turns)
            _hold_tiles(which, False)
            spare[0] = 0  # this keeps it alive

    return v.compiled(v.named(product, which), parallel=True)
