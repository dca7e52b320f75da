"""The CPU attends over the fp16 cache where it lies. Numba compiles the kernel; no compiler is needed.

torch's own fp16 attention is several times slower, and widening the cache first costs as much as attending over it.
Each thread takes every nth block of tokens and keeps a running softmax; the threads' results are merged at the end.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba.core import cgutils, types
from torch import Tensor

from preread.engine.cpu import vectors
from preread.engine.cpu.attention_blocks import NOTHING, ROWS, TOKENS, state_size
from preread.engine.cpu.attention_pairs import InPairs
from preread.engine.cpu.attention_reals import InReals
from preread.engine.cpu.vectors import aligned, compiled, inlined, named, pointer, shifted
from preread.engine.kernels import Spans
from preread.engine.stores import Block
from preread.models.integers import ANSWER_ROWS

_SIZE_STEP = 32
_PREPARING = 2  # a block of pairs takes as long as so many tiles do


def _instruction(method: str, result: Any = types.void) -> Any:
    """Make an intrinsic that takes a writer's code, and then the arguments of its method."""

    def typer(context: Any, code: Any, *arguments: Any) -> Any:
        if not isinstance(code, types.IntegerLiteral):
            return None
        value = code.literal_value
        writer = (InPairs if value & 3 == 2 else InReals)(size=value >> 16, bits=value >> 2 & 0x3FFF)

        def written(builder: Any, _: Any, given: Any) -> Any:
            return getattr(writer, method)(builder, *cgutils.unpack_tuple(builder, given))

        return vectors.emit(result, (code, types.StarArgTuple.from_types(arguments)), written)

    return vectors.instruction(typer)


_round_query = _instruction("query", types.float32)
_prepare_block, _attend_tile = _instruction("prepare"), _instruction("attend")


@inlined
def _merge(states: Any, tile: int, row: int, output: Any) -> None:
    """Join what the threads' states [parts, tiles, state] hold of one row."""
    size, highest, total = len(output), np.float32(NOTHING), np.float32(0)
    for part in range(len(states)):
        highest = max(highest, states[part, tile, ROWS * size + row])
    for channel in range(size):
        output[channel] = 0
    for part in range(len(states)):
        state = pointer(states[part, tile], 0)
        weight = np.exp(state[ROWS * size + row] - highest)
        total += weight * state[ROWS * size + ROWS + row]
        for channel in range(size):
            output[channel] += weight * state[row * size + channel]
    for channel in range(size):
        output[channel] /= total


@cache
def _compile(size: int, bits: int, packed: int) -> Any:
    """The head size is a constant in the compiled code, which lets it unroll. `packed` numbers share a word."""
    if not vectors.can_widen():
        raise RuntimeError("this processor has no F16C instructions")
    if size % _SIZE_STEP:
        raise RuntimeError(f"heads of {size} are no multiple of {_SIZE_STEP}")
    code, words, stride = size << 16 | bits << 2 | packed, size // packed, state_size(size)
    preparing = _PREPARING if packed == 2 else 0

    def attend(
        query: Any, keys: Any, values: Any, open_keys: Any, open_values: Any, spans: Any, scale: Any, parts: int
    ) -> Any:
        rows, heads, width = len(query), open_keys.shape[1] // size, open_keys.shape[1]
        group, sealed = query.shape[1] // heads, -(-len(keys) // TOKENS)
        tiles = -(-rows * group // ROWS)  # a group's query heads are rows of their KV head
        height, blocks = tiles * ROWS, sealed - (-len(open_keys) // TOKENS)
        parts, share = min(parts, blocks), -(-TOKENS * size // (preparing + tiles))  # of a block's halves, to fetch
        queries, steps = aligned(heads * height * words, np.int32), np.empty(heads * height, np.float32)
        states = aligned(parts * heads * tiles * stride, np.float32).reshape((parts, heads * tiles, stride))
        seen = np.empty((2, 2, height), np.int32)  # of the sealed tokens and of the open ones: the first, and the end
        for each in numba.prange(height):
            row: Any = np.intp(each)
            step = min(row // group, rows - 1)
            seen[0, 0, row], seen[0, 1, row] = 0, len(keys)
            seen[1, 0, row], seen[1, 1, row] = spans[step, 0], spans[step, 1]
            for head in range(heads):
                given, at = pointer(query, ((step * heads + head) * group + row % group) * size), head * height + row
                steps[at] = _round_query(code, given, pointer(queries, at * words)) * scale
        for part in numba.prange(parts):
            spare, own = aligned(TOKENS * (3 * size // 2 + 2), np.float32), pointer(states[part], 0)
            block = pointer(spare, 0)
            for tile in range(heads * tiles):
                for at in range(stride):
                    own[tile * stride + at] = NOTHING if ROWS * size <= at < ROWS * size + ROWS else 0
            for number in range(np.intp(part), blocks, parts):
                is_open = number >= sealed
                start = (number - sealed if is_open else number) * TOKENS
                end = min(start + TOKENS, len(open_keys) if is_open else len(keys))
                firsts, ends = pointer(seen, 2 * is_open * height), pointer(seen, (2 * is_open + 1) * height)
                all_keys = pointer(open_keys, start * width) if is_open else pointer(keys, start * width)
                all_values = pointer(open_values, start * width) if is_open else pointer(values, start * width)
                for head in range(heads):
                    later = (parts * width + head * size) * TOKENS  # this head's share of the thread's next block
                    own_keys, own_values = shifted(all_keys, head * size), shifted(all_values, head * size)
                    fetched = shifted(all_keys, later), shifted(all_values, later), 2 * preparing * share
                    _prepare_block(code, own_keys, own_values, width, end - start, block, fetched)
                    for tile in range(tiles):
                        top, at = tile * ROWS, head * height + tile * ROWS
                        if ends[top + ROWS - 1] > start and firsts[top] < end:
                            span = shifted(firsts, top), shifted(ends, top), start, end
                            state = shifted(own, (head * tiles + tile) * stride)
                            ahead = later + (preparing + tile) * share
                            fetched = shifted(all_keys, ahead), shifted(all_values, ahead), 2 * share
                            _attend_tile(
                                code, pointer(queries, at * words), pointer(steps, at), span, block, state, fetched
                            )
            spare[0] = 0  # this keeps it alive
        output = np.empty(query.shape, np.float32)
        for each in numba.prange(rows * group):
            row = np.intp(each)
            for head in range(heads):
                _merge(states, head * tiles + row // ROWS, row % ROWS, output[row // group, head * group + row % group])
        return output

    return compiled(named(attend, code), parallel=True)


def attend_in_place(query: Tensor, sealed: Block, opened: Block, scale: float, spans: Spans, in_pairs: bool) -> Tensor:
    """Attend with an fp32 query [heads, rows, size] over fp16 blocks."""
    (_, rows, size), bits = query.shape, vectors.register_bits()
    # Without AVX-512, pairs do not repay their preparing in a step of an answer.
    attend = _compile(size, bits, 2 if in_pairs and (bits == 512 or rows > ANSWER_ROWS) else 1)
    by_row = np.ascontiguousarray(query.numpy().swapaxes(0, 1))
    output = attend(by_row, *map(_bits, (*sealed, *opened)), spans, np.float32(scale), torch.get_num_threads())
    return torch.from_numpy(output.swapaxes(0, 1))


def _bits(halves: Tensor) -> Any:
    tokens, heads, size = halves.shape
    return halves.numpy().view(np.int16).reshape(tokens, heads * size)
