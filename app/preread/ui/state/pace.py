"""The time that a wait has left is told from the pace that it has shown of late."""

import time
from collections import deque
from collections.abc import Callable

_LEAST_S = 2.0  # a shorter look says little
_RECENT_S = 30.0


class Pace:
    """It follows one task at a time. What was done before the first look, as by an earlier download, is not timed."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._task: object = None
        self._seen: deque[tuple[float, float]] = deque()  # a time, and how much was done by then

    def seconds_left(self, task: object, done: float, total: float) -> float | None:
        """Note how far the task is, and give None until its pace can be told."""
        seen = self._seen
        if task != self._task or (seen and done < seen[-1][1]):
            self.forget()
        self._task = task
        if done and (not seen or done > seen[-1][1]):  # the first step also holds the time of getting ready
            seen.append((self._clock(), done))
        while len(seen) > 2 and seen[-1][0] - seen[1][0] >= _RECENT_S:
            seen.popleft()
        if not seen or (seconds := seen[-1][0] - seen[0][0]) < _LEAST_S:
            return None
        return (total - done) * seconds / (done - seen[0][1])

    def forget(self) -> None:
        self._seen.clear()
