"""A calculation's result is parted from its working, which can then be folded away."""

import re
from dataclasses import replace

from preread.library.chats import Turn
from preread.library.evidence import Checked, Claim, Verdict

_CALCULATION = re.compile(r"(?P<result>\*\*.+?\*\*) = .+(?:\n(?:\n- .+)+)?")


def without_working(turn: Turn) -> tuple[Turn | Checked, Checked | None]:
    """Give the answer with the bare result, and the working if it has one. A doubt about it stays in sight."""
    if not turn.evidence.calculations or not (found := _CALCULATION.match(turn.answer)):
        return turn, None
    first, *others = turn.evidence.claims
    result, end = found["result"], found.end()
    operands = [claim for claim in others if claim.end <= end]
    if any(claim.verdict is not Verdict.CITED for claim in operands):
        return turn, None
    later = [_moved(claim, len(result) - end) for claim in others if claim.end > end]
    shown = replace(turn.evidence, claims=(replace(first, end=len(result)), *later))
    return Checked(result + turn.answer[end:], shown), Checked(found[0], replace(shown, claims=tuple(operands)))


def _moved(claim: Claim, by: int) -> Claim:
    return replace(claim, start=claim.start + by, end=claim.end + by)
