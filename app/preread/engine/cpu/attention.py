"""The CPU attends over the fp16 cache where it lies. Numba compiles the kernel; no compiler is needed.

torch's own fp16 attention is several times slower, and widening the cache first costs as much as attending over it.
Each thread takes every nth block of tokens and keeps a running softmax; the threads' results are merged at the end.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from preread.engine.cpu.vectors import (
    LANES,
    WIDE_TILE,
    add_product,
    can_widen,
    compiled,
    exp,
    fma,
    hidden_unless_below,
    inlined,
    larger,
    load,
    load_wide,
    named,
    pair_sums,
    pointer,
    prefetch,
    register_bits,
    shifted,
    splat,
    splat_wide,
    store,
    tile_height,
)
from preread.engine.stores import Block

_BLOCK = 64  # tokens, whose widened keys and values stay in the first-level cache
_LINE = 32  # halves in a line of the processor's cache


def _weighing(step: int, load: Any, splat: Any) -> Any:
    """Make the function that weighs scores, for vectors of `step` lanes."""

    def weigh(scores: Any, lanes: int, count: int, seen: Any, start: int, state: Any, kept: Any) -> None:
        """Turn scores into weights, and `kept` into what the earlier mix now weighs. Each lane holds a row."""
        for lane in range(0, lanes, step):
            if seen[lane] - start < count:  # row r sees the tokens before `seen[r]`
                for token in range(count):
                    at = token * lanes + lane
                    store(scores, at, hidden_unless_below(load(scores, at), splat(start + token), load(seen, lane)))
            top = load(state, lane)
            for token in range(count):
                top = larger(top, load(scores, token * lanes + lane))
            store(kept, lane, exp(load(state, lane) - top))
            total = load(state, lanes + lane) * load(kept, lane)
            for token in range(count):
                weight = exp(load(scores, token * lanes + lane) - top)
                store(scores, token * lanes + lane, weight)
                total = total + weight
            store(state, lane, top)
            store(state, lanes + lane, total)

    return inlined(named(weigh, step))


_weigh, _weigh_wide = _weighing(LANES, load, splat), _weighing(2 * LANES, load_wide, splat_wide)


@inlined
def _aligned(count: int) -> Any:
    """Allocate reals that start on a line of the processor's cache: a vector that lies across two costs twice."""
    reals = np.empty(count + 16, np.float32)
    start = np.intp(-np.int64(reals.ctypes.data) % 64 // 4)
    return reals[start : start + count]


@inlined
def _dot(query: Any, key: Any, size: int) -> Any:
    total = splat(0)
    for channel in range(0, size, LANES):
        total = fma(load(query, channel), load(key, channel), total)
    return total


@inlined
def _fetch(halves: Any, start: int, count: int) -> None:
    """Prefetch a few lines at a time, between the sums: a processor drops what it is asked to fetch in a burst."""
    for at in range(start, start + count, _LINE):
        prefetch(halves, at)


@inlined
def _one_row(
    query: Any, keys: Any, values: Any, size: int, width: int, count: int, work: Any, state: Any, ahead: Any
) -> None:
    """Attend with a channel to each lane, over halves `width` apart. `ahead` holds the keys and values to fetch."""
    dots, mix = shifted(work, _BLOCK), shifted(state, 2)
    for token in range(count):
        _fetch(ahead[0], token * size, size)
        store(dots, token * LANES, _dot(query, shifted(keys, token * width), size))
    for token in range(count, -(-count // LANES) * LANES):
        store(dots, token * LANES, splat(-np.inf))
    top = splat(state[0])
    for token in range(0, count, LANES):
        sums = shifted(dots, token * LANES)
        first = pair_sums(pair_sums(load(sums, 0), load(sums, 8)), pair_sums(load(sums, 16), load(sums, 24)))
        second = pair_sums(pair_sums(load(sums, 32), load(sums, 40)), pair_sums(load(sums, 48), load(sums, 56)))
        store(work, token, pair_sums(first, second))
        top = larger(top, load(work, token))
    store(dots, 0, top)
    highest = max(dots[0], dots[1], dots[2], dots[3], dots[4], dots[5], dots[6], dots[7])
    kept, total = exp(splat(state[0] - highest)), splat(0)
    for token in range(0, count, LANES):
        store(work, token, exp(load(work, token) - splat(highest)))
        total = total + load(work, token)
    total = pair_sums(total, total)
    total = pair_sums(total, total)
    store(dots, 0, fma(splat(state[1]), kept, pair_sums(total, total)))
    state[0], state[1] = highest, dots[0]
    for channel in range(0, size, 4 * LANES):
        at = shifted(mix, channel)
        c0, c1, c2, c3 = load(at, 0) * kept, load(at, 8) * kept, load(at, 16) * kept, load(at, 24) * kept
        for token in range(count):
            prefetch(ahead[1], channel * _BLOCK + token * _LINE)
            value, weight = shifted(values, token * width + channel), splat(work[token])
            c0, c1 = fma(weight, load(value, 0), c0), fma(weight, load(value, 8), c1)
            c2, c3 = fma(weight, load(value, 16), c2), fma(weight, load(value, 24), c3)
        for m, mixed in enumerate((c0, c1, c2, c3)):
            store(at, m * LANES, mixed)


@cache
def _compile(size: int, lanes: int) -> Any:
    """Compile for `lanes` rows at once. The head size is a constant in the compiled code, which lets it unroll."""
    if not can_widen():
        raise RuntimeError("this processor has no F16C instructions")
    if size % (4 * LANES):
        raise RuntimeError(f"heads of {size} are no multiple of {4 * LANES}")
    height = tile_height(lanes)
    state_size = (size + 2) * lanes  # a tile's state: its top scores, its sums and its mix of values

    def attend(query: Any, keys: Any, values: Any, open_keys: Any, open_values: Any, scale: Any, parts: int) -> Any:
        rows, heads, width = len(query), open_keys.shape[1] // size, open_keys.shape[1]
        group = query.shape[1] // heads
        tiles, sealed = -(-rows * group // lanes), -(-len(keys) // _BLOCK)
        blocks = sealed - (-len(open_keys) // _BLOCK)
        parts = min(parts, blocks)
        packed = _aligned(heads * tiles * size * lanes).reshape((heads, tiles, size, lanes))
        limits = np.empty(tiles * lanes, np.float32)  # how many tokens each row sees
        for row in range(tiles * lanes):
            step = min(row // group, rows - 1)
            limits[row] = len(keys) + len(open_keys) - rows + step + 1
            for head in range(heads):
                for channel in range(size):
                    packed[head, row // lanes, channel, row % lanes] = (
                        query[step, head * group + row % group, channel] * scale
                    )
        states = _aligned(parts * heads * tiles * state_size).reshape((parts, heads * tiles, state_size))
        scratch = _aligned(parts * _BLOCK * (2 * size + max(lanes, LANES) + 1)).reshape((parts, -1))
        for part in numba.prange(parts):
            wide_keys = pointer(scratch, part * scratch.shape[1])
            wide_values, work = shifted(wide_keys, _BLOCK * size), shifted(wide_keys, 2 * _BLOCK * size)
            for at in range(scratch.shape[1]):
                wide_keys[at] = 0
            for tile in range(heads * tiles):
                for at in range(state_size):
                    states[part, tile, at] = -1e30 if at < lanes else 0
            for block in range(np.intp(part), blocks, parts):
                is_open = block >= sealed
                start = (block - sealed if is_open else block) * _BLOCK
                count = min(_BLOCK, (len(open_keys) if is_open else len(keys)) - start)
                all_keys = pointer(open_keys, start * width) if is_open else pointer(keys, start * width)
                all_values = pointer(open_values, start * width) if is_open else pointer(values, start * width)
                for head in range(heads):
                    head_keys, head_values = shifted(all_keys, head * size), shifted(all_values, head * size)
                    share = parts * _BLOCK * width + head * _BLOCK * size  # this head's of the thread's next block
                    ahead = shifted(all_keys, share), shifted(all_values, share)
                    if lanes > 1:
                        for token in range(count):
                            for channel in range(0, size, LANES):
                                store(wide_keys, token * size + channel, load(head_keys, token * width + channel))
                                store(wide_values, token * size + channel, load(head_values, token * width + channel))
                    for tile in range(tiles):
                        queries = pointer(packed, (head * tiles + tile) * size * lanes)
                        state = pointer(states, ((part * heads + head) * tiles + tile) * state_size)
                        if lanes == 1:
                            _one_row(queries, head_keys, head_values, size, width, count, work, state, ahead)
                            continue
                        first = start + is_open * len(keys)
                        most = min(count, int(limits[(tile + 1) * lanes - 1]) - first)
                        if most <= 0:
                            continue
                        for token in range(0, most, height):
                            _fetch(ahead[0], token * size, 0 if tile else height * size)
                            scores = shifted(work, token * lanes)
                            add_product(lanes, shifted(wide_keys, token * size), size, 1, queries, size, scores, None)
                        kept = shifted(work, _BLOCK * lanes)
                        if lanes == WIDE_TILE:
                            _weigh_wide(work, lanes, most, pointer(limits, tile * lanes), first, state, kept)
                        else:
                            _weigh(work, lanes, most, pointer(limits, tile * lanes), first, state, kept)
                        for channel in range(0, size, height):
                            _fetch(ahead[1], channel * _BLOCK, 0 if tile else height * _BLOCK)
                            mix = shifted(state, (channel + 2) * lanes)
                            add_product(lanes, shifted(wide_values, channel), 1, size, work, most, mix, kept)
        output = np.empty(query.shape, np.float32)
        for head in range(heads):
            for row in range(rows * group):
                tile, lane = head * tiles + row // lanes, row % lanes
                mixed, top, whole = output[row // group, head * group + row % group], np.float32(-1e30), np.float32(0)
                for other in range(parts):
                    top = max(top, states[other, tile, lane])
                for other in range(parts):
                    scratch[other, 0] = np.exp(states[other, tile, lane] - top)
                    whole += scratch[other, 0] * states[other, tile, lanes + lane]
                for other in range(parts):
                    weight = scratch[other, 0] / whole
                    for channel in range(size):
                        before = mixed[channel] if other else np.float32(0)
                        mixed[channel] = before + weight * states[other, tile, (channel + 2) * lanes + lane]
        return output

    return compiled(named(attend, size, lanes), parallel=True)


@cache
def _most_lanes(has_many_rows: bool) -> int:
    return WIDE_TILE if has_many_rows and register_bits() == 512 else 3 * LANES


def attend_in_place(query: Tensor, sealed: Block, opened: Block, scale: float) -> Tensor:
    """Attend with an fp32 query [heads, rows, size] over fp16 blocks. Its rows are the last of the open tokens."""
    heads, rows, size = query.shape
    folded = rows * heads // opened[0].shape[1]
    attend = _compile(size, 1 if rows == 1 else LANES if folded <= 2 * LANES else _most_lanes(folded > 3 * LANES))
    by_row = np.ascontiguousarray(query.numpy().swapaxes(0, 1))
    output = attend(by_row, *map(_bits, (*sealed, *opened)), np.float32(scale), torch.get_num_threads())
    return torch.from_numpy(output.swapaxes(0, 1))


def _bits(halves: Tensor) -> Any:
    tokens, heads, size = halves.shape
    return halves.numpy().view(np.int16).reshape(tokens, heads * size)
