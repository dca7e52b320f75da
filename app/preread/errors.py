"""One exception family carries a failure to the window and the command line."""

import traceback
from collections.abc import Callable


class PrereadError(Exception):
    """Its message tells the user what happened and what to do next."""


class Cancelled(BaseException):
    """The user stopped the work. It is no failure, so no handler of `Exception` may take it for one."""


IsCancelled = Callable[[], bool]
"""It says whether the job in hand has been cancelled. What outlives a job asks this in place of holding its token."""


def never() -> bool:
    return False


def details_of(error: BaseException) -> str:
    """Give the traceback of an error that is Preread's own fault, and nothing for any other."""
    return "" if isinstance(error, PrereadError | OSError) else "".join(traceback.format_exception(error))


def describe(error: BaseException) -> str:
    """Put any failure in one plain line."""
    if isinstance(error, PrereadError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__
