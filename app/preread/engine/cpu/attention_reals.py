"""Attention in fp32 widens the halves in its registers. It has next to nothing to prepare, which suits few rows."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from preread.engine.cpu import vectors as v
from preread.engine.cpu.attention_blocks import ROWS, TOKENS, Ahead, Writer, token_of, widened
from preread.engine.cpu.vectors import I16, REAL, at


def _joined(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        lanes = range(2 * vectors[0].type.count)
        vectors = [v.shuffle(builder, *pair, lanes) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


class InReals(Writer):
    element = REAL

    def _pieces(self, builder: Any, block: Any) -> list[Any]:
        """Point to a block's keys and its values."""
        halves = builder.bitcast(block, I16.as_pointer())
        return [halves, at(builder, halves, TOKENS, self.size)]

    def query(self, builder: Any, query: Any, into: Any) -> Any:
        v.store(builder, into, v.load(builder, query, REAL, self.size))
        return REAL(1)

    def prepare(self, builder: Any, keys: Any, values: Any, width: Any, count: Any, block: Any, fetched: Any) -> None:
        """Copy them: in the cache a head's tokens lie so far apart that they push each other out of the processor's."""
        with v.plain_loop(builder, TOKENS) as token:
            for source, target in zip((keys, values), self._pieces(builder, block), strict=True):
                found = v.load(builder, token_of(builder, source, token, count, width), I16, self.size)
                v.store(builder, at(builder, target, token, self.size), found)

    def load(self, builder: Any, place: Any) -> Any:
        return widened(builder, place, self.lanes)

    def add(self, builder: Any, total: Any, first: Any, second: Any) -> Any:
        return v.multiply_add(builder, first, second, total)

    def score(self, builder: Any, queries: Any, block: Any, scores: Any, ahead: Ahead) -> None:
        size, lanes, keys = self.size, self.lanes, self._pieces(builder, block)[0]
        together, copies = lanes // ROWS, 4 if size % (4 * lanes) == 0 else 2  # the sums at last fill one register
        fetches = -(-together * copies * lanes // v.LINE_BYTES)
        fetch = v.fetcher(builder, *ahead, TOKENS // together * size // lanes // copies * fetches)
        zeros = ir.Constant(ir.VectorType(REAL, lanes), None)
        with v.plain_loop(builder, TOKENS // together) as turn:
            totals = [[cgutils.alloca_once_value(builder, zeros) for _ in range(together)] for _ in range(ROWS)]
            for copy, piece in v.unrolled(builder, size // lanes, copies):
                for _ in range(0 if copy else fetches):
                    fetch()
                first = at(builder, at(builder, keys, turn, together * size), piece, lanes)
                parts = [self.load(builder, at(builder, first, token, size)) for token in range(together)]
                for row, own in enumerate(totals):
                    query = v.load(builder, at(builder, at(builder, queries, piece, lanes), row, size), REAL, lanes)
                    for part, total in zip(parts, own, strict=True):
                        builder.store(self.add(builder, builder.load(total), part, query), total)
            sums = _joined(builder, [builder.load(total) for own in totals for total in own])
            sums = v.by_row(builder, builder.fadd, sums, lanes)
            for row in range(ROWS):
                found = v.shuffle(builder, sums, sums, range(row * together, (row + 1) * together))
                v.store(builder, at(builder, at(builder, scores, row, TOKENS), turn, together), found)

    def weigh(self, builder: Any, shares: Any, block: Any, weights: Any) -> Any:
        v.store(builder, weights, shares)
        return ir.Constant(ir.VectorType(REAL, ROWS), [1.0] * ROWS)

    def mix(self, builder: Any, weights: Any, block: Any, ahead: Ahead, finish: Callable[..., None]) -> None:
        self.multiply(builder, weights, self._pieces(builder, block)[1], TOKENS, self.size, ahead, finish)
