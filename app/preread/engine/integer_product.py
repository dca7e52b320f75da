"""A matrix product of 8-bit weights and 16-bit inputs for the CPU. Numba compiles it; no compiler is needed.

Integer instructions do twice the work of fp32's. Inputs keep 16 bits because a few of their channels are far larger
than the rest, and 8 bits would leave the rest with none.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from preread.engine.vectors import compiled, fetch_ahead, plain_loop

PANEL = 16  # outputs whose weights lie together: two vectors of eight sums
_TILE_ROWS = 4  # their sums and a panel's weights fit AVX2's sixteen registers
_LANES = 8
_PREFETCHED_BYTES = 2048

_I32, _F32 = ir.IntType(32), ir.FloatType()
_BYTES, _HALVES = ir.VectorType(ir.IntType(8), 2 * _LANES), ir.VectorType(ir.IntType(16), 2 * _LANES)
_SUMS, _REALS = ir.VectorType(_I32, _LANES), ir.VectorType(_F32, _LANES)


def has_avx2() -> bool:
    return bool(binding.get_host_cpu_features().get("avx2"))


def _lanes(builder: Any, vector: Any, chosen: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_SUMS, list(chosen)))


def _broadcast(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, _LANES), None)
    return _lanes(builder, builder.insert_element(empty, value, _I32(0)), [0] * _LANES)


def _pair_sums(builder: Any, first: Any, second: Any, avx2: bool) -> Any:
    """Multiplies sixteen 16-bit numbers by sixteen, and adds neighbours."""
    if avx2:
        kind = ir.FunctionType(_SUMS, [_HALVES, _HALVES])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pmadd.wd")
        return builder.call(function, [first, second])
    wide = ir.VectorType(_I32, 2 * _LANES)
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    return builder.add(*(_lanes(builder, products, range(start, 2 * _LANES, 2)) for start in (0, 1)))


def _tile_typer(
    context: Any,
    rows: Any,
    avx2: Any,
    inputs: Any,
    steps: Any,
    panels: Any,
    scales: Any,
    output: Any,
    row: Any,
    at: Any,
) -> Any:
    """Writes `rows` rows from `row` on, for the panel `at`. LLVM's vectoriser does not find this form itself."""
    if not isinstance(rows, numba.types.Literal) or not isinstance(avx2, numba.types.Literal):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, (*values, first_row, panel) = signature.args[2:7], arguments[2:]
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in zip(kinds, values, strict=True)]
        inputs, steps, panels, scales, output = arrays
        index = first_row.type

        def place(array: Any, line: Any, column: Any, kind: Any) -> Any:
            offset = builder.add(builder.mul(line, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())

        lines = [builder.add(first_row, index(offset)) for offset in range(rows.literal_value)]
        sums = [[cgutils.alloca_once_value(builder, ir.Constant(_SUMS, None)) for _ in range(2)] for _ in lines]
        with plain_loop(builder, builder.extract_value(inputs.shape, 1)) as column:
            starts = [builder.add(builder.mul(column, index(2 * PANEL)), index(half * PANEL)) for half in range(2)]
            weights = [builder.sext(builder.load(place(panels, panel, s, _BYTES), align=1), _HALVES) for s in starts]
            if isinstance(row, numba.types.Literal):  # a panel's first rows wait for memory; the others do not
                fetch_ahead(builder, place(panels, panel, builder.add(starts[0], index(_PREFETCHED_BYTES)), _BYTES))
            for line, own_sums in zip(lines, sums, strict=True):
                pair = _broadcast(builder, builder.load(place(inputs, line, column, _I32)))
                for weight, total in zip(weights, own_sums, strict=True):
                    more = _pair_sums(builder, builder.bitcast(pair, _HALVES), weight, avx2.literal_value)
                    builder.store(builder.add(builder.load(total), more), total)
        for line, own_sums in zip(lines, sums, strict=True):
            step = _broadcast(builder, builder.load(builder.gep(steps.data, [line])))
            for half, total in enumerate(own_sums):
                scale = builder.load(place(scales, panel, index(half * _LANES), _REALS), align=4)
                result = builder.fmul(builder.fmul(builder.sitofp(builder.load(total), _REALS), scale), step)
                column = builder.add(builder.mul(panel, index(PANEL)), index(half * _LANES))
                builder.store(result, place(output, line, column, _REALS), align=4)
        return context.get_dummy_value()

    return numba.void(rows, avx2, inputs, steps, panels, scales, output, row, numba.intp), generate


_tile: Any = intrinsic(prefer_literal=True)(_tile_typer)


@cache
def compile_product(avx2: bool) -> Any:
    """Kept on disk. The function that it gives takes

    inputs   fp32 [rows, columns]
    panels   int8 [outputs / PANEL, columns / 2 x PANEL x 2]: for each pair of columns, each output's two weights
    scales   fp32 [outputs / PANEL, PANEL]
    longest  the greatest length, as a vector, of an output's integer weights
    output   fp32 [rows, outputs]
    """
    wide = int(avx2)

    def product(inputs: Any, panels: Any, scales: Any, longest: Any, output: Any) -> None:
        rows, columns = inputs.shape
        pairs = np.empty((rows, panels.shape[1] // (2 * PANEL)), np.int32)
        steps = np.empty(rows, np.float32)
        for row in range(rows):
            top, squares = np.int32(0), np.float32(0)
            values, rounded = inputs[row], pairs[row].view(np.int16)
            bits = values.view(np.int32)
            for column in range(columns):
                top = max(top, np.int32(bits[column] & 0x7FFFFFFF))  # as integers, sizes compare in vectors
                squares += values[column] * values[column]
            # No sum exceeds the product of the two vectors' lengths, which this keeps within 31 bits.
            step = max(np.int32(top).view(np.float32) / 32000, np.sqrt(squares) * longest / 2e9, 1e-30)
            steps[row], inverse = step, np.float32(1 / step)
            for column in range(columns):
                rounded[column] = np.int32(np.rint(values[column] * inverse))
        first = (rows - 1) % _TILE_ROWS + 1
        for panel in numba.prange(len(panels)):
            if first == 1:
                _tile(1, wide, pairs, steps, panels, scales, output, 0, panel)
            elif first == 2:
                _tile(2, wide, pairs, steps, panels, scales, output, 0, panel)
            elif first == 3:
                _tile(3, wide, pairs, steps, panels, scales, output, 0, panel)
            else:
                _tile(4, wide, pairs, steps, panels, scales, output, 0, panel)
            for row in range(first, rows, _TILE_ROWS):
                _tile(_TILE_ROWS, wide, pairs, steps, panels, scales, output, row, panel)

    return compiled(product, parallel=True)
