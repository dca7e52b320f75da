"""Processors with AMX multiply sixteen rows of bytes by a block in their matrix tiles."""

from collections.abc import Callable
from typing import Any

import torch
from llvmlite import binding, ir
from numba.core import cgutils

from preread.engine.cpu import vectors as v
from preread.engine.cpu.rounding import add_scaled
from preread.engine.cpu.vectors import I8, I16, I32, I64, at
from preread.models.integers import BLOCK, PANEL

HEIGHT, _DEPTH, _WIDTH = 16, 64, 16  # a tile's rows, and the bytes or the sums in each
_INPUTS, _WEIGHTS = 4, 6  # the first of two tiles each; the four before them hold the sums


def has_tiles() -> bool:
    """The system must lend them too."""
    return bool(binding.get_host_cpu_features().get("amx-int8") and torch.cpu._init_amx())


def _call(builder: Any, name: str, *given: Any) -> None:
    v.call(builder, f"llvm.x86.{name}", ir.VoidType(), *(I8(each) if isinstance(each, int) else each for each in given))


def take_tiles(builder: Any) -> None:
    layout = [1] + [0] * 15 + [_DEPTH, 0] * 8 + [0] * 16 + [HEIGHT] * 8 + [0] * 8
    place = cgutils.alloca_once_value(builder, ir.Constant(ir.ArrayType(I8, len(layout)), layout))
    _call(builder, "ldtilecfg", builder.bitcast(place, cgutils.voidptr_t))


def release_tiles(builder: Any) -> None:
    _call(builder, "tilerelease")


def write_tiles(builder: Any, places: list[Any], fetch: Callable[[], None]) -> None:
    """Call `fetch` once for each two of a block's columns."""
    weights, scales, sums, codes, steps, starts = places
    wholes = cgutils.alloca_once(builder, ir.VectorType(I32, _WIDTH), HEIGHT * PANEL // _WIDTH)
    wholes, strips, halves = builder.bitcast(wholes, I32.as_pointer()), range(PANEL // _WIDTH), range(BLOCK // _DEPTH)
    for half in halves:
        _call(builder, "tileloadd64", _INPUTS + half, at(builder, codes, half, _DEPTH), I64(BLOCK))
    for strip in strips:
        _call(builder, "tilezero", strip)
        for half in halves:
            part = at(builder, weights, half * _DEPTH * PANEL + strip * _DEPTH)
            _call(builder, "tileloadd64", _WEIGHTS + half, part, I64(4 * PANEL))
            _call(builder, "tdpbsud", strip, _INPUTS + half, _WEIGHTS + half)
    for strip in strips:
        into = builder.bitcast(at(builder, wholes, strip, _WIDTH), cgutils.voidptr_t)
        _call(builder, "tilestored64", strip, into, I64(4 * PANEL))
    shorts = v.load(builder, scales, I16, PANEL)
    with v.plain_loop(builder, HEIGHT) as row:
        for _ in range(BLOCK // 2 // HEIGHT):
            fetch()
        found = v.load(builder, at(builder, wholes, row, PANEL), I32, PANEL)
        found = builder.add(found, v.spread(builder, at(builder, starts, row), I32, PANEL))
        add_scaled(builder, at(builder, sums, row, PANEL), found, at(builder, steps, row), shorts)
