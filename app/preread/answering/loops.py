"""Greedy decoding can say the same thing for ever. A loop is recognised in the text, and ends the reply."""

import re

LOOP_NOTE = "The model began to repeat itself, so its answer was ended there."
_LEAST_TIMES = 4
_LEAST_CHARACTERS = 160  # of all the times together: a rule, or a row of equal cells, is shorter
_MOST_PERIOD = 800
_ITEM_NUMBER = re.compile(r"^[ \t]*\d+[.)]", re.MULTILINE)


def looping(text: str) -> str:
    """Give the repetitions in which the text ends, or nothing. A list's items are alike whatever their numbers."""
    tail = _ITEM_NUMBER.sub("", text[-_LEAST_TIMES * _MOST_PERIOD :])
    for period in range(1, len(tail) // _LEAST_TIMES + 1):
        if tail[-1] == tail[-1 - period]:
            length = max(_LEAST_TIMES * period, _LEAST_CHARACTERS)
            if length <= len(tail) and tail[period - length :] == tail[-length:-period]:
                return tail[-length:]
    return ""
