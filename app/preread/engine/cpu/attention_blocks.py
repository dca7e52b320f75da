"""Attention takes a block of tokens into the running softmax of a tile of rows. Each form has its own products."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from llvmlite import ir
from numba.core import cgutils

from preread.engine.cpu import vectors as v
from preread.engine.cpu.vectors import I32, I64, REAL, at

TOKENS = 64  # of a block, whose keys and values stay in the first-level cache
ROWS = 4  # of a tile
NOTHING = -1e30  # the score of a hidden token

_LEAST_WEIGHT = -20  # as an exponent: its square must not be subnormal

Ahead = tuple[list[Any], Any]
"""It points to later keys and values, and says how many bytes of each to fetch meanwhile."""


def ahead_of(builder: Any, fetched: Any) -> Ahead:
    *places, share = cgutils.unpack_tuple(builder, fetched)
    return places, share


@dataclass(frozen=True)
class Writer(ABC):
    """It writes the instructions for heads of `size` and registers of `bits`.

    A tile's state holds its rows' mixes of values, then their highest scores, and their sums of weights.
    """

    size: int
    bits: int
    element: ClassVar[Any]  # of the sums

    @property
    def lanes(self) -> int:
        return 16 if self.bits == 512 else 8

    @abstractmethod
    def query(self, builder: Any, query: Any, into: Any) -> Any:
        """Store a row as `score` takes it, and give its step."""

    @abstractmethod
    def prepare(self, builder: Any, keys: Any, values: Any, width: Any, count: Any, block: Any, fetched: Any) -> None:
        """Fill a block from `count` tokens' halves, which lie `width` apart."""

    @abstractmethod
    def score(self, builder: Any, queries: Any, block: Any, scores: Any, ahead: Ahead) -> None:
        """Fill `scores` [ROWS, TOKENS], short of the rows' steps."""

    @abstractmethod
    def weigh(self, builder: Any, shares: Any, block: Any, weights: Any) -> Any:
        """Store the shares [ROWS, TOKENS] as `mix` takes them, and give the rows' steps."""

    @abstractmethod
    def mix(self, builder: Any, weights: Any, block: Any, ahead: Ahead, finish: Callable[..., None]) -> None:
        """Multiply the weights by the values, as `multiply` does."""

    @abstractmethod
    def load(self, builder: Any, place: Any) -> Any:
        """Give a register of a block's matrix."""

    @abstractmethod
    def add(self, builder: Any, total: Any, first: Any, second: Any) -> Any:
        """Add the product of two registers to a sum."""

    def multiply(
        self, builder: Any, rows: Any, matrix: Any, depth: int, columns: int, ahead: Ahead, finish: Callable[..., None]
    ) -> None:
        """Multiply [ROWS, depth] by [depth, columns]. `finish` takes a row, a first column and their real sums."""
        lanes = self.lanes
        width = 2 * lanes if self.bits < 512 or columns % (4 * lanes) else 4 * lanes
        copies, zeros = 4 if self.bits == 256 else 1, ir.Constant(ir.VectorType(self.element, lanes), None)
        turns = depth // copies * columns // width
        fetches = -(-TOKENS * self.size // v.LINE_BYTES // turns)
        fetch = v.fetcher(builder, *ahead, turns * fetches)
        with v.plain_loop(builder, columns // width) as strip:
            firsts = [builder.add(builder.mul(strip, I64(width)), I64(more)) for more in range(0, width, lanes)]
            totals = [[cgutils.alloca_once_value(builder, zeros) for _ in firsts] for _ in range(ROWS)]
            for copy, place in v.unrolled(builder, depth, copies):
                for _ in range(0 if copy else fetches):
                    fetch()
                line = [self.load(builder, at(builder, at(builder, matrix, first), place, columns)) for first in firsts]
                for row, own in enumerate(totals):
                    factor = v.spread(builder, at(builder, at(builder, rows, place), row, depth), self.element, lanes)
                    for part, total in zip(line, own, strict=True):
                        builder.store(self.add(builder, builder.load(total), part, factor), total)
            for row, own in enumerate(totals):
                for first, sums in zip(firsts, map(builder.load, own), strict=True):
                    finish(row, first, sums if self.element == REAL else v.to_reals(builder, sums))

    def attend(self, builder: Any, queries: Any, steps: Any, spans: Any, block: Any, state: Any, fetched: Any) -> None:
        """Take a block into a tile's state. `spans` holds the rows' first tokens and their ends, and the block's."""
        places, share = ahead_of(builder, fetched)
        half = builder.lshr(share, I64(1))
        later = [builder.gep(builder.bitcast(place, cgutils.voidptr_t), [half]) for place in places]
        scores, weights, factors = (_scratch(builder, count) for count in (ROWS * TOKENS, ROWS * TOKENS, 2 * ROWS))

        def mixed(row: int, channel: Any, sums: Any) -> None:
            kept, step = (v.spread(builder, at(builder, factors, first + row), REAL, self.lanes) for first in (0, ROWS))
            place = at(builder, at(builder, state, row, self.size), channel)
            earlier = builder.fmul(v.load(builder, place, REAL, self.lanes), kept)
            v.store(builder, place, v.multiply_add(builder, sums, step, earlier))

        self.score(builder, queries, block, scores, (places, half))
        found, steps = v.load(builder, scores, REAL, ROWS * TOKENS), v.load(builder, steps, REAL, ROWS)
        found = builder.fmul(found, v.repeated(builder, steps, TOKENS))
        is_seen = _seen(builder, *cgutils.unpack_tuple(builder, spans))
        shares, kept, new = _softmax(builder, found, is_seen, at(builder, state, ROWS * self.size))
        v.store(builder, factors, kept)
        v.store(builder, at(builder, factors, ROWS), builder.fmul(self.weigh(builder, shares, block, weights), new))
        self.mix(builder, weights, block, (later, half), mixed)


def token_of(builder: Any, halves: Any, token: Any, count: Any, width: Any) -> Any:
    """Point to a token's halves. The last of `count` stands in for those behind it."""
    last = builder.select(builder.icmp_signed("<", token, count), token, builder.sub(count, I64(1)))
    return builder.gep(halves, [builder.mul(last, width)])


def widened(builder: Any, halves: Any, count: int) -> Any:
    return builder.fpext(v.load(builder, halves, ir.HalfType(), count), ir.VectorType(REAL, count))


def _scratch(builder: Any, count: int) -> Any:
    place = cgutils.alloca_once(builder, REAL, count)
    place.align = v.LINE_BYTES
    return place


def _seen(builder: Any, firsts: Any, ends: Any, start: Any, end: Any) -> Any:
    """Say for each row and token of a block, which runs from `start` to `end`, whether the one sees the other."""
    start, end = (v.broadcast(builder, builder.trunc(each, I32), ROWS) for each in (start, end))
    firsts, ends = (v.load(builder, each, I32, ROWS) for each in (firsts, ends))
    ends = builder.select(builder.icmp_signed("<", ends, end), ends, end)
    firsts, ends = (v.repeated(builder, builder.sub(each, start), TOKENS) for each in (firsts, ends))
    tokens = ir.Constant(firsts.type, [*range(TOKENS)] * ROWS)
    return builder.and_(builder.icmp_signed(">=", tokens, firsts), builder.icmp_signed("<", tokens, ends))


def _softmax(builder: Any, scores: Any, is_seen: Any, totals: Any) -> tuple[Any, Any, Any]:
    """Give each token's share of its row's best, and by row what the earlier blocks and this one now weigh.

    `totals` points to the rows' highest scores and their sums of weights, and is brought up to date.
    """
    scores = builder.select(is_seen, scores, v.constant(NOTHING, scores))
    tops = v.by_row(builder, partial(v.larger, builder), scores, ROWS)
    shares = v.exp(builder, builder.fsub(scores, v.repeated(builder, tops, TOKENS)), _LEAST_WEIGHT)
    shares = builder.select(is_seen, shares, v.constant(0.0, shares))
    before, total = (v.load(builder, at(builder, totals, first), REAL, ROWS) for first in (0, ROWS))
    highest = v.larger(builder, before, tops)
    kept, new = (v.exp(builder, builder.fsub(each, highest)) for each in (before, tops))
    sums = v.by_row(builder, builder.fadd, shares, ROWS)
    v.store(builder, totals, highest)
    v.store(builder, at(builder, totals, ROWS), v.multiply_add(builder, total, kept, builder.fmul(sums, new)))
    return shares, kept, new


def state_size(size: int) -> int:
    return ROWS * size + v.LINE_BYTES // 4
