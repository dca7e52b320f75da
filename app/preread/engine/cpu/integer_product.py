"""The CPU multiplies 8-bit weights by 16-bit inputs. Numba compiles the product; no compiler is needed.

Integer instructions do twice the work of fp32's. Inputs keep 16 bits because a few of their channels are far larger
than the rest, and 8 bits would leave the rest with none.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from preread.engine.cpu.vectors import broadcast, compiled, fetch_ahead, named, plain_loop

PANEL = 16  # outputs whose weights lie together: two AVX2 registers of sums, or one of AVX-512
_TILE_ROWS = 4  # their sums and a panel's weights fit AVX2's sixteen registers
_WIDE_ROWS, _WIDE_PANELS = 8, 3  # the same for AVX-512's thirty-two
_PREFETCHED_BYTES = 2048
_PAIR_SUMS = {256: "llvm.x86.avx2.pmadd.wd", 512: "llvm.x86.avx512.pmaddw.d.512"}

_I32 = ir.IntType(32)


def _pair_sums(builder: Any, first: Any, second: Any, bits: int) -> Any:
    """Multiply two vectors of 16-bit numbers, and add neighbours."""
    count = first.type.count
    sums = ir.VectorType(_I32, count // 2)
    if bits:
        kind = ir.FunctionType(sums, [first.type, first.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, _PAIR_SUMS[bits]), [first, second])
    products = builder.mul(*(builder.sext(each, ir.VectorType(_I32, count)) for each in (first, second)))
    halves = (ir.Constant(sums, list(range(start, count, 2))) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, chosen) for chosen in halves))


def _tile_typer(
    context: Any,
    rows: Any,
    bits: Any,
    inputs: Any,
    steps: Any,
    panels: Any,
    scales: Any,
    output: Any,
    row: Any,
    at: Any,
) -> Any:
    """Write `rows` rows from `row` on, for the panel `at`; a wide tile takes the next ones too.

    LLVM's vectoriser does not find this form itself.
    """
    if not isinstance(rows, numba.types.Literal) or not isinstance(bits, numba.types.Literal):
        return None
    lanes = PANEL if bits.literal_value == 512 else PANEL // 2
    codes, halves = (ir.VectorType(ir.IntType(size), 2 * lanes) for size in (8, 16))
    wholes, reals = ir.VectorType(_I32, lanes), ir.VectorType(ir.FloatType(), lanes)
    span = _WIDE_PANELS if rows.literal_value == _WIDE_ROWS else 1

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, (*values, first_row, panel) = signature.args[2:7], arguments[2:]
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in zip(kinds, values, strict=True)]
        inputs, steps, panels, scales, output = arrays
        index = first_row.type

        def place(array: Any, line: Any, column: Any, kind: Any) -> Any:
            offset = builder.add(builder.mul(line, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())

        lines = [builder.add(first_row, index(offset)) for offset in range(rows.literal_value)]
        parts = [(builder.add(panel, index(n)), index(part)) for n in range(span) for part in range(0, PANEL, lanes)]
        sums = [[cgutils.alloca_once_value(builder, ir.Constant(wholes, None)) for _ in parts] for _ in lines]
        with plain_loop(builder, builder.extract_value(inputs.shape, 1)) as column:
            start = builder.mul(column, index(2 * PANEL))
            places = [place(panels, which, builder.add(start, builder.add(part, part)), codes) for which, part in parts]
            weights = [builder.sext(builder.load(each, align=1), halves) for each in places]
            if isinstance(row, numba.types.Literal):  # a panel's first rows wait for memory; the others do not
                fetch_ahead(builder, place(panels, panel, builder.add(start, index(_PREFETCHED_BYTES)), codes))
            for line, line_sums in zip(lines, sums, strict=True):
                pair = broadcast(builder, builder.load(place(inputs, line, column, _I32)), lanes)
                for weight, total in zip(weights, line_sums, strict=True):
                    more = _pair_sums(builder, builder.bitcast(pair, halves), weight, bits.literal_value)
                    builder.store(builder.add(builder.load(total), more), total)
        for line, line_sums in zip(lines, sums, strict=True):
            step = broadcast(builder, builder.load(builder.gep(steps.data, [line])), lanes)
            for (which, part), total in zip(parts, line_sums, strict=True):
                scale = builder.load(place(scales, which, part, reals), align=4)
                result = builder.fmul(builder.fmul(builder.sitofp(builder.load(total), reals), scale), step)
                column = builder.add(builder.mul(which, index(PANEL)), part)
                builder.store(result, place(output, line, column, reals), align=4)
        return context.get_dummy_value()

    return numba.void(rows, bits, inputs, steps, panels, scales, output, row, numba.intp), generate


_tile: Any = intrinsic(prefer_literal=True)(_tile_typer)


@compiled
def round_row(values: Any, longest: Any, rounded: Any) -> Any:
    """Round a row of inputs to 16 bits, and give its step."""
    top, squares, bits = np.int32(0), np.float32(0), values.view(np.int32)
    for column in range(len(values)):
        top = max(top, np.int32(bits[column] & 0x7FFFFFFF))  # as integers, sizes compare in vectors
        squares += values[column] * values[column]
    # No sum exceeds the product of the two vectors' lengths, which this keeps within 31 bits.
    step = max(np.int32(top).view(np.float32) / 32000, np.sqrt(squares) * longest / 2e9, 1e-30)
    inverse = np.float32(1 / step)
    for column in range(len(values)):
        rounded[column] = np.int32(np.rint(values[column] * inverse))
    return step


@cache
def compile_product(wide: int) -> Any:
    """Compile for registers of `wide` bits, or with 0 for any processor, and keep it on disk. The result takes

    inputs   fp32 [rows, columns]
    panels   int8 [outputs / PANEL, columns / 2 x PANEL x 2]: for each pair of columns, each output's two weights
    scales   fp32 [outputs / PANEL, PANEL]
    longest  the greatest length, as a vector, of an output's integer weights
    output   fp32 [rows, outputs]
    """
    most, span = (_WIDE_ROWS, _WIDE_PANELS) if wide == 512 else (_TILE_ROWS, 1)

    def product(inputs: Any, panels: Any, scales: Any, longest: Any, output: Any) -> None:
        rows = len(inputs)
        pairs = np.empty((rows, panels.shape[1] // (2 * PANEL)), np.int32)
        steps = np.empty(rows, np.float32)
        for row in range(rows):
            steps[row] = round_row(inputs[row], longest, pairs[row].view(np.int16))
        first = (rows - 1) % _TILE_ROWS + 1
        for group in numba.prange(-(-len(panels) // span)):
            start: Any = np.intp(group) * span
            end = min(start + span, len(panels))
            second = first + (rows - first) % most if end - start == span else rows
            for panel in range(start, end):
                if first == 1:
                    _tile(1, wide, pairs, steps, panels, scales, output, 0, panel)
                elif first == 2:
                    _tile(2, wide, pairs, steps, panels, scales, output, 0, panel)
                elif first == 3:
                    _tile(3, wide, pairs, steps, panels, scales, output, 0, panel)
                else:
                    _tile(4, wide, pairs, steps, panels, scales, output, 0, panel)
                for row in range(first, second, _TILE_ROWS):
                    _tile(_TILE_ROWS, wide, pairs, steps, panels, scales, output, row, panel)
            for row in range(second, rows, most):
                _tile(most, wide, pairs, steps, panels, scales, output, row, start)

    return compiled(named(product, wide), parallel=True)
