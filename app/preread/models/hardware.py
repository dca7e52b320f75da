"""Find the device that the model will run on, and what it has free."""

import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import psutil

from preread.errors import PrereadError, describe

_CPU_SIZE = 384  # of a product that is so short that some of its runs meet no other program
_LEAST_RUNS, _MOST_RUNS, _TIMING_S = 4, 24, 0.15


@dataclass(frozen=True)
class Hardware:
    device: str  # "cpu", "cuda" (any or all cards), "cuda:N" or "mps" (Apple's GPU)
    name: str
    reason: str  # why this device
    free_by_device: tuple[tuple[str, int], ...]  # what Preread may use of each, its own use included
    cores: int
    bf16: bool
    flops: float  # of one large matrix product, measured
    byte_ops: float = 0  # the same for bytes, on a CPU that multiplies them
    has_window: bool = False  # in this process, whose memory it shares

    @property
    def is_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def is_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def free_bytes(self) -> int:
        return sum(free for _, free in self.free_by_device)

    @property
    def memory_name(self) -> str:
        return "VRAM" if self.is_cuda else "RAM"


def is_device_name(device: str) -> bool:
    return re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device) is not None


def detect_hardware(device: str = "auto", has_window: bool = False) -> Hardware:
    return replace(_device(device), has_window=has_window)


def _device(device: str) -> Hardware:
    if device == "cpu":
        return _cpu("the CPU was chosen")
    try:
        return _apple() if device == "mps" or (device == "auto" and sys.platform == "darwin") else _cuda(device)
    except PrereadError as error:
        if device != "auto":
            raise PrereadError(f"The device {device} cannot be used: {error}.") from error
        return _cpu(str(error))


def _cpu(reason: str) -> Hardware:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    own = psutil.Process().memory_info()  # Linux counts mapped files as resident and as available too
    free = psutil.virtual_memory().available + own.rss - getattr(own, "shared", 0)
    flops, byte_ops = _measure_flops("cpu", _CPU_SIZE), _measure_byte_ops()
    return Hardware("cpu", "CPU", reason, (("cpu", free),), cores=cores, bf16=False, flops=flops, byte_ops=byte_ops)


def _cuda(device: str) -> Hardware:
    import torch

    if torch.version.cuda is None:
        raise PrereadError("the installed engine (PyTorch) is not the one for NVIDIA cards")
    if not torch.cuda.is_available():
        raise PrereadError("no NVIDIA GPU with a working driver was found")
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    cards = present if device in ("auto", "cuda") else [device]
    if cards[0] not in present:
        raise PrereadError(f"this machine has only {', '.join(present)}")
    rates, free, failure = {}, {}, ""
    for card in cards:  # one can be listed and still fail its first kernel, as an old one beside a new one does
        try:
            rates[card] = _measure_flops(card, 4096)
            free[card] = torch.cuda.mem_get_info(card)[0] + torch.cuda.memory_reserved(card)
        except RuntimeError as error:
            failure = describe(error)
    left_out, cards = [card for card in cards if card not in free], list(free)
    if not cards:
        raise PrereadError(f"the GPU failed its first calculation ({failure})")
    cards.sort(key=lambda card: -free[card])
    return Hardware(
        device="cuda" if len(cards) > 1 else cards[0],
        name=" + ".join(torch.cuda.get_device_name(card) for card in cards),
        reason="a working CUDA GPU was found"
        + (f" ({', '.join(left_out)} failed and is left out)" if left_out else ""),
        free_by_device=tuple((card, free[card]) for card in cards),
        cores=os.cpu_count() or 1,
        # Ampere is the first with real bf16; `is_bf16_supported` also counts emulation.
        bf16=all(torch.cuda.get_device_capability(card)[0] >= 8 for card in cards),
        flops=min(rates[card] for card in cards),
    )


def _apple() -> Hardware:
    import torch

    if not torch.backends.mps.is_available():
        raise PrereadError("no Apple GPU was found")
    try:
        flops = _measure_flops("mps", 2048)
        matrix = torch.randn(64, 64, generator=torch.Generator().manual_seed(0)).half()
        found, expected = ((each @ each).float().logsumexp(-1).cpu() for each in (matrix.to("mps"), matrix.float()))
    except RuntimeError as error:
        raise PrereadError(f"Apple's GPU failed its first calculation ({describe(error)})") from error
    if not torch.allclose(found, expected, rtol=0.01):
        raise PrereadError("Apple's GPU got its first calculation wrong")
    free = min(torch.mps.recommended_max_memory(), _cpu("").free_bytes)  # the two share their memory
    reason = "it passed a first calculation"
    return Hardware("mps", "Apple GPU", reason, (("mps", free),), cores=os.cpu_count() or 1, bf16=False, flops=flops)


def _measure_flops(device: str, size: int) -> float:
    import torch

    matrix = torch.ones(size, size, device=device, dtype=torch.float32 if device == "cpu" else torch.float16)
    return 2 * size**3 / _least_seconds(lambda: (matrix @ matrix)[0, 0].item())  # reading a value waits for the GPU


@cache
def _measure_byte_ops() -> float:
    """torch has a fast product of bytes only with AVX-512's VNNI."""
    import torch

    if not torch.cpu.get_capabilities().get("avx512_vnni"):
        return 0
    size = 2 * _CPU_SIZE
    matrix = torch.ones(size, size, dtype=torch.int8)
    return 2 * size**3 / _least_seconds(lambda: torch._int_mm(matrix, matrix))


def _least_seconds(product: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _LEAST_RUNS or (len(times) < _MOST_RUNS and sum(times) < _TIMING_S):
        start = time.perf_counter()
        product()
        times.append(time.perf_counter() - start)
    return min(times)
