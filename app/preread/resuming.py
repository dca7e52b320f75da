"""A download goes on from the byte where it stopped. It needs no library, because the set-up has none yet."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

TIMEOUT_S = 20  # without a byte
PAUSES_S = (1.0, 2.0, 4.0)  # before each further try

_TICK_S = 0.1

Opener = Callable[[int], AbstractContextManager[tuple[bool, Iterable[bytes]]]]
"""It asks for the bytes from a position on, and gives whether the server starts there, not at 0, and the blocks."""


def arrived_bytes(partial: Path) -> int:
    return partial.stat().st_size if partial.exists() else 0


def may_pass(status: int) -> bool:
    """Say whether a later try may get another answer than this HTTP status."""
    return status in (408, 429) or status >= 500


def pause(seconds: float) -> Iterator[None]:
    """Yield while waiting, so that the caller can cancel."""
    for _ in range(round(seconds / _TICK_S)):
        yield
        time.sleep(_TICK_S)


def download(partial: Path, size: int, open_at: Opener, is_passing: Callable[[Exception], bool]) -> Iterator[int]:
    """Yield how many bytes have arrived. A try that got further than any before does not count against the tries."""
    failures, furthest = 0, arrived_bytes(partial)
    while (start := arrived_bytes(partial)) < size:
        try:
            with open_at(start) as (is_resumed, blocks), partial.open("ab" if is_resumed else "wb") as file:
                for block in blocks:
                    file.write(block)
                    yield file.tell()
            if arrived_bytes(partial) < size:
                raise ConnectionError("the download was cut off")
        except Exception as error:
            if arrived_bytes(partial) > furthest:
                failures, furthest = 0, arrived_bytes(partial)
            if failures == len(PAUSES_S) or not is_passing(error):
                raise
            yield from (arrived_bytes(partial) for _ in pause(PAUSES_S[failures]))
            failures += 1
