"""Decode attention for the CPU, which reads the fp16 cache where it lies. Numba compiles it; no compiler is needed.

torch's own fp16 attention is several times slower, and widening the cache first costs as much as attending over it.
"""

import platform
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import binding, ir
from numba.extending import intrinsic
from torch import Tensor


def _widen_typer(context: Any, bits: Any) -> Any:
    """Numba has no half type, so halves arrive as int16 and LLVM widens them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.int16), generate


_widen: Any = intrinsic(_widen_typer)


def _can_widen() -> bool:
    """Without the instruction LLVM emits a call to a routine that is not there, and aborts."""
    return platform.machine().lower() in ("arm64", "aarch64") or bool(binding.get_host_cpu_features().get("f16c"))


def _exp_source(x: Any) -> Any:
    """e**x for x <= 0 to a few parts in a million, in a form that vectorises, as the C library's does not."""
    x = max(x, np.float32(-80))
    power = np.floor(x * np.float32(1.442695041) + np.float32(0.5))
    r = x - power * np.float32(0.693147181)
    series = np.float32(1 / 24) + r * (np.float32(1 / 120) + r * np.float32(1 / 720))
    series = np.float32(1) + r * (np.float32(1) + r * (np.float32(1 / 2) + r * (np.float32(1 / 6) + r * series)))
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)


_exp: Any = numba.njit(fastmath=True, inline="always")(_exp_source)


@cache
def _compile(heads: int, group: int, size: int) -> Any:
    """The sizes are constants in the compiled code, which lets it unroll. It is kept on disk."""
    if not _can_widen():
        raise RuntimeError("this processor has no F16C instructions")
    rows = heads * group

    def attend(query: Any, keys: Any, values: Any, scale: Any, parts: Any, output: Any, log_sums: Any) -> None:
        # Each thread attends over its own part of the tokens; the parts are merged at the end.
        tops = np.empty((parts, rows), np.float32)
        sums = np.empty((parts, rows), np.float32)
        mixes = np.empty((parts, rows * size), np.float32)
        for part in numba.prange(parts):
            start, end = len(keys) * part // parts, len(keys) * (part + 1) // parts
            own_keys, own_values, count = keys[start:end], values[start:end], end - start
            weights = np.empty((rows, count + 3), np.float32)
            for token in range(count):
                for head in range(heads):
                    for member in range(group):
                        row, score = head * group + member, np.float32(0)
                        for i in range(size):
                            score += query[row * size + i] * _widen(own_keys[token, head * size + i])
                        weights[row, token] = score * scale
            for row in range(rows):
                top, total = weights[row, 0], np.float32(0)
                for token in range(count):
                    top = max(top, weights[row, token])
                for token in range(count):
                    weight = _exp(weights[row, token] - top)
                    weights[row, token] = weight
                    total += weight
                for token in range(count, count + 3):
                    weights[row, token] = 0
                tops[part, row], sums[part, row] = top, total
            mix = np.zeros(rows * size, np.float32)
            for a in range(0, count, 4):  # four tokens to each load and store of the sum; the surplus weighs nothing
                b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
                for head in range(heads):
                    for member in range(group):
                        row = head * group + member
                        wa, wb, wc, wd = weights[row, a], weights[row, a + 1], weights[row, a + 2], weights[row, a + 3]
                        for i in range(size):
                            column = head * size + i
                            mix[row * size + i] += (
                                wa * _widen(own_values[a, column])
                                + wb * _widen(own_values[b, column])
                                + wc * _widen(own_values[c, column])
                                + wd * _widen(own_values[d, column])
                            )
            for i in range(rows * size):
                mixes[part, i] = mix[i]
        for row in range(rows):
            highest, whole = tops[0, row], 0.0
            for other in range(parts):
                highest = max(highest, tops[other, row])
            for other in range(parts):
                whole += sums[other, row] * np.exp(tops[other, row] - highest)
            log_sums[row] = highest + np.log(whole)
            for other in range(parts):
                share = np.exp(tops[other, row] - log_sums[row])
                for i in range(row * size, (row + 1) * size):
                    output[i] += share * mixes[other, i]

    return numba.njit(parallel=True, fastmath=True, nogil=True, cache=True, error_model="numpy")(attend)


def attend_in_place(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """fp32 query [KV heads, group, size] over contiguous fp16 keys and values [tokens, KV heads, size]."""
    output, log_sums = np.zeros(query.shape, np.float32), np.empty(query.shape[:2], np.float32)
    parts = min(torch.get_num_threads(), keys.shape[0])
    _compile(*query.shape)(
        query.numpy().ravel(), _bits(keys), _bits(values), np.float32(scale), parts, output.ravel(), log_sums.ravel()
    )
    return torch.from_numpy(output), torch.from_numpy(log_sums)


def _bits(halves: Tensor) -> Any:
    return halves.numpy().view(np.int16).reshape(halves.shape[0], -1)
