"""Inputs and weights are rounded to whole numbers in blocks, each with a step of its own.

A few channels are far larger than the rest, and 8 bits would leave the rest with none. So each block is first turned
by a Hadamard matrix, which spreads them over all its channels. Both factors turn alike, so their product stays.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from preread.engine.cpu.vectors import (
    I32,
    REAL,
    aligned,
    broadcast,
    call,
    compiled,
    constant,
    emit,
    inlined,
    instruction,
    larger,
    largest_size,
    load,
    multiply_add,
    pointer,
    rounded,
    shuffle,
    spread,
    store,
    to_reals,
)
from preread.models.integers import BLOCK

OFFSET = 128  # weights are stored with it added, since the processors multiply unsigned bytes by signed ones
LEVELS = (-127, -96, -75, -58, -44, -31, -18, -6, 6, 18, 31, 44, 58, 75, 96, 127)  # of 4 bits: Lloyd and Max's
# Without these signs, a block of like values would be turned into one large one. Saved weights depend on them.
SIGNS = [1.0 - 2 * (0x9E3779B97F4A7C15F39CC0605CEDC834 >> at & 1) for at in range(BLOCK)]

# Rounded, such a pair adds up to 128 at most, and 255 times that fits 16 bits.
_PAIR_SHARE = 127 / 127.99
_TRIED_TOPS = (2.3, 2.5, 2.7, 2.9, 3.15)  # of a 4-bit block's highest level, in standard deviations


def _turned(builder: Any, values: Any) -> Any:
    """Give a block times the Hadamard matrix, which makes it longer by the root of its size."""
    block = load(builder, values, REAL, BLOCK)
    block = builder.fmul(block, ir.Constant(block.type, SIGNS))
    for span in (1 << stage for stage in range(BLOCK.bit_length() - 1)):
        signs = ir.Constant(block.type, [-1.0 if at & span else 1.0 for at in range(BLOCK)])
        block = multiply_add(builder, block, signs, shuffle(builder, block, block, [at ^ span for at in range(BLOCK)]))
    return block


@instruction
def _turn(context: Any, values: Any) -> Any:
    return emit(types.void, (values,), lambda builder, place: store(builder, place, _turned(builder, place)))


@instruction
def _round_block(context: Any, values: Any, neighbours: Any, codes: Any, step: Any, start: Any) -> Any:
    bits = codes.dtype.bitwidth

    def write(builder: Any, values: Any, neighbours: Any, codes: Any, step: Any, start: Any) -> None:
        block = _turned(builder, values)
        largest = cgutils.alloca_once_value(builder, alone := largest_size(builder, block))
        with builder.if_then(neighbours):
            sums = builder.fadd(*(shuffle(builder, block, block, range(first, BLOCK, 2)) for first in (0, 1)))
            builder.store(larger(builder, builder.fmul(largest_size(builder, sums), REAL(_PAIR_SHARE)), alone), largest)
        size = builder.fadd(builder.fmul(builder.load(largest), REAL(1 / (2 ** (bits - 1) - 1))), REAL(1e-20))
        wholes = rounded(builder, block, broadcast(builder, builder.fdiv(REAL(1), size), BLOCK))
        total = call(builder, f"llvm.vector.reduce.add.v{BLOCK}i32", I32, wholes)
        if bits == 16:  # a pair meets the even bytes of four weights, and the next pair the odd ones
            wholes = shuffle(builder, wholes, wholes, [at & ~3 | (0, 2, 1, 3)[at & 3] for at in range(BLOCK)])
        store(builder, codes, builder.trunc(wholes, ir.VectorType(ir.IntType(bits), BLOCK)))
        builder.store(size, step)
        builder.store(builder.mul(total, I32(-OFFSET)), start)

    return emit(types.void, (values, types.boolean, codes, step, start), write)


def add_scaled(builder: Any, sums: Any, wholes: Any, step: Any, scales: Any) -> None:
    """Add a block's whole sums for one row, times the row's step and the outputs' bf16 scales, to its real ones."""
    lanes, wide = wholes.type.count, builder.zext(scales, wholes.type)
    scale = builder.bitcast(builder.shl(wide, constant(16, wide)), ir.VectorType(REAL, lanes))
    value = builder.fmul(to_reals(builder, wholes), spread(builder, step, REAL, lanes))
    store(builder, sums, multiply_add(builder, value, scale, load(builder, sums, REAL, lanes)))


@inlined
def _copy_block(values: Any, count: int, into: Any) -> None:
    for at in range(min(count, BLOCK)):
        into[at] = values[at]
    for at in range(count, BLOCK):
        into[at] = 0


def _round_inputs(inputs: Any, kind: Any, row_step: int, bounds_pairs: bool) -> tuple[Any, Any, Any]:
    """Round fp32 [rows, columns]. With `bounds_pairs`, the sum of two neighbours keeps to a code's range too. Give:

    codes   of the type of the number `kind` [blocks, rows up to a whole `row_step`, BLOCK]; further rows are zeros
    steps   fp32 [blocks, as many rows]
    starts  int32, the same: what a sum starts from, so that the weights' OFFSET cancels
    """
    rows, columns = inputs.shape
    blocks, height = -(-columns // BLOCK), -(-rows // row_step) * row_step
    codes = aligned(blocks * height * BLOCK, type(kind)).reshape((blocks, height, BLOCK))
    steps, starts = np.empty((blocks, height), np.float32), np.empty((blocks, height), np.int32)
    for each in numba.prange(height):
        row, padded = np.intp(each), np.zeros(BLOCK, np.float32)
        for block in range(blocks):
            at, values = block * height + row, pointer(inputs, row * columns + block * BLOCK)
            if row >= rows or (block + 1) * BLOCK > columns:
                _copy_block(values, columns - block * BLOCK if row < rows else 0, padded)
                values = pointer(padded, 0)
            _round_block(values, bounds_pairs, pointer(codes, at * BLOCK), pointer(steps, at), pointer(starts, at))
        padded[0] = 0  # this keeps it alive
    return codes, steps, starts


round_inputs = compiled(_round_inputs, parallel=True)


@inlined
def _short(scale: Any) -> Any:
    """Round up to bf16."""
    return np.uint32((np.float32(scale).view(np.uint32) + 0xFFFF) & 0xFFFF0000).view(np.float32)


@inlined
def _fitted(values: Any, nearest: Any, scale: Any, chosen: Any) -> Any:
    """Choose each value's level, and give the scale that suits those best, with the share of the block it explains."""
    inverse, along, squares = np.float32(2 / scale), np.float32(0), np.float32(0)
    for at in range(BLOCK):
        chosen[at] = np.int32(min(max(values[at] * inverse + np.float32(256), np.float32(0)), np.float32(511)))
    for at in range(BLOCK):
        chosen[at] = nearest[chosen[at] & 511]
    for at in range(BLOCK):
        level = np.float32(chosen[at] >> 4)
        along, squares = along + level * values[at], squares + level * level
    return along / squares, along * along / squares


@compiled
def round_weights(weights: Any, panel: Any, scales: Any) -> None:
    """Fill a panel from up to PANEL outputs' fp32 weights. Its size says how many bits they get.

    panel   uint8 [blocks, BLOCK / 4, PANEL, 4]: four columns of one output lie together.
            At 4 bits it has half as many fours, and a byte's high half is for the column half a block on.
    scales  uint16 [blocks, PANEL]: bf16
    """
    values, chosen, fours = aligned(BLOCK, np.float32), aligned(BLOCK, np.int32), panel.shape[1]
    nearest, index = np.empty(512, np.int32), 0  # by half steps from -128: a level times 16, plus its number
    for at in range(512):
        index += index < 15 and at - 256 >= LEVELS[index] + LEVELS[index + 1]
        nearest[at] = LEVELS[index] * 16 + index
    for output in range(len(weights)):
        for block in range(len(panel)):
            _copy_block(pointer(weights[output], block * BLOCK), weights.shape[1] - block * BLOCK, values)
            _turn(pointer(values, 0))
            top, squares = np.float32(1e-20), np.float32(1e-30)
            for at in range(BLOCK):
                top, squares = max(top, abs(values[at])), squares + values[at] * values[at]
            if fours == BLOCK // 4:
                scale = _short(top / 127)
                for at in range(BLOCK):
                    chosen[at] = np.int32(np.rint(values[at] / scale)) + OFFSET
            else:
                best, scale = np.float32(0), np.float32(1e-22)
                for tried in _TRIED_TOPS:
                    fit, explained = _fitted(values, nearest, np.sqrt(squares / BLOCK) * tried / 127, chosen)
                    if explained > best:
                        best, scale = explained, fit
                scale = _short(_fitted(values, nearest, scale, chosen)[0])
                for at in range(BLOCK // 2):
                    chosen[at] = chosen[at] & 15 | (chosen[at + BLOCK // 2] & 15) << 4
            for at in range(4 * fours):
                panel[block, at >> 2, output, at & 3] = chosen[at]
            scale = scale / BLOCK if np.isfinite(squares) else np.nan  # both factors have grown in turning
            scales[block, output] = np.float32(scale).view(np.uint32) >> 16
