"""Eight fp32 lanes, one AVX2 register, are a type of Numba's, for loops that LLVM's vectoriser would not find.

`load_wide` and `splat_wide` give sixteen, for AVX-512, and the other operations follow their arguments.

Memory is reached through bare pointers, which count no references: whoever takes one keeps its array alive.
"""

import operator
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numba
import xxhash
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
WIDE_TILE = 48  # the lanes of a tile of three AVX-512 registers

_I32 = ir.IntType(32)
_REALS, _WHOLES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_I32, LANES)


class _Vector(types.Type):
    pass


_VECTOR, WIDE = _Vector("eight reals"), _Vector("sixteen reals")
_LLVM_TYPES = {_VECTOR: _REALS, WIDE: ir.VectorType(ir.FloatType(), 2 * LANES)}
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_TYPES[kind]))


def can_widen() -> bool:
    """Tell whether halves widen in hardware. If not, LLVM emits a call to a routine that is not there, and aborts."""
    return platform.machine().lower() in ("arm64", "aarch64") or bool(binding.get_host_cpu_features().get("f16c"))


def register_bits() -> int:
    """Give 512 with AVX-512, 256 with AVX2, and 0 on a processor with neither."""
    features = binding.get_host_cpu_features()
    return 512 if features.get("avx512bw") else 256 if features.get("avx2") else 0


def named(function: Callable[..., Any], *constants: int) -> Callable[..., Any]:
    """Give a closure a name of its own. Numba confuses variants of one name that different processes have cached."""
    function.__name__ = function.__qualname__ = "_".join([function.__name__, *map(str, constants)])
    return function


@cache
def _sources_digest() -> str:
    """Hash the folder: Numba watches only a function's own file, so upgrading what it inlines leaves stale code."""
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def compiled(function: Callable[..., Any], parallel: bool = False) -> Any:
    """Compile and keep on disk, without the whole of fast maths: an overflow must reach the output."""
    options = {"reassoc", "contract"}
    function.__qualname__ += f"_{_sources_digest()}"
    return numba.njit(parallel=parallel, fastmath=options, nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    return numba.njit(forceinline=True, error_model="numpy")(function)


def instruction(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


def _emit(result: Any, kinds: tuple[Any, ...], write: Callable[..., Any]) -> Any:
    """Give an intrinsic's signature and generator. `write` takes the builder and the arguments."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = write(builder, *arguments)
        return context.get_dummy_value() if result is types.void else value

    return result(*kinds), generate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffle(builder: Any, first: Any, second: Any, chosen: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_WHOLES, chosen))


def broadcast(builder: Any, value: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, lanes), None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_I32, lanes), [0] * lanes))


def _fma(builder: Any, *arguments: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{arguments[0].type.count}f32", arguments[0].type, *arguments)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    """Give the larger of each pair. A NaN in `second` stays."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def fetch_ahead(builder: Any, place: Any) -> None:
    """Prefetch into the second-level cache. An address outside any array does no harm."""
    address = builder.bitcast(place, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(2), _I32(1))


@contextmanager
def plain_loop(builder: Any, count: Any) -> Iterator[Any]:
    """Give the index of a loop that is never unrolled, which would spill a tile's sums out of their registers."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index
        last = builder.block
    module = builder.module
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    identity = ir.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)  # LLVM's form: a loop's node names itself first
    last.terminator.set_metadata("llvm.loop", identity)


def _constant(value: float, like: Any) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


@instruction
def pointer(context: Any, array: Any, offset: Any) -> Any:
    """Point to an element of a contiguous array, counted through all its axes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])

    return types.CPointer(array.dtype)(array, types.intp), generate


@instruction
def shifted(context: Any, place: Any, offset: Any) -> Any:
    return _emit(place, (place, types.intp), lambda builder, start, at: builder.gep(start, [at]))


@instruction
def load(context: Any, place: Any, offset: Any) -> Any:
    """Load eight reals. Numba has no half type, so halves arrive as int16 and are widened here."""

    def write(builder: Any, start: Any, at: Any) -> Any:
        kind = ir.VectorType(ir.HalfType(), LANES) if place.dtype == types.int16 else _REALS
        found = builder.load(builder.bitcast(builder.gep(start, [at]), kind.as_pointer()), align=1)
        return found if kind is _REALS else builder.fpext(found, _REALS)

    return _emit(_VECTOR, (place, types.intp), write)


@instruction
def load_wide(context: Any, place: Any, offset: Any) -> Any:
    def write(builder: Any, start: Any, at: Any) -> Any:
        return builder.load(builder.bitcast(builder.gep(start, [at]), _LLVM_TYPES[WIDE].as_pointer()), align=1)

    return _emit(WIDE, (place, types.intp), write)


@instruction
def store(context: Any, place: Any, offset: Any, value: Any) -> Any:
    def write(builder: Any, start: Any, at: Any, lanes: Any) -> None:
        builder.store(lanes, builder.bitcast(builder.gep(start, [at]), lanes.type.as_pointer()), align=1)

    return _emit(types.void, (place, types.intp, value), write)


@instruction
def prefetch(context: Any, place: Any, offset: Any) -> Any:
    return _emit(types.void, (place, types.intp), lambda builder, at, by: fetch_ahead(builder, builder.gep(at, [by])))


@instruction
def splat(context: Any, value: Any) -> Any:
    return _emit(_VECTOR, (types.float32,), broadcast)


@instruction
def splat_wide(context: Any, value: Any) -> Any:
    return _emit(WIDE, (types.float32,), lambda builder, real: broadcast(builder, real, 2 * LANES))


@instruction
def fma(context: Any, first: Any, second: Any, addend: Any) -> Any:
    return _emit(_VECTOR, (_VECTOR,) * 3, _fma)


@instruction
def larger(context: Any, first: Any, second: Any) -> Any:
    return _emit(first, (first,) * 2, _larger)


@instruction
def hidden_unless_below(context: Any, scores: Any, positions: Any, limits: Any) -> Any:
    def write(builder: Any, given: Any, at: Any, limit: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", at, limit), given, _constant(float("-inf"), given))

    return _emit(scores, (scores,) * 3, write)


@instruction
def pair_sums(context: Any, first: Any, second: Any) -> Any:
    """Add neighbours, giving four sums of `first` and then four of `second`."""

    def write(builder: Any, *both: Any) -> Any:
        return builder.fadd(*(_shuffle(builder, both[0], both[1], [*range(odd, 2 * LANES, 2)]) for odd in (0, 1)))

    return _emit(_VECTOR, (_VECTOR,) * 2, write)


@instruction
def exp(context: Any, exponents: Any) -> Any:
    """Give e**x for x up to 0, to a few parts in a million. It stops at e**-60, short of slow subnormal products."""

    def write(builder: Any, given: Any) -> Any:
        each, wholes = partial(_constant, like=given), ir.VectorType(_I32, given.type.count)
        x, shift = _larger(builder, each(-60), given), each(3 * 2**22 + 127)
        power = _fma(builder, x, each(1.442695041), shift)  # the sum rounds to a whole number, in its low bits
        rest = _fma(builder, builder.fsub(power, shift), each(-0.693147181), x)
        series = each(1 / 120)
        for factor in (1 / 24, 1 / 6, 1 / 2, 1, 1):
            series = _fma(builder, series, rest, each(factor))
        bits = builder.shl(builder.bitcast(power, wholes), ir.Constant(wholes, [23] * wholes.count))
        return builder.fmul(series, builder.bitcast(bits, given.type))

    return _emit(exponents, (exponents,), write)


@instruction
def add_product(
    context: Any, lanes: Any, a: Any, across: Any, along: Any, b: Any, count: Any, c: Any, kept: Any
) -> Any:
    """Set c[m] to kept x c[m] + the sum over k of a[m x across + k x along] x b[k], for `tile_height` rows of `lanes`.

    Where `kept` is None, c is only written.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    width = lanes.literal_value
    reals = ir.VectorType(ir.FloatType(), 2 * LANES if width == WIDE_TILE else LANES)
    height, columns = tile_height(width), range(0, width, reals.count)

    def write(builder: Any, _: Any, a: Any, across: Any, along: Any, b: Any, count: Any, c: Any, factors: Any) -> None:
        index = count.type

        def vector(start: Any, offset: int) -> Any:
            return builder.bitcast(builder.gep(start, [index(offset)]), reals.as_pointer())

        sums = {}
        for m, column in product(range(height), columns):
            first = ir.Constant(reals, [0.0] * reals.count)
            if kept is not types.none:
                pair = vector(c, m * width + column), vector(factors, column)
                first = builder.fmul(*(builder.load(place, align=4) for place in pair))
            sums[m, column] = cgutils.alloca_once_value(builder, first)
        with plain_loop(builder, count) as k:
            a_k, row = builder.gep(a, [builder.mul(k, along)]), builder.gep(b, [builder.mul(k, index(width))])
            given = {column: builder.load(vector(row, column), align=4) for column in columns}
            for m in range(height):
                factor = broadcast(
                    builder, builder.load(builder.gep(a_k, [builder.mul(across, index(m))])), reals.count
                )
                for column in columns:
                    total = sums[m, column]
                    builder.store(_fma(builder, factor, given[column], builder.load(total)), total)
        for (m, column), total in sums.items():
            builder.store(builder.load(total), vector(c, m * width + column), align=4)

    return _emit(types.void, (lanes, a, types.intp, types.intp, b, types.intp, c, kept), write)


def tile_height(lanes: int) -> int:
    """Give enough sums to hide a product's latency, and no more than the registers hold."""
    return 8 if lanes in (LANES, WIDE_TILE) else 4


def _define(operation: Callable[..., Any], name: str) -> None:
    @instruction
    def apply(context: Any, first: Any, second: Any) -> Any:
        return _emit(first, (first,) * 2, lambda builder, *both: getattr(builder, name)(*both))

    overload(operation)(
        lambda first, second: (lambda first, second: apply(first, second)) if first in _LLVM_TYPES else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
