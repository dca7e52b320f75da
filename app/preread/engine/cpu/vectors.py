"""The kernels write LLVM's vectors themselves, in forms that its vectoriser would not find. These are their means.

A vector may be longer than a register: LLVM splits it. Memory is reached through bare pointers, which count no
references: whoever takes one keeps its array alive.
"""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
REAL = ir.FloatType()
LINE_BYTES = 64  # of the processor's cache

_SERIAL = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")  # all but `prange`
_ROUNDING, _ROUNDING_BITS = 3 * 2**22, 0x4B400000  # added to a real, it leaves the nearest whole number in the low bits


def can_widen() -> bool:
    """Tell whether halves widen in hardware. If not, LLVM emits a call to a routine that is not there, and aborts."""
    return platform.machine().lower() in ("arm64", "aarch64") or bool(binding.get_host_cpu_features().get("f16c"))


@cache
def register_bits() -> int:
    """Give 512 with AVX-512, 256 with AVX2, and 0 on a processor with neither."""
    features = binding.get_host_cpu_features()
    return 512 if features.get("avx512bw") else 256 if features.get("avx2") else 0


def has_byte_products(bits: int) -> bool:
    """Tell whether registers of this size multiply bytes into whole sums, which Intel calls VNNI."""
    features = binding.get_host_cpu_features()
    return bool(bits and (features.get("avx512vnni") or (bits == 256 and features.get("avxvnni"))))


def named(function: Callable[..., Any], *constants: int) -> Callable[..., Any]:
    """Give a closure a name of its own. Numba confuses variants of one name that different processes have cached."""
    function.__name__ = function.__qualname__ = "_".join([function.__name__, *map(str, constants)])
    return function


@cache
def _sources_digest() -> str:
    """Hash the folder: Numba watches only a function's own file, so upgrading what it inlines leaves stale code."""
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def compiled(function: Callable[..., Any], parallel: bool = False) -> Any:
    """Compile and keep on disk, without the whole of fast maths: an overflow must reach the output.

    The parallel kernels take none of it, so that a row's result does not depend on its place in a tile.
    """
    options: Any = False if parallel else {"reassoc", "contract"}
    threads: Any = {"prange": True} | dict.fromkeys(_SERIAL, False) if parallel else False
    function.__qualname__ += f"_{_sources_digest()}"
    return numba.njit(parallel=threads, fastmath=options, nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    return numba.njit(forceinline=True, error_model="numpy")(function)


def instruction(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


def emit(result: Any, kinds: tuple[Any, ...], write: Callable[..., Any]) -> Any:
    """Give an intrinsic's signature and generator. `write` takes the builder and the arguments."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = write(builder, *arguments)
        return context.get_dummy_value() if result is types.void else value

    return result(*kinds), generate


@inlined
def aligned(count: int, kind: Any) -> Any:
    """Allocate from the start of a line of the processor's cache: a vector that lies across two costs twice."""
    spare = np.empty(count + LINE_BYTES, kind)
    start = np.intp(-np.int64(spare.ctypes.data) % LINE_BYTES // spare.itemsize)
    return spare[start : start + count]


@instruction
def pointer(context: Any, array: Any, offset: Any) -> Any:
    """Point to an element of a contiguous array, counted through all its axes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])

    return types.CPointer(array.dtype)(array, types.intp), generate


@instruction
def shifted(context: Any, place: Any, offset: Any) -> Any:
    return emit(place, (place, types.intp), lambda builder, start, at: builder.gep(start, [at]))


# The rest takes LLVM's builder and values.


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def at(builder: Any, start: Any, index: Any, stride: int = 1) -> Any:
    """Point `index` x `stride` elements behind `start`."""
    return builder.gep(start, [I64(index * stride) if isinstance(index, int) else builder.mul(index, I64(stride))])


def load(builder: Any, place: Any, element: Any, lanes: int) -> Any:
    return builder.load(builder.bitcast(place, ir.VectorType(element, lanes).as_pointer()), align=1)


def store(builder: Any, place: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(place, value.type.as_pointer()), align=1)


def constant(value: float, like: Any) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def shuffle(builder: Any, first: Any, second: Any, chosen: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(chosen)), list(chosen)))


def broadcast(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, lanes), None), value, I32(0))
    return shuffle(builder, first, first, [0] * lanes)


def spread(builder: Any, place: Any, element: Any, lanes: int) -> Any:
    """Load one value into every lane."""
    return broadcast(builder, builder.load(builder.bitcast(place, element.as_pointer()), align=1), lanes)


def by_row(builder: Any, join: Callable[[Any, Any], Any], values: Any, rows: int) -> Any:
    """Join each row's values to one. Doing several rows at once shares the shuffles, and hides their latency."""
    while (half := values.type.count // rows // 2) > 0:
        lows = [2 * half * row + n for row in range(rows) for n in range(half)]
        values = join(*(shuffle(builder, values, values, [low + more for low in lows]) for more in (0, half)))
    return values


def repeated(builder: Any, values: Any, times: int) -> Any:
    return shuffle(builder, values, values, [n // times for n in range(values.type.count * times)])


def as_wholes(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(I32, vector.type.count))


def to_reals(builder: Any, wholes: Any) -> Any:
    return builder.sitofp(wholes, ir.VectorType(REAL, wholes.type.count))


def multiply_add(builder: Any, *arguments: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{arguments[0].type.count}f32", arguments[0].type, *arguments)


def larger(builder: Any, first: Any, second: Any) -> Any:
    """Give the larger of each pair. A NaN in `second` stays."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def largest_size(builder: Any, reals: Any) -> Any:
    """Compare them as whole numbers, among which a NaN is the largest and so reaches the output."""
    bits = as_wholes(builder, reals)
    sizes = builder.and_(bits, constant(2**31 - 1, bits))
    return builder.bitcast(call(builder, f"llvm.vector.reduce.smax.v{sizes.type.count}i32", I32, sizes), REAL)


def rounded(builder: Any, reals: Any, factors: Any) -> Any:
    """Give the whole numbers that are nearest to the products, which may have up to 22 bits."""
    bits = as_wholes(builder, multiply_add(builder, reals, factors, constant(_ROUNDING, reals)))
    return builder.sub(bits, constant(_ROUNDING_BITS, bits))


def add_pairs(builder: Any, total: Any, first: Any, second: Any, bits: int) -> Any:
    """Multiply two registers of `bits` as 16-bit numbers, and add each pair of neighbours to a sum."""
    count = 2 * total.type.count
    first, second = (builder.bitcast(each, ir.VectorType(I16, count)) for each in (first, second))
    if bits:
        name = "llvm.x86.avx512.pmaddw.d.512" if bits == 512 else "llvm.x86.avx2.pmadd.wd"
        total = builder.add(total, call(builder, name, total.type, first, second))
        # An empty instruction keeps LLVM from regrouping a sum's terms, for which sixteen registers have no room.
        return (
            total if bits == 512 else builder.asm(ir.FunctionType(total.type, [total.type]), "", "=x,0", [total], True)
        )
    products = builder.mul(*(builder.sext(each, ir.VectorType(I32, count)) for each in (first, second)))
    return builder.add(total, builder.add(*(shuffle(builder, products, products, range(n, count, 2)) for n in (0, 1))))


def exp(builder: Any, exponents: Any, least: float = -40) -> Any:
    """Give e**x for x up to 0, to a few parts in a million. It stops at `least`, short of slow subnormal products."""
    each = partial(constant, like=exponents)
    x, shift = larger(builder, each(least), exponents), each(_ROUNDING + 127)
    power = multiply_add(builder, x, each(1.442695041), shift)
    rest = multiply_add(builder, builder.fsub(power, shift), each(-0.693147181), x)
    series = each(1 / 120)
    for factor in (1 / 24, 1 / 6, 1 / 2, 1, 1):
        series = multiply_add(builder, series, rest, each(factor))
    bits = as_wholes(builder, power)
    return builder.fmul(series, builder.bitcast(builder.shl(bits, constant(23, bits)), exponents.type))


def fetcher(builder: Any, starts: Sequence[Any], size: Any, count: int) -> Callable[[], None]:
    """Give what prefetches `size` bytes from each start in `count` calls.

    Call it between the sums: a processor drops a burst. Memory serves two distant streams a fifth faster than one.
    An address outside any array does no harm.
    """
    places = [cgutils.alloca_once_value(builder, builder.bitcast(start, cgutils.voidptr_t)) for start in starts]
    pace = builder.udiv(builder.add(size, I64(count - 1)), I64(count))

    def fetch() -> None:
        for place in places:
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address := builder.load(place), I32(0), I32(2), I32(1))
            builder.store(builder.gep(address, [pace]), place)

    return fetch


def unrolled(builder: Any, count: int, times: int) -> Iterator[tuple[int, Any]]:
    """Write a loop's body `times` over. Give each copy's number, and its index."""
    with plain_loop(builder, count // times) as turn:
        for copy in range(times):
            yield copy, builder.add(builder.mul(turn, I64(times)), I64(copy))


@contextmanager
def plain_loop(builder: Any, count: int) -> Iterator[Any]:
    """Give the index of a loop that LLVM never unrolls, which would spill a tile's sums out of their registers."""
    with cgutils.for_range(builder, I64(count)) as loop:
        yield loop.index
        last = builder.block
    module = builder.module
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    identity = ir.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)  # LLVM's form: a loop's node names itself first
    last.terminator.set_metadata("llvm.loop", identity)
