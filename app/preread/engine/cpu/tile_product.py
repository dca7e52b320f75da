"""Processors with AMX multiply many rows in their matrix tiles, with the same whole sums as `integer_product`.

The tiles take only bytes, so each 16-bit input is multiplied as its high and its low byte.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import binding, ir
from numba.core import cgutils

from preread.engine.cpu.integer_product import PANEL, compile_product, round_row
from preread.engine.cpu.vectors import (
    WIDE,
    compiled,
    fetch_ahead,
    instruction,
    load_wide,
    plain_loop,
    pointer,
    register_bits,
    splat_wide,
    store,
)

LEAST_ROWS = 12  # fewer wait for memory either way, and do not pay for regrouping the weights
_HEIGHT, _DEPTH = 16, 64  # a tile's rows, and the bytes in each
_TILE = _HEIGHT * _DEPTH
_GROUP = 4  # panels that meet a block of rows while it is in the second-level cache
_PREFETCHED_LINES = 64

_BYTE, _WHOLE, _LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)


@instruction
def _sums(context: Any, layout: Any, inputs: Any, weights: Any, sums: Any, depth: Any) -> Any:
    """Multiply the high and the low bytes of a block of rows by two panels, into four tiles of sums."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        layout, inputs, weights, sums, depth = arguments

        def call(name: str, *given: Any) -> None:
            values = [_BYTE(each) if isinstance(each, int) else each for each in given]
            kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), values)

        def tile(start: Any, at: Any) -> tuple[Any, Any]:
            return builder.gep(start, [builder.mul(at, _LONG(_TILE))]), _LONG(_DEPTH)

        call("ldtilecfg", layout)  # it clears all eight
        with plain_loop(builder, depth) as at:
            high = builder.add(at, at)
            call("tileloadd64", 4, *tile(inputs, high))
            call("tileloadd64", 6, *tile(weights, at))
            call("tdpbssd", 0, 4, 6)
            call("tileloadd64", 7, *tile(weights, builder.add(at, depth)))
            call("tdpbssd", 1, 4, 7)
            call("tileloadd64", 5, *tile(inputs, builder.add(high, _LONG(1))))
            call("tdpbusd", 2, 5, 6)
            call("tdpbusd", 3, 5, 7)
        for number in range(4):
            call("tilestored64", number, *tile(sums, _LONG(number)))
        call("tilerelease")

    return numba.void(layout, inputs, weights, sums, numba.intp), generate


@compiled
def _aligned(count: int) -> Any:
    """Give bytes that begin a line of the processor's cache. A tile's row that spans two loads at half the speed."""
    spare = np.empty(count + _DEPTH, np.uint8)
    start = -np.intp(spare.ctypes.data) % _DEPTH
    return spare[start : start + count]


@compiled
def _split(values: Any, longest: Any, block: Any, line: int) -> Any:
    rounded = np.empty(len(values), np.int16)
    step = round_row(values, longest, rounded)
    for at in range(len(block)):
        part, high, low = rounded[at * _DEPTH : (at + 1) * _DEPTH], block[at, 0, line], block[at, 1, line]
        for column in range(_DEPTH):
            high[column], low[column] = part[column] >> 8, part[column]
    return step


@instruction
def _regroup(context: Any, pairs: Any, fours: Any, line: Any) -> Any:
    """Write one line of a tile. A panel holds each output's weights in twos, and a tile takes them in fours."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind, offset = ir.VectorType(ir.IntType(16), 2 * PANEL), builder.mul(arguments[2], _LONG(_DEPTH))
        source, target = (builder.bitcast(builder.gep(each, [offset]), kind.as_pointer()) for each in arguments[:2])
        fetch_ahead(builder, builder.gep(source, [_LONG(_PREFETCHED_LINES)]))
        order = ir.Constant(ir.VectorType(_WHOLE, 2 * PANEL), [at // 2 + at % 2 * PANEL for at in range(2 * PANEL)])
        found = builder.load(source, align=1)
        builder.store(builder.shuffle_vector(found, found, order), target, align=1)

    return numba.void(pairs, fours, numba.intp), generate


@instruction
def _joined(context: Any, sums: Any, line: Any) -> Any:
    """Give a line of sums for the high bytes, joined with that for the low ones two tiles on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_WHOLE, PANEL)
        place = builder.gep(builder.bitcast(arguments[0], kind.as_pointer()), [arguments[1]])
        high, low = (builder.load(builder.gep(place, [_LONG(at)]), align=1) for at in (0, 2 * _HEIGHT))
        whole = builder.add(builder.shl(high, ir.Constant(kind, [8] * PANEL)), low)
        return builder.sitofp(whole, ir.VectorType(ir.FloatType(), PANEL))

    return WIDE(sums, numba.intp), generate


def _product(inputs: Any, panels: Any, scales: Any, longest: Any, output: Any) -> None:
    rows, columns = inputs.shape
    blocks, depth = -(-rows // _HEIGHT), columns // _DEPTH
    layout = np.zeros(64, np.uint8)
    for number in range(8):
        layout[0], layout[16 + 2 * number], layout[48 + number] = 1, _DEPTH, _HEIGHT
    split = _aligned(blocks * depth * 2 * _TILE).reshape(blocks, depth, 2, _HEIGHT, _DEPTH)
    steps = np.empty(rows, np.float32)
    for each in numba.prange(rows):
        row = np.intp(each)
        steps[row] = _split(inputs[row], longest, split[row // _HEIGHT], row % _HEIGHT)
    for group in numba.prange(-(-len(panels) // _GROUP)):
        start: Any = np.intp(group) * _GROUP
        count, size = min(_GROUP, len(panels) - start), depth * _TILE
        weights, sums = _aligned(count * size), _aligned(4 * _TILE)
        for line in range(count * depth * _HEIGHT):
            _regroup(pointer(panels, start * size), pointer(weights, 0), line)
        for block in range(blocks):
            top, rounded = block * _HEIGHT, pointer(split, block * 2 * size)
            for pair in range(0, count, 2):
                _sums(pointer(layout, 0), rounded, pointer(weights, pair * size), pointer(sums, 0), depth)
                for line in range(min(_HEIGHT, rows - top)):
                    into, step = pointer(output, (top + line) * scales.size), splat_wide(steps[top + line])
                    for half in range(2):
                        column = (start + pair + half) * PANEL
                        whole = _joined(pointer(sums, 0), half * _HEIGHT + line)
                        store(into, column, whole * load_wide(pointer(scales, 0), column) * step)


@cache
def compile_tiles() -> Any | None:
    """Give nothing unless the processor has the tiles, the system lends them, and they agree with the registers."""
    if not (binding.get_host_cpu_features().get("amx-int8") and torch.cpu._init_amx()):
        return None
    product, random = compiled(_product, parallel=True), np.random.default_rng(0)
    inputs = random.standard_normal((_HEIGHT + 1, 2 * _DEPTH), np.float32)
    panels = random.integers(-127, 128, (_GROUP + 2, 2 * _DEPTH * PANEL), np.int8)
    scales = np.ones((len(panels), PANEL), np.float32)
    found, expected = np.zeros((2, len(inputs), scales.size), np.float32)
    product(inputs, panels, scales, 1500.0, found)
    compile_product(register_bits())(inputs, panels, scales, 1500.0, expected)
    return product if np.allclose(found, expected, rtol=1e-6, atol=0) else None


def tiles_for(rows: int, columns: int, panels: int) -> Any | None:
    """Give the product if it serves this shape. It takes the arguments that `compile_product` describes."""
    return compile_tiles() if rows >= LEAST_ROWS and not columns % _DEPTH and not panels % 2 else None
