"""Attention works on a block of tokens, in fp32 or in pairs of 16-bit whole numbers, which multiply twice as fast.

For those, queries, keys and weights are scaled to one length, and values to one largest size, so that no sum can
overflow. That rounds about as finely as the fp16 cache has. A pair is a vector's element and the one half its size on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from preread.engine.cpu import vectors as v
from preread.engine.cpu.vectors import I32, I64, REAL, at

TOKENS = 64  # of a block, whose keys and values stay in the first-level cache
ROWS = 4  # of a tile
NOTHING = -1e30  # the score of a hidden token

_LENGTH, _LARGEST_VALUE = 32_700, 8_191
_LEAST_WEIGHT = -20  # as an exponent: its square must not be subnormal


def _paired(builder: Any, low: Any, high: Any) -> Any:
    return builder.or_(builder.and_(low, v.constant(0xFFFF, low)), builder.shl(high, v.constant(16, high)))


def _by_row(builder: Any, join: Callable[[Any, Any], Any], values: Any, rows: int) -> Any:
    """Join each row's values to one. Doing several rows at once shares the shuffles, and hides their latency."""
    while (half := values.type.count // rows // 2) > 0:
        lows = [2 * half * row + n for row in range(rows) for n in range(half)]
        values = join(*(v.shuffle(builder, values, values, [low + more for low in lows]) for more in (0, half)))
    return values


def _repeated(builder: Any, values: Any, times: int) -> Any:
    return v.shuffle(builder, values, values, [n // times for n in range(values.type.count * times)])


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    lanes = len(rows)
    for span in (1 << stage for stage in range(lanes.bit_length() - 1)):
        for first in (number for number in range(lanes) if not number & span):
            pair = rows[first], rows[first + span]
            rows[first] = v.shuffle(builder, *pair, [lanes + n - span if n & span else n for n in range(lanes)])
            rows[first + span] = v.shuffle(builder, *pair, [lanes + n if n & span else n + span for n in range(lanes)])
    return rows


@dataclass(frozen=True)
class _Writer:
    """It writes the instructions for heads of `size`, registers of `bits`, and `packed` numbers in a 32-bit word.

    A tile's state holds its rows' mixes of values, then their highest scores, and their sums of weights.
    `fetched` points to later keys and values, and says how many bytes of each to fetch meanwhile.
    """

    size: int
    bits: int
    packed: int

    @property
    def _lanes(self) -> int:
        return 16 if self.bits == 512 else 8

    def _pieces(self, builder: Any, block: Any) -> list[Any]:
        """Point to a block's keys by token and by channel, its values, its keys' steps and its values' sizes."""
        words = self.size // self.packed
        return [at(builder, block, start, TOKENS) for start in (0, words, 2 * words, 3 * words, 3 * words + 1)]

    def _store_scaled(self, builder: Any, place: Any, reals: Any, rows: int) -> Any:
        """Store each row as words, and give the rows' steps."""
        ones, count = ir.Constant(ir.VectorType(REAL, rows), [1.0] * rows), reals.type.count // rows
        if self.packed == 1:
            v.store(builder, place, reals)
            return ones
        squares = _by_row(builder, builder.fadd, builder.fmul(reals, reals), rows)
        lengths = v.call(builder, f"llvm.sqrt.v{rows}f32", ones.type, squares)
        steps = v.multiply_add(builder, lengths, v.constant(1 / _LENGTH, ones), v.constant(1e-15, ones))
        wholes = v.rounded(builder, reals, _repeated(builder, builder.fdiv(ones, steps), count))
        lows = [count * row + n for row in range(rows) for n in range(count // 2)]
        halves = (v.shuffle(builder, wholes, wholes, [low + more for low in lows]) for more in (0, count // 2))
        v.store(builder, place, _paired(builder, *halves))
        return steps

    def query(self, builder: Any, query: Any, into: Any) -> Any:
        steps = self._store_scaled(builder, into, v.load(builder, query, REAL, self.size), 1)
        return builder.extract_element(steps, I32(0))

    def prepare(self, builder: Any, keys: Any, values: Any, width: Any, count: Any, block: Any, fetched: Any) -> None:
        """Fill a block from `count` tokens' halves, which lie `width` apart."""
        by_token, by_channel, value_words, key_steps, value_tops = self._pieces(builder, block)
        size, words, lanes, lines = self.size, self.size // self.packed, self._lanes, -(-self.size // v.LINE_BYTES)
        *places, share = cgutils.unpack_tuple(builder, fetched)
        fetchers = [v.fetcher(builder, place, share, 2 * TOKENS * lines) for place in places]

        def widened(halves: Any, token: Any) -> Any:
            for fetch in fetchers * lines:
                fetch()
            last = builder.select(builder.icmp_signed("<", token, count), token, builder.sub(count, I64(1)))
            found = v.load(builder, builder.gep(halves, [builder.mul(last, width)]), ir.HalfType(), size)
            return builder.fpext(found, ir.VectorType(REAL, size))

        def value(token: Any) -> Any:
            found, top = widened(values, token), REAL(_LARGEST_VALUE)
            if self.packed == 2:
                top = builder.fadd(v.largest_size(builder, found), REAL(1e-6))
                found = v.rounded(builder, found, v.broadcast(builder, builder.fdiv(REAL(_LARGEST_VALUE), top), size))
            builder.store(top, at(builder, value_tops, token))
            return found

        with v.plain_loop(builder, TOKENS // self.packed) as first:
            tokens = [builder.add(first, I64(more)) for more in range(0, TOKENS, TOKENS // self.packed)]
            for token in tokens:
                step = self._store_scaled(builder, at(builder, by_token, token, words), widened(keys, token), 1)
                v.store(builder, at(builder, key_steps, token), step)
            into = at(builder, value_words, first, size)
            v.store(builder, into, reduce(partial(_paired, builder), map(value, tokens)))
        with v.plain_loop(builder, TOKENS // lanes) as down, v.plain_loop(builder, words // lanes) as across:
            source = at(builder, at(builder, by_token, down, lanes * words), across, lanes)
            target = at(builder, at(builder, by_channel, across, lanes * TOKENS), down, lanes)
            square = [v.load(builder, at(builder, source, row, words), I32, lanes) for row in range(lanes)]
            for row, turned in enumerate(_transposed(builder, square)):
                v.store(builder, at(builder, target, row, TOKENS), turned)

    def _products(
        self,
        builder: Any,
        rows: Any,
        matrix: Any,
        count: int,
        columns: int,
        ahead: Any,
        share: Any,
        finish: Callable[..., None],
    ) -> None:
        """Multiply a tile's rows [ROWS, count] by [count, columns]. Meanwhile fetch `share` bytes from `ahead`."""
        lanes, depth, element = self._lanes, count // self.packed, REAL if self.packed == 1 else I32
        width = 2 * lanes if self.bits < 512 or columns % (4 * lanes) else 4 * lanes
        fetches = max(1, width * self.packed // 64)
        fetch = v.fetcher(builder, ahead, share, depth * fetches * columns // width)
        cells, zeros = product(range(ROWS), range(0, width, lanes)), ir.Constant(ir.VectorType(element, lanes), None)
        with v.plain_loop(builder, columns // width) as strip:
            first = builder.mul(strip, I64(width))
            totals = {cell: cgutils.alloca_once_value(builder, zeros) for cell in cells}
            with v.plain_loop(builder, depth) as word:
                for _ in range(fetches):
                    fetch()
                line = at(builder, at(builder, matrix, first), word, columns)
                for (row, column), total in totals.items():
                    given = v.load(builder, at(builder, line, column), element, lanes)
                    factor = v.spread(builder, at(builder, at(builder, rows, word), row, depth), element, lanes)
                    if self.packed == 1:
                        builder.store(v.multiply_add(builder, given, factor, builder.load(total)), total)
                    else:
                        builder.store(v.add_pairs(builder, builder.load(total), given, factor, self.bits), total)
            for (row, column), total in totals.items():
                sums = builder.load(total)
                finish(row, builder.add(first, I64(column)), sums if self.packed == 1 else v.to_reals(builder, sums))

    def attend(self, builder: Any, queries: Any, steps: Any, spans: Any, block: Any, state: Any, fetched: Any) -> None:
        """Take a block into a tile's state. `spans` holds the rows' first tokens and their ends, and the block's."""
        _, by_channel, value_words, key_steps, value_tops = self._pieces(builder, block)
        (later_keys, later_values, share), lanes = cgutils.unpack_tuple(builder, fetched), self._lanes
        scores, weights, factors = (_scratch(builder, count) for count in (ROWS * TOKENS, ROWS * TOKENS, 2 * ROWS))

        def scored(row: int, token: Any, sums: Any) -> None:
            sums = builder.fmul(sums, v.load(builder, at(builder, key_steps, token), REAL, lanes))
            sums = builder.fmul(sums, v.spread(builder, at(builder, steps, row), REAL, lanes))
            v.store(builder, at(builder, at(builder, scores, row, TOKENS), token), sums)

        def mixed(row: int, channel: Any, sums: Any) -> None:
            kept, step = (v.spread(builder, at(builder, factors, first + row), REAL, lanes) for first in (0, ROWS))
            place = at(builder, at(builder, state, row, self.size), channel)
            earlier = builder.fmul(v.load(builder, place, REAL, lanes), kept)
            v.store(builder, place, v.multiply_add(builder, sums, step, earlier))

        self._products(builder, queries, by_channel, self.size, TOKENS, later_keys, share, scored)
        totals, is_seen = at(builder, state, ROWS * self.size), _seen(builder, *cgutils.unpack_tuple(builder, spans))
        shares, kept, new = _softmax(builder, v.load(builder, scores, REAL, ROWS * TOKENS), is_seen, totals)
        tops = v.load(builder, value_tops, REAL, TOKENS)
        shares = builder.fmul(shares, v.shuffle(builder, tops, tops, [*range(TOKENS)] * ROWS))
        own = self._store_scaled(builder, weights, builder.select(is_seen, shares, v.constant(0.0, shares)), ROWS)
        v.store(builder, factors, kept)
        mix_steps = builder.fmul(builder.fmul(own, v.constant(1 / _LARGEST_VALUE, own)), new)
        v.store(builder, at(builder, factors, ROWS), mix_steps)
        self._products(builder, weights, value_words, TOKENS, self.size, later_values, share, mixed)


def _scratch(builder: Any, count: int) -> Any:
    place = cgutils.alloca_once(builder, REAL, count)
    place.align = v.LINE_BYTES
    return place


def _seen(builder: Any, firsts: Any, ends: Any, start: Any, end: Any) -> Any:
    """Say for each row and token of a block, which runs from `start` to `end`, whether the one sees the other."""
    start, end = (v.broadcast(builder, builder.trunc(each, I32), ROWS) for each in (start, end))
    firsts, ends = (v.load(builder, each, I32, ROWS) for each in (firsts, ends))
    ends = builder.select(builder.icmp_signed("<", ends, end), ends, end)
    firsts, ends = (_repeated(builder, builder.sub(each, start), TOKENS) for each in (firsts, ends))
    tokens = ir.Constant(firsts.type, [*range(TOKENS)] * ROWS)
    return builder.and_(builder.icmp_signed(">=", tokens, firsts), builder.icmp_signed("<", tokens, ends))


def _softmax(builder: Any, scores: Any, is_seen: Any, totals: Any) -> tuple[Any, Any, Any]:
    """Give each token's share of its row's best, and by row what the earlier blocks and this one now weigh.

    `totals` points to the rows' highest scores and their sums of weights, and is brought up to date.
    """
    scores = builder.select(is_seen, scores, v.constant(NOTHING, scores))
    tops = _by_row(builder, partial(v.larger, builder), scores, ROWS)
    shares = v.exp(builder, builder.fsub(scores, _repeated(builder, tops, TOKENS)), _LEAST_WEIGHT)
    before, total = (v.load(builder, at(builder, totals, first), REAL, ROWS) for first in (0, ROWS))
    highest = v.larger(builder, before, tops)
    kept, new = (v.exp(builder, builder.fsub(each, highest)) for each in (before, tops))
    sums = _by_row(builder, builder.fadd, builder.select(is_seen, shares, v.constant(0.0, shares)), ROWS)
    v.store(builder, totals, highest)
    v.store(builder, at(builder, totals, ROWS), v.multiply_add(builder, total, kept, builder.fmul(sums, new)))
    return shares, kept, new


def state_size(size: int) -> int:
    return ROWS * size + v.LINE_BYTES // 4


def writer_code(size: int, bits: int, packed: int) -> int:
    """Give the one constant that each instruction takes first."""
    return size << 16 | bits << 2 | packed


def _instruction(write: Callable[..., Any], result: Any = types.void) -> Any:
    """Make an intrinsic that takes a writer's code, and then the arguments of its method `write`."""

    def typer(context: Any, code: Any, *arguments: Any) -> Any:
        if not isinstance(code, types.IntegerLiteral):
            return None
        value = code.literal_value
        writer = _Writer(size=value >> 16, bits=value >> 2 & 0x3FFF, packed=value & 3)

        def written(builder: Any, _: Any, given: Any) -> Any:
            return write(writer, builder, *cgutils.unpack_tuple(builder, given))

        return v.emit(result, (code, types.StarArgTuple.from_types(arguments)), written)

    return v.instruction(typer)


round_query = _instruction(_Writer.query, types.float32)
prepare_block, attend_tile = _instruction(_Writer.prepare), _instruction(_Writer.attend)
