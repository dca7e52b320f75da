"""Many rows attend in pairs of 16-bit whole numbers, which multiply twice as fast as fp32.

Queries, keys and weights are scaled to one length, and values to one largest size, so that no sum can overflow.
That rounds about as finely as the fp16 cache has. A pair is a vector's element and the one half its size on.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from preread.engine.cpu import vectors as v
from preread.engine.cpu.attention_blocks import ROWS, TOKENS, Ahead, Writer, ahead_of, token_of, widened
from preread.engine.cpu.vectors import I32, I64, REAL, at

_LENGTH, _LARGEST_VALUE = 32_700, 8_191


def _paired(builder: Any, low: Any, high: Any) -> Any:
    return builder.or_(builder.and_(low, v.constant(0xFFFF, low)), builder.shl(high, v.constant(16, high)))


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    lanes = len(rows)
    for span in (1 << stage for stage in range(lanes.bit_length() - 1)):
        for first in (number for number in range(lanes) if not number & span):
            pair = rows[first], rows[first + span]
            rows[first] = v.shuffle(builder, *pair, [lanes + n - span if n & span else n for n in range(lanes)])
            rows[first + span] = v.shuffle(builder, *pair, [lanes + n if n & span else n + span for n in range(lanes)])
    return rows


def _store_scaled(builder: Any, place: Any, reals: Any, rows: int) -> Any:
    """Store each row as pairs, and give the rows' steps."""
    ones, count = ir.Constant(ir.VectorType(REAL, rows), [1.0] * rows), reals.type.count // rows
    squares = v.by_row(builder, builder.fadd, builder.fmul(reals, reals), rows)
    lengths = v.call(builder, f"llvm.sqrt.v{rows}f32", ones.type, squares)
    steps = v.multiply_add(builder, lengths, v.constant(1 / _LENGTH, ones), v.constant(1e-15, ones))
    wholes = v.rounded(builder, reals, v.repeated(builder, builder.fdiv(ones, steps), count))
    lows = [count * row + n for row in range(rows) for n in range(count // 2)]
    halves = (v.shuffle(builder, wholes, wholes, [low + more for low in lows]) for more in (0, count // 2))
    v.store(builder, place, _paired(builder, *halves))
    return steps


class InPairs(Writer):
    element = I32

    def _pieces(self, builder: Any, block: Any) -> list[Any]:
        """Point to a block's keys by token and by channel, its values, its keys' steps and its values' sizes."""
        words = self.size // 2
        return [at(builder, block, start, TOKENS) for start in (0, words, 2 * words, 3 * words, 3 * words + 1)]

    def query(self, builder: Any, query: Any, into: Any) -> Any:
        steps = _store_scaled(builder, into, v.load(builder, query, REAL, self.size), 1)
        return builder.extract_element(steps, I32(0))

    def prepare(self, builder: Any, keys: Any, values: Any, width: Any, count: Any, block: Any, fetched: Any) -> None:
        by_token, by_channel, value_words, key_steps, value_tops = self._pieces(builder, block)
        size, words, lanes, lines = self.size, self.size // 2, self.lanes, -(-self.size // v.LINE_BYTES)
        fetch = v.fetcher(builder, *ahead_of(builder, fetched), 2 * TOKENS * lines)

        def read(halves: Any, token: Any) -> Any:
            for _ in range(lines):
                fetch()
            return widened(builder, token_of(builder, halves, token, count, width), size)

        def value(token: Any) -> Any:
            top = builder.fadd(v.largest_size(builder, found := read(values, token)), REAL(1e-6))
            builder.store(top, at(builder, value_tops, token))
            return v.rounded(builder, found, v.broadcast(builder, builder.fdiv(REAL(_LARGEST_VALUE), top), size))

        with v.plain_loop(builder, TOKENS // 2) as first:
            tokens = first, builder.add(first, I64(TOKENS // 2))
            for token in tokens:
                step = _store_scaled(builder, at(builder, by_token, token, words), read(keys, token), 1)
                v.store(builder, at(builder, key_steps, token), step)
            v.store(builder, at(builder, value_words, first, size), _paired(builder, *map(value, tokens)))
        with v.plain_loop(builder, TOKENS // lanes) as down, v.plain_loop(builder, words // lanes) as across:
            source = at(builder, at(builder, by_token, down, lanes * words), across, lanes)
            target = at(builder, at(builder, by_channel, across, lanes * TOKENS), down, lanes)
            square = [v.load(builder, at(builder, source, row, words), I32, lanes) for row in range(lanes)]
            for row, turned in enumerate(_transposed(builder, square)):
                v.store(builder, at(builder, target, row, TOKENS), turned)

    def load(self, builder: Any, place: Any) -> Any:
        return v.load(builder, place, I32, self.lanes)

    def add(self, builder: Any, total: Any, first: Any, second: Any) -> Any:
        return v.add_pairs(builder, total, first, second, self.bits)

    def score(self, builder: Any, queries: Any, block: Any, scores: Any, ahead: Ahead) -> None:
        _, by_channel, _, key_steps, _ = self._pieces(builder, block)

        def scored(row: int, token: Any, sums: Any) -> None:
            sums = builder.fmul(sums, v.load(builder, at(builder, key_steps, token), REAL, self.lanes))
            v.store(builder, at(builder, at(builder, scores, row, TOKENS), token), sums)

        self.multiply(builder, queries, by_channel, self.size // 2, TOKENS, ahead, scored)

    def weigh(self, builder: Any, shares: Any, block: Any, weights: Any) -> Any:
        tops = v.load(builder, self._pieces(builder, block)[4], REAL, TOKENS)
        shares = builder.fmul(shares, v.shuffle(builder, tops, tops, [*range(TOKENS)] * ROWS))
        steps = _store_scaled(builder, weights, shares, ROWS)
        return builder.fmul(steps, v.constant(1 / _LARGEST_VALUE, steps))

    def mix(self, builder: Any, weights: Any, block: Any, ahead: Ahead, finish: Callable[..., None]) -> None:
        self.multiply(builder, weights, self._pieces(builder, block)[2], TOKENS // 2, self.size, ahead, finish)
