"""Running out of memory becomes an error that can be explained and recovered from."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from preread.errors import PrereadError


class OutOfMemory(PrereadError):
    pass


def is_out_of_memory(error: Exception) -> bool:
    """The CPU's allocator and cuBLAS raise plain RuntimeErrors, and from a child process only the text comes."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED", "bad_alloc", "MemoryError")
    return isinstance(error, MemoryError | torch.OutOfMemoryError | OutOfMemory) or any(s in str(error) for s in signs)


@contextmanager
def memory_explained(activity: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise OutOfMemory(
            f"Memory ran out while {activity}. What was read so far is saved. Close other programs, "
            "or choose fewer cache bits, 4-bit weights or a smaller model."
        ) from None


def release_memory() -> None:
    """Hand what is no longer used back to the system."""
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if sys.platform == "linux":
        with suppress(AttributeError):  # glibc has it, musl does not
            ctypes.CDLL(None).malloc_trim(0)
